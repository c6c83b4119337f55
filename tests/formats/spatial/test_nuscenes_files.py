import json
import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from toolkits.spatial.made_files import about_z, nuscenes_box, write_json, write_nuscenes

from passline.base.errors import Refusal
from passline.formats.sources import read_detections, read_labels
from passline.tables.building import build_detections
from passline.tables.records import Reading
from passline.testset.digest import digest_of

FACING_NORTH = {"ego_translation": [100, 200, 0.5], "ego_rotation": about_z(math.pi / 2)}
CAR = nuscenes_box("car", 97, 210, yaw=math.pi / 2, velocity=[math.nan, math.nan], num_pts=3)
AS_THE_VEHICLE_SEES_IT = pytest.approx([10, 3, 0.5, 4, 2, 1.5, 0])


def write_tables(folder):
    """A child who walks through three samples of one scene, and a rack in a second scene."""
    seconds, scenes = {"a": 0, "b": 0.5, "c": 2.5, "d": 9}, {"a": "one", "b": "one", "c": "one", "d": "two"}
    steps = [("a", 0, "", "b"), ("b", 1, "a", "c"), ("c", 10, "b", ""), ("d", 5, "", "")]
    sweep = {"ego_pose_token": "pose", "calibrated_sensor_token": "mount", "is_key_frame": True}
    tables = {
        "scene": [{"token": name, "name": f"scene-{name}"} for name in ("one", "two")],
        "sample": [{"token": at, "scene_token": scenes[at], "timestamp": 1e6 * seconds[at]} for at in "dcba"],
        "sensor": [{"token": "top", "channel": "LIDAR_TOP"}],
        "calibrated_sensor": [{"token": "mount", "sensor_token": "top"}],
        "sample_data": [{"token": at, "sample_token": at, **sweep} for at in seconds],
        "ego_pose": [{"token": "pose", "translation": [-1, 0, 0], "rotation": about_z(0)}],
        "category": [
            {"token": "one", "name": "human.pedestrian.child"},
            {"token": "two", "name": "static_object.bicycle_rack"},
        ],
        "instance": [{"token": name, "category_token": name} for name in ("one", "two")],
        "attribute": [{"token": "walks", "name": "pedestrian.moving"}],
        "sample_annotation": [
            nuscenes_box("", x, sample=at, token=at, prev=before, next=after, instance_token=scenes[at])
            | {"attribute_tokens": ["walks"] * (at != "d"), "num_lidar_pts": 2, "num_radar_pts": 1}
            for at, x, before, after in steps
        ],
    }
    for name, rows in tables.items():
        write_json(folder / f"{name}.json", rows)
    return folder


def test_labels_and_detections_move_into_the_vehicle_frame(tmp_path):
    paths = write_nuscenes(tmp_path, {"s1": [CAR]}, {"s1": [CAR | {"detection_score": 0.5}]}, **FACING_NORTH)
    labels = read_labels(paths[0], Reading())
    assert labels.objects.cuboid[0] == AS_THE_VEHICLE_SEES_IT
    assert build_detections(read_detections(paths[1], Reading()), labels, Reading()).cuboid[0] == AS_THE_VEHICLE_SEES_IT
    assert list(labels.objects.attributes) == ["points"]


def test_poses_may_come_from_the_frame_table_and_are_never_assumed(tmp_path):
    path, table = write_json(tmp_path / "gt.json", {"s1": [CAR]}), tmp_path / "poses.csv"
    with pytest.raises(Refusal, match="poses are missing"):
        read_labels(path, Reading())
    table.write_text("frame,ego_x,ego_y,ego_z\ns1,100,200,0.5\n")
    with pytest.raises(Refusal, match=r"sample s1, box 1: .* no number for ego_yaw"):
        read_labels(path, Reading(), frames=table)
    table.write_text(f"frame,ego_x,ego_y,ego_z,ego_yaw\ns1,100,200,0.5,{math.pi / 2}\n")
    assert read_labels(path, Reading(), frames=table).objects.cuboid[0] == AS_THE_VEHICLE_SEES_IT


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"translation": [1, math.nan, 0]}, r"sample s1: .*null or NaN.*translation"),
        ({"size": [1, 2]}, "sample s1: .*size"),
        ({"size": [1, -2, 1]}, "sample s1, box 2: .*negative size"),
        ({"rotation": [0, 0, 0, 0]}, "box 2: the rotation is all zeros"),
        ({"sample_token": "s2"}, "box 2: its sample_token is s2"),
    ],
)
def test_a_bad_box_is_named(tmp_path, change, message):
    with pytest.raises(Refusal, match=message):
        read_labels(write_nuscenes(tmp_path, {"s1": [CAR, CAR | change]}, {})[0], Reading())


