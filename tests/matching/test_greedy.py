"""Candidates, assignment and curves against plain loops, on boxes on a coarse grid, where ties are common."""

from fractions import Fraction

import numpy as np
import pytest

from passline.base.arrays import NO_ROW
from passline.base.errors import Refusal
from passline.geometry.rectangles import IOU
from passline.matching import candidates
from passline.matching.candidates import Contest, find_candidates
from passline.matching.greedy import Greedy, Lanes, assign
from passline.matching.outcomes import Status, outcomes_of
from passline.metrics.curves import average_precisions, curve_in_lane, curve_of
from passline.metrics.integration import INTEGRATIONS

LIMITS = np.array([[0.25, 0.5, 0.75], [0.5, 0.125, 1.0]])
COPIES = 2


def make_scene(seed, offset=0.0):
    rng = np.random.default_rng(seed)
    frames, objects, detections = rng.choice([1, 3, 12]), rng.integers(0, 60), rng.integers(0, 140)

    def boxes(count):
        return np.hstack([rng.integers(0, 5, (count, 2)) + offset, rng.integers(0, 5, (count, 2))])

    is_region = rng.random(objects) < 0.1
    contest = Contest(
        frames=frames,
        classes=2,
        object_frame=np.sort(rng.integers(0, frames, objects)).astype(np.int32),
        object_class=rng.choice(np.int32([-1, 0, 0, 1]), objects),
        object_box=boxes(objects),
        is_region=is_region,
        detection_frame=rng.integers(0, frames, detections).astype(np.int32),
        detection_class=rng.choice(np.int32([-1, 0, 0, 1]), detections),
        detection_box=boxes(detections),
        score=rng.integers(0, 9, detections) / 8,
    )
    ignored = np.where(is_region, 0b111111, rng.choice([0, 0, 0b000111, 0b111000], objects)).astype(np.uint64)
    rule = rng.integers(0, 2, objects)
    return contest, Lanes(limits=LIMITS, rule_of_object=rule, ignored=ignored, reusable=is_region, copies=COPIES)


def overlap(box, other, is_region):
    (x, y, w, h), (other_x, other_y, other_w, other_h) = map(int, box), map(int, other)
    across, down = min(x + w, other_x + other_w) - max(x, other_x), min(y + h, other_y + other_h) - max(y, other_y)
    shared = max(across, 0) * max(down, 0)
    return shared and Fraction(shared, w * h if is_region else w * h + other_w * other_h - shared)


def plain_matching(contest, lanes, rule, lane):
    """Each detection that takes part, in turn, with the object that it took and whether that one counts."""
    turns = sorted(np.flatnonzero(contest.detection_class >= 0), key=lambda row: -contest.score[row])
    taken, result = set(), []
    for row in sorted(turns, key=lambda row: contest.detection_frame[row]):
        same = (contest.object_frame == contest.detection_frame[row]) & (
            contest.object_class == contest.detection_class[row]
        )
        close = {
            label: overlap(contest.detection_box[row], contest.object_box[label], contest.is_region[label])
            for label in np.flatnonzero(same).tolist()
        }
        options = sorted(close, key=lambda label: (-close[label], -label if rule.later_label_wins else label))
        free = [
            (bool(int(lanes.ignored[label]) >> lane & 1), label)
            for label in (options if rule.second_choice else options[:1])
            if label not in taken and close[label] >= LIMITS[lanes.rule_of_object[label], lane % 3]
        ]
        is_ignored, label = min(free, key=lambda option: option[0], default=(False, NO_ROW))
        if label != NO_ROW and not (is_ignored and lanes.reusable[label]):
            taken.add(label)
        result.append((row, label, label != NO_ROW and not is_ignored, is_ignored))
    return result


def matched(contest, lanes, rule):
    return assign(find_candidates(contest, IOU, LIMITS.min(), rule.later_label_wins), rule, lanes)


