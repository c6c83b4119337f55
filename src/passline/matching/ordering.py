"""Stable orders by score and by group."""

from collections.abc import Sequence

import numpy as np

from passline.base.arrays import Floats, Ints
from passline.base.compiled import kernel


def falling_order(scores: Floats) -> Ints:
    """Highest first; equal scores keep their order.

    numpy sorts plain integers many times faster than it finds a stable order, so each score's leading bits are packed
    with its position. The rare scores that differ only in the bits left out are put right afterwards.
    """
    positions = np.uint64((1 << max(scores.size - 1, 1).bit_length()) - 1)
    keys = _packed((scores + 0.0).view(np.uint64), positions)
    keys.sort()
    order = (keys & positions).astype(np.int32)
    ranked = scores[order]
    return order[np.argsort(-ranked, kind="stable")] if (ranked[1:] > ranked[:-1]).any() else order


def group_rows(group: Ints, groups: int) -> tuple[Ints, Ints]:
    """Rows by rising group, in their own order within it, and where each group starts. Negative groups are left out."""
    starts = np.zeros(groups + 2, np.int64)
    rows = np.empty(group.size, np.int32)
    _counting_sort(group.astype(np.int32, copy=False), starts, rows)
    return rows[: starts[groups]], starts[:-1]


def settle_ties(rows: Ints, frame: Ints, score: Floats, keys: Sequence[Floats]) -> Ints:
    """Positions that reorder each run of equal frame and score by `keys`, so that file order no longer matters."""
    frames, scores = frame[rows], score[rows]
    tied = np.zeros(rows.size + 1, bool)
    tied[1:-1] = (frames[1:] == frames[:-1]) & (scores[1:] == scores[:-1])
    positions = np.arange(rows.size, dtype=np.int32)
    if (at := np.flatnonzero(tied[1:] | tied[:-1])).size:
        runs = np.cumsum(~tied[at])
        positions[at] = at[np.lexsort([*(key[rows[at]] for key in reversed(keys)), runs])]
    return positions


def places_in_class(frame: Ints, category: Ints, classes: int) -> Ints:
    """For rows that come frame by frame: how many earlier ones share the frame and the class."""
    places = np.empty(frame.size, np.int32)
    _count_places(frame, category, np.full(classes, -1, np.int64), np.zeros(classes, np.int32), places)
    return places


@kernel
def _packed(bits: Ints, positions: np.uint64) -> Ints:
    keys = np.empty_like(bits)
    sign = np.uint64(1 << 63)
    for at in range(bits.size):
        falling = bits[at] if bits[at] & sign else ~bits[at] ^ sign
        keys[at] = (falling & ~positions) | np.uint64(at)
    return keys


@kernel
def _counting_sort(group: Ints, starts: Ints, rows: Ints) -> None:
    for row in range(group.size):
        if group[row] >= 0:
            starts[group[row] + 2] += 1
    for at in range(2, starts.size):
        starts[at] += starts[at - 1]
    for row in range(group.size):
        if group[row] >= 0:
            rows[starts[group[row] + 1]] = row
            starts[group[row] + 1] += 1


@kernel
def _count_places(frame: Ints, category: Ints, last_frame: Ints, seen: Ints, places: Ints) -> None:
    for row in range(frame.size):
        if last_frame[category[row]] != frame[row]:
            last_frame[category[row]] = frame[row]
            seen[category[row]] = 0
        places[row] = seen[category[row]]
        seen[category[row]] += 1
