"""Each toolkit's particular rules, on small inputs that other evaluators get wrong."""

import math

import numpy as np
import pytest
from toolkits.spatial.made_files import about_z, kitti_row, nuscenes_box, write_nuscenes, write_texts, write_waymo

from passline import api
from passline.base.errors import Refusal
from passline.metrics.curves import curve_of
from passline.toolkits.registry import find_toolkit

NUSCENES = "nuscenes 1.2.0"
CARS = [kitti_row(at=at) for at in range(41)]
FOUND = [kitti_row(at=at, score=0.5) for at in range(41)]
RACK = {"translation": [10, 0, 1], "size": [1, 8, 2], "rotation": about_z(math.pi / 2)}


@pytest.fixture
def kitti(tmp_path):
    def measure(labels, results, **options):
        folders = write_texts(tmp_path / "labels", {"0": labels}), write_texts(tmp_path / "results", {"0": results})
        return api.metrics(*folders, toolkit="kitti", **options)

    return measure


@pytest.fixture
def nuscenes(tmp_path):
    def measure(labels, results, **sample):
        labels, results = (own if isinstance(own, dict) else {"s1": own} for own in (labels, results))
        return api.metrics(*write_nuscenes(tmp_path, labels, results, **sample), toolkit=NUSCENES)

    return measure


@pytest.fixture
def waymo(tmp_path):
    def measure(labels, results, **settings):
        paths = write_waymo(tmp_path / "labels.csv", *labels), write_waymo(tmp_path / "found.csv", *results)
        return api.metrics(*paths, toolkit="waymo", settings=settings).per_class

    return measure


def found(name, x, y=0.0, score=0.5, **more):
    return nuscenes_box(name, x, y, detection_score=score, **more)


@pytest.mark.parametrize(("objects", "r40"), [(2, 2.5), (10, 22.5), (40, 97.5), (41, 100)])
def test_kitti_caps_ap_for_few_objects_and_says_so(kitti, objects, r40):
    figures = kitti(CARS[:objects], FOUND[:objects])
    assert list(figures.stats.values()) == pytest.approx([r40] * 4)
    assert any(f"R40 cannot exceed {r40}" in note for note in figures.notes) == (objects <= 40)


def test_kitti_counts_what_each_difficulty_excludes(kitti):
    hard = [kitti_row(at=1, height=40), kitti_row(at=2, height=25), kitti_row(at=3, occlusion=2, truncation=0.4)]
    figures = kitti([CARS[0], *hard, kitti_row(at=4, truncation=0.3)], FOUND[:1])
    assert [figures.counts[f"car_{level}_counted"] for level in ("easy", "moderate", "hard")] == [1, 3, 4]
    assert [figures.counts[f"car_easy_excluded_by_{why}"] for why in ("height", "occlusion", "truncation")] == [2, 1, 1]
    assert any(note.startswith("Easy excludes") and "4 of 5 cars" in note for note in figures.notes)


@pytest.mark.parametrize(("kind", "precision"), [("Van", 1), ("Truck", 41 / 42)])
def test_kitti_excuses_a_car_on_a_van_but_not_on_a_truck(kitti, kind, precision):
    figures = kitti([*CARS, kitti_row(kind, 50)], [*FOUND, kitti_row(at=50, score=0.9)])
    assert figures.per_class["Car 3D"]["hard R40"] == pytest.approx(100 * precision)


def test_kitti_dontcare_excuses_in_the_image_only(kitti):
    region = "DontCare -1 -1 -10 4900 0 5200 300 -1 -1 -1 -1000 -1000 -1000 -10"
    rows = kitti([*CARS, region], [*FOUND, kitti_row(at=50, score=0.9)]).per_class
    assert [rows["Car 2D"]["hard R40"], rows["Car BEV"]["hard R40"]] == pytest.approx([100, 100 * 41 / 42])


def test_kitti_needs_more_than_the_overlap_and_a_single_missing_angle_turns_aos_off(kitti):
    figures = kitti([kitti_row("Pedestrian", height=100)], [kitti_row("Pedestrian", height=50, score=1, alpha=-10)])
    assert figures.per_class["Pedestrian 2D"]["easy R11"] == 0
    assert list(figures.per_class) == ["Pedestrian 2D", "Pedestrian BEV", "Pedestrian 3D"]


def test_another_integration_is_refused(kitti):
    with pytest.raises(Refusal, match="own integration"):
        kitti(CARS, FOUND, integration="101-point")


def test_nuscenes_deletes_a_label_without_points_so_finding_it_is_false(nuscenes):
    labels = [nuscenes_box("car", 10, num_pts=5), nuscenes_box("car", 20, num_pts=0)]
    figures = nuscenes(labels, [found("car", 10), found("car", 20, score=0.9)])
    assert [figures.counts[key] for key in ("labels_without_points", "car_labels", "car_detections")] == [1, 1, 2]
    # A false positive and then a hit: precision rises in a line from 0 to 0.5.
    assert figures.per_class["car"]["AP"] == pytest.approx(0.2)


@pytest.mark.parametrize(("results", "missing"), [(["s1"], "missing"), (["s1", "s2", "s3"], "s3")])
def test_nuscenes_needs_the_same_samples(nuscenes, results, missing):
    labels = {token: [nuscenes_box("car", 10, sample=token)] for token in ("s1", "s2")}
    with pytest.raises(Refusal, match=missing):
        nuscenes(labels, {token: [found("car", 10, sample=token)] for token in results})


