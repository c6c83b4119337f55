"""Matching and integration in plain loops, sharing nothing with passline."""

import numpy as np


def overlap(found, label, *, region=False, pixel=0):
    sides = [
        min(found[at] + found[at + 2], label[at] + label[at + 2]) - max(found[at], label[at]) + pixel for at in (0, 1)
    ]
    if min(sides) <= 0:
        return 0.0
    shared, own, other = sides[0] * sides[1], *((box[2] + pixel) * (box[3] + pixel) for box in (found, label))
    return shared / (own if region else own + other - shared)


def coco_outcomes(labels, detections, category, threshold):
    """True for each hit and False for each false positive, best first, and the number of objects."""
    own = [label for label in labels["annotations"] if label["category_id"] == category]
    ranked = sorted((d for d in detections if d["category_id"] == category), key=lambda d: (-d["score"], d["image_id"]))
    taken, outcomes = set(), []
    for found in ranked:
        close = [
            (not label["iscrowd"], iou, at)
            for at, label in enumerate(own)
            if label["image_id"] == found["image_id"]
            and at not in taken
            and (iou := overlap(found["bbox"], label["bbox"], region=label["iscrowd"])) >= threshold
        ]
        if not close:
            outcomes.append(False)
        elif max(close)[0]:
            taken.add(max(close)[2])
            outcomes.append(True)
    return outcomes, sum(not label["iscrowd"] for label in own)


def voc_outcomes(labels, detections, category):
    own = [label for label in labels["annotations"] if label["category_id"] == category]
    taken, outcomes = set(), []
    for found in sorted((d for d in detections if d["category_id"] == category), key=lambda d: -d["score"]):
        here = [at for at, label in enumerate(own) if label["image_id"] == found["image_id"]]
        overlaps = [overlap(found["bbox"], own[at]["bbox"], pixel=1) for at in here]
        if max(overlaps, default=0) < 0.5:
            outcomes.append(False)
        elif not own[best := here[int(np.argmax(overlaps))]]["iscrowd"]:
            outcomes.append(best not in taken)
            taken.add(best)
    return outcomes, sum(not label["iscrowd"] for label in own)


def average_precision(outcomes, objects, method):
    """`ramp` is the trapezoid of the older Ultralytics releases."""
    if not outcomes:
        return 0.0
    hits = np.cumsum(outcomes)
    recall, precision = hits / objects, hits / np.arange(1, len(outcomes) + 1)
    if method in ("trapezoid", "ramp"):
        end = [1.0] if method == "ramp" else [recall[-1], 1.0]
        heights = [1.0, *precision, *(0.0 for _ in end)]
        best = [max(heights[at:]) for at in range(len(heights))]
        levels = np.linspace(0, 1, 101)
        return np.trapezoid(np.interp(levels, [0.0, *recall, *end], best), levels)
    if method == "all-point":
        return sum(max(precision[at:]) / objects for at, is_hit in enumerate(outcomes) if is_hit)
    levels = {
        "101-point": [step * 0.01 for step in range(101)],
        "11-point": [step * 0.1 for step in range(11)],
        "40-point": [step / 40 for step in range(1, 41)],
    }[method]
    return np.mean([max(precision[recall >= level], default=0.0) for level in levels])
