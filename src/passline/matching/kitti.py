"""Assignment by label, as KITTI does it: in file order, each label takes the best detection that is still free.

The result at one score cutoff does not follow from that at another, so each cutoff has a bit ("lane") of its own.
"""

from collections.abc import Sequence

import numpy as np

from passline.base.arrays import Bits, Floats, Ints, Mask
from passline.base.compiled import kernel
from passline.matching.candidates import Batch
from passline.matching.greedy import Assignment, Lanes
from passline.matching.pairs import Pairs, qualifying_pairs


def choose(pairs: Pairs, preferences: Sequence[Floats | Ints | Mask], active: Bits) -> Bits:
    """For each pair, the lanes in which it is taken.

    A label prefers the pair that is lowest in the first of `preferences`, then in the next, and last the earliest
    turn. `active` has, for each of `pairs.detections`, the lanes in which it takes part.
    """
    order = np.lexsort([*reversed(preferences), pairs.label])
    taken = np.empty(order.size, np.uint64)
    _take(order, pairs.turn, pairs.label, active.copy(), np.zeros(pairs.objects, np.uint64), taken)
    return taken


def assign_at(batches: Sequence[Batch], lanes: Lanes, score: Floats, cutoff: float) -> Assignment:
    """Lane 0. Ignored objects choose in their turn like the others; reusable ones absorb what is left over."""
    pairs = qualifying_pairs(batches, lanes)
    active = score[pairs.detections] >= cutoff
    return pairs.assignment(choose(pairs, [-pairs.closeness], active.astype(np.uint64)) != 0, lanes, active)


@kernel
def _take(order: Ints, turn: Ints, label: Ints, free: Bits, served: Bits, taken: Bits) -> None:
    for pair in order:
        taken[pair] = free[turn[pair]] & ~served[label[pair]]
        free[turn[pair]] &= ~taken[pair]
        served[label[pair]] |= taken[pair]
