"""The speed of the 3D toolkits in a warm process.

    python -m benchmarks.spatial kitti LABELS RESULTS
    python -m benchmarks.spatial nuscenes DEVKIT_PYTHON [LABELS RESULTS]

DEVKIT_PYTHON is an interpreter that has nuscenes-devkit 1.2.0, which needs an older numpy than passline does. It runs
this file on the same boxes, and the figures have to agree. Without files, the boxes are synthetic.
"""

import json
import math
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

REPEATS = 5
CLASSES = (
    *("car", "truck", "bus", "trailer", "construction_vehicle"),
    *("pedestrian", "motorcycle", "bicycle", "traffic_cone", "barrier"),
)


def timed(work, repeats=REPEATS):
    """Its result, and the least wall and CPU seconds of the runs after a first one."""
    result, times = work(), []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return result, [min(own) for own in zip(*times, strict=True)]


def time_passline(name, labels, results):
    from passline import api
    from passline.formats.sources import read_detections, read_labels
    from passline.tables.building import build_detections
    from passline.tables.records import Reading
    from passline.toolkits.registry import find_toolkit

    toolkit, truth = find_toolkit(name), read_labels(labels, Reading())
    found = build_detections(read_detections(results, Reading(), toolkit.detection_attributes), truth, Reading())
    figures, scoring = timed(lambda: toolkit.summarise(toolkit, truth, found, toolkit.integration))
    _, whole = timed(lambda: api.metrics(labels, results, toolkit=name))
    print(f"{len(truth.frames):,} frames, {len(truth.objects):,} labels, {len(found):,} detections")
    return figures, {"scoring": scoring, "reading and scoring": whole}


def stand_in_database(samples):
    """The few look-ups that the devkit's filters make."""
    tables = {"sample": {}, "sample_data": {}, "ego_pose": {}, "sample_annotation": {}}
    for token, sample in samples.items():
        racks = {f"{token} {at}": rack for at, rack in enumerate(sample["bicycle_racks"])}
        tables["sample"][token] = {"data": {"LIDAR_TOP": token}, "anns": list(racks)}
        tables["sample_data"][token] = {"ego_pose_token": token}
        tables["ego_pose"][token] = {"translation": sample["ego_translation"]}
        for name, rack in racks.items():
            tables["sample_annotation"][name] = {**rack, "category_name": "static_object.bicycle_rack"}
    return SimpleNamespace(get=lambda table, token: tables[table][token])


def time_devkit(labels, results):
    """Runs in the devkit's interpreter."""
    from nuscenes.eval.common.config import config_factory
    from nuscenes.eval.common.data_classes import EvalBoxes
    from nuscenes.eval.common.loaders import add_center_dist, filter_eval_boxes, load_prediction
    from nuscenes.eval.detection.data_classes import DetectionBox
    from nuscenes.eval.detection.evaluate import DetectionEval

    config = config_factory("detection_cvpr_2019")

    def read():
        database = stand_in_database(json.loads(Path(labels).with_name("samples.json").read_text()))
        true = EvalBoxes.deserialize(json.loads(Path(labels).read_text()), DetectionBox)
        return database, true, load_prediction(results, config.max_boxes_per_sample, DetectionBox)[0]

    def score(database, *sides):
        copies = EvalBoxes(), EvalBoxes()
        for copy, boxes in zip(copies, sides, strict=True):
            copy.boxes.update(boxes.boxes)
            filter_eval_boxes(database, add_center_dist(database, copy), config.class_range)
        run = SimpleNamespace(cfg=config, verbose=False, gt_boxes=copies[0], pred_boxes=copies[1])
        return DetectionEval.evaluate(run)[0]

    opened, reading = timed(read, 2)
    metrics, scoring = timed(lambda: score(*opened), 2)
    times = {"scoring": scoring, "reading and scoring": [sum(own) for own in zip(reading, scoring, strict=True)]}
    print(json.dumps({"stats": [metrics.mean_ap, *metrics.tp_errors.values(), metrics.nd_score], "times": times}))


def write_synthetic(folder, samples=100):
    """Every class, tied scores, unknown velocities, empty labels and bicycle racks."""
    rng = random.Random(1)

    def box(token, name, x, y, yaw, **more):
        turn = [math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)]
        placed = {"translation": [x, y, 1], "size": [rng.uniform(1, 3) for _ in range(3)], "rotation": turn}
        state = rng.choice(("", "vehicle.moving", "vehicle.parked"))
        motion = {"velocity": [rng.choice((math.nan, 1.0, 2.0)), rng.random()], "attribute_name": state}
        return {"sample_token": token, "detection_name": name, **placed, **motion, **more}

    labels, results, poses = {}, {}, {}
    for token in (f"{rng.getrandbits(128):032x}" for _ in range(samples)):
        spots = [
            (rng.choice(CLASSES), rng.uniform(460, 540), rng.uniform(-40, 40), rng.uniform(-3, 3)) for _ in range(40)
        ]
        labels[token] = [box(token, *spot, num_pts=rng.randrange(9)) for spot in spots]
        results[token] = [
            box(token, name, rng.gauss(x, off), rng.gauss(y, off), yaw + off, detection_score=round(1 / (1 + off), 2))
            for name, x, y, yaw in spots
            for off in (rng.uniform(0.1, 1), rng.uniform(0.5, 4), rng.uniform(1, 9))
        ]
        rack = {"translation": [505, 5, 1], "size": [8, 30, 3], "rotation": [0.9, 0.02, 0.03, 0.4]}
        poses[token] = {"ego_translation": [500, 0, 0], "ego_rotation": [0.6, 0, 0, 0.8], "bicycle_racks": [rack]}
    for name, content in (("labels", labels), ("results", {"meta": {}, "results": results}), ("samples", poses)):
        Path(folder, f"{name}.json").write_text(json.dumps(content))
    return f"{folder}/labels.json", f"{folder}/results.json"


def compare_nuscenes(devkit_python, *files):
    with tempfile.TemporaryDirectory() as folder:
        files = files or write_synthetic(folder)
        figures, times = time_passline("nuscenes 1.2.0", *files)
        run = subprocess.run([devkit_python, __file__, "devkit", *files], check=True, stdout=subprocess.PIPE)
    devkit = json.loads(run.stdout)
    apart = max(abs(own - other) for own, other in zip(figures.stats.values(), devkit["stats"], strict=True))
    for step, own in times.items():
        for clock, ours, theirs in zip(("wall", "CPU"), own, devkit["times"][step], strict=True):
            print(f"{step}, {clock}: passline {ours:.4f} s, devkit {theirs:.3f} s, {theirs / ours:.0f} times")
    print(f"mAP, the five errors and NDS differ by at most {apart:.1e}")
    if apart > 1e-6:
        sys.exit("The figures do not agree.")


def time_kitti(labels, results):
    for step, (wall, cpu) in time_passline("kitti", labels, results)[1].items():
        print(f"{step}: {wall:.3f} s wall, {cpu:.3f} s CPU")


if __name__ == "__main__":
    commands = {"kitti": time_kitti, "nuscenes": compare_nuscenes, "devkit": time_devkit}
    if len(sys.argv) < 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