def test_nuscenes_filters_by_range_and_by_racks(nuscenes):
    spots = [("car", 50, 0), ("car", 49, 0), ("bicycle", 10, 3), ("bicycle", 13, 0), ("pedestrian", 10, 3)]
    counts = nuscenes([nuscenes_box(*at) for at in spots], [found(*at) for at in spots], bicycle_racks=[RACK]).counts
    for side in ("labels", "detections"):
        keys = (f"{side}_beyond_range", f"{side}_in_bicycle_racks", f"bicycle_{side}", f"pedestrian_{side}")
        assert [counts[key] for key in keys] == [1, 1, 1, 1]


def test_nuscenes_racks_keep_their_tilt_when_frozen(tmp_path):
    sloping = {"translation": [10, 0, 1], "size": [1, 8, 1], "rotation": [math.cos(0.25), 0, math.sin(0.25), 0]}
    cycles = [nuscenes_box("bicycle", 0) | {"translation": [13, 0, z]} for z in (1 - 3 * math.tan(0.5), 1, 1)]
    labels, results = write_nuscenes(tmp_path, {"s1": cycles}, {"s1": [found("car", 5)]}, bicycle_racks=[sloping])
    api.freeze(labels, output=tmp_path / "set")
    assert api.metrics(tmp_path / "set", results, toolkit=NUSCENES).counts["labels_in_bicycle_racks"] == 1


def test_nuscenes_refuses_cycles_where_the_racks_are_unknown(nuscenes):
    with pytest.raises(Refusal, match="racks are not known"):
        nuscenes([nuscenes_box("bicycle", 10)], [found("car", 10)], bicycle_racks=None)


@pytest.mark.parametrize(("order", "error"), [((10.2, 10.4), 0.4), ((10.4, 10.2), 0.2)])
def test_nuscenes_lets_the_later_of_two_equal_scores_choose_first(nuscenes, order, error):
    figures = nuscenes([nuscenes_box("car", 10)], [found("car", x) for x in order])
    assert figures.per_class["car"]["ATE"] == pytest.approx(error)


def test_nuscenes_needs_less_than_the_distance_and_lets_a_barrier_face_either_way(nuscenes):
    row = nuscenes([nuscenes_box("barrier", 10)], [found("barrier", 11, yaw=math.pi - 0.1)]).per_class["barrier"]
    assert [row["AP@1"], row["AP@2"], row["AOE"], row["AVE"]] == pytest.approx([0, 1, 0.1, None])


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([found("car", 10)] * 501, "501 detections"),
        ([found("cars", 10)], "Did you mean 'car'"),
        ([found("car", 10, attribute_name="vehicle.flying")], "not a nuScenes attribute"),
    ],
)
def test_nuscenes_refuses_what_the_devkit_refuses(nuscenes, results, message):
    with pytest.raises(Refusal, match=message):
        nuscenes([nuscenes_box("car", 10)], results)


def test_nuscenes_scores_a_detector_that_found_nothing(nuscenes):
    token = "0" * 32
    stats = nuscenes({token: [nuscenes_box("car", 10, sample=token)]}, {token: []}).stats
    assert [stats["mAP"], stats["mATE"], stats["NDS"]] == [0, 1, 0]


def test_nuscenes_gives_a_protocol_its_own_ap():
    toolkit = find_toolkit(NUSCENES)
    assert toolkit.average_precision(curve_of(np.array([False, True]), 1), toolkit.integration) == pytest.approx(0.2)
    assert toolkit.average_precision(curve_of(np.array([False]), 0), toolkit.integration) is None


def test_waymo_matches_a_box_turned_by_pi_and_gives_its_heading_nothing(waymo):
    row = waymo([{"heading": 0.4}], [{"heading": 0.4 - math.pi, "score": 0.5}])["VEHICLE"]
    assert [row["AP L1"], row["APH L1"]] == pytest.approx([1, 0])


def test_waymo_scores_a_detector_that_found_nothing(tmp_path):
    labels, results = write_waymo(tmp_path / "labels.csv", {}), write_waymo(tmp_path / "found.csv", {"score": 1})
    results.write_text(results.read_text().splitlines()[0])
    assert api.metrics(labels, results, toolkit="waymo").stats["VEHICLE APH L2"] == 0


def test_waymo_splits_a_pair_across_a_range_border(waymo):
    rows = waymo([{"center_x": 29.9}], [{"center_x": 30.1, "score": 0.5}])
    assert [rows[title]["AP L2"] for title in ("VEHICLE", "VEHICLE [0, 30)")] == pytest.approx([1, 0])


def test_waymo_levels_points_and_no_label_zones(waymo):
    labels = [{"center_y": 10 * at, "num_lidar_points_in_box": points} for at, points in enumerate((6, 5, 0))]
    results = [{"center_y": y, "score": 0.5, "overlap_with_nlz": zone} for y, zone in ((0, 0), (20, 0), (40, 1))]
    row = waymo(labels, results)["VEHICLE"]
    assert [row["AP L1"], row["AP L2"]] == pytest.approx([0.5, 0.25])


def test_waymo_takes_the_longitudinal_tolerance_as_a_setting(waymo):
    boxes = [{"center_z": 0}], [{"center_x": 21.5, "center_z": 0, "score": 0.5}]
    row = waymo(*boxes, sensor="0,0,0")["VEHICLE"]
    assert [row["AP L2"], row["LET-3D-AP"], row["LET-3D-APL"]] == pytest.approx([0, 1, 0.25])
    assert waymo(*boxes, longitudinal_tolerance=0.05)["VEHICLE"]["LET-3D-AP"] == 0
    with pytest.raises(Refusal, match=r"0\.1 for 10%"):
        waymo(*boxes, longitudinal_tolerance=10)
