"""Ranked detections, reduced to what every curve needs: the false positives that come before each hit."""

from dataclasses import dataclass

import numpy as np

from passline.base.arrays import Bits, Floats, Ints, Mask
from passline.base.compiled import kernel
from passline.metrics.integration import Integration, area_under


@dataclass(frozen=True)
class Curve:
    false_before: Ints
    """(hits,) false positives ranked above each hit."""
    false_total: int
    objects: int

    @property
    def recall(self) -> Floats:
        return _recall(self.false_before.size, self.objects)

    @property
    def precision(self) -> Floats:
        return _precision(self.false_before)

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


def average_precisions(hit: Bits, false: Bits, objects: Ints, integration: Integration) -> tuple[Floats, Ints]:
    """The AP and the hits of many lanes at once. `objects` has each lane's count; with none, its AP is NaN."""
    areas, hits = np.full(objects.size, np.nan), np.zeros(objects.size, np.int64)
    _areas(hit, false, objects, integration.levels, integration.weights, integration.must_exceed, areas, hits)
    return areas, hits


@kernel
def _areas(
    hit: Bits, false: Bits, objects: Ints, levels: Floats, weights: Floats, must_exceed: bool, areas: Floats, hits: Ints
) -> None:
    for lane in range(objects.size):
        if objects[lane]:
            false_before = np.empty(objects[lane] + 1, np.int32)
            hits[lane] = found = _count_in_lane(hit, false, np.uint64(lane), false_before)[0]
            recall, precision = _recall(found, objects[lane]), _precision(false_before[:found])
            areas[lane] = area_under(recall, precision, levels, weights, must_exceed)


@kernel
def _recall(hits: int, objects: int) -> Floats:
    recall = np.empty(hits)
    for at in range(hits):
        recall[at] = (at + 1.0) / objects
    return recall


@kernel
def _precision(false_before: Ints) -> Floats:
    precision = np.empty(false_before.size)
    for at in range(false_before.size):
        precision[at] = (at + 1.0) / (at + 1.0 + false_before[at])
    return precision


@kernel
def _count_in_lane(hit: Bits, false: Bits, lane: np.uint64, false_before: Ints) -> tuple[int, int]:
    one = np.uint64(1)
    hits = false_total = np.uint64(0)
    for rank in range(hit.size):
        # Written at every step and kept only at a hit: a branch here would be mispredicted half the time.
        false_before[hits] = false_total
        hits += (hit[rank] >> lane) & one
        false_total += (false[rank] >> lane) & one
    return np.int64(hits), np.int64(false_total)  # type: ignore[return-value]
