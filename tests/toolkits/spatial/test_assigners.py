"""The two assigners that match anew at each cutoff, against scipy and a plain loop."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from passline.matching import kitti, optimal
from passline.matching.candidates import Batch
from passline.matching.greedy import Lanes
from passline.matching.pairs import qualifying_pairs
from passline.toolkits.registry import find_toolkit
from passline.toolkits.spatial.toolkit import Cell


def batch_of(closeness):
    """From a table of detections, by falling score, against objects."""
    detection, label = np.nonzero(closeness)
    starts = np.searchsorted(detection, np.arange(len(closeness) + 1))
    rows = np.arange(len(closeness), dtype=np.int32)
    return Batch(slice(0, closeness.shape[1]), rows, starts, label, closeness[detection, label])


def lanes_of(objects, ignored=(), reusable=()):
    return Lanes(
        limits=np.array([[0.3]]),
        rule_of_object=np.zeros(objects, np.int32),
        ignored=np.isin(np.arange(objects), ignored) * ~np.uint64(0),
        reusable=np.isin(np.arange(objects), reusable),
    )


def tables():
    rng = np.random.default_rng(4)
    for _ in range(150):
        shape = rng.integers(1, 12, 2)
        closeness = rng.random(shape).round(rng.choice([1, 5])) * (rng.random(shape) < rng.uniform(0.2, 1))
        yield closeness, np.linspace(1, 0, shape[0])


def test_the_optimal_weight_is_scipys_at_every_cutoff():
    for closeness, score in tables():
        weight, batches, lanes = closeness * (closeness >= 0.3), [batch_of(closeness)], lanes_of(closeness.shape[1])
        pairs = kitti.qualifying_pairs(batches, lanes)
        changes = optimal.changes_of(pairs, pairs.closeness)
        for last, cutoff in enumerate(score):
            best = weight[linear_sum_assignment(weight[: last + 1], maximize=True)].sum()
            partner = optimal.assign_at(batches, lanes, score, cutoff).partner
            rows = np.flatnonzero(partner >= 0)
            assert len(set(partner[rows])) == rows.size
            assert weight[rows, partner[rows]].sum() == pytest.approx(best)
            assert (changes.sign * pairs.closeness[changes.pair])[changes.arrival <= last].sum() == pytest.approx(best)


def test_under_kitti_each_label_in_turn_takes_the_closest_free_detection():
    for closeness, score in tables():
        expected = np.full(score.size, -1)
        for label, column in enumerate(closeness.T):
            free = column * (column >= 0.3) * (expected < 0) * (score >= 0.4)
            if free.any():
                expected[free.argmax()] = label
        found = kitti.assign_at([batch_of(closeness)], lanes_of(closeness.shape[1]), score, 0.4)
        assert found.partner.tolist() == expected.tolist()


@pytest.mark.parametrize("assign_at", [kitti.assign_at, optimal.assign_at])
def test_a_neutral_object_absorbs_one_detection_and_a_region_any_number(assign_at):
    closeness = np.array([[0.9, 0, 1], [0, 0.9, 0], [0, 0.8, 0], [0, 0, 1], [0, 0, 1], [1, 0, 1]])
    score = np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.1])
    found = assign_at([batch_of(closeness)], lanes_of(3, ignored=[1, 2], reusable=[2]), score, 0.5)
    assert found.hit.tolist() == [1, 0, 0, 0, 0, 0]
    assert found.absorbed.tolist() == [0, 1, 0, 1, 1, 0]
    assert assign_at([], lanes_of(0), np.empty(0), 0.5).detections.size == 0


@pytest.mark.parametrize("name", ["kitti", "waymo"])
def test_an_object_outside_the_cell_is_neither_hit_nor_miss(name):
    toolkit, score = find_toolkit(name), np.linspace(0.95, 0.05, 101)
    batches, lanes = [batch_of(np.eye(101, 100, -1))], lanes_of(100)
    stray, half = np.arange(101) == 0, np.arange(100) % 2 == 0

    def ap_of(counted, chargeable):
        cell = Cell(counted=counted, small=np.zeros(101, bool), chargeable=chargeable)
        curve, pairs, objects = toolkit.own_curve, qualifying_pairs(batches, lanes), int(counted.sum())
        cutoffs = curve.sampling and curve.sampling.cutoffs(curve.sampling.scores(pairs, cell, score), objects)
        return curve.area(*curve.count(cutoffs, pairs, cell, score), objects, toolkit.integration)

    assert ap_of(half, ~stray) == pytest.approx(1)
    assert ap_of(half, stray) == pytest.approx(50 / 51)
