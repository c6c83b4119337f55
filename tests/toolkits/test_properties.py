"""Seeded scenes, against pycocotools and against plain references."""

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from toolkits import plain
from toolkits.scenes import hard_scene

from passline import api
from passline.matching.candidates import BATCH_DETECTIONS
from passline.metrics.curves import curve_of
from passline.metrics.integration import INTEGRATIONS
from passline.toolkits.registry import find_toolkit

LABELLED = {"a": 1, "b": 2, "d": 4}


def assert_equal_to_pycocotools(labels, detections):
    figures = api.metrics(labels, detections, toolkit="pycocotools 2.0.11")
    truth = COCO()
    truth.dataset = labels
    truth.createIndex()
    evaluation = COCOeval(truth, truth.loadRes(detections), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()

    def defined(value):
        return None if value == -1 else value

    assert list(figures.stats.values()) == pytest.approx([defined(own) for own in evaluation.stats], abs=1e-12)
    for at, ours in enumerate(figures.per_class.values()):
        precision = evaluation.eval["precision"][:, :, at, 0, -1]
        theirs = {"AP": precision.mean(), "AP50": precision[0].mean(), "AP75": precision[5].mean()}
        assert ours == pytest.approx({name: defined(value) for name, value in theirs.items()}, abs=1e-12)
    return figures


@pytest.mark.parametrize("seed", range(100, 110))
def test_pycocotools_on_hard_scenes(seed):
    figures = assert_equal_to_pycocotools(*hard_scene(seed, fractions=seed % 2))
    assert figures.counts["cut_by_cap"] >= 30


def test_pycocotools_over_several_batches():
    labels, detections = hard_scene(0, frames=240)
    _, flood = hard_scene(1, frames=2, flood=300)
    detections += [{**own, "image_id": frame} for frame in range(1, 241) for own in flood]
    assert len(detections) > 2 * BATCH_DETECTIONS
    assert assert_equal_to_pycocotools(labels, detections).stats["AP"] > 0


@pytest.mark.parametrize("method", INTEGRATIONS)
@pytest.mark.parametrize("seed", range(3))
def test_every_integration_with_pycocotools_matching(seed, method):
    labels, detections = hard_scene(seed, frames=25, flood=20)
    figures = api.metrics(labels, detections, toolkit="pycocotools 2.0.11", integration=method)
    assert figures.integration == method
    for name, category in LABELLED.items():
        ten = [
            plain.average_precision(*plain.coco_outcomes(labels, detections, category, threshold), method)
            for threshold in np.linspace(0.5, 0.95, 10)
        ]
        assert figures.per_class[name] == pytest.approx({"AP": np.mean(ten), "AP50": ten[0], "AP75": ten[5]}, abs=1e-12)


@pytest.mark.parametrize(("toolkit", "method"), [("voc 2007", "11-point"), ("voc 2012", "all-point")])
@pytest.mark.parametrize("seed", range(5))
def test_voc_on_hard_scenes(seed, toolkit, method):
    labels, detections = hard_scene(seed, frames=25)
    figures = api.metrics(labels, detections, toolkit=toolkit)
    for name, category in LABELLED.items():
        expected = plain.average_precision(*plain.voc_outcomes(labels, detections, category), method)
        assert figures.per_class[name]["AP"] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("version", "method"), [("8.4.36", "ramp"), ("8.4.37", "trapezoid")])
def test_both_ends_of_the_ultralytics_curve(version, method):
    toolkit, random = find_toolkit(f"ultralytics {version}"), np.random.default_rng(0)
    for _ in range(300):
        outcomes = random.random(random.integers(0, 25)) < random.random()
        objects = max(1, int(outcomes.sum() + random.choice((0, 0, 1, 5, 10))))
        ours = toolkit.average_precision(curve_of(outcomes, objects), toolkit.integration)
        assert ours == pytest.approx(plain.average_precision(outcomes.tolist(), objects, method), abs=1e-12)
