"""Counts under every matching rule and toolkit, against a plain reference."""

import math
import random

import pytest
from automotive.reference import counts_of, matches
from automotive.scenes import METHODS, car, crowded_scene, cuboid, found, rules, run, table
from support import cells, codes, counts, refused

from passline import api

THRESHOLDS = {"iou": 0.5, "bev_iou": 0.5, "iou_3d": 0.4, "centre_distance": 1.0, "let_iou": 0.4}
NEAR = {"box.range": {"below": 20}}
STRATA = {"range": {"near": NEAR, "far": {"box.range": {"from": 20}}}}
each_toolkit = pytest.mark.parametrize("toolkit", METHODS)


def is_near(row):
    return math.hypot(row["x_m"], row["y_m"]) < 20


def of_class(rows, name):
    return [row for row in rows if row["class"] == name]


@each_toolkit
@pytest.mark.parametrize("rule", THRESHOLDS)
def test_each_rule_under_each_toolkit(toolkit, rule):
    labels, detections = crowded_scene(random.Random(rule), 40)
    clauses = car(), car("error_quantile", quantile="100%", error="lateral", at_most="1 m")
    results = run(rules(*clauses, toolkit=toolkit, matching={rule: THRESHOLDS[rule]}), labels, detections)
    expected = (labels, detections, toolkit, rule, lambda label: THRESHOLDS[rule])
    assert counts(cells(results)[0]) == counts_of(*expected)
    worst = max(abs(seen["y_m"] - true["y_m"]) for seen, true in matches(*expected)[0])
    assert cells(results, 1)[0].value == pytest.approx(worst)


@each_toolkit
def test_classes_with_different_rules_share_a_protocol(toolkit):
    labels, detections = crowded_scene(random.Random(2), 100, names=tuple(THRESHOLDS))
    classes = {rule: {rule: threshold} for rule, threshold in THRESHOLDS.items()}
    clauses = [car(metric, **{"class": rule}) for metric in ("recall", "ap") for rule in THRESHOLDS]
    results = run(rules(*clauses, toolkit=toolkit, classes=classes), labels, detections)
    for at, (rule, threshold) in enumerate(THRESHOLDS.items()):
        own = of_class(labels, rule), of_class(detections, rule)
        assert counts(cells(results, at)[0]) == counts_of(*own, toolkit, rule, lambda label, limit=threshold: limit)
        alone = run(rules(clauses[5 + at], toolkit=toolkit, classes={rule: classes[rule]}), *own)
        assert cells(results, 5 + at)[0].value == cells(alone)[0].value == results.classes[at].ap
    assert "rule-not-in-toolkit" in codes(results)


@each_toolkit
@pytest.mark.parametrize(("rule", "strict"), [("iou_3d", 0.6), ("centre_distance", 0.5)])
def test_nearer_objects_are_matched_more_strictly(toolkit, rule, strict):
    labels, detections = crowded_scene(random.Random(3), 40)
    between = (strict + THRESHOLDS[rule]) / 2
    stricter = [{rule: strict, "where": NEAR}, {rule: between, "where": {"box.range": {"from": 0}}}]
    terms = rules(
        car(),
        car(for_each=["range"]),
        toolkit=toolkit,
        strata=STRATA,
        matching={rule: THRESHOLDS[rule], "stricter": stricter},
    )
    results = run(terms, labels, detections)
    expected = (labels, detections, toolkit, rule, lambda label: strict if is_near(label) else between)
    assert counts(cells(results)[0]) == counts_of(*expected)
    near = sum(is_near(true) for _, true in matches(*expected)[0])
    assert cells(results, 1)[0].ratio == (near, sum(map(is_near, labels)))


def test_an_object_whose_threshold_is_unknown_is_refused():
    matching = {"iou_3d": 0.5, "stricter": {"iou_3d": 0.7, "where": {"object.lane": "own"}}}
    with refused("object.lane is missing"):
        run(rules(matching=matching), [cuboid(1, lane="own"), cuboid(2)], [found(1)])


def test_a_looser_entry_under_stricter_is_refused():
    with refused("stricter than 1"):
        run(rules(matching={"centre_distance": 1, "stricter": {"centre_distance": 2, "where": NEAR}}), [cuboid(1)], [])


@each_toolkit
@pytest.mark.parametrize(
    ("rule", "key", "own"), [("iou_3d", "iou", (0.2, 0.6)), ("centre_distance",) * 2 + ((0.5, 2),)]
)
def test_a_clause_may_name_its_own_threshold(toolkit, rule, key, own):
    labels, detections = crowded_scene(random.Random(4), 40)
    clauses = [car(metric, **{key: threshold}) for metric in ("recall", "ap") for threshold in own]
    results = run(rules(*clauses, toolkit=toolkit, matching={rule: THRESHOLDS[rule]}), labels, detections)
    for at, threshold in enumerate(own):
        assert counts(cells(results, at)[0]) == counts_of(labels, detections, toolkit, rule, lambda _, t=threshold: t)
        as_rule = run(rules(car("ap"), toolkit=toolkit, matching={rule: threshold}), labels, detections)
        assert cells(results, 2 + at)[0].value == cells(as_rule)[0].value


def test_a_miss_rate_is_taken_at_the_threshold_of_its_clause():
    labels, detections = crowded_scene(random.Random(4), 40)
    method = {"toolkit": "caltech", "integration": "all-point"}

    def miss_rate(of_class, **keys):
        terms = rules(
            car("log_average_miss_rate", at=None, at_most="50%", **keys), matching={"iou": of_class}, method=method
        )
        return cells(run(terms, labels, detections))[0].value

    assert miss_rate(0.3, iou=0.7) == miss_rate(0.7) > miss_rate(0.3)


