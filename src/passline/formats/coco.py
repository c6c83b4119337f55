"""COCO JSON: a labels document, and a results list."""

from collections.abc import Callable, Collection
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa

from passline.base.arrays import Mask
from passline.base.errors import Refusal, shorten
from passline.formats.files import Files
from passline.formats.json_records import Box, Shape, read_records, standard_json
from passline.formats.registry import Request
from passline.tables.building import build_frames, build_labels
from passline.tables.columns import Column, attributes_from
from passline.tables.model import Labels
from passline.tables.records import Locate, Records, first_where

_BOX_FIELDS = {"image_id": Any, "category_id": Any, "bbox": Box}
_OUTLINES = ("segmentation", "keypoints")


class _Category(msgspec.Struct):
    id: int
    name: str | int


class _Document(msgspec.Struct):
    images: msgspec.Raw
    annotations: msgspec.Raw
    categories: list[_Category]


def read_labels(files: Files, request: Request) -> Labels:
    source, wanted = files.source, request.wanted
    document = _outline(files.read(files.chosen(".json")[0]), source)
    classes = {category.id: str(category.name).strip() for category in document.categories}
    if len(classes) < len(document.categories):
        ids = [category.id for category in document.categories]
        raise Refusal(f"{source}, categories: id {max(ids, key=ids.count)} is used twice. Give each class its own id.")

    locate = _numbered(source, "image")
    shape = Shape({"id": Any}, "Every image needs an id.", wanted)
    images = read_records(pa.BufferReader(document.images), shape, locate)
    frames = build_frames(images.pop("id"), attributes_from(images), source, locate)

    locate = _numbered(source, "annotation")
    remedy = "Every annotation needs image_id, category_id and bbox: [left, top, width, height]."
    shape = Shape(_BOX_FIELDS, remedy, None if wanted is None else {*wanted, "iscrowd"}, _OUTLINES)
    columns = read_records(pa.BufferReader(document.annotations), shape, locate)
    frame, category, box = (columns.pop(name) for name in _BOX_FIELDS)
    attributes = attributes_from(columns)
    crowd = _crowd_flags(attributes.pop("iscrowd"), locate) if "iscrowd" in attributes else None
    records = Records(
        source=source, locate=locate, frame=frame, category=category, box=box, crowd=crowd, attributes=attributes
    )
    return build_labels(frames, records, classes)


def read_detections(files: Files, request: Request) -> Records:
    with files.open(files.chosen(".json")[0]) as stream:
        return read_results(stream, files.source, request.wanted or (), lambda done: None)


def read_results(stream: BinaryIO, source: str, wanted: Collection[str], advance: Callable[[int], None]) -> Records:
    locate = _numbered(source, "record")
    remedy = "Every detection needs image_id, category_id, score and bbox: [left, top, width, height]."
    columns = read_records(stream, Shape({**_BOX_FIELDS, "score": float}, remedy, wanted, _OUTLINES), locate, advance)
    frame, category, box, score = (columns.pop(name) for name in (*_BOX_FIELDS, "score"))
    return Records(
        source=source,
        locate=locate,
        frame=frame,
        category=category,
        box=box,
        score=score,
        attributes=attributes_from(columns),
    )


def _outline(content: bytes, source: str) -> _Document:
    decoder = msgspec.json.Decoder(_Document, strict=False)
    try:
        try:
            return decoder.decode(content)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return decoder.decode(standard_json(content, source))
    except msgspec.ValidationError as error:
        raise Refusal(
            f"{source}: these are not COCO labels ({shorten(error, 200)}). COCO labels are one JSON object with the "
            "lists images, annotations and categories."
        ) from None


def _crowd_flags(column: Column, locate: Locate) -> Mask:
    crowd = column.equals_any(["1"])
    if (row := first_where(column.present() & ~crowd & ~column.equals_any(["0"]))) is not None:
        raise Refusal(f"{locate(row)}: iscrowd is {shorten(column.text_at(row))}. Write 0 or 1.")
    return crowd


def _numbered(source: str, noun: str) -> Locate:
    return lambda row: f"{source}, {noun} {row + 1:,}"
