"""Assignment by label, as KITTI does it: in file order, each label takes the best detection that is still free.

The result at one score cutoff does not follow from that at another, so each cutoff has a bit ("lane") of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from passline.base.arrays import NO_ROW, Bits, Floats, Ints, Mask
from passline.base.compiled import kernel
from passline.matching.candidates import Shard
from passline.matching.greedy import Assignment, Lanes


@dataclass(frozen=True, kw_only=True)
class Pairs:
    """The pairs that qualify, for the assigners that match anew at each cutoff."""

    detections: Ints
    """The rows of all that take part, by frame, then falling score."""
    on_region: Mask
    """For each of those, whether it qualifies for an ignored object that any number may take."""
    objects: int
    turn: Ints
    """Each pair's place in `detections`, rising."""
    label: Ints
    """Each pair's object row."""
    closeness: Floats

    @property
    def rows(self) -> Ints:
        """Each pair's detection row."""
        return self.detections[self.turn]

    def only(self, kept: Mask) -> "Pairs":
        return replace(self, turn=self.turn[kept], label=self.label[kept], closeness=self.closeness[kept])

    def assignment(self, taken: Mask, lanes: Lanes, active: Mask) -> Assignment:
        """From the pairs that were taken, and the `detections` that reach the cutoff."""
        partner = np.full(self.detections.size, NO_ROW, np.int32)
        partner[self.turn[taken]] = self.label[taken]
        hit = np.zeros(partner.size, bool)
        hit[self.turn[taken]] = lanes.ignored[self.label[taken]] & np.uint64(1) == 0
        absorbed = ~hit & active & ((partner != NO_ROW) | self.on_region)
        return Assignment(self.detections, hit.astype(np.uint64), absorbed.astype(np.uint64), partner)


def qualifying_pairs(shards: Sequence[Shard], lanes: Lanes) -> Pairs:
    """In lane 0."""
    none = np.empty(0, np.int32)
    detections = np.concatenate([none, *(shard.detections for shard in shards)])
    turn = np.repeat(np.arange(detections.size), np.concatenate([none, *(np.diff(own.starts) for own in shards)]))
    label = np.concatenate([none, *(shard.label + shard.objects.start for shard in shards)]).astype(np.int64)
    closeness = np.concatenate([np.empty(0), *(shard.closeness for shard in shards)])
    close = closeness >= lanes.limits[lanes.rule_of_object[label], 0]
    reusable = lanes.reusable[label] & (lanes.ignored[label] & np.uint64(1) == 1)
    on_region = np.zeros(detections.size, bool)
    on_region[turn[close & reusable]] = True
    every = Pairs(
        detections=detections,
        on_region=on_region,
        objects=lanes.ignored.size,
        turn=turn,
        label=label,
        closeness=closeness,
    )
    return every.only(close & ~reusable)


def choose(pairs: Pairs, preferences: Sequence[Floats | Ints | Mask], active: Bits) -> Bits:
    """For each pair, the lanes in which it is taken.

    A label prefers the pair that is lowest in the first of `preferences`, then in the next, and last the earliest
    turn. `active` has, for each of `pairs.detections`, the lanes in which it takes part.
    """
    order = np.lexsort([*reversed(preferences), pairs.label])
    taken = np.empty(order.size, np.uint64)
    _take(order, pairs.turn, pairs.label, active.copy(), np.zeros(pairs.objects, np.uint64), taken)
    return taken


def assign_at(shards: Sequence[Shard], lanes: Lanes, score: Floats, cutoff: float) -> Assignment:
    """Lane 0. Ignored objects choose in their turn like the others; reusable ones absorb what is left over."""
    pairs = qualifying_pairs(shards, lanes)
    active = score[pairs.detections] >= cutoff
    return pairs.assignment(choose(pairs, [-pairs.closeness], active.astype(np.uint64)) != 0, lanes, active)


@kernel
def _take(order: Ints, turn: Ints, label: Ints, free: Bits, served: Bits, taken: Bits) -> None:
    for pair in order:
        taken[pair] = free[turn[pair]] & ~served[label[pair]]
        free[turn[pair]] &= ~taken[pair]
        served[label[pair]] |= taken[pair]
