"""Following each track through time: how soon it was found, and how long it was lost."""

from dataclasses import dataclass

import numpy as np

from passline.acceptance.grouping import one_for_each
from passline.acceptance.measures.metric import Question
from passline.acceptance.rows import Rows
from passline.acceptance.strata import members_of
from passline.base.arrays import NO_ROW, Ints, Mask
from passline.base.errors import Refusal
from passline.tables.records import first_where


@dataclass(frozen=True)
class _Gaps:
    """Runs of missed labels, one entry for each."""

    track: Ints
    frame: Ints
    """Where it starts."""
    length: Ints
    """In frames: from a missed label to the next hit, or to just past the track's last label."""
    opens_track: Mask
    in_cell: Mask
    """Some label of the run is."""


def require_single_objects(question: Question, objects: Rows, tracks: Ints) -> None:
    """Where two objects share a track id, finding one would hide that the other was never seen."""
    order = np.lexsort([objects.frame, tracks])
    if (at := first_where((np.diff(tracks[order]) == 0) & (np.diff(objects.frame[order]) == 0))) is not None:
        raise Refusal(
            f"{objects.describe(order[at + 1])}: another label in this frame is on the same track, so {question.name} "
            "would count two objects as one. Give each object its own track id."
        )
    if video := question.protocol.test_set.video:
        _require_one_recording(question, objects, tracks, question.study.groups(video.sequence, objects))


def late_tracks(question: Question) -> Ints:
    """Those that break `within` or `longest_gap`. A track appears at its first counted label in the cell."""
    clause, late = question.clause, [np.empty(0, np.int64)]
    if clause.within:
        gaps = _gaps(question, question.objects())
        # "Within 5 frames" means in one of the first five; "within 1 second" allows a delay of one second.
        delay = gaps.length + (clause.within.unit == "frames")
        late.append(
            gaps.track[gaps.opens_track & (delay > question.study.timeline.in_frames(clause.within, gaps.frame))]
        )
    if clause.longest_gap:
        gaps = _gaps(question, _in_any_cell(question))
        allowed = question.study.timeline.in_frames(clause.longest_gap, gaps.frame)
        late.append(gaps.track[gaps.in_cell & (gaps.length > allowed)])
    return np.concatenate(late)


def longest_gap(question: Question) -> int:
    gaps = _gaps(question, _in_any_cell(question))
    return int(gaps.length[gaps.in_cell].max(initial=0))


def _in_any_cell(question: Question) -> Rows:
    """A gap is measured across the clause's cells: cut at their borders, a long one would pass as two short ones."""
    objects = question.study.objects(question.classes)
    judged = np.ones(len(objects.rows), bool)
    for group, members in members_of(question.protocol, question.clause).items():
        judged &= np.logical_or.reduce([objects.members(group)[member] for member in members])
    return objects.rows.only(judged)


def _gaps(question: Question, objects: Rows) -> _Gaps:
    timeline, tracks = question.study.timeline, question.study.groups(str(question.clause.per), objects)
    _require_one_recording(question, objects, tracks, timeline.sequence[objects.frame])
    missed = ~question.is_found(objects)
    order = np.lexsort([missed, timeline.number[objects.frame], tracks])
    track, frame, missed = tracks[order], objects.frame[order], missed[order]
    time = timeline.number[frame]
    is_first, is_last = np.diff(track, prepend=NO_ROW) != 0, np.diff(track, append=NO_ROW) != 0
    starts = np.flatnonzero(missed & (is_first | ~np.roll(missed, 1)))
    ends = np.flatnonzero(missed & (is_last | ~np.roll(missed, -1)))
    until = np.where(is_last[ends], time[ends] + 1, np.roll(time, -1)[ends])
    in_cell_so_far = np.cumsum(np.append(0, np.isin(objects.rows[order], question.objects().rows)))
    return _Gaps(
        track=track[starts],
        frame=frame[starts],
        length=until - time[starts],
        opens_track=is_first[starts],
        in_cell=in_cell_so_far[ends + 1] > in_cell_so_far[starts],
    )


def _require_one_recording(question: Question, objects: Rows, tracks: Ints, recordings: Ints) -> None:
    if (at := one_for_each(tracks, recordings)[1]) is not None:
        raise Refusal(
            f"{objects.describe(at)}: its {question.clause.per} is in more than one recording, so {question.name} "
            "cannot follow it as one object. If track ids start again in each recording, say so in test_set.tracks."
        )
