"""Public data sets, as they stand, against what the real toolkits gave for them."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from toolkits.scenes import protocol_of, tables_of

from passline import api
from passline.api import Reading
from passline.toolkits.registry import find_toolkit
from passline.toolkits.summaries import match

LABELS = Reading(columns="class,left,top,right,bottom", box_units="pixels")
DETECTIONS = Reading(columns="class,score,left,top,right,bottom", box_units="pixels")
YOLO = {"frames": "image_sizes.csv", "detections_as": Reading(first_class_id=0)}

SETS = {
    "coco-val2017-200-a/expected.json": ("instances.json", "detections.json", {}),
    "roboflow-medwaste/expected.json": ("_annotations.coco.json", "coco_instances_results.json", {}),
    "voc2012-100/expected.json": ("Annotations", "detections_xyxy", {}),
    "indoor-85-txt/expected.json": (
        "ground-truth",
        "detection-results",
        {"labels_as": LABELS, "detections_as": DETECTIONS},
    ),
    "bccd-gallery/expected.json": ("data.yaml", "predictions.json", YOLO),
    "bccd-yolo-a/expected.json": ("data.yaml", "predictions.json", YOLO),
    "bccd-yolo-a/expected_weak.json": ("data.yaml", "predictions_weak.json", YOLO),
}


@cache
def case(shared_data, name):
    """The arguments for `api.metrics`, and the expected values."""
    folder, (labels, detections, options) = (shared_data / name).parent, SETS[name]
    options = {key: folder / value if key == "frames" else value for key, value in options.items()}
    if (names := folder / "voc.names").exists():
        options["detections_as"] = replace(DETECTIONS, class_names=names.read_text().split(), first_class_id=0)
    files = {"labels": folder / labels, "detections": folder / detections, **options}
    return files, json.loads((shared_data / name).read_text())


@pytest.fixture(params=SETS)
def public(request, shared_data):
    return case(shared_data, request.param)


def assert_classes(figures, expected, tolerance):
    ours = {name: own for name, own in figures.per_class.items() if None not in own.values()}
    assert ours.keys() == expected.keys()
    for name, values in expected.items():
        assert {key: ours[name][key] for key in values} == pytest.approx(values, abs=tolerance), name


def assert_coco(figures, expected):
    stats = {name: None if value == -1 else value for name, value in expected["stats"].items()}
    assert figures.stats == pytest.approx(stats, abs=1e-12)
    assert_classes(figures, expected["per_class"], 1e-12)


def test_pycocotools(public):
    files, expected = public
    figures = api.metrics(**files, toolkit="pycocotools 2.0.11")
    assert_coco(figures, expected.get("pycocotools_annotation_ids_from_1", expected["pycocotools"]))
    sizes = [expected["size"][name] for name in ("images", "labels", "detections")]
    assert [figures.counts[name] for name in ("frames", "labels", "detections")] == sizes


def test_counts_in_a_run(public):
    files, expected = dict(public[0]), public[1]["counts"]
    points = {"conf_0.25": {"score": 0.25}, "conf_0.5": {"score": 0.5}, "fixed": {"score": 0.5}}
    protocol = protocol_of(
        "pycocotools 2.0.11",
        list(expected["conf_0.25"]["per_class"]),
        operating_points=points,
        other_classes="out-of-scope",
    )
    for own in api.run(protocol, test_set=files.pop("labels"), **files).classes:
        for point in own.points[:2]:
            theirs = expected[point.point]["per_class"].get(own.name, {})
            assert [point.tp, point.fp, point.fn] == [theirs.get(name, 0) for name in ("TP", "FP", "FN")], own.name


@pytest.mark.parametrize(("year", "key"), [("2007", "voc07_11_point"), ("2012", "voc12_all_point")])
def test_voc(public, year, key):
    files, expected = public[0], public[1]["voc"][key]
    figures = api.metrics(**files, toolkit=f"voc {year}")
    assert figures.stats["mAP"] == pytest.approx(expected["mAP"], abs=1e-9)
    assert_classes(figures, {name: {"AP": value} for name, value in expected["per_class"].items()}, 1e-9)


@pytest.mark.parametrize("version", ["8.3.200", "8.4.175", "8.4.190"])
def test_ultralytics(public, version):
    files, expected = public[0], public[1]["ultralytics"][version]
    figures, stable = api.metrics(**files, toolkit=f"ultralytics {version}"), expected["stable_ties"]
    assert (figures.map50, figures.map50_95) == pytest.approx((stable["mAP50"], stable["mAP50_95"]), abs=1e-9)
    assert_classes(figures, stable["per_class"], 1e-9)
    for name in ("precision", "recall"):
        assert figures.stats[name] == pytest.approx(expected[name], abs=1e-6)
    hit = match(find_toolkit(figures.toolkit), *tables_of(**files)).assignment.hit
    assert [np.count_nonzero(hit >> np.uint64(lane) & 1) for lane in range(10)] == expected["true_positives_per_iou"]


@pytest.mark.parametrize(("version", "tolerance"), [("0.25.1", 1e-9), ("0.34.4", 1e-6)])
def test_supervision(public, version, tolerance):
    files, expected = public[0], public[1]["supervision"][version]
    figures = api.metrics(**files, toolkit=f"supervision {version}")
    if version == "0.25.1" and public[1]["size"]["detections_sharing_class_and_score"]:
        # Its order among equal scores differs between machines, so these values are one outcome of many.
        tolerance = 3e-4
    assert figures.stats == pytest.approx({name: expected[name] for name in figures.stats}, abs=tolerance)
    assert_classes(figures, expected["per_class"], tolerance)


def test_the_toolkit_moves_map50_from_31_to_49_percent(shared_data):
    every = api.metrics_by_toolkit(**case(shared_data, "indoor-85-txt/expected.json")[0])
    values = [own.map50 for own in every.values() if own.map50 is not None]
    assert (round(min(values), 2), round(max(values), 2)) == (0.31, 0.49)


def test_bdd100k(shared_data):
    folder = shared_data / "bdd100k-sample"
    figures = api.metrics(folder / "labels.json", folder / "predictions.json", toolkit="pycocotools 2.0.11")
    ours = {**figures.stats, **{f"AP/{name}": own["AP"] for name, own in figures.per_class.items()}}
    for name, percent in json.loads((folder / "expected.json").read_text())["summary"].items():
        assert ours.get(name) == (None if percent is None else pytest.approx(percent / 100, abs=1e-12)), name


def is_reasonable(label):
    left, top, width, height = label["bbox"]
    is_inside = left >= 5 and top >= 5 and left + width <= 635 and top + height <= 507
    return is_inside and not label["ignore"] and label["height"] >= 55 and label["occlusion"] != 2


@pytest.mark.parametrize("detector", ["MLPD", "MBNet"])
@pytest.mark.parametrize(("part", "frames"), [("all", range(2252)), ("day", range(1455)), ("night", range(1455, 2252))])
def test_kaist(shared_data, detector, part, frames):
    """The benchmark's choice of labels is made by flags here. A protocol makes it with exclusions."""
    folder = shared_data / "kaist"
    expected = json.loads((folder / detector / "expected.json").read_text())
    labels = json.loads((folder / "KAIST_annotation.json").read_text())
    labels["images"] = [own for own in labels["images"] if own["id"] in frames]
    chosen = [own for own in labels["annotations"] if own["image_id"] in frames]
    found = [
        {"image_id": int(frame) - 1, "category_id": 1, "bbox": box, "score": score}
        for frame, *box, score in np.loadtxt(folder / detector / "result.txt", delimiter=",").tolist()
        if int(frame) - 1 in frames
    ]

    def flagging(flag):
        return {**labels, "annotations": [{**own, flag: int(not is_reasonable(own))} for own in chosen]}

    rate = api.metrics(flagging("ignore"), found, toolkit="caltech").stats["log_average_miss_rate"]
    assert rate == pytest.approx(expected["dollar_toolbox"][part]["log_average_miss_rate"], abs=1e-9)
    as_coco = api.metrics(flagging("iscrowd"), found, toolkit="pycocotools 2.0.11")
    assert_coco(as_coco, expected["coco_view"][part]["pycocotools"])
