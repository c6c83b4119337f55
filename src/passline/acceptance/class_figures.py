"""Each class's own figures and curve, and then their means."""

import math
from collections.abc import Sequence

import numpy as np

from passline.acceptance.bench import TEN_THRESHOLDS, Bench, Ranked
from passline.acceptance.decision import DECIMALS
from passline.acceptance.results import ClassAtPoint, ClassResult, Finding, PointResult, Summary
from passline.acceptance.scope import data_names
from passline.acceptance.sentences import joined, matching_in_words
from passline.acceptance.series import thinned
from passline.base.compiled import in_threads
from passline.base.errors import counted
from passline.matching.outcomes import Status
from passline.metrics.curves import Curve, curve_in_lane


def class_figures(
    bench: Bench, points: Sequence[PointResult]
) -> tuple[tuple[ClassResult, ...], Summary, list[Finding]]:
    study = bench.study
    at_points = [_at_point(bench, point.name, point.score) for point in points if point.score is not None]
    classes, findings = [], []
    for at, ranked in enumerate(bench.ranked((None, *TEN_THRESHOLDS))):
        name, objects = study.class_names[at], int(study.object_totals[at])
        curves = _curves(ranked, objects)
        ap, ap50, ap50_95 = _average_precisions(bench, curves)
        best_from_here = np.maximum.accumulate(curves[0].precision[::-1])[::-1]
        classes.append(
            ClassResult(
                name=name,
                labels=data_names(study.protocol)[name],
                matching=matching_in_words(study.protocol.classes[name]),
                objects=objects,
                detections=ranked.detections.size,
                ap=ap,
                ap50=ap50,
                ap50_95=ap50_95,
                points=tuple(own[at] for own in at_points),
                curve=thinned(curves[0].recall, best_from_here),
            )
        )
        findings += _cap_finding(bench, ranked, classes[-1], points)
    empty = [own.name for own in classes if not own.objects]
    summary = Summary(
        toolkit=study.toolkit.name,
        integration=study.integration.name,
        toolkit_integration=study.toolkit.integration.name,
        map50=_mean([own.ap50 for own in classes]),
        map50_95=_mean([own.ap50_95 for own in classes]),
        reason=f"The test set has no counted objects of {joined(empty)}." if empty else None,
    )
    return tuple(classes), summary, findings


def _curves(ranked: Ranked, objects: int) -> list[Curve]:
    return in_threads(lambda lane: curve_in_lane(ranked.hit, ranked.false, lane, objects), range(11))


def _average_precisions(bench: Bench, curves: Sequence[Curve]) -> tuple[float | None, float | None, float | None]:
    own, *ten = (bench.study.toolkit.average_precision(curve, bench.study.integration) for curve in curves)
    return _mean([own]), _mean(ten[:1]), _mean(ten)


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(math.fsum(known) / len(values), DECIMALS) if len(known) == len(values) else None


def _at_point(bench: Bench, name: str, score: float) -> list[ClassAtPoint]:
    outcomes, totals = bench.outcomes(score), bench.study.object_totals.tolist()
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


def _cap_finding(bench: Bench, ranked: Ranked, result: ClassResult, points: Sequence[PointResult]) -> list[Finding]:
    """The protocol's max_detections replaces the toolkit's cap; say so where that changes a figure."""
    cap, frame = bench.study.toolkit.cap, bench.detections.frame[ranked.detections]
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
            (result.ap, result.ap50, result.ap50_95),
            _average_precisions(bench, _curves(capped, result.objects)),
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
        f"counts all. With that cap, for {result.name}, {joined(changes)}."
    )
    return [Finding(code="toolkit-cap", text=text)] if changes else []
