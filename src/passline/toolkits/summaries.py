"""What the toolkits' own summaries share: one matching of every class, and the assembly of the figures."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from passline.base.arrays import Bits, Floats, Ints, Mask
from passline.base.compiled import in_threads
from passline.matching.candidates import find_candidates
from passline.matching.greedy import Lanes, assign
from passline.metrics.curves import Curve, curve_in_lane
from passline.metrics.integration import Integration
from passline.tables.model import Detections, Labels, Objects
from passline.toolkits.toolkit import Figures, Roles, Toolkit

Statistics: TypeAlias = Mapping[str, float | None]

TEN_THRESHOLDS = tuple(percent / 100 for percent in range(50, 100, 5))
EVERY_LANE = ~np.uint64(0)


@dataclass(frozen=True)
class RankedClass:
    """One class's detections in the toolkit's order, with a lane for each threshold."""

    score: Floats
    hit: Bits
    false: Bits
    objects: int

    def curve(self, lane: int) -> Curve:
        return curve_in_lane(self.hit, self.false, lane, self.objects)

    @property
    def order_matters(self) -> bool:
        """Whether a hit and a false positive have the same score."""
        tied = np.flatnonzero(self.score[1:] == self.score[:-1])
        return bool((self.hit[tied] & self.false[tied + 1] | self.false[tied] & self.hit[tied + 1]).any())


def own_roles(toolkit: Toolkit, objects: Objects) -> Roles:
    """With no protocol, so that no label is excluded."""
    return toolkit.roles(objects, np.zeros(len(objects), bool))


def flagged(objects: Objects, attribute: str) -> Mask:
    column = objects.attributes.get(attribute)
    return column.equals_any(["1"]) if column else np.zeros(len(objects), bool)


def ranked_classes(
    toolkit: Toolkit, labels: Labels, detections: Detections, roles: Roles, thresholds: Sequence[float]
) -> list[RankedClass]:
    objects, contest = labels.objects, toolkit.contest(labels, detections, roles)
    lanes = Lanes(
        limits=np.array([[toolkit.limit(threshold) for threshold in thresholds]]),
        rule_of_object=np.zeros(len(objects), np.int32),
        ignored=roles.set_aside * EVERY_LANE,
        reusable=roles.reusable,
    )
    shards = find_candidates(contest, toolkit.measure, lanes.limits.min(), toolkit.greedy.later_label_wins)
    matched = assign(shards, toolkit.greedy, lanes)
    totals = np.bincount(objects.category[~roles.set_aside], minlength=contest.classes)

    def gather(own: tuple[Ints, int]) -> RankedClass:
        order, total = own
        hit = matched.hit[order]
        return RankedClass(detections.score[matched.detections[order]], hit, ~(hit | matched.absorbed[order]), total)

    return in_threads(gather, zip(toolkit.rank_classes(contest, matched.detections), totals.tolist(), strict=True))


def mean(values: Iterable[float | None]) -> float | None:
    """Of those that are defined."""
    every = [value for value in values if value is not None]
    return math.fsum(every) / len(every) if every else None


def figures_of(
    toolkit: Toolkit,
    integration: Integration,
    labels: Labels,
    detections: Detections,
    *,
    stats: Statistics,
    per_class: Sequence[Statistics],
    counts: Mapping[str, int],
    notes: Iterable[str],
) -> Figures:
    """`counts` has what the toolkit cut or left out."""
    sizes = {"frames": len(labels.frames), "labels": len(labels.objects), "detections": len(detections)}
    return Figures(
        toolkit=toolkit.name,
        integration=integration.name,
        stats=stats,
        per_class=dict(zip(distinct(detections.classes), per_class, strict=True)),
        counts={**sizes, **counts},
        notes=tuple(notes),
    )


def distinct(names: Iterable[str]) -> list[str]:
    """Two classes may share a name; their figures must not overwrite each other."""
    seen: dict[str, int] = {}
    return [name if seen.setdefault(name, at) == at else f"{name} ({at + 1})" for at, name in enumerate(names)]


def tie_notes(order_matters: Iterable[bool]) -> list[str]:
    text = "Some hits and false positives have equal scores, so the figures depend on the order of frames and rows."
    return [text] if any(order_matters) else []
