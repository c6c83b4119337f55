import contextlib
import copy
import csv
import io
import json
import math
import random
from collections import Counter
from dataclasses import replace
from decimal import Decimal

import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support import A, B, C, coco, command, detection, label, random_scene, refused, save

from passline import api
from passline.analysis.reconciliation import STEPS
from passline.api.reconciling import Setup, reconcile
from passline.report.waterfall import change_text
from passline.toolkits.registry import behaviours

COCO_TOOLKIT, ULTRALYTICS = "pycocotools 2.0.11", "ultralytics 8.3.200"
TOOLKITS = [own.pinned for own in behaviours() if own.side_by_side and own.name != "caltech"]
ELSEWHERE = [200, 200, 10, 10]


def bench():
    """Synthetic. In frame 2, the second detection's best label is taken and its next best is free."""
    labels = [label(1, A), label(1, B), label(2, A), label(2, [3, 0, 10, 10]), label(3, C, 2), label(3, A, 2)]
    found = [
        *(detection(1, A, 0.9), detection(1, C, 0.8), detection(1, B, 0.2)),
        *(detection(2, A, 0.7), detection(2, [1, 0, 10, 10], 0.6), detection(3, C, 0.5, 2)),
    ]
    frames = [{"file_name": f"f{at}.jpg"} for at in (1, 2, 3)]
    return Setup(labels=coco(frames, labels, ("person", "car")), detections=found, toolkit=COCO_TOOLKIT)


def moving(found):
    return [step.name for step in found.steps if step.change or step.classes or step.changes.num_rows]


def listed(found, name):
    rows = found.steps[STEPS.index(name)].changes.to_pylist()
    return {(own["kind"], own["frame"], own["class"], own["left"], own["before"], own["after"]) for own in rows}


def another_integration(side):
    return replace(side, integration="11-point"), set()


def another_matching_rule(side):
    return replace(side, toolkit="voc 2012", integration="101-point"), {
        ("label", "2", "person", 3, "found", "missed"),
        ("detection", "2", "person", 1, "hit", "false positive"),
    }


def a_higher_min_score(side):
    return replace(side, min_score=0.5), {
        ("label", "1", "person", 50, "found", "missed"),
        ("detection", "1", "person", 50, "hit", "below min_score"),
    }


def fewer_in_a_frame(side):
    return replace(side, max_detections=2), {
        ("label", "1", "person", 50, "found", "missed"),
        ("detection", "1", "person", 50, "hit", "over max_detections"),
    }


def a_new_label(side):
    side.labels["annotations"].append(label(1, C, id=99))
    return side, {
        ("label", "1", "person", 100, "absent", "found"),
        ("detection", "1", "person", 100, "false positive", "hit"),
    }


def a_label_made_a_crowd(side):
    side.labels["annotations"][5]["iscrowd"] = 1
    return side, {("label", "3", "car", 0, "missed", "set aside")}


def a_lost_detection(side):
    del side.detections[5]
    return side, {("label", "3", "car", 100, "found", "missed"), ("detection", "3", "car", 100, "hit", "absent")}


def another_score(side):
    side.detections[1]["score"] = 0.01
    return side, set()


PLANTED = {
    another_integration: "integration",
    another_matching_rule: "matching",
    a_higher_min_score: "configuration",
    fewer_in_a_frame: "configuration",
    a_new_label: "labels",
    a_label_made_a_crowd: "labels",
    a_lost_detection: "detections",
    another_score: "detections",
}


@pytest.mark.parametrize("figure", ["mAP50", "mAP50-95"])
@pytest.mark.parametrize(("plant", "step"), PLANTED.items())
def test_a_planted_difference_shows_in_its_own_step_and_in_no_other(plant, step, figure):
    rig, expected = plant(bench())
    if figure == "mAP50-95" and rig.toolkit.startswith("voc"):
        rig = replace(rig, toolkit="ultralytics 8.4.175")
    for found in (reconcile(rig, bench(), figure=figure), reconcile(bench(), rig, figure=figure)):
        assert moving(found) == [step]
        assert found.steps[STEPS.index(step)].change == found.gap != 0
    assert figure != "mAP50" or listed(found, step) == expected


