"""Operating points: the score at which each counts, fixed or solved, and the trade-off around it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from passline.acceptance.bench import ANY_SCORE
from passline.acceptance.clauses import class_problem, estimate, judged, question_of
from passline.acceptance.gates import classes_at, point_sentence, target_clause
from passline.acceptance.measures.metric import Events, Evidence, Question, group_noun
from passline.acceptance.measures.registry import METRICS
from passline.acceptance.results import PointResult
from passline.acceptance.series import thinned
from passline.acceptance.strata import Where, cells_of
from passline.base.arrays import Floats
from passline.base.errors import counted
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
    every = [target_clause(protocol, point.name), *protocol.clauses.values()]
    untimed = [own for own in every if own and own.at == point.name and not (own.within or own.longest_gap)]
    untimed.sort(key=lambda own: own.informative)
    recalls = [own for own in untimed if own.metric == "recall"]
    false = next((own for own in untimed if own.metric in _FALSE_AXES), None)
    if not recalls or false is None:
        return point
    # Recall is of what the clauses judge: a band that decides nothing would put the mark beside their figures.
    alike = [own for own in recalls if (own.per, own.informative) == (recalls[0].per, recalls[0].informative)]

    def pooled(cells: Iterable[tuple[Clause, Where]]) -> tuple[Floats, int]:
        """Sorted scores of the events, and what they are out of."""
        name = f"operating point {point.name}"
        parts = [_events(replace(question_of(protocol, evidence, name, own, ANY_SCORE), where=at)) for own, at in cells]
        return np.sort(np.concatenate([own.scores for own in parts])), sum(int(own.totals.sum()) for own in parts)

    axes = pooled([(false, {})]), pooled((own, where) for own in alike for where in cells_of(protocol, own))
    if not all(total for _, total in axes):
        return point
    # The curve's corners: each score at which a false event enters, and the lowest of all.
    scores = np.concatenate([[np.inf], np.nextafter(np.unique(axes[0][0])[::-1], np.inf), [-np.inf]])
    x, y = (_share_at(*axis, scores) for axis in axes)
    mark = None if point.score is None else tuple(float(_share_at(*axis, np.array([point.score]))[0]) for axis in axes)
    curve = {"trade_off": thinned(x, y, logarithmic=True), "trade_off_axis": false.metric, "trade_off_mark": mark}
    return point.model_copy(update=curve)


def _events(question: Question) -> Events:
    events = METRICS[question.clause.metric].events
    if events is None:
        raise TypeError(f"{question.clause.metric} has no events")
    return events(question)


def _share_at(sorted_scores: Floats, total: int, thresholds: Floats) -> Floats:
    return (sorted_scores.size - np.searchsorted(sorted_scores, thresholds)) / total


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
            has = counted(units, f"independent {group_noun(question.unit, 'frame')}")
            kind = "to find" if clause.metric == "recall" else "free of such objects"
            return f"{reason} It has {has} {kind}, and even a faultless detector would need {needed:,}."
    return reason
