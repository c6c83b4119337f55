"""A borderline case, and the words in which a sheet and a revision give its boxes."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from passline.base.arrays import Floats, Ints
from passline.geometry.measure import Measure
from passline.geometry.rectangles import IOU
from passline.matching.candidates import Contest, find_candidates
from passline.tables.model import Boxes, Labels

SAME_OBJECT = 0.5
"""Two boxes of a class that overlap this much are taken to show one object."""


class Kind(StrEnum):
    JUST_MATCHED = "just matched"
    JUST_MISSED = "just missed"
    NO_LABEL = "no label"
    NEVER_FOUND = "never found"


@dataclass(frozen=True)
class Shape:
    """A class and where it is."""

    name: str
    box: tuple[float, ...] | None
    cuboid: tuple[float, ...] | None

    def __str__(self) -> str:
        parts = {"at": self.box, "in 3D at": self.cuboid}
        numbers = {word: ", ".join(f"{round(x, 4) + 0.0:.14g}" for x in own) for word, own in parts.items() if own}
        return " ".join([self.name, *(f"{word} [{text}]" for word, text in numbers.items())])


@dataclass(frozen=True, kw_only=True)
class Case:
    kind: Kind
    frame: int
    label: int | None
    """Its row. For a detection with no label, the label of any class that overlaps it most."""
    detection: Shape | None
    """For a label that is never found, the detection of any class and score that overlaps it most."""
    is_missed: bool
    """By at least one build: then removing the label helps that build."""


def shape_of(boxes: Boxes, classes: tuple[str, ...], row: int) -> Shape:
    box, cuboid = (
        None if own is None or np.isnan(own[row, 0]) else tuple(own[row].tolist()) for own in (boxes.box, boxes.cuboid)
    )
    return Shape(classes[boxes.category[row]], box, cuboid)


def label_in_words(labels: Labels, row: int) -> str:
    """`person at [10, 20, 30, 40] (id 7)`."""
    ids = labels.objects.attributes.get("id")
    own_id = ids and ids.text_at(row)
    return f"{shape_of(labels.objects, labels.classes, row)}{f' (id {own_id})' if own_id else ''}"


@dataclass(frozen=True)
class Placed:
    """Boxes to compare. Only those of one frame and one group meet, and a negative group meets none."""

    frame: Ints
    group: Ints
    geometry: Floats


def close_pairs(first: Placed, second: Placed, measure: Measure, lowest: float) -> tuple[Ints, Ints, Floats]:
    """Rows of `first`, rows of `second`, and their closeness, closest first."""
    order = np.argsort(second.frame, kind="stable")
    contest = Contest(
        frames=int(max(first.frame.max(initial=0), second.frame.max(initial=0))) + 1,
        classes=int(max(first.group.max(initial=0), second.group.max(initial=0))) + 1,
        object_frame=second.frame[order].astype(np.int32),
        object_class=second.group[order].astype(np.int32),
        object_box=second.geometry[order],
        is_region=np.zeros(order.size, bool),
        detection_frame=first.frame.astype(np.int32, copy=False),
        detection_class=first.group.astype(np.int32, copy=False),
        detection_box=first.geometry,
        score=np.zeros(first.frame.size),
    )
    batches = find_candidates(contest, measure, lowest, False)
    firsts = np.concatenate([np.repeat(own.detections, np.diff(own.starts)) for own in batches])
    seconds = order[np.concatenate([own.label + own.objects.start for own in batches])]
    closeness = np.concatenate([own.closeness for own in batches])
    best = np.argsort(-closeness, kind="stable")
    return firsts[best], seconds[best], closeness[best]


def plain_overlap(in_3d: bool) -> Measure:
    """For asking whether two boxes show one object, whatever the protocol matches by."""
    if not in_3d:
        return IOU
    from passline.geometry.cuboids import BEV_IOU

    return BEV_IOU


def geometry_of(boxes: Boxes, in_3d: bool) -> Floats:
    if not in_3d:
        return boxes.box
    return np.full((len(boxes), 7), np.nan) if boxes.cuboid is None else boxes.cuboid
