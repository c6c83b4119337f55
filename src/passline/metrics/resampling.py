"""Confidence bounds on average precision, and on its mean over classes and matching thresholds."""

import math
from collections.abc import Sequence

import numpy as np

from passline.base.arrays import Floats
from passline.base.compiled import kernel
from passline.metrics.bounds import Bounds, exact_total
from passline.metrics.integration import INTEGRATIONS, Integration, area_under
from passline.metrics.reweighting import (
    SMALLEST_RISK,
    TOO_CONFIDENT,
    GroupedRanking,
    Ranking,
    Weights,
    group_units,
    grouped,
    replicated,
    share_bounds,
    tail_quantiles,
)

__all__ = ["Ranking", "average_precision_bounds"]

_MOST_POINTS = 1024
_BIAS_FACTOR = 4
"""Taking the best precision at or beyond each recall turns noise into area. A replicate has the noise twice, its own
and the test set's, and the first tells the size of both. Where precision is flat, both together give 3.4 times what
the replicate's own adds; elsewhere less."""


def average_precision_bounds(rankings: Sequence[Sequence[Ranking]], integration: Integration, risk: float) -> Bounds:
    """Bounds on the mean over classes (outer) and matching thresholds (inner). Every class must have objects."""
    if risk < SMALLEST_RISK:
        return TOO_CONFIDENT
    groups = group_units(rankings[0][0].objects.size)
    classes = [[grouped(ranking, groups, _MOST_POINTS) for ranking in of_class] for of_class in rankings]

    def mean_areas(weights: Weights, imaginary: Floats) -> Floats:
        total = np.zeros((3, imaginary.size))
        for of_class in classes:
            for ranking in of_class:
                total += _areas(ranking, integration, weights, imaginary) / len(of_class)
        return total / len(classes)

    lowered, raised, plain = replicated(mean_areas, groups, risk)
    _, _, observed = mean_areas(np.ones((groups.count, 1), np.float32), np.zeros(1))[:, 0]
    bias = _BIAS_FACTOR * max(0.0, exact_total(plain) / plain.size - observed)
    lower, upper = tail_quantiles(lowered, raised, risk)
    # A mean over recall levels jumps at each level, which quantiles alone do not allow for. Where one curve's are
    # closer than a step, so are its jumps. A mean over curves shrinks their noise but not their jumps, hence the root.
    step = integration.levels[1] - integration.levels[0] if integration.levels.size else 0.0
    margin = min(step, (upper - lower) * math.sqrt(sum(map(len, classes)))) / 2
    return share_bounds(lowered - bias - margin, raised + margin, risk)


def _areas(ranking: GroupedRanking, integration: Integration, weights: Weights, imaginary: Floats) -> Floats:
    """(3, replicates) with a bad imaginary unit, with a perfect one, and the exact area with none."""
    curve = ranking.reweighted(weights)
    unseen = ranking.unseen * imaginary
    nothing = np.zeros_like(unseen)

    def area(rule: Integration, false: Floats, objects: Floats, top_hits: Floats, top_false: Floats) -> Floats:
        recall, precision = _curves(curve.hits, false, objects, top_hits, top_false)
        return _area_of_each(recall, precision, rule.levels, rule.weights, rule.must_exceed)

    return np.stack(
        [
            area(integration, curve.most_false, curve.objects + unseen, nothing, unseen),
            area(integration, curve.least_false, curve.objects + unseen, unseen, nothing),
            area(INTEGRATIONS["all-point"], curve.most_false, curve.objects, nothing, nothing),
        ]
    )


@kernel
def _curves(hits: Floats, false: Floats, objects: Floats, top_hits: Floats, top_false: Floats) -> tuple[Floats, Floats]:
    """(points + 1, replicates) recall and precision, with the imaginary unit's detections above all others."""
    points, replicates = hits.shape
    # The spare columns keep a replicate's points from all falling in the same sets of the processor's cache.
    recall, precision = np.empty((points + 1, replicates + 8)), np.empty((points + 1, replicates + 8))
    for replicate in range(replicates):
        recall[0, replicate] = top_hits[replicate] / objects[replicate]
        precision[0, replicate] = 1.0 if top_hits[replicate] else 0.0
    for point in range(points):
        for replicate in range(replicates):
            found = hits[point, replicate] + top_hits[replicate]
            recall[point + 1, replicate] = found / objects[replicate]
            precision[point + 1, replicate] = found / (found + false[point, replicate] + top_false[replicate])
    return recall[:, :replicates], precision[:, :replicates]


@kernel
def _area_of_each(recall: Floats, precision: Floats, levels: Floats, weights: Floats, must_exceed: bool) -> Floats:
    areas = np.empty(recall.shape[1])
    for replicate in range(areas.size):
        areas[replicate] = area_under(recall[:, replicate], precision[:, replicate], levels, weights, must_exceed)
    return areas