def test_all_five_at_once_are_told_apart():
    rig, expected = bench(), {}
    for plant in (another_matching_rule, another_integration, a_higher_min_score, a_new_label, a_lost_detection):
        rig, expected[PLANTED[plant]] = plant(rig)
    found = reconcile(bench(), rig)
    assert {name: listed(found, name) for name in STEPS} == expected


def test_a_side_against_its_copy_shows_nothing():
    found = reconcile(bench(), bench())
    assert (moving(found), found.gap) == ([], 0)
    assert not any(step.notes or step.differences for step in found.steps)


def test_a_moved_box_is_one_box_with_where_it_was():
    a, b = bench(), bench()
    a.labels["annotations"][1]["bbox"], b.labels["annotations"][1]["bbox"] = [52, 50, 10, 10], [54, 50, 10, 10]
    b.detections[0]["bbox"] = [0.01, 0, 10, 10]
    *_, labels, detections = reconcile(a, b).steps
    (row,) = (own for own in labels.worst if own["kind"] == "label")
    assert (row["left_before"], row["left"], row["before"], row["after"]) == (52, 54, "found", "missed")
    assert (labels.summary, detections.summary, detections.changes.num_rows) == ("1 moved", "1 moved", 0)


def test_a_lost_hit_is_listed_before_a_false_positive():
    worst = reconcile(bench(), replace(bench(), min_score=0.85), class_name="person").steps[2].worst
    assert [(own["before"], own["score"]) for own in worst[:2]] == [("found", None), ("hit", 0.7)]
    assert (worst[-1]["before"], worst[-1]["score"]) == ("false positive", 0.8)


def test_ten_thresholds_say_where_an_outcome_turns():
    rig = bench()
    rig.detections[0]["bbox"] = [0, 0, 10, 7.2]
    assert ("label", "1", "person", 0, "found", "found to IoU 0.7, then missed") in listed(
        reconcile(bench(), rig, figure="mAP@.5:.95"), "detections"
    )


def test_one_class_has_its_own_figure_and_lists():
    rig, expected = a_lost_detection(a_higher_min_score(bench())[0])
    found = reconcile(bench(), rig, class_name="Car")
    assert (found.a.value, found.b.value) == (pytest.approx(51 / 101), 0)
    assert (moving(found), listed(found, "detections")) == (["detections"], expected)


def test_other_frames_and_classes_are_explained_as_labels():
    rig = bench()
    rig.labels["images"].append({"id": 4, "file_name": "f4.jpg"})
    rig.labels["categories"].append({"id": 3, "name": "bike"})
    rig.labels["annotations"] += [label(4, A, id=98), label(1, ELSEWHERE, 3, id=99)]
    rig.detections.extend([detection(4, A), detection(1, ELSEWHERE, category=3)])
    there, back = reconcile(bench(), rig), reconcile(rig, bench())
    assert moving(there) == moving(back) == ["labels"]
    notes = " ".join(there.steps[3].notes)
    assert "Only side B has 1 frame (4)" in notes
    assert "Only side B has labels of 1 class (bike)" in notes
    assert ("detection", "4", "person", 0, "hit", "absent") in listed(back, "labels")
    assert (there.steps[3].classes[0].name, there.steps[3].classes[0].before) == ("bike", None)


def test_renumbered_frames_and_classes_are_no_difference():
    rig = bench()
    for record in (*rig.labels["annotations"], *rig.detections):
        record.update(image_id=4 - record["image_id"], category_id=3 - record["category_id"])
    for record in rig.labels["images"]:
        record["id"] = 4 - record["id"]
    rig.labels["categories"] = [{"id": 1, "name": "Car"}, {"id": 2, "name": "Person"}]
    assert moving(reconcile(bench(), rig)) == []


