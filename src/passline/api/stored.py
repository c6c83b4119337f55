"""Reading a package folder against its own manifest. Only `verify` shows that it is the one that was signed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from passline.acceptance.audit import contradictions
from passline.acceptance.consistency import read_protocol
from passline.acceptance.results import Results
from passline.base import digests
from passline.base.errors import Refusal, some_of
from passline.protocol.schema import Protocol
from passline.report.manifest import Manifest

_PROTOCOL, _RESULTS = "protocol.yaml", "results.json"


@dataclass(frozen=True)
class Stored:
    protocol: Protocol
    results: Results
    files: Mapping[str, bytes]
    """Those that were asked for, where the package has them."""


def read_stored(folder: Path, further: Collection[str] | None = None) -> Stored:
    """Checks the protocol, the results and the `further` files; by default, every file that the manifest lists."""
    if not (folder / "manifest.json").is_file():
        raise not_a_package(folder)
    try:
        listed = Manifest.model_validate_json((folder / "manifest.json").read_bytes()).files
        wanted = {_PROTOCOL, _RESULTS, *(name for name in listed if further is None or name in further)}
        present = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
        files = {name: present[name].read_bytes() for name in wanted & present.keys() & listed.keys()}
        intact = {name for name, content in files.items() if digests.of_bytes(content) == listed[name].digest}
        if wanted - intact:
            raise altered(folder, f"Changed or missing: {some_of(sorted(wanted - intact))}.")
        results = Results.model_validate_json(files[_RESULTS])
    except ValidationError:
        raise Refusal(f"{folder}: this package is damaged, or a later passline wrote it. Get it again.") from None
    if digests.of_bytes(files[_PROTOCOL]) != results.protocol_digest:
        raise altered(folder, "The results come from another protocol.")
    protocol = read_protocol(files[_PROTOCOL], str(folder / _PROTOCOL))
    if faults := contradictions(protocol, results):
        raise altered(folder, f"The verdict does not follow from the figures: {faults[0]}")
    return Stored(protocol, results, files)


def altered(path: Path, how: str) -> Refusal:
    return Refusal(f"{path}: this package was altered. {how} Get a fresh copy of it.")


def not_a_package(path: Path) -> Refusal:
    return Refusal(f"{path}: this is not a package. Give the folder that `passline run` wrote.")
