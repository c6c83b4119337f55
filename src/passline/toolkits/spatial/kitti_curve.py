"""KITTI's curve: up to 41 score thresholds, taken from a first matching, and a new matching at each."""

from dataclasses import dataclass

import numpy as np

from passline.base.arrays import Bits, Floats, Ints
from passline.base.compiled import kernel
from passline.matching.kitti import choose
from passline.matching.pairs import Pairs
from passline.metrics.integration import Integration
from passline.toolkits.spatial.toolkit import Cell, OwnCurve, Sampling

SLOTS = 41
SAMPLINGS = {"R40": slice(1, None), "R11": slice(None, None, 4)}


@dataclass(frozen=True, kw_only=True)
class Counts:
    """At each of some score thresholds."""

    thresholds: Floats
    hits: Ints
    false: Ints
    misses: Ints
    similarity: Floats
    """Summed over the hits."""

    def slots(self, numerator: Floats | Ints) -> Floats:
        return _slots(numerator, self.hits + self.false)


def sampled_thresholds(pairs: Pairs, cell: Cell, score: Floats) -> Floats:
    return _thresholds(_scores_found(pairs, cell, score), int(cell.counted.sum()))


def counts_at(thresholds: Floats, pairs: Pairs, cell: Cell, score: Floats, similarity: Floats | None = None) -> Counts:
    """`thresholds` fall, and are under 64. `similarity` is each pair's."""
    rows, scores = pairs.rows, score[pairs.detections]
    small, counted = cell.small[rows], cell.counted[pairs.label]
    first_lane = np.searchsorted(-thresholds, -scores)
    preferences = [np.where(small, np.inf, -pairs.closeness), rows]
    taken = choose(pairs, preferences, ~np.uint64(0) << first_lane.astype(np.uint64))
    chargeable = cell.chargeable[pairs.detections] & ~pairs.on_region
    hit = counted & ~small
    sums = np.zeros((4, thresholds.size))
    alike = hit * (0.0 if similarity is None else similarity)
    _add_by_lane(taken, np.array([hit, chargeable[pairs.turn], counted, alike]), sums)
    hits, spared, served = sums[:3].astype(np.int64)
    charged = np.cumsum(np.bincount(first_lane[chargeable], minlength=thresholds.size))[: thresholds.size]
    return Counts(
        thresholds=thresholds, hits=hits, false=charged - spared, misses=cell.counted.sum() - served, similarity=sums[3]
    )


def _scores_found(pairs: Pairs, cell: Cell, score: Floats) -> Floats:
    """For these, each label takes the detection with the highest score, which has the earliest turn."""
    taken = choose(pairs, [], np.ones(pairs.detections.size, np.uint64)) != 0
    rows = pairs.rows[taken & cell.counted[pairs.label]]
    scores: Floats = score[rows[~cell.small[rows]]]
    return scores


def _thresholds(scores: Floats, objects: int) -> Floats:
    kept = np.empty(scores.size)
    return kept[: _sample(-np.sort(-scores), objects, kept)]


def _slots(numerator: Floats | Ints, reported: Ints) -> Floats:
    """Precision, raised to the best that follows it. Slots go by position, whatever recall was reached."""
    slots = np.zeros(SLOTS)
    slots[: reported.size] = numerator / np.maximum(reported, 1)
    return np.maximum.accumulate(slots[::-1])[::-1]


def _hits_and_false(thresholds: Floats, pairs: Pairs, cell: Cell, score: Floats) -> tuple[Ints, Ints]:
    counts = counts_at(thresholds, pairs, cell, score)
    return counts.hits, counts.false


def _area(hits: Ints, false: Ints, objects: int, integration: Integration) -> float:
    """From 0 to 1: R11 for the integration `11-point`, and otherwise R40."""
    return float(_slots(hits, hits + false)[SAMPLINGS["R11" if integration.name == "11-point" else "R40"]].mean())


CURVE = OwnCurve(_hits_and_false, _area, Sampling(_scores_found, _thresholds))


@kernel
def _sample(falling: Floats, objects: int, kept: Floats) -> int:
    # The target grows by repeated addition, as in the devkit: its rounding decides some ties.
    target, count = 0.0, 0
    for at in range(falling.size):
        if at == falling.size - 1 or (at + 2) / objects - target >= target - (at + 1) / objects:
            kept[count] = falling[at]
            count += 1
            target += 1.0 / (SLOTS - 1)
    return count


@kernel
def _add_by_lane(taken: Bits, weights: Floats, sums: Floats) -> None:
    for pair in range(taken.size):
        for lane in range(sums.shape[1]):
            if (taken[pair] >> np.uint64(lane)) & np.uint64(1):
                for kind in range(sums.shape[0]):
                    sums[kind, lane] += weights[kind, pair]
