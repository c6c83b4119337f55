import json
import math

import numpy as np
import pytest
from toolkits.spatial.made_files import write_json

from passline import api
from passline.api.inputs import open_labels
from passline.base.errors import Refusal
from passline.formats.sources import read_labels
from passline.tables.records import Reading

LEFTWARDS = [0, 0, math.sqrt(0.5), math.sqrt(0.5)]
SYSTEMS = {
    "world": {"type": "scene_cs", "parent": ""},
    "car": {"type": "local_cs", "parent": "world"},
    "side": {
        "type": "sensor_cs",
        "parent": "car",
        "pose_wrt_parent": {"quaternion": LEFTWARDS, "translation": [1, 0, 2]},
    },
}
AHEAD = [10, 0, 0, 0, 0, 0, 4, 2, 1.5]


def write(path, data, systems=SYSTEMS, properties=None, **more):
    frame = {"objects": {"7": {"object_data": data}}, "frame_properties": properties or {}}
    scene = {"objects": {"7": {"name": "a", "type": "car"}}, "frames": {"3": frame}, "coordinate_systems": systems}
    return write_json(path, {"openlabel": scene | more})


def cuboid(system, values=AHEAD):
    return {"cuboid": [{"name": "box", "coordinate_system": system, "val": values}]}


def rectangle(**numbers):
    attributes = {"num": [{"name": name, "val": value} for name, value in numbers.items()]}
    return {"bbox": [{"name": "box", "val": [50, 40, 20, 10], "attributes": attributes}]}


@pytest.mark.parametrize("values", [AHEAD, [10, 0, 0, 0, 0, 0, 1, 4, 2, 1.5]])
def test_a_sensors_cuboid_and_a_rectangle_are_one_box_in_the_vehicle_frame(tmp_path, values):
    objects = read_labels(write(tmp_path / "a.json", cuboid("side", values) | rectangle(blur=2)), Reading()).objects
    assert objects.cuboid.ravel() == pytest.approx([1, 10, 2, 4, 2, 1.5, math.pi / 2])
    assert objects.box.tolist() == [[40, 35, 20, 10]]
    assert [objects.attributes[name].text_at(0) for name in ("track_id", "blur")] == ["7", "2"]


def test_a_world_cuboid_follows_the_frames_transform(tmp_path):
    pose = {"euler_angles": [math.pi / 2, 0, 0], "translation": [10, -5, 0]}
    moves = {"transforms": {"t": {"src": "car", "dst": "world", "transform_src_to_dst": pose}}}
    objects = read_labels(write(tmp_path / "a.json", cuboid("world"), properties=moves), Reading()).objects
    assert objects.cuboid[0] == pytest.approx([5, 0, 0, 4, 2, 1.5, -math.pi / 2])


@pytest.mark.parametrize(
    ("data", "systems", "message"),
    [
        (cuboid(None), SYSTEMS, "names no coordinate_system"),
        (cuboid("world"), SYSTEMS, "no pose leads from the coordinate system 'world'"),
        (cuboid("side"), {"side": SYSTEMS["side"]}, "no coordinate system has the type local_cs"),
        (cuboid("car", [10, 0, 0, 0, 1.2, 0, 4, 2, 1.5]), SYSTEMS, "leans by over"),
        (cuboid("car", None), SYSTEMS, "val is null"),
    ],
)
def test_a_coordinate_system_is_never_guessed(tmp_path, data, systems, message):
    with pytest.raises(Refusal, match=f"frame 3, object 7: .*{message}"):
        read_labels(write(tmp_path / "a.json", data, systems), Reading())


def test_declared_frames_count_though_empty_and_take_their_context(tmp_path):
    span, rain = [{"frame_start": 2, "frame_end": 4}], {"text": [{"name": "weather", "val": "rain"}]}
    contexts = {"0": {"context_data": rain, "frame_intervals": [{"frame_start": 3, "frame_end": 4}]}}
    frames = read_labels(
        write(tmp_path / "a.json", rectangle(), frame_intervals=span, contexts=contexts), Reading()
    ).frames
    assert frames.ids.to_pylist() == [2, 3, 4]
    assert frames.attributes["weather"].to_arrow().to_pylist() == [None, "rain", "rain"]


