"""Following each track through time: how soon it was found, and how long it was lost."""

from dataclasses import dataclass

import numpy as np

from passline.acceptance.grouping import one_for_each
from passline.acceptance.measures.metric import Question
from passline.acceptance.rows import Rows
from passline.base.arrays import Ints, Mask
from passline.base.errors import Refusal


@dataclass(frozen=True)
class Followed:
    """One entry for each track number."""

    in_time: Mask
    longest_gap: Ints
    """In frames: from a missed label to the next hit, or to just past the track's last label."""


def follow(question: Question, objects: Rows, tracks: Ints, found: Mask) -> Followed:
    """A track starts at its first counted label in the cell."""
    timeline, clause = question.study.timeline, question.clause
    if (at := one_for_each(tracks, timeline.sequence[objects.frame])[1]) is not None:
        raise Refusal(
            f"{objects.describe(at)}: its {clause.per} is in more than one recording, so {question.name} cannot "
            "follow it through time. If track ids start again in each recording, say so in test_set.tracks."
        )
    size = tracks.max(initial=-1) + 1
    in_time, longest = np.ones(size, bool), np.zeros(size, np.int64)
    if not size:
        return Followed(in_time, longest)
    order = np.lexsort([~found, timeline.number[objects.frame], tracks])
    track, frame, hit = tracks[order], objects.frame[order], found[order]
    time = timeline.number[frame]
    is_first = np.append(True, track[1:] != track[:-1])
    is_last = np.append(is_first[1:], True)

    gap_starts = np.flatnonzero(~hit & (is_first | np.append(True, hit[:-1])))
    gap_ends = np.flatnonzero(~hit & (is_last | np.append(hit[1:], True)))
    until = np.where(is_last[gap_ends], time[gap_ends] + 1, np.append(time, 0)[gap_ends + 1])
    gaps = until - time[gap_starts]
    np.maximum.at(longest, track[gap_starts], gaps)

    if clause.longest_gap:
        in_time[track[gap_starts[gaps > timeline.in_frames(clause.longest_gap, frame[gap_starts])]]] = False
    if clause.within:
        # "Within 5 frames" means in one of the first five; "within 1 second" allows a delay of one second.
        delay = gaps + (clause.within.unit == "frames")
        late = is_first[gap_starts] & (delay > timeline.in_frames(clause.within, frame[gap_starts]))
        in_time[track[gap_starts[late]]] = False
    return Followed(in_time, longest)
