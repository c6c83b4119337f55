"""Average precision of a class, and its mean over classes."""

import math
from dataclasses import replace

import numpy as np

from passline.acceptance.measures.metric import Estimate, Metric, Question, undefined
from passline.acceptance.strata import Stratified
from passline.base.arrays import NO_ROW
from passline.metrics.bounds import Bounds
from passline.metrics.curves import Curve, curve_of
from passline.metrics.resampling import Ranking, average_precision_bounds
from passline.protocol.schema import Clause


def ranking_of(question: Question, threshold: float | None) -> Ranking:
    """One class's hits on the cell's objects and the false positives charged to it, in the toolkit's order."""
    question.require_false_positives()
    bench, objects = question.bench, question.objects()
    rows, partner = bench.hits_and_false(question.classes[0], threshold)
    is_hit, detections = partner != NO_ROW, bench.rows.only(rows)
    in_cell = np.zeros(len(question.study.labels.objects) + 1, bool)
    in_cell[objects.rows] = True
    kept = np.where(is_hit, in_cell[partner], Stratified(question.protocol, detections).charged(question.where))
    return Ranking(is_hit[kept], question.units(detections.only(kept)), question.by_unit(question.units(objects)))


def _estimate(question: Question) -> Estimate:
    toolkit, integration = question.study.toolkit, question.study.integration
    thresholds = question.clause.iou or (None,)
    rankings = [[ranking_of(replace(question, classes=(name,)), at) for at in thresholds] for name in question.classes]
    objects = np.array([own[0].objects for own in rankings])
    counts = {"objects": int(objects.sum()), "units": int(np.count_nonzero(objects.sum(axis=0)))}
    if empty := [name for name, own in zip(question.classes, objects, strict=True) if not own.any()]:
        return undefined(f"The cell has no objects of {' or '.join(empty)}.", counts)
    values = [
        toolkit.average_precision(curve_of(ranking.is_hit, int(ranking.objects.sum())), integration) or 0.0
        for own in rankings
        for ranking in own
    ]
    if toolkit.average_precision is Curve.average_precision:
        bounds = average_precision_bounds(rankings, integration, question.risk)
    else:
        bounds = Bounds(None, None, f"No confidence bound is known for AP as {toolkit.name} computes it.")
    return Estimate(value=math.fsum(values) / len(values), bounds=bounds, counts=counts)


def _quantity(clause: Clause) -> str:
    return "average precision (AP)" if clause.metric == "ap" and not clause.classes[1:] else "macro mean AP (mAP)"


METRIC = Metric(
    name="ap",
    estimate=_estimate,
    quantity=_quantity,
    counted=lambda clause: "objects",
    bound=lambda protocol, clause: "resampled",
    higher_is_better=True,
    needs=("class",),
    takes=("iou",),
    sees_false_positives=True,
    needs_objects=True,
)
MEAN = replace(METRIC, name="map", needs=())
