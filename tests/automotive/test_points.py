"""Solved thresholds and trade-off curves, where one matching does not serve every score or run."""

import random

import pytest
from automotive.reference import counts_of
from automotive.scenes import car, crowded_scene, cuboid, found, rules, run, table
from support import cells

anew = pytest.mark.parametrize("toolkit", ["kitti", "waymo"])


@anew
@pytest.mark.parametrize("point", [{"recall": "60%"}, {"false_positives_per_frame": 0.2}])
def test_a_solved_threshold_meets_its_target_and_the_next_does_not(toolkit, point):
    def meets(score):
        hits, _, false = counts_of(labels, detections, toolkit, "iou_3d", lambda label: 0.2, cutoff=score)
        return hits >= 0.6 * len(labels) if "recall" in point else false <= 0.2 * 20

    terms = rules(car("precision"), toolkit=toolkit, matching={"iou_3d": 0.2}, operating_points={"deployed": point})
    for seed in range(5):
        labels, detections = crowded_scene(random.Random(seed), 20)
        score = run(terms, labels, detections).operating_points[0].score
        scores = sorted((row["score"] for row in detections), reverse="recall" not in point)
        assert meets(score)
        assert not meets(scores[scores.index(score) + 1])


@anew
def test_the_mark_on_the_curve_is_what_the_clauses_measured(toolkit):
    terms = rules(car(), car("false_positives_per_frame", at_most=1), toolkit=toolkit, matching={"iou_3d": 0.2})
    results = run(terms, *crowded_scene(random.Random(1), 40))
    assert results.operating_points[0].trade_off_mark == (cells(results, 1)[0].value, cells(results)[0].value)


def test_a_curve_pools_neither_levels_nor_overlapping_cells():
    strata = {"range": {"near": {"box.range": {"below": 30}}, "far": {"box.range": {"from": 30}}}}
    clauses = car(for_each=["haze"]), car(where={"range": "near"}), car("false_positives_per_frame", at_most=1)
    terms = rules(*clauses, strata=strata, conditions={"haze": {"levels": [0, 0.5], "nominal": 0}})
    labels = [cuboid(at, 20 if at < 5 else 40) for at in range(10)]
    results = run(terms, labels, [found(at) for at in range(5)], conditions={"haze": {"0.5": table([found(0)])}})
    assert results.operating_points[0].trade_off_mark == (0, 0.5)
