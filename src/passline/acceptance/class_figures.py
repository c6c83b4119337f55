"""Each class's own figures and curve, and then their means."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from passline.acceptance.bench import ANY_SCORE, Bench
from passline.acceptance.decision import DECIMALS
from passline.acceptance.matcher import TEN_THRESHOLDS, Ranked
from passline.acceptance.matching_rules import integrations_of
from passline.acceptance.results import ClassAtPoint, ClassResult, Finding, PointResult, Series, Summary
from passline.acceptance.scope import data_names
from passline.acceptance.sentences import joined, matching_in_words
from passline.acceptance.series import thinned
from passline.base.arrays import NO_ROW, Floats
from passline.base.compiled import in_threads
from passline.base.errors import counted
from passline.matching.ordering import gather
from passline.matching.outcomes import Outcomes, Status
from passline.metrics.curves import Curve, curve_in_lane

_CUTOFFS = 40


@dataclass(frozen=True)
class _Precision:
    ap: float | None
    curve: Series
    ap50: float | None = None
    ap50_95: float | None = None
    findings: Sequence[Finding] = ()


def class_figures(
    bench: Bench, points: Sequence[PointResult]
) -> tuple[tuple[ClassResult, ...], Summary, list[Finding]]:
    study, protocol = bench.study, bench.study.protocol
    at_points = [
        _counts_in(bench, point.name, bench.outcomes(point.score)) for point in points if point.score is not None
    ]
    precisions = list(_by_ranking(bench, points) if bench.matcher.is_greedy else _by_cutoffs(bench))
    detections = np.bincount(bench.matcher.contest.detection_class + 1, minlength=len(precisions) + 1)[1:]
    classes = tuple(
        ClassResult(
            name=name,
            labels=data_names(protocol)[name],
            matching=matching_in_words(protocol.classes[name]),
            objects=int(study.object_totals[at]),
            detections=int(detections[at]),
            ap=own.ap,
            ap50=own.ap50,
            ap50_95=own.ap50_95,
            points=tuple(counts[at] for counts in at_points),
            curve=own.curve,
        )
        for at, (name, own) in enumerate(zip(study.class_names, precisions, strict=True))
    )
    empty = [own.name for own in classes if not own.objects]
    reason = None if bench.matcher.has_ten_thresholds else "This way of matching has no mAP50 or mAP50-95."
    integration = protocol.method.integration if protocol.method else ""
    own_integrations = integrations_of(study.toolkit)
    summary = Summary(
        toolkit=study.toolkit.name,
        integration=integration,
        toolkit_integration=integration if integration in own_integrations else own_integrations[0],
        map=_mean([own.ap for own in classes]),
        map50=_mean([own.ap50 for own in classes]),
        map50_95=_mean([own.ap50_95 for own in classes]),
        reason=f"The test set has no counted objects of {joined(empty)}." if empty else reason,
    )
    return classes, summary, [finding for own in precisions for finding in own.findings]


def _by_ranking(bench: Bench, points: Sequence[PointResult]) -> Iterator[_Precision]:
    thresholds = (None, *TEN_THRESHOLDS) if bench.matcher.has_ten_thresholds else (None,)
    for at, ranked in enumerate(bench.matcher.ranked(thresholds, bench.unmatched_exclusion != NO_ROW)):
        curves = _curves(ranked, int(bench.study.object_totals[at]), len(thresholds))
        ap, ap50, ap50_95 = _average_precisions(bench, curves)
        findings = _cap_finding(bench, ranked, bench.study.class_names[at], curves, points)
        yield _Precision(ap, _best_from_here(curves[0].recall, curves[0].precision), ap50, ap50_95, findings)


def _by_cutoffs(bench: Bench) -> Iterator[_Precision]:
    """For a toolkit that matches anew at each score: its own AP, and a curve through a few exact points."""
    study, score = bench.study, bench.detections.score
    found = np.unique(score[bench.outcomes(ANY_SCORE).rows(Status.HIT)])[::-1]
    cutoffs = found[np.unique(np.arange(_CUTOFFS) * (found.size - 1) // (_CUTOFFS - 1))] if found.size else found
    steps = [_counts_in(bench, "", bench.outcomes_once(cutoff)) for cutoff in cutoffs.tolist()]
    for at in range(len(study.class_names)):
        objects = study.scope.counts & (study.scope.object_class == at)
        points = np.array([(own[at].recall, own[at].precision) for own in steps if own[at].tp]).reshape(-1, 2)
        ap = bench.matcher.own_ap(at, None, objects, True, bench.unmatched_exclusion)
        yield _Precision(_mean([ap]), _best_from_here(points[:, 0], points[:, 1]))


def _best_from_here(recall: Floats, precision: Floats) -> Series:
    return thinned(recall, np.maximum.accumulate(precision[::-1])[::-1])


def _curves(ranked: Ranked, objects: int, lanes: int) -> list[Curve]:
    return in_threads(lambda lane: curve_in_lane(ranked.hit, ranked.false, lane, objects), range(lanes))


def _average_precisions(bench: Bench, curves: Sequence[Curve]) -> tuple[float | None, float | None, float | None]:
    own, *ten = (bench.study.toolkit.average_precision(curve, bench.study.integration) for curve in curves)
    return _mean([own]), _mean(ten[:1]), _mean(ten)


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(math.fsum(known) / len(values), DECIMALS) if values and len(known) == len(values) else None


def _counts_in(bench: Bench, name: str, outcomes: Outcomes) -> list[ClassAtPoint]:
    totals = bench.study.object_totals.tolist()
    hits, false = (
        np.bincount(bench.detection_class[outcomes.rows(status)], minlength=len(totals)).tolist()
        for status in (Status.HIT, Status.FALSE)
    )
    return [
        ClassAtPoint(
            point=name,
            tp=tp,
            fn=objects - tp,
            fp=fp,
            recall=tp / objects if objects else None,
            precision=tp / (tp + fp) if tp + fp else None,
        )
        for tp, fp, objects in zip(hits, false, totals, strict=True)
    ]


def _cap_finding(
    bench: Bench, ranked: Ranked, name: str, curves: Sequence[Curve], points: Sequence[PointResult]
) -> list[Finding]:
    """The protocol's max_detections replaces the toolkit's cap; say so where that changes a figure."""
    cap, frame = bench.study.toolkit.cap, gather(bench.detections.frame, ranked.detections)
    if cap is None or not frame.size or np.bincount(frame).max() <= cap:
        return []
    by_frame = np.argsort(frame, kind="stable")
    kept = np.empty(frame.size, bool)
    kept[by_frame] = np.arange(frame.size) - np.searchsorted(frame[by_frame], frame[by_frame]) < cap
    capped = Ranked(ranked.detections[kept], ranked.hit[kept], ranked.false[kept], ranked.partner[kept])
    changes = [
        f"{label} would be {other:.6f} instead of {own:.6f}"
        for label, own, other in zip(
            ("AP", "AP50", "AP50-95"),
            _average_precisions(bench, curves),
            _average_precisions(bench, _curves(capped, curves[0].objects, len(curves))),
            strict=True,
        )
        if own is not None and other is not None and own != other
    ]
    cut_scores = bench.detections.score[ranked.detections[~kept]]
    for point in points:
        if point.score is not None and (lost := int((cut_scores >= point.score).sum())):
            changes.append(f"{counted(lost, 'detection')} at '{point.name}' would not count")
    text = (
        f"{bench.study.toolkit.name} by itself keeps {cap} detections of a class in a frame, while this protocol "
        f"counts all. With that cap, for {name}, {joined(changes)}."
    )
    return [Finding(code="toolkit-cap", text=text)] if changes else []
