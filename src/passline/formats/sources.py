"""Opening what the user names: a path, or data already in memory."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from passline.base import digests, progress
from passline.base.errors import Refusal
from passline.formats.files import Files, in_memory, open_files
from passline.formats.registry import Request, find_format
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
    files, request = _files(source, "labels"), Request("labels", reading, wanted)
    chosen = find_format(files, request)
    if chosen.read_labels is None:
        raise Refusal(f"{files.source}: the format {chosen.name} holds detections. Give the labels here.")
    with progress.step("Reading labels"):
        labels = chosen.read_labels(files, request)
    return labels if frames is None else add_frame_table(labels, frames)


def read_detections(source: Source, reading: Reading, wanted: Collection[str] = ()) -> Records:
    """`wanted` names the attributes to keep."""
    files, request = _files(source, "detections"), Request("detections", reading, wanted)
    chosen = find_format(files, request)
    if chosen.read_detections is None:
        raise Refusal(f"{files.source}: the format {chosen.name} holds labels. Give the detector's output here.")
    with progress.step("Reading detections"):
        return chosen.read_detections(files, request)


def _files(source: Source, side: str) -> Files:
    path = path_of(source)
    return open_files(path) if path else in_memory(side, {side: _content(source)}, is_one_file=True)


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
