"""A class's matching rule held against its physical tolerance: on paper, on the labels, and on a build's pairs."""

from collections.abc import Iterator, Sequence

import numpy as np

from passline.acceptance.bench import ANY_SCORE
from passline.acceptance.measures.localisation import implication, pairs_in
from passline.acceptance.measures.metric import Estimate, Evidence, Question
from passline.acceptance.position_errors import Ruler
from passline.acceptance.results import Finding, PointResult, Proportion, Series, ToleranceEvidence
from passline.acceptance.study import Study
from passline.base.arrays import Floats
from passline.geometry.tolerance import iou_after_shift, shift_allowed
from passline.protocol.classes import RULE_NAMES, ClassRule, closeness
from passline.protocol.schema import Clause, Protocol
from passline.protocol.values import METRES_IN

_MOST_PAIRS_DRAWN = 800
_PLOT_SPOTS = 40


def looser_on_paper(protocol: Protocol) -> Iterator[Finding]:
    """Where the protocol alone gives the object's size."""
    for name, own in protocol.classes.items():
        if (side := _side_on_paper(own)) is not None and own.tolerance:
            allowed = side * (own.threshold if own.rule == "centre_distance" else shift_allowed(own.threshold))
            if allowed > float(own.tolerance) * (1 + 1e-9):
                yield _looser(name, own, allowed, "")


def looser_on_the_set(study: Study) -> Iterator[Finding]:
    """Where it takes the labels to know the sizes."""
    for name, own in study.protocol.classes.items():
        objects = study.objects((name,)).rows
        if own.tolerance and len(objects):
            ruler = Ruler(study, name, own.tolerance.unit)
            sides = ruler.known(objects)[:, 3:5].max(axis=1)
            if _side_on_paper(own) is None and ruler.in_image == (own.rule == "iou"):
                allowed = _allowed(own, sides, study.rules.thresholds()[objects.rows]) * ruler.scale(objects.rows)
                allowed = allowed / sides if own.tolerance.is_percent else allowed
                if loose := int((allowed > float(own.tolerance) * (1 + 1e-9)).sum()):
                    yield _looser(name, own, float(allowed.max()), f" for {loose:,} of its {len(objects):,} objects")


def _side_on_paper(own: ClassRule) -> float | None:
    """In the tolerance's unit: the object's side or, for a distance rule, one metre."""
    if own.tolerance is None:
        return None
    if own.tolerance.unit not in METRES_IN:
        return 1.0 if own.tolerance.is_percent and own.rule != "centre_distance" else None
    metres = 1.0 if own.rule == "centre_distance" else own.size
    return metres and metres / float(METRES_IN[str(own.tolerance.unit)])


def _allowed(own: ClassRule, sides: Floats, thresholds: Floats) -> Floats:
    distinct, places = np.unique(thresholds, return_inverse=True)
    return thresholds if own.rule == "centre_distance" else sides * np.array(list(map(shift_allowed, distinct)))[places]


def _looser(name: str, own: ClassRule, allowed: float, which: str) -> Finding:
    tolerance = own.tolerance.text if own.tolerance else ""
    shift = (
        f"{allowed:.3g} {own.tolerance.unit}" if own.tolerance and own.tolerance.unit else f"{allowed:.1%} of the box"
    )
    text = (
        f"The {RULE_NAMES[own.rule]} limit of {name} ({own.threshold:g}) is looser than its tolerance of {tolerance}"
        f"{which}: a box shifted by {shift} along one axis still matches."
    )
    if own.tolerance and not which and own.rule != "centre_distance":
        share = float(own.tolerance) / allowed * shift_allowed(own.threshold)
        text += f" A shift at the tolerance gives {iou_after_shift(share):.2f}."
    return Finding(code="looser-than-tolerance", text=text)


def tolerance_evidence(
    protocol: Protocol, evidence: Evidence, points: Sequence[PointResult]
) -> tuple[ToleranceEvidence, ...]:
    """For each class with a tolerance, at the first operating point that its clauses use."""
    scores = {point.name: point.score for point in points if point.score is not None}
    found = []
    for name, own in protocol.classes.items():
        if own.tolerance is None:
            continue
        at = next(
            (clause.at for clause in protocol.clauses.values() if name in clause.classes and clause.at in scores), None
        )
        clause = Clause.model_construct(metric="tolerance_given_iou", classes=(name,))
        cutoff = ANY_SCORE if at is None else scores[at]
        question = Question(protocol, evidence, f"class {name}", clause, (name,), {}, cutoff, protocol.decision.risk)
        pairs, _, _ = pairs_in(question)
        table = np.bincount(2 * pairs.meets_rule + pairs.meets_tolerance, minlength=4).tolist()
        found.append(
            ToleranceEvidence(
                name=name,
                point=at,
                rule=RULE_NAMES[own.rule],
                threshold=own.threshold,
                tolerance=float(own.tolerance),
                unit=own.tolerance.unit or "share",
                pairs=_scatter(closeness(own.rule, 1.0) * pairs.closeness, pairs.errors),
                neither=table[0],
                only_tolerance=table[1],
                only_rule=table[2],
                both=table[3],
                rule_ensures_tolerance=_proportion(implication(question, from_rule=True)),
                tolerance_ensures_rule=_proportion(implication(question, from_rule=False)),
            )
        )
    return tuple(found)


def _proportion(estimate: Estimate) -> Proportion:
    value = None if estimate.value is None else float(estimate.value)
    return Proportion(value=value, lower=estimate.bounds.lower, upper=estimate.bounds.upper)


def _scatter(x: Floats, y: Floats) -> Series:
    """Thinned by place, not by chance, so that no outlier is lost."""
    points = np.round(np.column_stack([x, y]), 4) + 0.0
    points = points[np.lexsort(points.T)]
    if len(points) > _MOST_PAIRS_DRAWN:
        spots = (points / np.maximum(points.max(axis=0), 1e-9) * _PLOT_SPOTS).astype(np.int64)
        points = points[np.unique(spots[:, 0] * (_PLOT_SPOTS + 1) + spots[:, 1], return_index=True)[1]]
    return Series(x=tuple(points[:, 0].tolist()), y=tuple(points[:, 1].tolist()))
