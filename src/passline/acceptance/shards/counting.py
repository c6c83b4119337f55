"""The outcome table at a score cutoff, as clauses read it: what was found, and the false positives of a cell."""

from dataclasses import dataclass

import numpy as np

from passline.acceptance.bench import Bench
from passline.acceptance.rows import Rows
from passline.acceptance.study import Study
from passline.base.arrays import NO_ROW, Floats, Ints
from passline.matching.outcomes import Status


@dataclass(frozen=True)
class Selection:
    """One cell, as a shard sees it. A threshold of None is each object's own."""

    classes: tuple[str, ...]
    members: tuple[tuple[str, str], ...]
    """Strata group and member."""
    cutoff: float
    threshold: float | None

    def objects(self, study: Study) -> Rows:
        """The counted ones."""
        objects = study.objects(self.classes)
        return objects.rows.only(objects.inside(dict(self.members)))

    def false_rows(self, bench: Bench) -> Ints:
        """The false positives that count against the cell."""
        false = bench.false_positives(self.classes, self.cutoff, self.threshold)
        return false.rows.rows[false.charged(dict(self.members))]


@dataclass(frozen=True)
class Hits:
    objects: Ints
    scores: Floats


def hits(bench: Bench, cutoff: float, threshold: float | None) -> Hits:
    found_by = bench.outcomes(cutoff, threshold).found_by
    found = np.flatnonzero(found_by != NO_ROW)
    return Hits(bench.place.objects[found], bench.detections.score[found_by[found]])


@dataclass(frozen=True)
class FalsePositives:
    frames: Ints
    scores: Floats
    unplaced: int
    """How many of them fall in no member of one of the cell's groups."""


def false_positives(bench: Bench, cell: Selection) -> FalsePositives:
    rows = cell.false_rows(bench)
    inside = bench.false_positives(cell.classes, cell.cutoff, cell.threshold).inside(dict(cell.members))
    frames = bench.place.frames[bench.detections.frame[rows]]
    return FalsePositives(frames, bench.detections.score[rows], rows.size - int(np.count_nonzero(inside)))


def distinct_scores(bench: Bench, classes: tuple[str, ...], cutoff: float) -> Floats:
    """Of the classes' detections that take part."""
    takes_part = bench.outcomes(cutoff).status != Status.NO_PART
    return np.unique(bench.detections.score[bench.study.is_among(bench.detection_class, classes) & takes_part])


def counts_by_class(bench: Bench, cutoff: float) -> Ints:
    """(1, 2, classes) hits and false positives."""
    outcomes = bench.outcomes(cutoff)
    rows, size = map(outcomes.rows, (Status.HIT, Status.FALSE)), len(bench.study.class_names)
    return np.array([[np.bincount(bench.detection_class[own], minlength=size) for own in rows]])