@pytest.mark.parametrize("later_label_wins", [False, True])
@pytest.mark.parametrize("second_choice", [False, True])
@pytest.mark.parametrize("seed", range(16))
def test_every_lane_is_the_plain_greedy_matching(monkeypatch, seed, second_choice, later_label_wins):
    monkeypatch.setattr(candidates, "BATCH_DETECTIONS", (7, 1000)[seed % 2])
    monkeypatch.setenv("PASSLINE_THREADS", str(1 + seed % 3))
    # Far from the origin, single precision cannot tell the boxes apart.
    contest, lanes = make_scene(seed, offset=(0.0, 987_654_321.0)[seed % 4 == 3])
    rule = Greedy(second_choice, later_label_wins)
    result = matched(contest, lanes, rule)
    for lane in range(3 * COPIES):
        expected = plain_matching(contest, lanes, rule, lane)
        found = zip(
            result.detections, result.hit >> np.uint64(lane) & 1, result.absorbed >> np.uint64(lane) & 1, strict=True
        )
        assert list(found) == [(row, hit, absorbed) for row, _, hit, absorbed in expected]
        assert lane or result.partner.tolist() == [label for _, label, _, _ in expected]


@pytest.mark.parametrize("seed", range(4))
def test_a_cutoff_gives_the_matching_of_the_detections_above_it(seed):
    contest, lanes = make_scene(seed)
    rule, sizes = Greedy(True, True), (contest.score.size, contest.is_region.size)
    cut = outcomes_of(matched(contest, lanes, rule), *sizes).at_cutoff(contest.score, 0.5)
    above = Contest(**{**vars(contest), "detection_class": np.where(contest.score >= 0.5, contest.detection_class, -1)})
    expected = {row: (label, hit, absorbed) for row, label, hit, absorbed in plain_matching(above, lanes, rule, 0)}
    for row, status in enumerate(cut.status):
        if row in expected:
            assert (cut.partner[row], status == Status.HIT, status == Status.ABSORBED) == expected[row]
        else:
            assert status == (Status.NO_PART if contest.detection_class[row] < 0 else Status.BELOW_CUTOFF)


def test_too_many_touching_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(candidates, "MOST_TOUCHING_PAIRS", 5_000)
    zeros, boxes = np.zeros(100, np.int32), np.ones((100, 4))
    heap = Contest(
        frames=1,
        classes=1,
        object_frame=zeros,
        object_class=zeros,
        object_box=boxes,
        is_region=zeros > 0,
        detection_frame=zeros,
        detection_class=zeros,
        detection_box=boxes,
        score=np.ones(100),
    )
    with pytest.raises(Refusal, match="Over 5,000 pairs"):
        find_candidates(heap, IOU, 0.5, True)


@pytest.mark.parametrize("integration", INTEGRATIONS.values(), ids=INTEGRATIONS)
def test_curves_in_lanes_are_those_of_each_lane_alone(integration):
    rng = np.random.default_rng(0)
    hit, other = rng.integers(0, 1 << 40, (2, 300), np.uint64)
    # Most detections are false at every threshold of a size range, or take no part in that range.
    kind = rng.integers(0, 4, 300)
    hit[kind < 2], other[kind == 0], other[kind == 1] = 0, 0, (1 << 20) - 1
    false = other & ~hit
    by_ten = [average_precisions(hit, false, range(at, at + 10), 250, integration) for at in range(0, 40, 10)]
    assert sum(hits for _, hits in by_ten) == np.bitwise_count(hit).sum()
    for lane, area in enumerate(np.concatenate([areas for areas, _ in by_ten])):
        is_hit, is_false = (bits >> np.uint64(lane) & 1 == 1 for bits in (hit, false))
        alone = curve_of(is_hit[is_hit | is_false], 250)
        in_lane = curve_in_lane(hit, false, lane, 250)
        assert in_lane.false_before.tolist() == np.cumsum(is_false)[is_hit].tolist()
        assert in_lane.precision.tolist() == (np.cumsum(is_hit)[is_hit] / np.cumsum(is_hit | is_false)[is_hit]).tolist()
        assert area == alone.average_precision(integration)