def test_the_samples_file_may_be_the_frame_table(tmp_path):
    rack = nuscenes_box("", 0)
    labels, _ = write_nuscenes(tmp_path, {"s1": [CAR]}, {}, **FACING_NORTH, bicycle_racks=[rack], light="dusk")
    found = read_labels(labels, Reading(), frames=(tmp_path / "samples.json").rename(tmp_path / "poses.json"))
    assert found.objects.cuboid[0] == AS_THE_VEHICLE_SEES_IT
    assert (found.classes, found.frames.attributes["light"].text_at(0)) == (("bicycle_rack", "car"), "dusk")


def test_swapped_files_are_refused(tmp_path):
    scored = [CAR | {"detection_score": score} for score in (0.4, 0.5)]
    labels, results = write_nuscenes(tmp_path, {"s1": [CAR]}, {"s1": scored})
    with pytest.raises(Refusal, match="Give the labels here"):
        read_labels(results, Reading())
    with pytest.raises(Refusal, match="Give the detector's output here"):
        read_detections(labels, Reading())


def test_tables_give_classes_points_velocities_and_racks(tmp_path):
    labels = read_labels(write_tables(tmp_path), Reading())
    objects, frames = labels.objects, labels.frames
    assert [labels.classes[at] for at in objects.category] == ["pedestrian"] * 3 + ["bicycle_rack"]
    assert objects.cuboid[:, 0].tolist() == [1, 2, 11, 6]
    assert objects.attributes["velocity_x"].numbers() == pytest.approx([2, 4, math.nan, math.nan], nan_ok=True)
    assert objects.attributes["points"].numbers().tolist() == [3] * 4
    assert objects.attributes["attribute_name"].to_arrow().to_pylist() == ["pedestrian.moving"] * 3 + [None]
    assert frames.attributes["index"].numbers().tolist() == [0, 1, 2, 0]
    assert frames.attributes["bicycle_racks"].numbers().tolist() == [0, 0, 0, 1]


def test_a_list_of_scenes_chooses_a_split(tmp_path):
    (write_tables(tmp_path) / "scenes.txt").write_text("scene-two\n")
    labels = read_labels(tmp_path, Reading())
    assert (labels.frames.ids.to_pylist(), len(labels.objects)) == (["d"], 1)
    (tmp_path / "scenes.txt").write_text("scene-tow\n")
    with pytest.raises(Refusal, match="Did you mean 'scene-two'"):
        read_labels(tmp_path, Reading())


def test_a_missing_table_is_named(tmp_path):
    (write_tables(tmp_path) / "ego_pose.json").unlink()
    with pytest.raises(Refusal, match=r"ego_pose\.json is needed"):
        read_labels(tmp_path, Reading())


def test_public_tables_agree_with_the_devkit(shared_data):
    folder = shared_data / "nuscenes-schema-sample"
    expected, labels = json.loads((folder / "expected.json").read_text()), read_labels(folder, Reading())

    def table(name):
        return json.loads((folder / f"v1.01-train/{name}.json").read_text())

    def turn(quaternion):
        return Rotation.from_quat(quaternion, scalar_first=True)

    # The devkit's boxes are in the lidar's tilted frame, so they go back to the world and from there to level ground.
    sweep = next(own for own in table("sample_data") if "lidar1" in own["filename"].rpartition("/")[2])
    mount = next(own for own in table("calibrated_sensor") if own["token"] == sweep["calibrated_sensor_token"])
    ego = turn(next(own for own in table("ego_pose") if own["token"] == sweep["ego_pose_token"])["rotation"])
    level = Rotation.from_euler("z", -ego.as_euler("ZYX")[0]) * ego
    assert labels.frames.ids.to_pylist() == [expected["sample_token"]]
    for cuboid, box in zip(labels.objects.cuboid, expected["boxes_in_LIDAR_TOP_frame"], strict=True):
        centre = level.apply(turn(mount["rotation"]).apply(box["center"]) + mount["translation"])
        yaw = (level * turn(mount["rotation"]) * turn(box["quaternion_wxyz"])).as_euler("ZYX")[0]
        assert cuboid[:6] == pytest.approx([*centre, *np.array(box["wlh"])[[1, 0, 2]]], abs=1e-9)
        assert np.exp(1j * cuboid[6]) == pytest.approx(np.exp(1j * yaw))


def test_samples_that_are_decoded_apart_give_the_same_boxes_and_refusals(tmp_path, monkeypatch):
    car, bus = nuscenes_box("car", 97, 210, sample="s3"), nuscenes_box("bus", 90, 230, sample="s3")
    labels = {"s1": [CAR], "s2": [], "s3": [car | {"attribute_name": "vehicle.moving"}, bus]}
    found = {"s1": [CAR | {"detection_score": 0.5}], "s2": [], "s3": [car | {"detection_score": 0.5}, bus]}
    paths = write_nuscenes(tmp_path, labels, found, **FACING_NORTH)
    whole = digest_of(read_labels(paths[0], Reading()))
    monkeypatch.setattr("passline.formats.spatial.nuscenes._BYTES_AT_ONCE", 1)
    assert digest_of(read_labels(paths[0], Reading())) == whole
    with pytest.raises(Refusal, match="sample s3, box 2: detection_score is missing"):
        read_detections(paths[1], Reading())
