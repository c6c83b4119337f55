"""Confidence bounds on average precision, and on its mean over classes and matching thresholds."""

from collections.abc import Sequence

import numpy as np

from passline.base.arrays import Floats
from passline.base.compiled import kernel
from passline.metrics.bounds import Bounds
from passline.metrics.integration import Integration, area_under
from passline.metrics.reweighting import (
    GroupedRanking,
    Ranking,
    Weights,
    bounds_of_replicates,
    group_units,
    grouped,
)

__all__ = ["Ranking", "average_precision_bounds"]

_MOST_POINTS = 1024


def average_precision_bounds(rankings: Sequence[Sequence[Ranking]], integration: Integration, risk: float) -> Bounds:
    """Bounds on the mean over classes (outer) and matching thresholds (inner). Every class must have objects."""
    groups = group_units([ranking for of_class in rankings for ranking in of_class])
    classes = [[grouped(ranking, groups, _MOST_POINTS) for ranking in of_class] for of_class in rankings]

    def mean_areas(weights: Weights, imaginary: Floats) -> Floats:
        total = np.zeros((2, imaginary.size))
        for of_class in classes:
            for ranking in of_class:
                total += _areas(ranking, integration, weights, imaginary) / len(of_class)
        return total / len(classes)

    # A mean over recall levels jumps at each level; half a step is given away for that.
    margin = 0.5 / (integration.levels.size - 1) if integration.levels.size else 0.0
    return bounds_of_replicates(mean_areas, groups, risk, margin)


def _areas(ranking: GroupedRanking, integration: Integration, weights: Weights, imaginary: Floats) -> Floats:
    """(2, replicates) with a bad imaginary unit, and with a perfect one."""
    curve = ranking.reweighted(weights)
    unseen = ranking.unseen * imaginary
    nothing = np.zeros_like(unseen)
    objects = curve.objects + unseen
    rule = integration.levels, integration.weights, integration.must_exceed
    return np.stack(
        [
            _area_of_each(curve.hits, curve.most_false, objects, nothing, unseen, *rule),
            _area_of_each(curve.hits, curve.least_false, objects, unseen, nothing, *rule),
        ]
    )


@kernel
def _area_of_each(
    hits: Floats,
    false: Floats,
    objects: Floats,
    top_hits: Floats,
    top_false: Floats,
    levels: Floats,
    level_weights: Floats,
    must_exceed: bool,
) -> Floats:
    """The area in each replicate, with the imaginary unit's detections ranked above all others."""
    points, replicates = hits.shape
    areas = np.empty(replicates)
    recall, precision = np.empty(points + 1), np.empty(points + 1)
    for replicate in range(replicates):
        recall[0] = top_hits[replicate] / objects[replicate]
        precision[0] = 1.0 if top_hits[replicate] else 0.0
        for point in range(points):
            found = hits[point, replicate] + top_hits[replicate]
            recall[point + 1] = found / objects[replicate]
            precision[point + 1] = found / (found + false[point, replicate] + top_false[replicate])
        areas[replicate] = area_under(recall, precision, levels, level_weights, must_exceed)
    return areas
