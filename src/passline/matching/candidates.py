"""Candidate pairs: each detection with the objects of its frame and class that are close enough to match."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from passline.base import progress
from passline.base.arrays import Floats, Ints, Mask
from passline.base.compiled import in_threads, kernel
from passline.base.errors import Refusal
from passline.geometry.measure import Measure
from passline.matching.ordering import falling_order, group_rows

SHARD_DETECTIONS = 1 << 15
MOST_TOUCHING_PAIRS = 50_000_000


@dataclass(frozen=True, kw_only=True)
class Contest:
    """Who takes part in a matching. A row whose class is negative does not."""

    frames: int
    classes: int
    object_frame: Ints
    """Rising."""
    object_class: Ints
    object_box: Floats
    is_region: Mask
    detection_frame: Ints
    detection_class: Ints
    detection_box: Floats
    score: Floats


@dataclass(frozen=True)
class Shard:
    """The candidate pairs of a run of whole frames."""

    objects: slice
    detections: Ints
    """Rows, by frame, then falling score, then file order."""
    starts: Ints
    """(detections + 1,) where each detection's pairs start."""
    label: Ints
    """Each pair's object, counted from `objects.start`. A detection's pairs come best first."""
    closeness: Floats


def find_candidates(contest: Contest, measure: Measure, lowest: float, later_label_wins: bool) -> list[Shard]:
    """Keeps the pairs whose closeness is at least `lowest`."""
    frame = np.where(contest.detection_class >= 0, contest.detection_frame, np.int32(-1))
    rows, frame_starts = group_rows(frame, contest.frames)
    cuts = np.searchsorted(frame_starts, np.arange(SHARD_DETECTIONS, rows.size, SHARD_DETECTIONS))
    object_starts = np.concatenate([[0], np.cumsum(np.bincount(contest.object_frame, minlength=contest.frames))])

    with progress.step("Matching", rows.size) as advance:

        def shard(frames: tuple[int, int]) -> Shard:
            first, end = frames
            ranked = rows[frame_starts[first] : frame_starts[end]]
            ranked = ranked[falling_order(contest.score[ranked])]
            order, starts = group_rows(contest.detection_frame[ranked] - first, end - first)
            advance(ranked.size)
            spans = np.column_stack([starts, object_starts[first : end + 1]])
            return _pairs(contest, ranked[order], spans, measure, lowest, later_label_wins)

        return in_threads(shard, pairwise(sorted({0, *cuts.tolist(), contest.frames})))


def _pairs(contest: Contest, rows: Ints, spans: Ints, measure: Measure, lowest: float, later_wins: bool) -> Shard:
    """`spans` is (frames + 1, 2): where each frame's detections (in `rows`) and objects start."""
    objects = slice(int(spans[0, 1]), int(spans[-1, 1]))
    boxes, object_boxes = contest.detection_box.take(rows, axis=0), contest.object_box[objects]
    sides = (
        measure.envelope(boxes),
        contest.detection_class[rows],
        np.ascontiguousarray(measure.envelope(object_boxes).T),
        contest.object_class[objects].astype(np.int32),
    )
    found = 4 * rows.size
    touching = np.empty((2, 0), np.int32)
    while found >= touching.shape[1]:
        if found > MOST_TOUCHING_PAIRS:
            raise Refusal(
                f"Over {MOST_TOUCHING_PAIRS:,} pairs of a label and a detection touch in a few frames, which is the "
                "limit. Check the frame ids and the boxes' units."
            )
        touching = np.empty((2, found + 1), np.int32)
        found = _touching(*sides, spans - spans[0], touching)
    detection, label = touching[:, :found]
    closeness = measure.between(boxes, object_boxes, detection, label, contest.is_region[objects])
    close = np.flatnonzero(closeness >= lowest)
    starts = np.zeros(rows.size + 1, np.int32)
    np.cumsum(np.bincount(detection[close], minlength=rows.size), out=starts[1:])
    label, closeness = label[close], closeness[close]
    _put_best_first(starts, label, closeness, later_wins)
    return Shard(objects, rows, starts, label, closeness)


@kernel
def _touching(envelopes: Floats, classes: Ints, objects: Floats, object_classes: Ints, spans: Ints, out: Ints) -> int:
    """Writes as many pairs as `out` holds, and returns how many there are."""
    found, last = 0, out.shape[1] - 1
    for frame in range(spans.shape[0] - 1):
        first, end = spans[frame, 1], spans[frame + 1, 1]
        low_x, low_y = objects[0, first:end], objects[1, first:end]
        high_x, high_y = objects[2, first:end], objects[3, first:end]
        kinds = object_classes[first:end]
        for row in range(spans[frame, 0], spans[frame + 1, 0] if end > first else 0):
            left, top, right, bottom = envelopes[row, 0], envelopes[row, 1], envelopes[row, 2], envelopes[row, 3]
            for at in range(end - first):
                # No short-circuits: one well-predicted branch is quicker than five poor ones.
                across = (low_x[at] <= right) & (high_x[at] >= left)
                if across & (low_y[at] <= bottom) & (high_y[at] >= top) & (kinds[at] == classes[row]):
                    out[0, min(found, last)] = row
                    out[1, min(found, last)] = first + at
                    found += 1
    return found


@kernel
def _put_best_first(starts: Ints, label: Ints, closeness: Floats, later_wins: bool) -> None:
    for row in range(starts.size - 1):
        for pair in range(starts[row] + 1, starts[row + 1]):
            moving, value, at = label[pair], closeness[pair], pair
            while at > starts[row] and (value > closeness[at - 1] or (later_wins and value == closeness[at - 1])):
                label[at], closeness[at] = label[at - 1], closeness[at - 1]
                at -= 1
            label[at], closeness[at] = moving, value
