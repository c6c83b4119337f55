"""Framing one failure: the square to show, and the outlines in it."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image

from passline.acceptance.diagnosis.worst import Case
from passline.acceptance.matching_rules import geometry_for
from passline.base.arrays import Floats
from passline.report.crops import CROP_PIXELS, Outline, View

_MARGIN = 1.7
_LEAST_PIXELS, _LEAST_METRES = 80, 5
_MOST_NEIGHBOURS = 12
_BEYOND_THE_IMAGE = (225, 225, 225)


@dataclass(frozen=True)
class _Shape:
    kind: Literal["label", "detection"]
    is_neighbour: bool
    points: Floats

    def touches(self, low: Floats, high: Floats) -> bool:
        return bool((self.points.min(axis=0) < high).all() and (self.points.max(axis=0) > low).all())


def has_image_box(case: Case) -> bool:
    objects = case.cell.question.study.labels.objects
    own = objects.box[case.label] if case.failure.kind == "miss" else case.found.box[case.detection]
    return not np.isnan(own).any()


def sketch(case: Case) -> View:
    shapes = list(_shapes(case, "bev_iou"))
    low, high = _extent(shapes)
    side = math.ceil(max(_LEAST_METRES, _MARGIN * float((high - low).max())))
    corner = (low + high - side) / 2
    return _view(None, [own for own in shapes if own.touches(corner, corner + side)], corner, side)


def crop(case: Case, image: Image.Image, labelled_size: tuple[float, float], name: str) -> tuple[View, bytes]:
    """`labelled_size` is the image's width and height in the labels' pixels."""
    shapes, size = list(_shapes(case, "iou")), np.array(labelled_size)
    low, high = (np.clip(end, 0, size) for end in _extent(shapes))
    side = min(max(_LEAST_PIXELS, _MARGIN * float((high - low).max())), float(size.max()))
    corner = np.where(side > size, (size - side) / 2, np.clip((low + high - side) / 2, 0, np.abs(size - side)))
    start, end = np.maximum(corner, 0), np.minimum(corner + side, size)
    to_image, to_crop = np.array(image.size) / size, CROP_PIXELS / side
    left, top, right, bottom = np.minimum(np.append(start * to_image, end * to_image), image.size * 2).tolist()
    width, height = np.maximum(np.round((end - start) * to_crop), 1).astype(int).tolist()
    part = image.resize((width, height), Image.Resampling.LANCZOS, (left, top, right, bottom), reducing_gap=3)
    # A new image, so that nothing of the original's metadata comes along.
    square, content = Image.new("RGB", (CROP_PIXELS, CROP_PIXELS), _BEYOND_THE_IMAGE), io.BytesIO()
    square.paste(part, tuple(np.round((start - corner) * to_crop).astype(int).tolist()))
    square.save(content, "JPEG", quality=85)
    # In a crowded image every neighbour's box would hide the picture, so only those across the middle are drawn.
    middle = (3 * low + high) / 4, (low + 3 * high) / 4
    shown = [own for own in shapes if not own.is_neighbour or own.touches(*middle)]
    return _view(name, shown, corner, side), content.getvalue()


def _shapes(case: Case, rule: str) -> Iterator[_Shape]:
    """The failure's own, and then the frame's other labels and counting detections."""
    objects, found = case.cell.question.study.labels.objects, case.found
    labels = np.flatnonzero((objects.frame == case.frame) & ~objects.crowd)
    detections = np.flatnonzero(found.frame == case.frame)
    detections = detections[found.score[detections] >= case.cell.question.cutoff]
    detections = detections[np.argsort(-found.score[detections], kind="stable")]
    sides: dict[Literal["label", "detection"], tuple[Floats, int | None, list[int]]] = {
        "label": (geometry_for(rule, objects), case.label, labels.tolist()),
        "detection": (geometry_for(rule, found), case.detection, detections.tolist()),
    }
    for is_neighbour in (False, True):
        for kind, (boxes, own, others) in sides.items():
            for row in (row for row in others if row != own) if is_neighbour else [own]:
                if row is not None and not np.isnan(boxes[row]).any():
                    yield _Shape(
                        kind, is_neighbour, _rectangle(boxes[row]) if rule == "iou" else _footprint(boxes[row])
                    )


def _rectangle(box: Floats) -> Floats:
    points: Floats = box[:2] + box[2:] * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    return points


def _footprint(cuboid: Floats) -> Floats:
    """From the centre to the front, which shows the heading, and then around."""
    path = np.array([(0, 0), (1, 0), (1, 1), (-1, 1), (-1, -1), (1, -1), (1, 0)]) * cuboid[3:5] / 2
    cos, sin = math.cos(cuboid[6]), math.sin(cuboid[6])
    forward, left = (path @ np.array([(cos, sin), (-sin, cos)]) + cuboid[:2]).T
    return np.column_stack([-left, -forward])


def _extent(shapes: list[_Shape]) -> tuple[Floats, Floats]:
    points = np.concatenate([own.points for own in shapes if not own.is_neighbour])
    return points.min(axis=0), points.max(axis=0)


def _view(name: str | None, shapes: list[_Shape], corner: Floats, side: float) -> View:
    neighbours = [own for own in shapes if own.is_neighbour][:_MOST_NEIGHBOURS]
    outlines = (
        Outline(
            kind=own.kind,
            is_neighbour=own.is_neighbour,
            points=(np.round((own.points - corner) / side * 100, 2) + 0.0).tolist(),
        )
        for own in (*neighbours, *(own for own in shapes if not own.is_neighbour))
    )
    return View(crop=name, side=round(side, 2), outlines=tuple(outlines))
