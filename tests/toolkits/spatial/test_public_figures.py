"""The figures that the original toolkits gave on public data."""

import json

import numpy as np
import pytest

from passline import api
from passline.formats.sources import read_detections, read_labels
from passline.tables.building import build_detections
from passline.tables.records import Reading
from passline.toolkits.registry import find_toolkit
from passline.toolkits.spatial import kitti, waymo

KITTI_RUNS = [
    ("kitti-object-a", "label_2", "results_frustum"),
    ("kitti-object-a", "label_2", "results_caronly"),
    ("kitti-a", "label_2", "results_rrc"),
    ("kitti-a", "label_02", "results_rrc"),
]
ERRORS = {"trans_err": "ATE", "scale_err": "ASE", "orient_err": "AOE", "vel_err": "AVE", "attr_err": "AAE"}


def expected_in(folder):
    return json.loads((folder / "expected.json").read_text())


def opened(toolkit, labels, detections):
    truth = read_labels(labels, Reading())
    records = read_detections(detections, Reading(), toolkit.detection_attributes)
    return toolkit, truth, build_detections(records, truth, Reading())


@pytest.mark.parametrize(("name", "labels", "results"), KITTI_RUNS)
def test_kitti(shared_data, name, labels, results):
    folder = shared_data / name
    paths = folder / f"{labels}.tar.gz", folder / f"{results}.tar.gz"
    figures = api.metrics(*paths, toolkit="kitti", frames=folder / "frames.csv")
    scoring, rows = kitti.Scoring(*opened(find_toolkit("kitti"), *paths)), {}
    for view, classes in expected_in(folder)["results"][results].items():
        for kind, levels in classes.items():
            rows[f"{kind} {view.upper()}"] = pytest.approx(
                {f"{level} {key}": own[key] for level, own in levels.items() for key in ("R40", "R11")}, abs=1e-9
            )
            for level, own in levels.items() if view != "aos" else ():
                assert figures.counts[f"{kind.lower()}_{level}_counted"] == own["n_gt"]
                counts = scoring.counts(view.upper(), kind, level)
                assert counts.thresholds.tolist() == own["thresholds"]
                assert counts.slots(counts.hits) == pytest.approx(own["precision"], abs=1e-12)
                fixed = scoring.counts(view.upper(), kind, level, np.array([0.9, 0.5, 0.3]))
                for key, field in (("tp", "hits"), ("fp", "false"), ("fn", "misses")):
                    assert getattr(counts, field).tolist() == own[key]
                    assert getattr(fixed, field).tolist() == [own["at_score"][at][key] for at in ("0.9", "0.5", "0.3")]
    assert figures.per_class == rows


@pytest.mark.parametrize("results", ["results_mmdet3d_1.json", "results_mmdet3d_2.json"])
def test_nuscenes(shared_data, results, tmp_path):
    folder = shared_data / "nuscenes-minival"
    expected = expected_in(folder)["results"][results]
    figures = api.metrics(folder / "gt_boxes.json", folder / results, toolkit="nuscenes 1.2.0")
    errors = {f"m{ERRORS[key]}": value for key, value in expected["tp_errors"].items()}
    assert figures.stats == pytest.approx({"mAP": expected["mean_ap"], "NDS": expected["nd_score"], **errors}, abs=1e-9)
    for name, row in figures.per_class.items():
        own = {f"AP@{float(distance):g}": ap for distance, ap in expected["label_aps"][name].items()}
        own |= {ERRORS[key]: value for key, value in expected["label_tp_errors"][name].items()}
        assert row == pytest.approx({"AP": expected["mean_dist_aps"][name], **own}, abs=1e-9)
        assert figures.counts[f"{name}_labels"] == expected["boxes_after_filtering"]["gt"][name]
        assert figures.counts[f"{name}_detections"] == expected["boxes_after_filtering"]["pred"][name]
    api.freeze(folder / "gt_boxes.json", output=tmp_path / "set")
    assert api.metrics(tmp_path / "set", folder / results, toolkit="nuscenes 1.2.0") == figures


@pytest.mark.parametrize("part", ["detection", "let"])
def test_waymo(shared_data, part, tmp_path):
    folder = shared_data / "waymo-testdata"
    paths, expected = (folder / "ground_truths.csv", folder / "predictions.csv"), expected_in(folder)[part]
    figures = api.metrics(*paths, toolkit="waymo")
    counted = waymo.breakdowns(*opened(find_toolkit("waymo"), *paths), waymo.Tolerance() if part == "let" else None)
    for key, own in (expected["breakdowns"] | expected.get("known_toolkit_defect", {}).get("breakdowns", {})).items():
        title, level = key.rpartition("TYPE_")[2].split("_LEVEL_")
        title = title.replace("_", " ")
        for name in own.keys() & {"ap", "aph", "apl"}:
            column = f"LET-3D-{name.upper()}" if part == "let" else f"{name.upper()} L{level}"
            assert figures.per_class[title][column] == pytest.approx(own[name], abs=1e-6), key
        if "tps" in own:
            counts = counted[title].hits, counted[title].false, counted[title].misses[int(level)]
            assert [each.tolist() for each in counts] == [own["tps"], own["fps"], own["fns"]], key
    api.freeze(paths[0], output=tmp_path / "set")
    assert api.metrics(tmp_path / "set", paths[1], toolkit="waymo") == figures
