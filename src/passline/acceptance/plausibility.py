"""Whether labels and detections belong together. A shifted id or another box layout looks like a very bad detector."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from passline.acceptance.results import Finding
from passline.base.arrays import NO_ROW
from passline.base.errors import Refusal
from passline.geometry.rectangles import IOU
from passline.matching.candidates import Contest, find_candidates
from passline.tables.model import Detections, Labels
from passline.tables.records import Layout, image_sizes, to_corner_and_size

_FRAMES_SAMPLED = 300
_OBJECTS_SAMPLED = 5_000
_HARDLY_ANY = 0.1
_CLEARLY_MORE = 0.3
_FEWEST_TO_TELL = 20


def check_fit(labels: Labels, detections: Detections, layout: Layout = "xywh") -> list[Finding]:
    """Refuses where another reading would fit. Otherwise, gives what must block a PASS if hardly anything matches.

    `layout` is the one in which the detections were read.
    """
    sample = _sample(labels, detections)
    objects, boxes = int((sample.object_class != NO_ROW).sum()), sample.score.size
    if not objects or not len(detections) or np.isnan(sample.object_box).any() or np.isnan(detections.box[0, 0]):
        return []
    possible = max(min(objects, boxes), 1)
    share = _matched(sample) / possible
    if share > 0.5:
        return []
    readings = [
        (_matched(other) / possible, advice) for other, advice in _other_readings(sample, labels, detections, layout)
    ]
    best, advice = max(readings, key=lambda reading: reading[0])
    if best >= _CLEARLY_MORE and best >= 3 * share and (share < _HARDLY_ANY or possible >= _FEWEST_TO_TELL):
        raise Refusal(
            f"{detections.source}: as read, only {share:.0%} of a sample of the boxes match a label, but "
            f"{min(best, 1):.0%} would if {advice}."
        )
    if share < _HARDLY_ANY / 2 and possible >= _FEWEST_TO_TELL:
        text = (
            f"Only {share:.1%} of a sample of the boxes match a label. These detections probably come from other "
            "images than the test set's, such as another split."
        )
        return [Finding(code="files-do-not-fit", text=text)]
    return []


def _sample(labels: Labels, detections: Detections) -> Contest:
    """Evenly spaced frames that have labels, with the detections in them and in their neighbours."""
    objects = labels.objects
    labelled = np.flatnonzero(np.bincount(objects.frame))
    step = max(1, labelled.size // _FRAMES_SAMPLED, len(objects) // _OBJECTS_SAMPLED)
    chosen = np.zeros(len(labels.frames) + 2, bool)
    chosen[labelled[::step]] = True
    own = np.flatnonzero(chosen[objects.frame] & ~objects.crowd)
    rows = np.flatnonzero((chosen | np.roll(chosen, 1) | np.roll(chosen, -1))[detections.frame])
    return Contest(
        frames=len(labels.frames),
        classes=len(detections.classes),
        object_frame=objects.frame[own],
        object_class=objects.category[own],
        object_box=objects.box[own],
        is_region=np.zeros(own.size, bool),
        detection_frame=detections.frame[rows],
        detection_class=detections.category[rows],
        detection_box=detections.box[rows],
        score=detections.score[rows],
    )


def _matched(sample: Contest) -> int:
    """Objects that some detection of their class overlaps by half."""
    return sum(np.unique(shard.label).size for shard in find_candidates(sample, IOU, 0.5, True))


def _other_readings(
    sample: Contest, labels: Labels, detections: Detections, layout: Layout
) -> Iterator[tuple[Contest, str]]:
    corner, size = sample.detection_box[:, :2], sample.detection_box[:, 2:]
    as_written = np.hstack(
        {"xywh": [corner, size], "xyxy": [corner, corner + size], "cxcywh": [corner + size / 2, size]}[layout]
    )
    layouts: dict[Layout, str] = {
        "xywh": "left, top, width, height",
        "xyxy": "left, top, right, bottom",
        "cxcywh": "centre x, centre y, width, height",
    }
    sizes = np.nan_to_num(image_sizes(labels.frames, sample.detection_frame))
    for other, words in layouts.items():
        box = to_corner_and_size(as_written, other)
        if other != layout:
            yield replace(sample, detection_box=box), f"boxes were {words}. If they are, add --box-layout {other}"
        if box.size and np.abs(as_written).max() <= 2:
            advice = (
                f"boxes were {words} relative to the image. If they are, add --box-layout {other} --box-units relative"
            )
            yield replace(sample, detection_box=box * sizes), advice
    for shift, way in ((1, "higher"), (-1, "lower")):
        yield (
            replace(sample, detection_class=(sample.detection_class + shift).astype(np.int32)),
            f"class ids were one {way}. If they are numbered from another base, declare it with --first-class-id",
        )
        yield (
            replace(sample, detection_frame=np.clip(sample.detection_frame + shift, 0, sample.frames - 1)),
            f"frame ids were one {way}. If they are numbered from another base, declare it with --first-frame-id",
        )
    if labels.class_ids and len(detections.classes) == len(labels.class_ids):
        ids = np.array(labels.class_ids)[sample.detection_class]
        for first in (0, 1):
            yield (
                replace(sample, detection_class=np.clip(ids - first, -1, len(labels.class_ids)).astype(np.int32)),
                f"classes were numbered in order from {first}. If they are, add --first-class-id {first}",
            )
