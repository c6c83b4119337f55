"""Operating points: the score at which each counts, fixed or solved, and the trade-off around it."""

from dataclasses import replace

import numpy as np

from passline.acceptance.bench import ANY_SCORE
from passline.acceptance.clauses import class_problem, estimate, judged, question_of
from passline.acceptance.gates import classes_at, point_sentence, target_clause
from passline.acceptance.measures.metric import Events, Evidence, Question, group_noun
from passline.acceptance.measures.registry import METRICS
from passline.acceptance.results import PointResult
from passline.acceptance.series import thinned
from passline.base.arrays import Floats
from passline.matching.outcomes import Status
from passline.metrics import solving
from passline.metrics.bounds import clean_units_needed
from passline.protocol.schema import Clause, Protocol

_FALSE_AXES = ("false_reject_rate", "false_positives_per_frame")


def resolve_point(protocol: Protocol, evidence: Evidence, name: str) -> PointResult:
    point = PointResult(
        name=name,
        score=protocol.operating_points[name].score,
        sentence=point_sentence(protocol, name),
        classes=classes_at(protocol, name),
    )
    clause = target_clause(protocol, name)
    if clause is None:
        return point
    question = question_of(protocol, evidence, f"operating point {name}", clause, ANY_SCORE)
    events = _events(question)
    score = None if class_problem(question) else _solve(question, events)
    solved = {"score": score, "solved_for": clause.metric, "target": float(clause.limit)}
    if score is None:
        return point.model_copy(update=solved | {"reason": class_problem(question) or _why_unsolved(question, events)})
    achieved = judged(protocol, clause, {}, estimate(replace(question, cutoff=score)))
    return point.model_copy(update=solved | {"achieved": achieved})


def with_trade_off(protocol: Protocol, evidence: Evidence, point: PointResult) -> PointResult:
    """Recall against false rejects or false positives, where the protocol has both at this point."""
    at_point = [target_clause(protocol, point.name), *protocol.clauses.values()]
    whole_set = [own for own in at_point if own and own.at == point.name and not (own.within or own.longest_gap)]
    recall = next((own for own in whole_set if own.metric == "recall"), None)
    false = next((own for own in whole_set if own.metric in _FALSE_AXES), None)
    if recall is None or false is None:
        return point
    recalled = tuple(dict.fromkeys(name for own in whole_set if own.metric == "recall" for name in own.classes))

    def events_of(clause: Clause, classes: tuple[str, ...]) -> Events:
        question = question_of(protocol, evidence, f"operating point {point.name}", clause, ANY_SCORE)
        return _events(replace(question, classes=classes))

    axes = events_of(false, false.classes), events_of(recall, recalled)
    if not all(axis.totals.any() for axis in axes):
        return point
    # The curve's corners: each score at which a false event enters, and the lowest of all.
    scores = np.concatenate([[np.inf], np.nextafter(np.unique(axes[0].scores)[::-1], np.inf), [-np.inf]])
    x, y = (_share_at(axis, scores) for axis in axes)
    mark = None if point.score is None else tuple(float(_share_at(axis, np.array([point.score]))[0]) for axis in axes)
    curve = {"trade_off": thinned(x, y, logarithmic=True), "trade_off_axis": false.metric, "trade_off_mark": mark}
    return point.model_copy(update=curve)


def _events(question: Question) -> Events:
    events = METRICS[question.clause.metric].events
    if events is None:
        raise TypeError(f"{question.clause.metric} has no events")
    return events(question)


def _share_at(events: Events, thresholds: Floats) -> Floats:
    through = events.scores.size - np.searchsorted(np.sort(events.scores), thresholds)
    return through / int(events.totals.sum())


def _solve(question: Question, events: Events) -> float | None:
    clause, bench = question.clause, question.bench
    goal = (clause.limit.exact, question.risk, question.protocol.decision.rule == "confidence-bound")
    if not events.totals.any():
        return None
    if clause.metric == "recall":
        return solving.threshold_for_recall(events.scores, events.units, events.totals, *goal)
    in_gate = question.study.is_among(bench.detection_class, question.classes)
    candidates = np.unique(bench.detections.score[in_gate & (question.outcomes.status != Status.NO_PART)])
    if clause.metric == "false_reject_rate":
        return solving.threshold_for_reject_rate(events.scores, events.units, events.totals, *goal, candidates)
    exposure = events.totals.astype(np.float64)
    return solving.threshold_for_count(events.scores, events.units, exposure, clause.burst, *goal, candidates)


def _why_unsolved(question: Question, events: Events) -> str:
    clause, units = question.clause, int(np.count_nonzero(events.totals))
    reason = "No score shows the target on this test set."
    if question.protocol.decision.rule == "confidence-bound" and clause.metric != "false_positives_per_frame":
        share = float(clause.limit.exact if clause.at_least is not None else 1 - clause.limit.exact)
        if (needed := clean_units_needed(share, question.risk)) and needed > units:
            unit = group_noun(question.unit, "frame")
            return (
                f"{reason} It has {units:,} independent {unit}s, and even faultless ones would have to be {needed:,}."
            )
    return reason
