"""Opening what the user names: a path, or data already in memory."""

import io
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from passline.base import digests, progress
from passline.base.errors import Refusal
from passline.formats import coco
from passline.formats.sheets import Sheet, read_sheet
from passline.tables.building import with_frame_attributes
from passline.tables.columns import attributes_from
from passline.tables.model import Labels
from passline.tables.records import Reading, Records

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Any]

_FRAME_HEADINGS = ("frame", "frame_id", "image_id", "id", "file_name", "filename", "image", "file")


def path_of(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def read_labels(
    source: Source, reading: Reading, wanted: Collection[str] | None = None, frames: Source | None = None
) -> Labels:
    """`wanted` names the attributes to keep, where not all are needed. `frames` is a table of frame attributes."""
    path = path_of(source)
    with progress.step("Reading labels"):
        labels = coco.read_labels(_content(source), str(path or "labels"), wanted)
    return labels if frames is None else add_frame_table(labels, frames)


def read_detections(source: Source, reading: Reading, wanted: Collection[str] = ()) -> Records:
    """`wanted` names the attributes to keep."""
    path = path_of(source)
    name = str(path or "detections")
    with (
        path.open("rb") if path else io.BytesIO(_content(source)) as stream,
        progress.step("Reading detections", path.stat().st_size if path else None) as advance,
    ):
        if not stream.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"["):
            raise Refusal(f"{name}: these are not COCO results, which are one JSON list of detections.")
        stream.seek(0)
        return coco.read_results(stream, name, wanted, advance)


def read_table(source: Source) -> Sheet:
    """A table of frame attributes or of measurements."""
    return read_sheet(_content(source), str(path_of(source) or "table"))


def add_frame_table(labels: Labels, source: Source) -> Labels:
    """The frame is named by the column with a usual heading for that, or else by the first."""
    sheet = read_table(source)
    columns = dict(sheet.columns)
    key = next((name for name in _FRAME_HEADINGS if name in columns), next(iter(columns)))
    return with_frame_attributes(labels, columns.pop(key), attributes_from(columns), sheet.source, sheet.locate)


def digest_of(source: Source) -> tuple[str, int]:
    """The SHA-256 and size of a file's bytes, or of in-memory data in a fixed encoding."""
    if path := path_of(source):
        return digests.of_file(path), path.stat().st_size
    content = _content(source)
    return digests.of_bytes(content), len(content)


def _content(source: Source) -> bytes:
    path = path_of(source)
    return path.read_bytes() if path else msgspec.json.encode(source, enc_hook=lambda array: array.tolist())
