"""The log-average miss rate, as the Caltech pedestrian toolbox matches and averages."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from passline.base.arrays import Mask
from passline.geometry.rectangles import IOU
from passline.matching.greedy import Greedy
from passline.metrics.integration import INTEGRATIONS, Integration
from passline.metrics.miss_rate import log_average_miss_rate
from passline.tables.model import Detections, Labels, Objects
from passline.toolkits.summaries import FLAGS, RankedClass, Statistics, class_means, flagged, match
from passline.toolkits.toolkit import Behaviour, Figures, Roles, Toolkit

_FIGURE = "log_average_miss_rate"

BEHAVIOURS = (
    Behaviour(
        name="caltech",
        rules={
            "Overlap": "IoU of 0.5 or more.",
            "Matching": "By falling score, each detection takes the best label that is still free.",
            "Set aside": "Crowds, labels flagged ignore and labels that a protocol excludes are regions. A region "
            "absorbs any number of detections that lie at least half inside it.",
            "Figure": "The log-average miss rate: the geometric mean of the miss rate at nine rates of false "
            "positives, from 0.01 to 1 a frame. Lower is better.",
            "Left to you": "The benchmark script's height limits and its reshaping of boxes are not applied.",
        },
    ),
)


def release(name: str, version: str, settings: Mapping[str, str]) -> Toolkit | None:
    if version:
        return None
    return Toolkit(
        name=name,
        measure=IOU,
        greedy=Greedy(second_choice=True, later_label_wins=True),
        integration=INTEGRATIONS["all-point"],
        roles=_roles,
        summarise=_summarise,
        label_attributes=FLAGS,
    )


def _roles(objects: Objects, excluded: Mask) -> Roles:
    set_aside = objects.crowd | flagged(objects, "ignore")
    regions = set_aside | excluded
    return Roles(set_aside=set_aside, absent=np.zeros_like(regions), reusable=regions, is_region=regions)


def _summarise(toolkit: Toolkit, labels: Labels, detections: Detections, integration: Integration) -> Figures:
    def measure(ranked: RankedClass) -> Statistics:
        return {_FIGURE: log_average_miss_rate(ranked.curve(0), len(labels.frames)) if ranked.objects else None}

    matching = match(toolkit, labels, detections, (0.5,))
    per_class, remarks = matching.each_class(measure)
    if integration is not toolkit.integration:
        remarks = remarks.adding([f"A miss rate is no AP, so {integration.name} integration has no effect on it."])
    figures = matching.figures(integration, remarks, class_means(per_class, {_FIGURE: _FIGURE}), per_class)
    return replace(figures, integration="log-average")
