"""The assignment of greatest total weight, as Waymo uses it, at every score cutoff at once.

Detections arrive by falling score. Each arrival changes the best assignment along one path, which is one step of the
Hungarian method, so the list of changes holds the best assignment at every cutoff. Among assignments of equal weight
the earlier one stands.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passline.base.arrays import NO_ROW, Floats, Ints
from passline.base.compiled import kernel
from passline.matching.candidates import Batch
from passline.matching.greedy import Assignment, Lanes
from passline.matching.pairs import Pairs, qualifying_pairs

_WEIGHT_STEPS = 1e6
_UNSEEN, _REACHED, _SETTLED = 0, 1, 2
# What is kept for each object: the pair that holds it, its dual value, and the state of the current search.
_HELD, _PRICE, _STATE, _COST, _VIA, _QUEUE = range(6)


@dataclass(frozen=True)
class Changes:
    """The assignment at a cutoff is the sum of the changes whose `arrival` reaches it."""

    arrival: Ints
    """The row of the detection that caused the change."""
    pair: Ints
    sign: Ints
    """1 where the pair is made, -1 where it is undone."""


def changes_of(pairs: Pairs, weight: Floats) -> Changes:
    """`weight` is each pair's, from 0 to 1. It is rounded to millionths."""
    steps = np.maximum(np.floor(weight * _WEIGHT_STEPS + 0.5), 1).astype(np.int64)
    starts = np.searchsorted(pairs.turn, np.arange(pairs.detections.size + 1))
    count, log = 2 * steps.size, np.empty((3, 0), np.int64)
    while count >= log.shape[1]:
        log = np.empty((3, count + 1), np.int64)
        objects = np.zeros((pairs.objects, 6), np.int64)
        objects[:, _HELD] = NO_ROW
        count = _arrive(starts, pairs.turn, pairs.label, steps, objects, np.full(starts.size, NO_ROW, np.int64), log)
    turn, made, undone = log[:, :count]
    had = undone != NO_ROW
    return Changes(
        pairs.detections[np.concatenate([turn, turn[had]])],
        np.concatenate([made, undone[had]]),
        np.repeat([1, -1], [count, had.sum()]),
    )


def assign_at(batches: Sequence[Batch], lanes: Lanes, score: Floats, cutoff: float) -> Assignment:
    """Lane 0, weighted by closeness. Ignored objects compete like the others; reusable ones absorb what is left."""
    pairs = qualifying_pairs(batches, lanes)
    pairs = pairs.only(score[pairs.rows] >= cutoff)
    changes = changes_of(pairs, pairs.closeness)
    taken = np.bincount(changes.pair, changes.sign, pairs.turn.size) > 0
    return pairs.assignment(taken, lanes, score[pairs.detections] >= cutoff)


@kernel
def _cheapest_path(new: int, starts: Ints, turn: Ints, label: Ints, weight: Ints, objects: Ints) -> int:
    """Dijkstra's search from a new detection. Returns the last object that changes hands, or NO_ROW."""
    reached, best, end = 0, 0, NO_ROW
    detection, cost = new, 0
    while True:
        for pair in range(starts[detection], starts[detection + 1]):
            other = label[pair]
            through = cost + objects[other, _PRICE] - weight[pair]
            if objects[other, _STATE] == _UNSEEN:
                objects[reached, _QUEUE], objects[other, _STATE], objects[other, _COST] = other, _REACHED, through + 1
                reached += 1
            if objects[other, _STATE] == _REACHED and through < objects[other, _COST]:
                objects[other, _COST], objects[other, _VIA] = through, pair
        nearest, cost = NO_ROW, best
        for at in range(reached):
            other = objects[at, _QUEUE]
            if objects[other, _STATE] == _REACHED and objects[other, _COST] < cost:
                nearest, cost = other, objects[other, _COST]
        if nearest == NO_ROW:
            break
        objects[nearest, _STATE], held = _SETTLED, objects[nearest, _HELD]
        if held == NO_ROW:
            best, end = cost, nearest
            break
        # The path may also end here, with the holder left unmatched.
        detection, cost = turn[held], cost + weight[held] - objects[nearest, _PRICE]
        if cost < best:
            best, end = cost, nearest
    for at in range(reached):
        other = objects[at, _QUEUE]
        if objects[other, _STATE] == _SETTLED:
            objects[other, _PRICE] += best - objects[other, _COST]
        objects[other, _STATE] = _UNSEEN
    return end


@kernel
def _arrive(starts: Ints, turn: Ints, label: Ints, weight: Ints, objects: Ints, holds: Ints, log: Ints) -> int:
    """Logs as many changes (turn, pair made, pair undone) as `log` holds, and returns how many there are."""
    count = 0
    for new in range(starts.size - 1):
        other = _cheapest_path(new, starts, turn, label, weight, objects)
        while other != NO_ROW:
            pair, at = objects[other, _VIA], min(count, log.shape[1] - 1)
            log[0, at], log[1, at], log[2, at] = new, pair, objects[other, _HELD]
            count += 1
            objects[other, _HELD] = pair
            holds[turn[pair]], other = other, holds[turn[pair]]
    return count
