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
    hits, false_total = _count_in_lane(hit, false, np.uint64(lane), false_before, None)
    return Curve(false_before[:hits], false_total, objects)


def average_precisions(
    hit: Bits, false: Bits, lanes: range, objects: int, integration: Integration
) -> tuple[Floats, int]:
    """The AP in each of up to 16 neighbouring lanes, and their hits in all. `objects` is above 0."""
    areas = np.empty(len(lanes))
    kept = np.empty(hit.size, np.uint16), np.empty(hit.size, np.uint16), np.empty(hit.size, np.int32)
    size = _condense(hit, false, np.uint64(lanes.start), np.uint64((1 << len(lanes)) - 1), *kept)
    method = integration.levels, integration.weights, integration.must_exceed
    return areas, _areas(kept[0][:size], kept[1][:size], kept[2][:size], objects, *method, areas)


@kernel
def _condense(
    hit: Bits, false: Bits, first: np.uint64, every: np.uint64, own_hit: Bits, own_false: Bits, passed: Ints
) -> int:
    """Most detections are false in all the lanes, or in none and no hit. Keeps the rest, and counts the first kind."""
    kept = always_false = 0
    for rank in range(hit.size):
        hits, falses = hit[rank] >> first & every, false[rank] >> first & every
        own_hit[kept], own_false[kept], passed[kept] = hits, falses, always_false
        always_false += falses == every
        kept += (falses != every) & (hits | falses != 0)
    return kept


@kernel
def _areas(
    hit: Bits, false: Bits, passed: Ints, objects: int, levels: Floats, weights: Floats, exceed: bool, areas: Floats
) -> int:
    false_before, total = np.empty(objects + 1, np.int32), 0
    for lane in range(areas.size):
        hits = _count_in_lane(hit, false, np.uint64(lane), false_before, passed)[0]
        areas[lane] = area_under(_recall(hits, objects), _precision(false_before[:hits]), levels, weights, exceed)
        total += hits
    return total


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
def _count_in_lane(hit: Bits, false: Bits, lane: np.uint64, false_before: Ints, passed: Ints | None) -> tuple[int, int]:
    """`passed` has, for each detection, the false positives above it that are not in these columns."""
    one = np.uint64(1)
    hits = false_total = np.uint64(0)
    for rank in range(hit.size):
        # Written at every step and kept only at a hit: a branch here would be mispredicted half the time.
        false_before[hits] = false_total if passed is None else false_total + np.uint64(passed[rank])
        hits += (hit[rank] >> lane) & one
        false_total += (false[rank] >> lane) & one
    return np.int64(hits), np.int64(false_total)  # type: ignore[return-value]
