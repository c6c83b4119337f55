"""False alarms an hour. False detections in consecutive frames of a recording are one alarm."""

from collections.abc import Iterator

import numpy as np

from passline.acceptance.measures.metric import Estimate, Metric, Question, count_rate
from passline.protocol.schema import Clause, Protocol


def _estimate(question: Question) -> Estimate:
    timeline, frames, (false, _) = question.study.timeline, question.frames(), question.false_positives()
    # Only frames that are in the set count as time watched, so a thinned recording earns no credit for the rest.
    hours = 1 / (3600 * timeline.rate(frames.rows))
    exposure = np.bincount(question.units(frames), hours, question.study.group_count(question.unit))

    false = false.only(np.lexsort([timeline.number[false.frame], timeline.sequence[false.frame]]))
    units, number = question.units(false), timeline.number[false.frame]
    merge_within = question.clause.merge_within
    reach = np.maximum(timeline.in_frames(merge_within, false.frame[1:]), 1) if merge_within else 1
    is_new = np.ones(len(false), bool)
    is_new[1:] = (np.diff(timeline.sequence[false.frame]) != 0) | (np.diff(units) != 0) | (np.diff(number) > reach)
    counts = question.box_counts() | {
        "alarms": int(is_new.sum()),
        "frames": len(frames),
        "frames_in_alarm": np.unique(false.frame).size,
    }
    return count_rate(question.by_unit(units[is_new]), exposure, question, counts, "The cell has no frames.")


def _problems(protocol: Protocol, clause: Clause) -> Iterator[tuple[str, str]]:
    if protocol.test_set.video is None or protocol.test_set.video.frames_per_second is None:
        yield "metric", "add test_set.video, with sequence, frame_number and frames_per_second."
    if protocol.unit_of(clause) == "frame":
        yield "metric", "an alarm lasts several frames, so frames are not independent. Use the recording as the unit."


METRIC = Metric(
    name="alarms_per_hour",
    estimate=_estimate,
    quantity=lambda clause: (
        "false alarms an hour" + (f" (merged within {clause.merge_within})" if clause.merge_within else "")
    ),
    counted=lambda clause: "false alarms",
    bound=lambda protocol, clause: "count",
    higher_is_better=False,
    needs=("class", "at"),
    takes=("burst", "merge_within"),
    sees_false_positives=True,
    problems=_problems,
)
