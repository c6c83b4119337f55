"""The frozen test set: one uncompressed ZIP file of two Parquet tables and a manifest."""

import io
import zipfile
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from passline.base.arrays import Floats
from passline.base.errors import Refusal, shorten
from passline.tables.building import build_frames, build_labels
from passline.tables.columns import Arrow, column_from, flat
from passline.tables.model import Labels, Revision
from passline.tables.records import Records
from passline.testset.digest import BOX_COLUMNS, CUBOID_COLUMNS, content_tables, digest_of

FORMAT = 1
MOST_VALUES = 2_000_000_000
"""Rows times columns, in one table."""

_MANIFEST = "manifest.json"


class _Version(msgspec.Struct):
    format: int


class _Manifest(_Version, forbid_unknown_fields=True):
    kind: str
    digest: str
    classes: list[str]
    class_ids: list[int] | None
    revisions: tuple[Revision, ...]


def pack(labels: Labels, digest: str) -> bytes:
    ids = None if labels.class_ids is None else list(labels.class_ids)
    members = {
        _MANIFEST: msgspec.json.encode(
            _Manifest(FORMAT, "passline test set", digest, list(labels.classes), ids, labels.revisions)
        )
    }
    for name, columns in content_tables(labels).items():
        sink = pa.BufferOutputStream()
        pq.write_table(pa.table(columns), sink, compression="zstd", compression_level=1)
        members[f"{name}.parquet"] = sink.getvalue().to_pybytes()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def unpack(content: bytes, source: str) -> tuple[Labels, str]:
    """The labels and their digest, which is computed anew and must be the one in the manifest."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it was packed again")
            if (version := msgspec.json.decode(archive.read(_MANIFEST), type=_Version).format) != FORMAT:
                raise Refusal(f"{source}: this set has format {version}, and this passline reads {FORMAT}. Upgrade it.")
            manifest = msgspec.json.decode(archive.read(_MANIFEST), type=_Manifest)
            frames, objects = (_read_table(archive.read(f"{name}.parquet")) for name in ("frames", "objects"))
        labels = _labels(manifest, frames, objects, source)
    except (zipfile.BadZipFile, pa.ArrowException, OSError, EOFError, ValueError, LookupError, RuntimeError) as error:
        raise Refusal(f"{source}: this frozen set is damaged ({shorten(error)}). Get a fresh copy of it.") from None
    if (digest := digest_of(labels)) != manifest.digest:
        raise Refusal(
            f"{source}: this set was changed after it was frozen: its digest differs. Get a fresh copy of it."
        )
    return labels, digest


def _read_table(content: bytes) -> dict[str, Arrow]:
    file = pq.ParquetFile(pa.BufferReader(content))
    if file.metadata.num_rows * file.metadata.num_columns > MOST_VALUES:
        raise ValueError(f"a table has over {MOST_VALUES:,} values")
    table = file.read()
    return dict(zip(table.column_names, map(flat, table.columns), strict=True))


def _labels(manifest: _Manifest, frames: dict[str, Arrow], objects: dict[str, Arrow], source: str) -> Labels:
    """Through the same checks as any other labels: a matching digest shows only that the file is whole."""
    if manifest.class_ids is not None and len(set(manifest.class_ids)) != len(manifest.classes):
        raise ValueError("its class ids do not fit its classes")
    records = Records(
        source=source,
        locate=lambda row: f"{source}, label {row + 1:,}",
        frame=objects.pop("frame"),
        category=objects.pop("class"),
        box=_stacked(objects, BOX_COLUMNS),
        cuboid=_stacked(objects, CUBOID_COLUMNS),
        crowd=objects.pop("crowd").cast(pa.bool_()).fill_null(False).to_numpy(zero_copy_only=False),
        attributes={name.removeprefix("object."): column_from(column) for name, column in objects.items()},
    )
    ids = frames.pop("id")
    attributes = {name.removeprefix("frame."): column_from(column) for name, column in frames.items()}
    built = build_frames(ids, attributes, source, lambda row: f"{source}, frame {row + 1:,}")
    labels = build_labels(built, records, dict(enumerate(manifest.classes)))
    class_ids = None if manifest.class_ids is None else tuple(manifest.class_ids)
    return replace(labels, class_ids=class_ids, revisions=manifest.revisions)


def _stacked(table: dict[str, Arrow], names: tuple[str, ...]) -> Floats | None:
    if names[0] not in table:
        return None
    return np.column_stack([table.pop(name).cast(pa.float64()).to_numpy(zero_copy_only=False) for name in names])
