"""AP under a toolkit that matches anew at each score cutoff. Its counts at the cutoffs add up over shards."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from passline.acceptance.bench import Bench
from passline.acceptance.shards.counting import Selection
from passline.acceptance.shards.jobs import Job, job
from passline.acceptance.shards.submission import Submission
from passline.acceptance.strata import Stratified
from passline.base.arrays import Floats, Ints
from passline.matching.pairs import Pairs
from passline.toolkits.spatial.toolkit import Cell, OwnCurve, SpatialToolkit
from passline.toolkits.toolkit import Toolkit


@dataclass(frozen=True)
class OwnAp:
    submission: Submission
    cell: Selection
    """Of one class."""
    objects: int

    def value(self) -> float | None:
        """None without objects."""
        study = self.submission.study
        return _curve_of(study.toolkit).area(*self.counts(), self.objects, study.integration) if self.objects else None

    def counts(self) -> tuple[Ints, Ints]:
        """Hits and false positives at each of the toolkit's cutoffs."""
        hits, false = self.submission.ask(self._counting()).sum(axis=0)
        return hits, false

    def plan(self) -> Iterator[Job[Any]]:
        if _curve_of(self.submission.study.toolkit).sampling and not self.submission.holds(self._sampling()):
            yield self._sampling()
        else:
            yield self._counting()

    def _sampling(self) -> Job[Floats]:
        return job(_scores_found, self.cell)

    def _counting(self) -> Job[Ints]:
        sampling = _curve_of(self.submission.study.toolkit).sampling
        cutoffs = sampling.cutoffs(self.submission.ask(self._sampling()), self.objects).tolist() if sampling else []
        return job(_counts, self.cell, tuple(cutoffs))


def _curve_of(toolkit: Toolkit) -> OwnCurve:
    if not isinstance(toolkit, SpatialToolkit) or toolkit.own_curve is None:
        raise TypeError(f"{toolkit.name} is greedy")
    return toolkit.own_curve


def _scores_found(bench: Bench, cell: Selection) -> Floats:
    sampling = _curve_of(bench.study.toolkit).sampling
    return sampling.scores(*_contested(bench, cell), bench.detections.score) if sampling else np.empty(0)


def _counts(bench: Bench, cell: Selection, cutoffs: tuple[float, ...]) -> Ints:
    count = _curve_of(bench.study.toolkit).count
    return np.array([count(np.array(cutoffs), *_contested(bench, cell), bench.detections.score)], np.int64)


def _contested(bench: Bench, cell: Selection) -> tuple[Pairs, Cell]:
    in_cell = np.zeros(len(bench.study.labels.objects), bool)
    in_cell[cell.objects(bench.study).rows] = True
    charged = Stratified(bench.study.protocol, bench.rows).charged(dict(cell.members))
    category = bench.study.class_names.index(cell.classes[0])
    return bench.matcher.contested(category, cell.threshold, in_cell, charged, bench.unmatched_exclusion)
