"""Each public 2D set, as it stands, through the command line."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from support import clause, protocol, refused, run

from passline import api
from passline.acceptance.plausibility import check_fit
from passline.cli.main import main
from passline.formats import sources
from passline.tables.building import build_detections
from passline.tables.records import Reading, to_corner_and_size

CORNERS = "--{0}-columns class,{1}left,top,right,bottom --{0}-box-units pixels"
VOC_NAMES = "--detections-class-names voc.names --detections-columns class,score,box --detections-box-layout"
RUNS = {
    "coco-val2017-200-a": ["instances.json detections.json"],
    "roboflow-medwaste": ["_annotations.coco.json coco_instances_results.json"],
    "bccd-gallery": [f"{labels} predictions.json" for labels in (".", "labels", "data.yaml")],
    "bccd-yolo-a": ["labels predictions.json --frames image_sizes.csv"],
    "indoor-85-txt": [
        f"ground-truth detection-results {CORNERS.format('labels', '')} {CORNERS.format('detections', 'score,')} {more}"
        for more in ("", "--frames image_sizes.csv")
    ],
    "voc2012-100": [
        f"{labels} detections_{layout} {VOC_NAMES} {layout} --detections-box-units pixels"
        for labels, layout in (("Annotations", "xyxy"), ("Annotations", "xywh"), ("other_forms/labelme", "xyxy"))
    ],
}


@pytest.fixture
def figures(shared_data, monkeypatch, capsys):
    def of(folder, arguments):
        monkeypatch.chdir(shared_data / folder)
        with pytest.raises(SystemExit) as end:
            main(["metrics", *shlex.split(arguments), "--json"])
        printed = capsys.readouterr()
        assert not end.value.code, printed.err
        return json.loads(printed.out)

    return of


def assert_as_pycocotools(found, path):
    expected = json.loads(path.read_text())
    expected = expected.get("pycocotools_annotation_ids_from_1", expected["pycocotools"])
    assert {k: -1 if v is None else v for k, v in found["stats"].items()} == pytest.approx(expected["stats"], abs=1e-9)
    for name, own in expected["per_class"].items():
        if own["AP"] is not None and own["AP"] >= 0:
            assert found["per_class"][name]["AP"] == pytest.approx(own["AP"], abs=1e-9)


@pytest.mark.parametrize(("folder", "arguments"), [(folder, own) for folder, runs in RUNS.items() for own in runs])
def test_each_folder_gives_its_pycocotools_figures(figures, shared_data, folder, arguments):
    found = figures(folder, arguments)
    assert_as_pycocotools(found, shared_data / folder / "expected.json")
    assert not [note for note in found["notes"] if "surest" in note]


def test_a_weak_detector_is_scored_and_fails(figures, shared_data):
    folder = shared_data / "bccd-yolo-a"
    found = figures(folder.name, "labels predictions_weak.json --frames image_sizes.csv --detections-first-class-id 0")
    assert_as_pycocotools(found, folder / "expected_weak.json")
    rules = protocol(clause(**{"class": "RBC"}), classes={"RBC": {"iou": 0.5}}, other_classes="out-of-scope")
    options = {"frames": folder / "image_sizes.csv", "detections_as": Reading(first_class_id=0)}
    assert run(rules, folder / "labels", folder / "predictions_weak.json", **options).verdict == "FAIL"


def test_bdd100k_gives_scalabels_figures(figures, shared_data):
    expected = json.loads((shared_data / "bdd100k-sample/expected.json").read_text())["summary"]
    stats = figures("bdd100k-sample", "labels.json predictions.json")["stats"]
    assert stats == pytest.approx({name: expected[name] / 100 for name in stats}, abs=1e-9)


def test_bdd100k_attributes_and_tracks(shared_data):
    folder = shared_data / "bdd100k-sample"
    video = sources.read_labels(folder / "labels.json", Reading())
    assert (len(video.frames), len(video.objects), video.objects.crowd.sum()) == (202, 3241, 132)
    assert video.objects.attributes["track_id"].text_at(0) == "a-00122062"
    for name, weather in (("attributes_det20.json", "clear"), ("attributes_scalabel_det.json", "overcast")):
        labels = sources.read_labels(folder / name, Reading())
        assert labels.frames.attributes["weather"].text_at(0) == weather
        assert {"occluded", "truncated", "trafficlightcolor"} <= set(labels.objects.attributes)


@pytest.mark.parametrize("detector", ["MLPD", "MBNet"])
def test_kaist_results(shared_data, detector):
    """The reference turns the labels outside the "reasonable" setting into crowds, so this does too."""
    folder = shared_data / "kaist"
    labels = json.loads((folder / "KAIST_annotation.json").read_text())
    for own in labels["annotations"]:
        x, y, w, h = own["bbox"]
        inside = x >= 5 and y >= 5 and x + w <= 635 and y + h <= 507
        own["iscrowd"] = int(own["ignore"] or own["height"] < 55 or own["occlusion"] == 2 or not inside)
    expected = json.loads((folder / detector / "expected.json").read_text())["coco_view"]["all"]["pycocotools"]
    spelt_out = Reading(
        columns="frame,left,top,width,height,score", box_units="pixels", class_names=["person"], first_frame_id=1
    )
    for reading in (Reading(format="kaist"), spelt_out):
        found = api.metrics(
            labels, folder / detector / "result.txt", toolkit="pycocotools 2.0.11", detections_as=reading
        )
        assert found.stats["AP"] == pytest.approx(expected["stats"]["AP"], abs=1e-9)
    for reading, advice in ((Reading(), "format kaist"), (replace(spelt_out, first_frame_id=None), "first-frame-id 1")):
        with refused(f"--detections-{advice}"):
            api.metrics(
                folder / "KAIST_annotation.json",
                folder / detector / "result.txt",
                toolkit="pycocotools 2.0.11",
                detections_as=reading,
            )


def sorted_boxes(labels, boxes, classes):
    names = labels.frames.attributes.get("file_name")
    stems = [(names.text_at(row) if names else labels.frames.id_at(row))[:11] for row in boxes.frame]
    rows = zip(stems, (classes[at] for at in boxes.category), boxes.box.tolist(), strict=True)
    rows = sorted(rows, key=lambda row: (*row[:2], np.round(row[2]).tolist()))
    return [row[:2] for row in rows], np.array([row[2] for row in rows])


@pytest.mark.parametrize("form", ["coco_v1.json", "coco_v2.json", "cvat.xml", "labelme", "yolo", "openimages.csv"])
def test_all_forms_of_the_voc_labels_agree(shared_data, form):
    folder = shared_data / "voc2012-100"
    voc = sources.read_labels(folder / "Annotations", Reading())
    assert voc.objects.attributes["difficult"].numbers().sum() == 38
    sizes = {"image": voc.frames.ids.to_pylist()} | {s: voc.frames.attributes[s].numbers() for s in ("width", "height")}
    other = sources.read_labels(folder / "other_forms" / form, Reading(), frames=sizes)
    (keys, boxes), (other_keys, other_boxes) = (sorted_boxes(own, own.objects, own.classes) for own in (voc, other))
    assert (len(other.frames), len(keys), other_keys) == (100, 273, keys)
    assert other_boxes == pytest.approx(boxes, abs=0.1 if form == "yolo" else 1e-6)


def test_all_forms_of_the_voc_detections_agree(shared_data):
    folder = shared_data / "voc2012-100"
    labels = sources.read_labels(folder / "other_forms/coco_v1.json", Reading())
    text = Reading(columns="class,score,box", class_names=(folder / "voc.names").read_text().split())
    readings = {
        "detections_xyxy": replace(text, box_layout="xyxy", box_units="pixels"),
        "detections_rel_cxcywh": replace(text, box_layout="cxcywh", box_units="relative"),
        "other_forms/coco_style_detections.json": Reading(),
    }
    found = [
        build_detections(sources.read_detections(folder / name, own), labels, own) for name, own in readings.items()
    ]
    (keys, boxes), *others = (sorted_boxes(labels, own, own.classes) for own in found)
    for other_keys, other_boxes in others:
        assert (len(keys), other_keys) == (452, keys)
        assert other_boxes == pytest.approx(boxes, abs=0.01)


def test_roboflow_responses_give_supervisions_boxes(shared_data):
    folder = shared_data / "roboflow-responses"
    for name, responses in json.loads((folder / "expected.json").read_text())["files"].items():
        records = sources.read_detections(folder / name, Reading())
        box = to_corner_and_size(records.box, records.layout)
        corners = np.hstack([box[:, :2], box[:, :2] + box[:, 2:]])
        assert corners.tolist() == [own for response in responses for own in response["xyxy"]]
        assert records.score.tolist() == [own for response in responses for own in response["confidence"]]
        assert len(records.listing.frames) == len(responses)


def test_waymo_tables_fill_the_3d_boxes(shared_data):
    folder = shared_data / "waymo-testdata"
    labels = sources.read_labels(folder / "ground_truths.csv", Reading())
    found = build_detections(sources.read_detections(folder / "predictions.csv", Reading()), labels, Reading())
    assert (len(labels.frames), labels.objects.cuboid.shape, found.cuboid.shape) == (20, (1010, 7), (2263, 7))
    assert found.cuboid[0] == pytest.approx([22.6398, 69.6084, -2.3465, 0.6215, 0.6980, 1.46, -1.8290], abs=1e-4)


@pytest.mark.parametrize(
    "lenient",
    [
        clause("false_positives_per_frame", at_most=1000, **{"class": "Mask"}),
        clause("recall", at_least="0%", **{"class": "Mask"}),
    ],
)
def test_the_wrong_split_never_passes(shared_data, lenient):
    folder = shared_data / "roboflow-medwaste"
    rules = protocol(lenient, classes={"Mask": {"iou": 0.1}}, other_classes="out-of-scope")
    found = folder / "coco_instances_results.json"
    assert run(rules, folder / "_annotations.coco.json", found).verdict == "PASS"
    results = run(rules, folder / "wrong_split", found)
    assert (results.verdict, [own.code for own in results.blockers]) == ("INCONCLUSIVE", ["files-do-not-fit"])


def test_a_flood_of_boxes_from_other_images_does_not_fit(shared_data):
    """Blood cells fill the image, and 300 boxes a frame meet many of them by luck."""
    folder = shared_data / "bccd-yolo-a"
    labels = sources.read_labels(folder / "labels", Reading(), frames=folder / "image_sizes.csv")
    found = build_detections(sources.read_detections(folder / "predictions.json", Reading()), labels, Reading())
    assert check_fit(labels, found) == []
    for step in (5, 11, 22, 30):
        assert check_fit(labels, replace(found, frame=(found.frame + step) % 44))[0].code == "files-do-not-fit"
