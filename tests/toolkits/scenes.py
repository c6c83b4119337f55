"""Synthetic COCO data that is hard on an evaluator."""

import json

import numpy as np

from passline.api.inputs import open_labels
from passline.formats import sources
from passline.tables.building import build_detections
from passline.tables.records import Reading

A, B = [0, 0, 10, 10], [50, 50, 10, 10]
EDGE_SIDES = (16, 31, 32, 32, 33, 40, 64, 95, 96, 96, 97, 120)


def labels_of(*annotations, frames=1, classes=("thing",)):
    """Each annotation is a box, or a dictionary that has one. They are of the first frame and class unless stated."""
    records = [own if isinstance(own, dict) else {"bbox": own} for own in annotations]
    return {
        "images": [{"id": number + 1, "width": 1000, "height": 1000} for number in range(frames)],
        "categories": [{"id": number + 1, "name": name} for number, name in enumerate(classes)],
        "annotations": [{"id": at + 1, "image_id": 1, "category_id": 1, **own} for at, own in enumerate(records)],
    }


def detection(box, score, frame=1, category=1):
    return {"image_id": frame, "category_id": category, "bbox": box, "score": score}


def hard_scene(seed, frames=12, flood=130, ties=True, fractions=False):
    """Tied scores and overlaps, crowds, ignore flags, areas of 0 and on the size limits, and a frame over the cap.

    Class 3 has no labels, class 4 has no detections, and every fifth frame has no labels.
    """
    random = np.random.default_rng(seed)
    scale = 1.1 if fractions else 1
    annotations, found = [], []

    def detect(frame, category, box):
        score = int(random.integers(1, 12)) / 12 if ties else float(random.random())
        found.append(detection([float(own) * scale for own in box], score, frame, category))

    for frame in range(1, frames + 1):
        for _ in range(0 if frame % 5 == 0 else random.integers(1, 6)):
            category, (x, y) = int(random.choice((1, 1, 2, 4))), random.integers(0, 12, 2) * 8
            width, height = random.choice(EDGE_SIDES, 2) if random.random() < 0.5 else [random.choice(EDGE_SIDES)] * 2
            # A detection midway between two twins overlaps both equally.
            for shift in (-4, 4) if random.random() < 0.4 else (0,):
                box = [float(own) * scale for own in (x + shift, y, width + (0 if ties else random.random()), height)]
                area = float(random.choice((width * height, width * height, 32**2, 96**2)))
                flags = {"iscrowd": int(random.random() < 0.12), "ignore": int(random.random() < 0.1)}
                annotations.append({"image_id": frame, "category_id": category, "bbox": box, "area": area, **flags})
            for _ in range(0 if category == 4 else random.integers(0, 5)):
                share = random.choice((1, 1, 1, 0.9, 0.75, 0.6, 0.5))
                detect(frame, category, (x + random.choice((0, 0, 4, -4, 8)), y, width, height * share))
        for _ in range(flood if frame == 2 else random.integers(0, 4)):
            category = 1 if frame == 2 else int(random.integers(1, 4))
            detect(frame, category, (*random.integers(0, 12, 2) * 8, *random.choice(EDGE_SIDES, 2)))
    annotations.append({"image_id": 1, "category_id": 1, "bbox": [5, 5, 0, 0], "area": 0, "iscrowd": 0})
    detect(1, 1, (5, 5, 0, 0))
    found = [found[at] for at in random.permutation(len(found))]
    return labels_of(*annotations, frames=frames, classes=("a", "b", "c", "d")), found


def tables_of(labels, detections, labels_as=None, detections_as=None, frames=None):
    truth, reading = open_labels(labels, frames, labels_as).labels, detections_as or Reading()
    return truth, build_detections(sources.read_detections(detections, reading), truth, reading)


def protocol_of(toolkit, classes, integration="all-point", **more):
    """It counts at score 0.5, and asks for a recall of 90% in the first class."""
    protocol = {
        "passline": 1,
        "id": "T",
        "revision": "A",
        "title": "Synthetic",
        "method": {"toolkit": toolkit, "integration": integration},
        "configuration": {"min_score": 0, "nms_iou": "none", "max_detections": 1000},
        "classes": {name: {"iou": 0.5} for name in classes},
        "operating_points": {"fixed": {"score": 0.5}},
        "decision": {"rule": "observed", "independent_unit": "frame"},
        "requirements": {"R1": {"text": "Objects are found."}},
        "clauses": {
            "found": {"verifies": "R1", "metric": "recall", "class": classes[0], "at": "fixed", "at_least": 0.9}
        },
    }
    return json.dumps(protocol | more).encode()