def test_a_file_that_was_already_cut_is_pointed_out():
    cut = replace(bench(), min_score=0.5)
    del cut.detections[2]
    found = reconcile(cut, bench())
    assert moving(found) == ["detections"]
    assert "(1 detection)" in found.steps[2].notes[0]
    assert moving(reconcile(bench(), cut)) == ["configuration"]


def test_the_cap_of_a_toolkit_is_part_of_its_matching_rule():
    found = [*(detection(1, C, 0.9) for _ in range(100)), detection(1, A, 0.1)]
    side = Setup(labels=coco(1, [label(1, A)]), detections=found, toolkit="voc 2012")
    rows = listed(reconcile(side, replace(side, toolkit=COCO_TOOLKIT)), "matching")
    assert rows == {
        ("label", "1", "person", 0, "found", "missed"),
        ("detection", "1", "person", 0, "hit", "cut by the toolkit"),
    }


@pytest.mark.parametrize("seed", range(len(TOOLKITS)))
def test_the_ends_are_those_of_metrics_and_the_steps_leave_nothing_over(seed):
    chance = random.Random(seed)
    scenes = random_scene(chance), random_scene(chance, frames=chance.choice((20, 40)), classes=3)
    toolkits = TOOLKITS[seed], TOOLKITS[seed - 4]
    figure = "mAP50" if any("voc" in own for own in toolkits) else "mAP50-95"
    sides, expected = [], []
    for (labels, found), toolkit in zip(scenes, toolkits, strict=True):
        method = {"toolkit": toolkit, "integration": chance.choice((None, "40-point"))}
        lowest, most = chance.choice((0, 0.3)), chance.choice((3, 99))
        sides.append(Setup(labels=labels, detections=found, min_score=lowest, max_detections=most, **method))
        seen, kept = Counter(), set()
        for row in sorted(range(len(found)), key=lambda row: -found[row]["score"]):
            seen[found[row]["image_id"]] += 1
            kept |= {row} if seen[found[row]["image_id"]] <= most and found[row]["score"] >= lowest else set()
        figures = api.metrics(labels, [found[row] for row in sorted(kept)], **method)
        expected.append(figures.map50 if figure == "mAP50" else figures.map50_95)
    found = reconcile(*sides, figure=figure)
    assert [found.a.value, found.b.value] == [found.steps[0].before, found.steps[-1].after] == expected
    assert math.fsum(step.change for step in found.steps) == pytest.approx(found.gap, abs=1e-15)
    printed = sum(Decimal(change_text(step.before, step.after)) for step in found.steps)
    assert printed == Decimal(change_text(*expected))


def everything_listed(labels, found, toolkit):
    """Against a side with no detections, every outcome is a change."""
    side = Setup(labels=labels, detections=found, toolkit=toolkit, integration="all-point")
    result = reconcile(replace(side, detections=[]), side)
    return result, result.steps[-1].changes.to_pylist()


@pytest.mark.parametrize("toolkit", TOOLKITS)
def test_the_listed_outcomes_give_each_toolkits_own_figure(toolkit):
    chance = random.Random(5)
    labels, found = random_scene(chance, classes=1)
    labels["annotations"][0]["iscrowd"] = 0
    found.append(detection(labels["annotations"][0]["image_id"], labels["annotations"][0]["bbox"]))
    found = [own | {"score": chance.random()} for own in found]
    result, rows = everything_listed(labels, found, toolkit)
    ranked = sorted((own for own in rows if own["kind"] == "detection"), key=lambda own: -own["score"])
    ranks = [at for at, own in enumerate(ranked, 1) if own["after"] == "hit"]
    precision = [hits / at for hits, at in enumerate(ranks, 1)]
    area = sum(max(precision[at:]) for at in range(len(ranks))) / sum(
        not own["iscrowd"] for own in labels["annotations"]
    )
    assert area == pytest.approx(result.b.value)
    assert sum(own["after"] == "found" for own in rows) == len(ranks)


