"""Average precision of a class, and its mean over classes."""

import math
from dataclasses import replace

import numpy as np

from passline.acceptance.matching_rules import has_ap_bound
from passline.acceptance.measures.metric import Estimate, Metric, Question, undefined
from passline.acceptance.strata import Stratified
from passline.base.arrays import NO_ROW
from passline.metrics.bounds import Bounds
from passline.metrics.curves import curve_of
from passline.metrics.resampling import Ranking, average_precision_bounds
from passline.protocol.schema import Clause


def ranking_of(question: Question, threshold: float | None) -> Ranking:
    """One class's hits on the cell's objects and the false positives charged to it, in the toolkit's order.

    A threshold of None is the clause's own or, if it names none, each object's.
    """
    question.require_false_positives()
    bench, objects = question.bench, question.objects()
    rows, partner = bench.hits_and_false(question.classes[0], threshold or question.threshold)
    is_hit, detections = partner != NO_ROW, bench.rows.only(rows)
    in_cell = np.zeros(len(question.study.labels.objects) + 1, bool)
    in_cell[objects.rows] = True
    kept = np.where(is_hit, in_cell[partner], Stratified(question.protocol, detections).charged(question.where))
    return Ranking(is_hit[kept], question.units(detections.only(kept)), question.by_unit(question.units(objects)))


def _estimate(question: Question) -> Estimate:
    toolkit, integration = question.study.toolkit, question.study.integration
    thresholds = question.clause.thresholds or (None,)
    each_class = [replace(question, classes=(name,)) for name in question.classes]
    objects = np.array([own.by_unit(own.units(own.objects())) for own in each_class])
    counts = {"objects": int(objects.sum()), "units": int(np.count_nonzero(objects.sum(axis=0)))}
    question.require_false_positives()
    if empty := [name for name, own in zip(question.classes, objects, strict=True) if not own.any()]:
        return undefined(f"The cell has no objects of {' or '.join(empty)}.", counts)
    bounds = Bounds(None, None, f"No confidence bound is known for AP as {toolkit.name} computes it.")
    if question.bench.matcher.is_greedy:
        rankings = [[ranking_of(own, at) for at in thresholds] for own in each_class]
        curves = [curve_of(ranking.is_hit, int(ranking.objects.sum())) for own in rankings for ranking in own]
        values = [toolkit.average_precision(curve, integration) or 0.0 for curve in curves]
        if has_ap_bound(toolkit):
            bounds = average_precision_bounds(rankings, integration, question.risk)
    else:
        values = [_matched_anew(own, at) or 0.0 for own in each_class for at in thresholds]
    return Estimate(value=math.fsum(values) / len(values), bounds=bounds, counts=counts, tally=bounds.replicates)


def _matched_anew(question: Question, threshold: float | None) -> float | None:
    bench, category = question.bench, question.study.class_names.index(question.classes[0])
    in_cell = np.zeros(len(question.study.labels.objects), bool)
    in_cell[question.objects().rows] = True
    charged = Stratified(question.protocol, bench.rows).charged(question.where)
    return bench.matcher.own_ap(category, threshold, in_cell, charged, bench.unmatched_exclusion)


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
    takes_ranges=True,
    sees_false_positives=True,
    needs_objects=True,
)
MEAN = replace(METRIC, name="map", needs=())