@pytest.mark.parametrize(
    ("toolkit", "matching", "hits"),
    [
        ("kitti", {"iou_3d": 0.6}, 0),
        ("waymo", {"iou_3d": 0.6}, 1),
        ("nuscenes", {"centre_distance": 1}, 0),
        ("waymo", {"centre_distance": 1}, 1),
    ],
)
def test_exactly_at_the_threshold_the_toolkit_decides(toolkit, matching, hits):
    assert counts(cells(run(rules(toolkit=toolkit, matching=matching), [cuboid(1)], [found(1, 21)]))[0])[0] == hits


@each_toolkit
@pytest.mark.parametrize("rule", ["iou_3d", "centre_distance"])
def test_the_order_of_detections_changes_no_count(toolkit, rule):
    chance = random.Random(5)
    labels, detections = crowded_scene(chance, 60, score_steps=2)
    matching = {rule: THRESHOLDS[rule], "tolerance": "0.5 m"}
    terms = rules(car(), car("within_tolerance"), car("iou_given_tolerance"), toolkit=toolkit, matching=matching)
    first, *others = (run(terms, labels, chance.sample(detections, len(detections))) for _ in range(4))
    assert all((own.clauses, own.tolerances) == (first.clauses, first.tolerances) for own in others)


@each_toolkit
def test_equal_scores_at_equal_overlaps_in_either_order(toolkit):
    """One detection could serve either label, and the other only the first."""
    terms, labels, tied = rules(toolkit=toolkit), [cuboid(1, 20), cuboid(1, 22)], [found(1, 21), found(1, 19)]
    assert run(terms, labels, tied).clauses == run(terms, labels, tied[::-1]).clauses


@each_toolkit
def test_nothing_found_is_a_fail_not_an_error(toolkit):
    clauses = car(), car("ap"), car("within_tolerance"), car("error_quantile", quantile="90%", at_most="1 m")
    terms = rules(
        *clauses, toolkit=toolkit, matching={"let_iou": 0.5, "tolerance": "1 m"}, other_classes="out-of-scope"
    )
    results = run(terms, [cuboid(1)], [found(1, name="bus")])
    assert [own.verdict for own in results.clauses] == ["FAIL", "FAIL", "FAIL", "INCONCLUSIVE"]


def test_boxes_of_the_wrong_kind_are_refused():
    with refused("matched by iou", "no 2D box"):
        run(rules(matching={"iou": 0.5}), [cuboid(1)], [found(1)])


@each_toolkit
def test_a_detection_on_a_crowd_is_accounted_for_as_such(toolkit):
    labels = [cuboid(1, iscrowd=1, sides=(9, 9, 9)), cuboid(2, iscrowd=0), cuboid(3, 90, iscrowd=0)]
    exclusions = [{"where": {"box.range": {"above": 80}}, "because": "Too far."}]
    accounts = run(rules(toolkit=toolkit, exclusions=exclusions), labels, [found(1), found(2)]).reconciliation
    assert (accounts.detections[0].on_crowd, accounts.detections[0].excluded) == (1, 0)


@each_toolkit
def test_tracks_are_counted_in_3d(toolkit):
    labels = [cuboid(at, y=5 * track, track_id=track) for at in range(1, 5) for track in range(3)]
    detections = [found(4), found(1, 20, 5), found(2, 20, 5), found(3, 23, 10)]
    results = run(rules(car(per="track"), toolkit=toolkit, unit="object.track_id"), labels, detections)
    assert cells(results)[0].ratio == (2, 3)


def test_only_a_box_that_cannot_match_is_said_to_have_no_area():
    labels = [cuboid(1), cuboid(2, sides=(4, 2, 0))]
    said = {
        rule: "no-area" in codes(run(rules(matching={rule: 0.5}), labels, [found(1)])) for rule in list(THRESHOLDS)[1:]
    }
    assert said == {"bev_iou": False, "iou_3d": True, "centre_distance": False, "let_iou": True}


def test_nuscenes_takes_the_later_of_equal_scores_first():
    labels, hit, stray = [cuboid(1)], found(1), found(1, 40)
    terms = rules(car("ap"), toolkit="nuscenes", matching={"centre_distance": 2})
    for detections in ([hit, stray], [stray, hit], [hit, found(1, 21)]):
        own = api.metrics(table(labels), table(detections), toolkit="nuscenes 1.2.0").per_class["car"]["AP@2"]
        assert cells(run(terms, labels, detections))[0].value == pytest.approx(own)


@pytest.mark.parametrize(("toolkit", "has_bound"), [("pycocotools", True), ("kitti", False), ("nuscenes", False)])
def test_ap_without_a_bound_never_passes_and_check_says_so(toolkit, has_bound):
    terms = rules(car("ap"), toolkit=toolkit, rule="confidence-bound")
    results = run(terms, [cuboid(at) for at in range(99)], [found(at, 20.1, score=1 - at / 200) for at in range(99)])
    assert results.verdict == ("PASS" if has_bound else "INCONCLUSIVE")
    assert ("ap-without-bound" in codes(api.check(terms))) != has_bound


def test_a_fault_of_the_toolkit_that_a_run_lacks_is_named():
    method = {"toolkit": "supervision 0.26.0", "integration": "101-point"}
    assert "toolkit-fault" in codes(api.check(rules(method=method)))
    assert "toolkit-fault" not in codes(api.check(rules()))
