import math

import numpy as np
import pytest
from toolkits.spatial.made_files import kitti_row, write_texts

from passline import api
from passline.base.errors import Refusal
from passline.formats.sources import read_detections, read_labels
from passline.tables.building import build_detections
from passline.tables.records import Reading

CAR = "Car 0.25 1 -1.5 10 20 110 70 1.5 1.6 4 2 1.75 20 0"
REGION = "DontCare -1 -1 -10 0 0 9 9 -1 -1 -1 -1000 -1000 -1000 -10"
TRACKED_REGION = "0 -1 DontCare -1 -1 -10 0 0 9 9 -1000 -1000 -1000 -10 -1 -1 -1"


def labels_of(tmp_path, rows_by_name, **options):
    return read_labels(write_texts(tmp_path / "labels", rows_by_name), Reading(), **options)


def test_a_row_arrives_in_the_vehicle_frame_and_placeholders_are_absent(tmp_path):
    labels = labels_of(tmp_path, {"000004": [], "000007": [CAR, REGION]})
    objects = labels.objects
    assert labels.frames.ids.to_pylist() == ["000004", "000007"]
    assert objects.box[0].tolist() == [10, 20, 100, 50]
    assert objects.cuboid[0] == pytest.approx([20, -2, -1, 4, 1.6, 1.5, -math.pi / 2])
    assert np.isnan(objects.cuboid[1]).all()
    assert objects.crowd.tolist() == [False, True]
    texts = {name: [own.text_at(0), own.text_at(1)] for name, own in objects.attributes.items()}
    assert texts == {"truncation": ["0.25", None], "occlusion": ["1", None], "alpha": ["-1.5", None]}


def test_white_space_line_ends_and_the_case_of_the_ending_change_nothing(tmp_path):
    clean = labels_of(tmp_path, {"1": [CAR, CAR]}).objects
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd/1.TXT").write_bytes(f"\ufeff\r\n  {CAR} \r\n\r\n{CAR.replace(' ', chr(9))}".encode())
    assert read_labels(tmp_path / "odd", Reading()).objects.cuboid.tolist() == clean.cuboid.tolist()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Car 0 0", r"1\.txt, line 4: there are 3 values"),
        (CAR.replace("1.75", "1,75"), "line 4: y is '1,75'"),
        (CAR.replace("1.75", "nan"), "line 4: y is 'nan'"),
        (CAR.replace("1.6", "-1.6"), "line 4: the 3D box .* negative size"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    with pytest.raises(Refusal, match=message):
        labels_of(tmp_path, {"0": [CAR], "1": [CAR, "", CAR, row]})


def test_every_frame_needs_a_result_file_and_every_row_a_score(tmp_path):
    labels = write_texts(tmp_path / "labels", {"0": [CAR], "1": []})
    with pytest.raises(Refusal, match=r"1 frame of the test set is missing \(1\)"):
        api.metrics(labels, write_texts(tmp_path / "some", {"0": [f"{CAR} 0.5"]}), toolkit="kitti")
    with pytest.raises(Refusal, match="line 1: the row does not end in a score"):
        api.metrics(labels, labels, toolkit="kitti")


def test_results_are_not_taken_for_labels(tmp_path):
    with pytest.raises(Refusal, match="Give the labels here"):
        labels_of(tmp_path, {"0": [kitti_row(score=0.5), kitti_row(score=0.6)]})


def test_tracking_files_give_sequences_and_tracks(tmp_path):
    labels = labels_of(tmp_path, {"0003": [TRACKED_REGION, f"2 7 {CAR}"], "0005": [f"0 0 {kitti_row('Person')}"]})
    frames, objects = labels.frames, labels.objects
    assert frames.attributes["sequence"].to_arrow().to_pylist() == ["0003"] * 3 + ["0005"]
    assert frames.attributes["index"].numbers().tolist() == [0, 1, 2, 0]
    assert objects.frame.tolist() == [0, 2, 3]
    assert objects.attributes["track_id"].to_arrow().to_pylist() == [None, 7, 0]
    assert np.isnan(objects.cuboid[0]).all()
    assert "Person_sitting" in labels.classes
    results = write_texts(tmp_path / "results", {"0003": [], "0005": [f"0 0 {CAR} 0.5"]})
    assert build_detections(read_detections(results, Reading()), labels, Reading()).frame.tolist() == [3]


def test_every_sequence_needs_a_result_file(tmp_path):
    labels = labels_of(tmp_path, {"0003": [f"2 7 {CAR}"], "0005": [f"0 0 {CAR}"]})

    def read(name, files):
        return build_detections(
            read_detections(write_texts(tmp_path / name, files), Reading(format="kitti")), labels, Reading()
        )

    with pytest.raises(Refusal, match=r"no file for 1 sequence of the test set \(0003\)"):
        read("lacking", {"0005": [f"0 0 {CAR} 0.5"]})
    with pytest.raises(Refusal, match="missing"):
        read("lacking and empty", {"0005": []})
    assert len(read("empty", {"0003": [], "0005": []})) == 0


def test_a_frame_table_extends_a_sequence_past_its_last_label(tmp_path):
    (tmp_path / "frames.csv").write_text("frame,sequence,index\n0,0003,0\n1,0003,1\n2,0005,0\n")
    labels = labels_of(tmp_path, {"0003": [f"0 1 {CAR}"], "0005": [f"0 1 {CAR}"]}, frames=tmp_path / "frames.csv")
    assert labels.objects.frame.tolist() == [0, 2]


def test_public_tracking_labels_equal_their_object_form(shared_data):
    folder = shared_data / "kitti-a"
    tracked, plain = (read_labels(folder / f"{name}.tar.gz", Reading()).objects for name in ("label_02", "label_2"))
    for column in ("frame", "category", "box", "cuboid", "crowd"):
        np.testing.assert_array_equal(getattr(tracked, column), getattr(plain, column))
