"""Ranked detections, reduced to what every curve needs: the false positives that come before each hit."""

from dataclasses import dataclass

import numpy as np

from passline.base.arrays import Bits, Floats, Ints, Mask
from passline.base.compiled import kernel
from passline.metrics.integration import Integration


@dataclass(frozen=True)
class Curve:
    false_before: Ints
    """(hits,) false positives ranked above each hit."""
    false_total: int
    objects: int

    @property
    def recall(self) -> Floats:
        return np.arange(1.0, self.false_before.size + 1) / self.objects

    @property
    def precision(self) -> Floats:
        hits = np.arange(1.0, self.false_before.size + 1)
        return hits / (hits + self.false_before)

    def average_precision(self, integration: Integration) -> float | None:
        """None where there are no objects."""
        return integration.area(self.recall, self.precision) if self.objects else None


def curve_of(is_hit: Mask, objects: int) -> Curve:
    """`is_hit` has one entry for each hit or false positive, in order of falling score."""
    ranks = np.flatnonzero(is_hit)
    return Curve(ranks - np.arange(ranks.size), is_hit.size - ranks.size, objects)


def curve_in_lane(hit: Bits, false: Bits, lane: int, objects: int) -> Curve:
    """The same from bit columns, where each lane is one matching threshold. A detection may be neither."""
    false_before = np.empty(objects + 1, np.int32)
    hits, false_total = _count_in_lane(hit, false, np.uint64(lane), false_before)
    return Curve(false_before[:hits], false_total, objects)


@kernel
def _count_in_lane(hit: Bits, false: Bits, lane: np.uint64, false_before: Ints) -> tuple[int, int]:
    one = np.uint64(1)
    hits = false_total = np.uint64(0)
    for rank in range(hit.size):
        # Written at every step and kept only at a hit: a branch here would be mispredicted half the time.
        false_before[hits] = false_total
        hits += (hit[rank] >> lane) & one
        false_total += (false[rank] >> lane) & one
    return int(hits), int(false_total)
