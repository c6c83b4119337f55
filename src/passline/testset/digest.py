"""The digest of a test set: over its content, not over the bytes of whatever held it."""

import hashlib
import json
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passline.base import digests
from passline.base.arrays import Floats, Ints
from passline.base.compiled import in_threads
from passline.tables.columns import Arrow
from passline.tables.model import Labels

BOX_COLUMNS = ("left", "top", "width", "height")
CUBOID_COLUMNS = ("x_m", "y_m", "z_m", "length_m", "width_m", "height_m", "yaw")


def content_tables(labels: Labels) -> dict[str, dict[str, Arrow]]:
    """Every column of the set. A frozen file stores exactly these."""
    frames, objects = labels.frames, labels.objects
    return {
        "frames": {"id": frames.ids, **{f"frame.{name}": own.to_arrow() for name, own in frames.attributes.items()}},
        "objects": {
            "frame": frames.ids.take(objects.frame),
            "class": pa.array(objects.category),
            **_named(BOX_COLUMNS, objects.box),
            **_named(CUBOID_COLUMNS, objects.cuboid),
            "crowd": pa.array(objects.crowd),
            **{f"object.{name}": own.to_arrow() for name, own in objects.attributes.items()},
        },
    }


def digest_of(labels: Labels) -> str:
    """SHA-256 of a JSON index that holds the classes and the SHA-256 of each column."""
    columns = {f"{table}/{name}": own for table, named in content_tables(labels).items() for name, own in named.items()}
    index = {
        "classes": labels.classes,
        "class_ids": labels.class_ids,
        "revisions": [asdict(revision) for revision in labels.revisions],
        "columns": dict(zip(columns, in_threads(_column_digest, columns.values()), strict=True)),
    }
    return digests.of_bytes(json.dumps(index, sort_keys=True, separators=(",", ":")).encode())


def _named(names: tuple[str, ...], values: Floats | None) -> dict[str, Arrow]:
    if values is None or (values.size and np.isnan(values[:, 0]).all()):
        return {}
    return {name: pa.array(values[:, at], from_pandas=True) for at, name in enumerate(names)}


def _column_digest(column: Arrow) -> str:
    if pa.types.is_string(column.type):
        lengths = pc.binary_length(column).fill_null(-1).to_numpy().astype("<i8")
        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(column)], column.fill_null("")), "")
        parts = [b"text", lengths, joined[0].as_buffer()]
    elif pa.types.is_floating(column.type):
        # Adding 0 turns -0.0 into 0.0; a gap is marked apart, since NaN has many spellings.
        parts = [b"real", (column.fill_null(0.0).to_numpy() + 0.0).astype("<f8", copy=False), _gaps(column)]
    else:
        parts = [b"whole", column.cast(pa.int64()).to_numpy().astype("<i8", copy=False)]
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part)
    return hasher.hexdigest()


def _gaps(column: Arrow) -> Ints:
    return np.flatnonzero(column.is_null().to_numpy(zero_copy_only=False)).astype("<i8")
