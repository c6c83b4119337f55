"""The Ultralytics detection validator, whose matching and curve have each changed once."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from passline.base.arrays import Floats
from passline.geometry.rectangles import iou_of_corners
from passline.matching.greedy import Greedy
from passline.metrics.curves import Curve
from passline.metrics.integration import INTEGRATIONS, Integration
from passline.tables.model import Detections, Labels
from passline.toolkits.summaries import (
    FLAGS,
    RankedClass,
    Statistics,
    class_means,
    match,
    mean,
    ten_average_precisions,
    without_crowds,
)
from passline.toolkits.toolkit import Behaviour, Figures, Toolkit

_TRAPEZOID = INTEGRATIONS["trapezoid"]
_CONFIDENCES = np.linspace(0, 1, 1000)
_SMOOTHING = 101
_MEANS = {"mAP50": "AP50", "mAP50_95": "AP50_95", "precision": "precision", "recall": "recall"}


@dataclass(frozen=True)
class _Era:
    first: str
    last: str
    second_choice: bool
    ramp: bool
    """The curve runs on in a straight line from its last point to recall 1, where the later releases drop to 0."""


_ERAS = (
    _Era("8.0.0", "8.4.36", second_choice=False, ramp=True),
    _Era("8.4.37", "8.4.175", second_choice=False, ramp=False),
    _Era("8.4.176", "8.4.190", second_choice=True, ramp=False),
)


def _rules(era: _Era) -> dict[str, str]:
    matching = "takes the best label that is still free" if era.second_choice else "tries only its best label"
    end = "runs on to recall 1, which credits objects that were never found" if era.ramp else "ends at its last recall"
    return {
        "Overlap": "IoU in single precision, with no extra pixel.",
        "Matching": f"By falling score, each detection {matching}.",
        "Set aside": "Nothing. Crowds are deleted, so a detection on one is a false positive.",
        "AP": f"trapezoid, at 101 recalls; a perfect class scores 0.995. The curve {end}."
        + (" This AP has no confidence bound." if era.ramp else ""),
        "Precision, recall": "At the score that gives the best mean F1 on these very files. Clauses never use them.",
        "Differences": "Equal scores go by frame and then by row, where the toolkit's order varies between machines. "
        "A repeated label counts twice, where its loader keeps one.",
    }


BEHAVIOURS = tuple(
    Behaviour(name="ultralytics", versions=f"{era.first} to {era.last}", example=era.last, rules=_rules(era))
    for era in _ERAS
)


def release(name: str, version: str, settings: Mapping[str, str]) -> Toolkit | None:
    if not re.fullmatch(r"\d{1,3}\.\d{1,3}\.\d{1,3}", version, re.ASCII):
        return None
    era = next((own for own in _ERAS if _numbers(own.first) <= _numbers(version) <= _numbers(own.last)), None)
    if era is None:
        return None
    return Toolkit(
        name=f"{name} {version}",
        measure=iou_of_corners(epsilon=1e-7, kind=np.float32),
        greedy=Greedy(second_choice=era.second_choice, later_label_wins=not era.second_choice),
        integration=_TRAPEZOID,
        roles=without_crowds,
        summarise=_summarise,
        takes=_in_single_precision,
        label_attributes=FLAGS,
        limit=lambda iou: float(np.float32(iou)),
        average_precision=_with_ramp if era.ramp else Curve.average_precision,
    )


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def _in_single_precision(labels: Labels, detections: Detections) -> Detections:
    most = np.finfo(np.float32).max
    return replace(detections, score=detections.score.clip(-most, most).astype(np.float32).astype(np.float64))


def _with_ramp(curve: Curve, integration: Integration) -> float | None:
    """The ramp belongs to the toolkit's own integration. Any other is left as it is."""
    area, hits = curve.average_precision(integration), curve.false_before.size
    if area is None or integration is not _TRAPEZOID or hits in (0, curve.objects):
        return area
    recall, precision = hits / curve.objects, hits / (hits + curve.false_total)
    levels = integration.levels
    ramp = np.where(levels >= recall, precision * (1 - levels) / (1 - recall), 0.0)
    return area + float(np.average(ramp, weights=integration.weights))


@dataclass(frozen=True)
class _ClassFigures:
    ap: list[float | None]
    precision: Floats
    """At each of `_CONFIDENCES`."""
    recall: Floats


def _summarise(toolkit: Toolkit, labels: Labels, detections: Detections, integration: Integration) -> Figures:
    def measure(ranked: RankedClass) -> _ClassFigures | None:
        if not ranked.objects:
            return None
        return _ClassFigures(ten_average_precisions(toolkit, integration, ranked), *_by_confidence(ranked))

    matching = match(toolkit, labels, _in_single_precision(labels, detections))
    classes, remarks = matching.each_class(measure)
    best = _best_confidence([own for own in classes if own])
    per_class = [_at_confidence(own, best) for own in classes]
    stats = class_means(per_class, _MEANS)
    note = (
        f"Precision and recall are at score {_CONFIDENCES[best]:.3f}, which the toolkit picks for the best F1 on these "
        "files. They are not at a threshold that was fixed in advance."
    )
    remarks = remarks.adding([note])
    return matching.figures(integration, remarks, stats, per_class, map50=stats["mAP50"], map50_95=stats["mAP50_95"])


def _by_confidence(ranked: RankedClass) -> tuple[Floats, Floats]:
    """Precision and recall at IoU 0.5."""
    if not ranked.score.size:
        return np.zeros_like(_CONFIDENCES), np.zeros_like(_CONFIDENCES)
    hits = np.cumsum(ranked.hit & np.uint64(1), dtype=np.float64)
    return (
        np.interp(-_CONFIDENCES, -ranked.score, hits / np.arange(1, hits.size + 1), left=1),
        np.interp(-_CONFIDENCES, -ranked.score, hits / ranked.objects, left=0),
    )


def _best_confidence(classes: Sequence[_ClassFigures]) -> int:
    """The peak of the mean F1, after a moving average."""
    if not classes:
        return 0
    f1 = np.mean([2 * own.precision * own.recall / (own.precision + own.recall + 1e-16) for own in classes], axis=0)
    padded = np.pad(f1, _SMOOTHING // 2, mode="edge")
    return int(np.convolve(padded, np.full(_SMOOTHING, 1 / _SMOOTHING), mode="valid").argmax())


def _at_confidence(own: _ClassFigures | None, at: int) -> Statistics:
    if own is None:
        return dict.fromkeys(_MEANS.values())
    return {
        "AP50": own.ap[0],
        "AP50_95": mean(own.ap),
        "precision": float(own.precision[at]),
        "recall": float(own.recall[at]),
    }