def test_the_listed_hits_are_those_of_pycocotools():
    labels, found = random_scene(random.Random(8))
    truth = COCO()
    truth.dataset = {"info": {}, **copy.deepcopy(labels)}
    for own in truth.dataset["annotations"]:
        own["area"] = 1
    with contextlib.redirect_stdout(io.StringIO()):
        truth.createIndex()
        oracle = COCOeval(truth, truth.loadRes(copy.deepcopy(found)), "bbox")
        oracle.evaluate()
    hits = Counter(
        (str(own["image_id"]), *found[number - 1]["bbox"], found[number - 1]["score"])
        for own in filter(None, oracle.evalImgs)
        if own["aRng"] == oracle.params.areaRng[0]
        for number, partner, ignored in zip(own["dtIds"], own["dtMatches"][0], own["dtIgnore"][0], strict=True)
        if partner and not ignored
    )
    rows = [own for own in everything_listed(labels, found, COCO_TOOLKIT)[1] if own["after"] == "hit"]
    assert hits
    assert (
        Counter(tuple(own[key] for key in ("frame", "left", "top", "width", "height", "score")) for own in rows) == hits
    )


def test_the_indoor_set_under_two_toolkits(shared_data, capsys):
    folder = shared_data / "indoor-85-txt"
    files = folder / "ground-truth", folder / "detection-results"
    columns = [
        *("--labels-box-units", "pixels", "--detections-box-units", "pixels"),
        "--labels-columns",
        "class,left,top,right,bottom",
        "--detections-columns",
        "class,score,left,top,right,bottom",
    ]
    done = command(
        capsys, "reconcile", *files, *columns, "--toolkit-a", ULTRALYTICS, "--toolkit-b", COCO_TOOLKIT, "--json"
    )
    found = json.loads(done.out)
    assert (done.code, round(found["a"]["value"], 4), round(found["b"]["value"], 4)) == (0, 0.4852, 0.3120)
    assert [step["name"] for step in found["steps"] if step["change"]] == ["integration"]
    assert found["steps"][0]["change"] == found["gap"]


