"""Waymo's curve: the best assignment at each of 101 score cutoffs, and the area under what they give."""

from dataclasses import dataclass

import numpy as np

from passline.base.arrays import Floats, Ints, Mask
from passline.matching.optimal import Changes, changes_of
from passline.matching.pairs import Pairs
from passline.metrics.integration import Integration
from passline.toolkits.spatial.toolkit import Cell, OwnCurve

CUTOFFS = (np.arange(101) / 100).astype(np.float32)
_RECALL_STEP = 0.05


@dataclass(frozen=True)
class Sweep:
    """One matching, at every cutoff."""

    pairs: Pairs
    changes: Changes
    reached: Ints
    """For each detection row, how many of the cutoffs its score reaches."""

    def over_matches(self, value: Floats | Mask) -> Floats:
        """At each cutoff, the sum of a value of the pairs over those that are matched."""
        changes = self.changes
        return _from_the_top(self.reached[changes.arrival], changes.sign * value[changes.pair])

    def false_positives(self, chargeable: Mask) -> Floats:
        """At each cutoff. `chargeable` goes by detection row."""
        pairs = self.pairs
        charged = chargeable[pairs.detections] & ~pairs.on_region
        return _from_the_top(self.reached[pairs.detections], charged) - self.over_matches(charged[pairs.turn])


def sweep_of(pairs: Pairs, weight: Floats, score: Floats) -> Sweep:
    reached = np.searchsorted(CUTOFFS, score.clip(-1, 2).astype(np.float32), side="right")
    return Sweep(pairs, changes_of(pairs, weight), reached)


def area(credit: Floats | Ints, hits: Floats | Ints, false: Floats | Ints, misses: Floats | Ints) -> float:
    """From the counts at each cutoff. `credit` is the hits, or their weighted sum."""
    best = {0.0: 1.0}
    for at in np.flatnonzero(hits):
        recall = float(hits[at] / (hits[at] + misses[at]))
        best[recall] = max(best.get(recall, 0.0), float(credit[at] / (hits[at] + false[at])))
    total, position = 0.0, max(best)
    carried = best[position]
    for recall in sorted(best, reverse=True)[1:]:
        # Precision holds level across a gap, and slopes only over its last step.
        while position - recall > _RECALL_STEP + 1e-6:
            position -= _RECALL_STEP
            total += _RECALL_STEP * carried
        raised = max(carried, best[recall]) if recall else carried
        total += (position - recall) * (carried + raised) / 2
        position, carried = recall, raised
    return total


def _hits_and_false(sampled: Floats, pairs: Pairs, cell: Cell, score: Floats) -> tuple[Floats, Floats]:
    sweep = sweep_of(pairs, pairs.closeness, score)
    return sweep.over_matches(cell.counted[pairs.label]), sweep.false_positives(cell.chargeable)


def _area_of_counts(hits: Ints, false: Ints, objects: int, integration: Integration) -> float:
    return area(hits, hits, false, objects - hits)


CURVE = OwnCurve(_hits_and_false, _area_of_counts)


def _from_the_top(reached: Ints, value: Floats | Ints | Mask) -> Floats:
    sums = np.bincount(reached, value, CUTOFFS.size + 1).astype(np.float64)
    return np.cumsum(sums[:0:-1])[::-1]
