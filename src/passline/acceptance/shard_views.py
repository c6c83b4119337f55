"""Candidate pairs as one assigner or figure needs them: in another order, by weight, or against regions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from passline.base.arrays import NO_ROW, Ints, Mask
from passline.matching.candidates import Shard
from passline.matching.greedy import Lanes
from passline.matching.outcomes import Outcomes, Status


def with_turns(shard: Shard, turns: Ints) -> Shard:
    """The shard with only these of its detections, in this order."""
    sizes = np.diff(shard.starts)[turns]
    starts = np.concatenate([[0], np.cumsum(sizes)]).astype(shard.starts.dtype)
    pairs = np.repeat(shard.starts[turns] - starts[:-1], sizes) + np.arange(starts[-1])
    return replace(
        shard,
        detections=shard.detections[turns],
        starts=starts,
        label=shard.label[pairs],
        closeness=shard.closeness[pairs],
    )


def rows_of_pairs(shard: Shard) -> tuple[Ints, Ints]:
    """Each pair's detection and object."""
    return np.repeat(shard.detections, np.diff(shard.starts)), shard.label + shard.objects.start


def qualifying(shard: Shard, lanes: Lanes) -> Mask:
    """For each pair, in lane 0."""
    return np.asarray(shard.closeness >= lanes.limits[lanes.rule_of_object[shard.label + shard.objects.start], 0])


def crowds_reached(shards: Sequence[Shard], lanes: Lanes, detections: int) -> Ints:
    """For each detection, a crowd of its class that it qualifies for, or NO_ROW."""
    crowd = np.full(detections, NO_ROW, np.int32)
    for shard in shards if lanes.reusable.any() else ():
        rows, objects = rows_of_pairs(shard)
        inside = lanes.reusable[objects] & qualifying(shard, lanes)
        crowd[rows[inside]] = objects[inside]
    return crowd


def on_regions(outcomes: Outcomes, dont_care: Ints, crowd: Ints) -> Outcomes:
    """Spares false positives on DontCare regions, and names the region of each that was spared, for the accounts."""
    outcomes = outcomes.with_status(
        np.flatnonzero((outcomes.status == Status.FALSE) & (dont_care != NO_ROW)), Status.ABSORBED
    )
    unnamed = (outcomes.status == Status.ABSORBED) & (outcomes.partner == NO_ROW)
    return replace(outcomes, partner=np.where(unnamed, np.where(crowd == NO_ROW, dont_care, crowd), outcomes.partner))