def side_file(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8-sig")
    return folder / name


def test_side_files_give_a_folder_in_which_text_stays_text(tmp_path, capsys):
    a, (b, _) = bench(), a_lost_detection(bench())
    a.labels["categories"][1]["name"] = "=1+1<script>"
    corners = [own | {"bbox": [*own["bbox"][:2], own["bbox"][0] + 10, own["bbox"][1] + 10]} for own in b.detections]
    (tmp_path / "data").mkdir()
    save(tmp_path / "data", labels=a.labels, a=a.detections, b=corners)
    common = f"labels: data\\labels.json\nmethod: {{toolkit: {COCO_TOOLKIT.upper()}}}\n"
    first = side_file(tmp_path, "a.yaml", f"name: <i>bench\n{common}detections: data/a.json\nconfiguration:\n")
    second = side_file(tmp_path, "rig.yaml", f"{common}detections: data/b.json\ndetections-box-layout: XYXY\n")
    for _ in range(2):
        done = command(capsys, "reconcile", first, second, "-o", tmp_path / "out")
        assert done.code == 0, done.err
    assert "The largest step is detections, at -0.2525" in " ".join(done.out.split())
    page = (tmp_path / "out/reconciliation.html").read_text()
    assert not any(text in page for text in ("<script", "<i>", "://"))
    assert all(text in page for text in ("<svg", "=1+1&lt;script&gt;", "order of the steps affects", "Side B is rig"))
    with (tmp_path / "out/reconciliation.csv").open(encoding="utf-8-sig") as file:
        rows = [(own["step"], own["file_name"], own["class"], own["after"]) for own in csv.DictReader(file)]
    assert sorted(rows) == [("detections", "f3.jpg", "'=1+1<script>", after) for after in ("absent", "missed")]
    assert len(json.loads((tmp_path / "out/reconciliation.json").read_bytes())["steps"]) == 5


def test_advice_to_add_an_option_says_how_in_a_side_file(tmp_path):
    side = bench()
    save(tmp_path, labels=side.labels, found=[own | {"category_id": own["category_id"] - 1} for own in side.detections])
    text = "labels: labels.json\ndetections: found.json\nmethod: {toolkit: voc 2012}\n"
    with refused("rig.yaml", "'detections_first_class_id: ...'"):
        reconcile(side, side_file(tmp_path, "rig.yaml", text))
    mended = side_file(tmp_path, "rig.yaml", text + "detections_first_class_id: 0\n")
    assert moving(reconcile(replace(side, toolkit="voc 2012"), mended)) == []


def test_a_wrong_side_file_has_every_problem_listed_by_line(tmp_path):
    text = "labels: x\ndetection: y\nmethod: {toolkit: voc}\nlabels_box_layot: xyxy\nlabels_box_units: feet\n"
    wrong = side_file(tmp_path, "a.yaml", text + "configuration: {min_score: '0,5'}\n")
    with refused("line 2", "'detections'", "line 3", "needs a version", "'labels_box_layout'", "line 5", "line 6"):
        reconcile(wrong, bench())


@pytest.mark.parametrize(
    ("changed", "options", "message"),
    [
        ({"toolkit": "voc 2012"}, {"figure": "mAP50-95"}, "has no mAP50-95"),
        ({"toolkit": "caltech"}, {}, "has no mAP50"),
        ({"toolkit": "kitti"}, {}, "has no mAP50"),
        ({"integration": "simpson"}, {}, "not an integration"),
        ({"min_score": math.nan}, {}, "finite"),
        ({"max_detections": 0}, {}, "1 or more"),
        ({"labels": coco(3, [], ("person", "car"))}, {}, "no label counts"),
        ({}, {"class_name": "cars"}, "Did you mean 'car'"),
        ({}, {"figure": "recall"}, "mAP50 or mAP50-95"),
    ],
)
def test_what_has_no_figure_is_refused_and_nothing_is_written(changed, options, message, tmp_path):
    with refused(message):
        reconcile(bench(), replace(bench(), **changed), output=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_other_files_are_never_replaced(tmp_path):
    (tmp_path / "reconciliation.csv").write_text("mine")
    with refused("would be lost"):
        reconcile(bench(), bench(), output=tmp_path)
    assert (tmp_path / "reconciliation.csv").read_text() == "mine"


@pytest.mark.parametrize("options", [[], ["--toolkit-a", COCO_TOOLKIT]])
def test_plain_files_need_both_toolkits(options, capsys):
    done = command(capsys, "reconcile", "labels.json", "detections.json", *options)
    assert (done.code, "--toolkit-b" in done.err) == (2, True)


def test_the_size_of_the_pieces_changes_no_byte(tmp_path, monkeypatch):
    chance = random.Random(3)
    labels = coco(30, [label(frame, box) for frame in range(1, 31) for box in (A, B)])
    found = [detection(chance.randint(1, 30), chance.choice((A, B, C)), chance.randint(1, 4) / 4) for _ in range(150)]
    sides = [Setup(labels=labels, detections=own, toolkit=COCO_TOOLKIT) for own in (found[:110], found[:40:-1])]
    whole = reconcile(*sides, output=tmp_path / "whole")
    assert whole.steps[-1].changes.num_rows > 50
    monkeypatch.setattr("passline.analysis.reconciling.alignment._BOXES_AT_ONCE", 11)
    monkeypatch.setattr("passline.analysis.reconciling.changes._ROWS_AT_ONCE", 7)
    monkeypatch.setattr("passline.report.waterfall._ROWS_AT_ONCE", 5)
    reconcile(*sides, output=tmp_path / "pieces")
    for path in (tmp_path / "whole").iterdir():
        assert (tmp_path / "pieces" / path.name).read_bytes() == path.read_bytes()