def test_a_box_stated_once_stands_in_its_frames_up_to_a_limit(tmp_path):
    def read(objects, last):
        sign = {"type": "sign", "object_data": rectangle(), "frame_intervals": [{"frame_start": 1, "frame_end": last}]}
        scene = {
            "objects": dict.fromkeys(range(objects), sign),
            "frame_intervals": [{"frame_start": 0, "frame_end": 3}],
        }
        return read_labels(write_json(tmp_path / "a.json", {"openlabel": scene}), Reading())

    assert read(1, 2).objects.frame.tolist() == [1, 2]
    with pytest.raises(Refusal, match="span over 1,000,000 frames"):
        read(1, 10**12)


def test_detections_need_a_score(tmp_path):
    labels, found = write(tmp_path / "a.json", rectangle()), write(tmp_path / "b.json", rectangle(confidence=0.8))
    assert api.metrics(labels, found, toolkit="pycocotools 2.0.11").stats["AP"] == pytest.approx(1)
    with pytest.raises(Refusal, match="object 7: the box has no score"):
        api.metrics(labels, labels, toolkit="pycocotools 2.0.11")


@pytest.mark.parametrize("name", ["osdar23_1_calibration_1.1.json", "vcd_bbox_simple_attributes.json"])
def test_public_files_keep_every_box(shared_data, name, tmp_path):
    folder = shared_data / "openlabel-samples"
    entries = json.loads((folder / "expected.json").read_text())["files"][name]["object_data_entries"]
    objects = read_labels(folder / name, Reading()).objects
    assert np.isfinite(objects.box).all(axis=1).sum() == entries["bbox"]
    assert len(objects) == entries["bbox"] + entries.get("cuboid", 0)
    api.freeze(folder / name, output=tmp_path / "set")
    frozen = open_labels(tmp_path / "set", None, None).labels.objects
    np.testing.assert_array_equal(frozen.cuboid, objects.cuboid)
    np.testing.assert_array_equal(frozen.box, objects.box)


def test_in_a_table_too_a_row_may_have_one_kind_of_box_but_not_none(tmp_path):
    path, reading = tmp_path / "a.csv", Reading(box_units="pixels")
    rows = "frame,class,x1,y1,x2,y2,x_m,y_m,z_m,length_m,width_m,height_m,yaw\n"
    rows += "1,a,,,,,1,1,1,1,1,1,0\n1,a,1,1,2,2,,,,,,,\n"
    path.write_text(rows)
    objects = read_labels(path, reading).objects
    assert np.isnan([objects.box[:, 0], objects.cuboid[:, 0]]).tolist() == [[True, False], [False, True]]
    for row in ("1,a,,,,,,,,,,,", "1,a,1,,,,1,1,1,1,1,1,0"):
        path.write_text(rows + row)
        with pytest.raises(Refusal, match="line 4"):
            read_labels(path, reading)


def test_public_kitti_labels_agree_with_their_original(shared_data):
    converted = read_labels(shared_data / "openlabel-samples/kitti_tracking_0000.json", Reading())
    original = read_labels(shared_data / "kitti-a/label_02.tar.gz", Reading()).objects
    objects = converted.objects
    left = converted.frames.attributes["sensor"].equals_any(["CAM_LEFT"])[objects.frame] & ~objects.crowd
    rows = (original.frame < 154) & ~original.crowd
    assert objects.box[left] == pytest.approx(original.box[rows], abs=0.02)
    difference = objects.cuboid[left] - original.cuboid[rows]
    # The camera sits about 1.03 m ahead of the vehicle's origin and 1.66 m above it, tilted by a hundredth.
    assert np.median(difference[:, :3], axis=0) == pytest.approx([1.03, 0, 1.66], abs=0.3)
    assert np.abs(difference[:, 3:6]).max() < 0.02
    assert np.abs(np.exp(1j * difference[:, 6]) - 1).max() < 0.02
