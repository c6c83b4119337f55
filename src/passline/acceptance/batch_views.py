"""Candidate pairs as one assigner or figure needs them: in another order, by weight, or against regions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from passline.base.arrays import NO_ROW, Ints, Mask
from passline.matching.candidates import Batch
from passline.matching.greedy import Lanes
from passline.matching.outcomes import Outcomes, Status


def with_turns(batch: Batch, turns: Ints) -> Batch:
    """The batch with only these of its detections, in this order."""
    sizes = np.diff(batch.starts)[turns]
    starts = np.concatenate([[0], np.cumsum(sizes)]).astype(batch.starts.dtype)
    pairs = np.repeat(batch.starts[turns] - starts[:-1], sizes) + np.arange(starts[-1])
    return replace(
        batch,
        detections=batch.detections[turns],
        starts=starts,
        label=batch.label[pairs],
        closeness=batch.closeness[pairs],
    )


def rows_of_pairs(batch: Batch) -> tuple[Ints, Ints]:
    """Each pair's detection and object."""
    return np.repeat(batch.detections, np.diff(batch.starts)), batch.label + batch.objects.start


def qualifying(batch: Batch, lanes: Lanes) -> Mask:
    """For each pair, in lane 0."""
    return np.asarray(batch.closeness >= lanes.limits[lanes.rule_of_object[batch.label + batch.objects.start], 0])


def crowds_reached(batches: Sequence[Batch], lanes: Lanes, detections: int) -> Ints:
    """For each detection, a crowd of its class that it qualifies for, or NO_ROW."""
    crowd = np.full(detections, NO_ROW, np.int32)
    for batch in batches if lanes.reusable.any() else ():
        rows, objects = rows_of_pairs(batch)
        inside = lanes.reusable[objects] & qualifying(batch, lanes)
        crowd[rows[inside]] = objects[inside]
    return crowd


def on_regions(outcomes: Outcomes, dont_care: Ints, crowd: Ints) -> Outcomes:
    """Spares false positives on DontCare regions, and names the region of each that was spared, for the accounts."""
    outcomes = outcomes.with_status(
        np.flatnonzero((outcomes.status == Status.FALSE) & (dont_care != NO_ROW)), Status.ABSORBED
    )
    unnamed = (outcomes.status == Status.ABSORBED) & (outcomes.partner == NO_ROW)
    return replace(outcomes, partner=np.where(unnamed, np.where(crowd == NO_ROW, dont_care, crowd), outcomes.partner))
