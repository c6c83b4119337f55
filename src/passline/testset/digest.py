"""The digest of a test set: over its content, not over the bytes of whatever held it."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passline.base import digests
from passline.base.arrays import Floats, Ints
from passline.base.compiled import in_threads
from passline.tables.columns import Arrow, Attributes, Numbers, Texts
from passline.tables.model import Labels

BOX_COLUMNS = ("left", "top", "width", "height")
CUBOID_COLUMNS = ("x_m", "y_m", "z_m", "length_m", "width_m", "height_m", "yaw")
ROWS_AT_ONCE = 1 << 16
"""So few that their copies stay in the processor's cache, and need no fresh memory."""

Part = Callable[[slice], Any]
"""Some rows of a column, as an Arrow array or, for numbers, a numpy array with NaN for a gap."""


@dataclass(frozen=True)
class Content:
    """A table whose columns are never copied whole."""

    rows: int
    columns: dict[str, Part]

    def runs(self, size: int) -> list[slice]:
        """At least one, so that an empty column still shows its type."""
        return [slice(start, start + size) for start in range(0, max(self.rows, 1), size)]


def content_tables(labels: Labels) -> dict[str, Content]:
    """Every column of the set. A frozen file stores exactly these."""
    frames, objects = labels.frames, labels.objects
    of_objects: dict[str, Part] = {
        "frame": lambda rows: frames.ids.take(objects.frame[rows]),
        "class": objects.category.__getitem__,
        **_named(BOX_COLUMNS, objects.box),
        **_named(CUBOID_COLUMNS, objects.cuboid),
        "crowd": objects.crowd.__getitem__,
        **_prefixed("object", objects.attributes),
    }
    return {
        "frames": Content(len(frames), {"id": frames.ids.__getitem__, **_prefixed("frame", frames.attributes)}),
        "objects": Content(len(objects), of_objects),
    }


def digest_of(labels: Labels) -> str:
    """SHA-256 of a JSON index that holds the classes and the SHA-256 of each column."""
    columns = {
        f"{table}/{name}": _spelled(part, content.runs(ROWS_AT_ONCE))
        for table, content in content_tables(labels).items()
        for name, part in content.columns.items()
    }
    index = {
        "classes": labels.classes,
        "class_ids": labels.class_ids,
        "revisions": [asdict(revision) for revision in labels.revisions],
        "columns": dict(zip(columns, in_threads(_hashed, columns.values()), strict=True)),
    }
    return digests.of_bytes(json.dumps(index, sort_keys=True, separators=(",", ":")).encode())


def _named(names: tuple[str, ...], values: Floats | None) -> dict[str, Part]:
    if values is None or (np.isnan(values[:1, 0]).any() and np.isnan(values[:, 0]).all()):
        return {}
    return {name: values[:, at].__getitem__ for at, name in enumerate(names)}


def _prefixed(prefix: str, attributes: Attributes) -> dict[str, Part]:
    return {
        f"{prefix}.{name}": own.values.__getitem__ if isinstance(own, Numbers) else partial(_texts, own)
        for name, own in attributes.items()
    }


def _texts(column: Texts, rows: slice) -> Arrow:
    return Texts(column.codes[rows], column.words).to_arrow()


def _hashed(pieces: Iterator[Any]) -> str:
    hasher = hashlib.sha256()
    for piece in pieces:
        hasher.update(piece)
    return hasher.hexdigest()


def _spelled(part: Part, runs: list[slice]) -> Iterator[Any]:
    """The bytes that stand for a column, in pieces."""
    empty = part(slice(0, 0))
    if isinstance(empty, pa.StringArray):
        yield b"text"
        for rows in runs:
            yield pc.binary_length(part(rows)).fill_null(-1).to_numpy().astype("<i8")
        for texts in map(part, runs):
            yield pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts.fill_null("")), "")[0].as_buffer()
    elif np.asarray(empty).dtype.kind == "f":
        yield b"real"
        gaps: list[Ints] = []
        for rows in runs:
            # Adding 0 turns -0.0 into 0.0; a gap is marked apart, since NaN has many spellings.
            values = np.add(part(rows), 0.0).astype("<f8", copy=False)
            absent = np.flatnonzero(np.isnan(values))
            values[absent] = 0.0
            gaps.append((absent + rows.start).astype("<i8", copy=False))
            yield values
        yield from gaps
    else:
        yield b"whole"
        for rows in runs:
            yield np.ascontiguousarray(part(rows), "<i8")
