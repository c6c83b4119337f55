"""The formats that passline reads.

To add one, write a module with `read_labels(files, request)` and `read_detections(files, request)`, and add its line
to `_FLAT` below. A reader only finds what the files say:

- for labels it ends in `assembling.assemble_labels`, or in `tables.building.build_frames` and `build_labels`;
- for detections it gives `Records`, which are later joined to the test set and checked. If the format names every
  frame, even an empty one, it sets `Records.listing`, so that a missing frame is refused.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

from passline.base.errors import Refusal, choices
from passline.formats.files import Files
from passline.formats.sheets import Sheet
from passline.tables.model import Labels
from passline.tables.records import Reading, Records


@dataclass(frozen=True)
class Request:
    """What a reader is told, beside its files."""

    side: Literal["labels", "detections"]
    reading: Reading = field(default_factory=Reading)
    """What the user declared."""
    wanted: Collection[str] | None = None
    """The attributes to keep, by folded name; None for all. A reader may keep more."""
    frames: Sheet | None = None
    """The `--frames` table. It is joined to the labels afterwards, so most readers need not look at it."""

    def option(self, name: str) -> str:
        """The command-line option for a field of `Reading`, such as `--labels-box-layout`."""
        return f"--{self.side}-{name.replace('_', '-')}"


@dataclass(frozen=True)
class Format:
    name: str
    """As `--labels-format` and `--detections-format` take it."""
    recognises: Callable[[Files], bool]
    """True only where it is certain. It is asked about every input, so it looks at names and heads alone, imports
    nothing and never raises."""
    read_labels: Callable[[Files, Request], Labels] | None
    """None where the format holds no labels."""
    read_detections: Callable[[Files, Request], Records] | None
    """None where the format holds no detections."""


def late(module: str, function: str) -> Callable[[Files, Request], Any]:
    """A reader that is imported when it is first used. `module` is relative to `passline.formats`."""
    return lambda files, request: getattr(import_module(f"passline.formats.{module}"), function)(files, request)


def _format(name: str, module: str, recognises: Callable[[Files], bool]) -> Format:
    return Format(name, recognises, late(module, "read_labels"), late(module, "read_detections"))


_FLAT = (_format("coco", "coco", lambda files: bool(files.json_head)),)


def formats() -> tuple[Format, ...]:
    """In the order in which they are asked. The 3D ones come first, because their marks are the more particular."""
    spatial = import_module("passline.formats.spatial") if find_spec("passline.formats.spatial") else None
    return (*getattr(spatial, "FORMATS", ()), *_FLAT)


def find_format(files: Files, request: Request) -> Format:
    """The declared format, or else the first that recognises the files."""
    known = {each.name: each for each in formats()}
    if (name := request.reading.format) is not None:
        if name.lower() not in known:
            raise Refusal(f"{request.option('format')} {name}: there is no such format. {choices(name, known)}")
        return known[name.lower()]
    if found := next((each for each in known.values() if each.recognises(files)), None):
        return found
    raise Refusal(
        f"{files.source}: the format is not one that passline can be certain of. Declare it with "
        f"{request.option('format')} NAME, one of: {', '.join(known)}."
    )
