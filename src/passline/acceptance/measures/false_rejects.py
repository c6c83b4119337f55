"""False-reject rate: the share of frames, or packs, with no object of the class that have a detection of it."""

import numpy as np

from passline.acceptance.grouping import unit_of_each_group
from passline.acceptance.measures.metric import (
    Estimate,
    Events,
    Metric,
    Question,
    by_frames_only,
    group_noun,
    proportion,
    top_scores,
)
from passline.base.arrays import NO_ROW


def _events(question: Question) -> Events:
    study, per = question.study, question.clause.per or "frame"
    # Any label of the class spoils a pack, even an excluded one or one in an excluded frame.
    labelled = study.scope.objects.only(study.is_among(study.scope.object_class, question.classes))
    is_good = np.ones(study.group_count(per) + 1, bool)
    is_good[study.groups_or_gaps(per, labelled)] = False

    false, _ = question.false_positives()
    false = false.only(is_good[study.groups(per, false)])
    frames = study.frames.rows
    is_used = np.zeros(len(frames.frames), bool)
    is_used[question.frames().rows] = is_used[false.frame] = True
    frames = frames.only(is_used[frames.rows])
    frames = frames.only(is_good[study.groups(per, frames)])

    unit_of = unit_of_each_group(study.groups(per, frames), question.units(frames), frames, per, question.unit)
    rejected, scores = top_scores(study.groups(per, false), question.bench.detections.score[false.rows])
    return Events(scores, unit_of[rejected], question.by_unit(unit_of[unit_of != NO_ROW]))


def _estimate(question: Question) -> Estimate:
    events = _events(question)
    counts = question.box_counts() | {"rejected": events.units.size, "good": int(events.totals.sum())}
    empty = f"The cell has no {group_noun(question.clause.per, 'frame')} that is free of such objects."
    return proportion(events.counts(), events.totals, question.risk, counts, empty)


METRIC = Metric(
    name="false_reject_rate",
    estimate=_estimate,
    events=_events,
    quantity=lambda clause: "false-reject rate" + (f" by {group_noun(clause.per, '')}" if clause.per else ""),
    counted=lambda clause: f"good {group_noun(clause.per, 'frame')}s rejected",
    bound=lambda protocol, clause: "proportion",
    higher_is_better=False,
    needs=("class", "at"),
    takes=("per",),
    sees_false_positives=True,
    problems=lambda protocol, clause: by_frames_only(clause),
)
