"""Synthetic 3D boxes as plain tables, and protocols for them."""

import math

import pyarrow as pa
from support import clause, protocol

from passline import api

SIDES = ("x_m", "y_m", "z_m", "length_m", "width_m", "height_m", "yaw")
PIXELS = api.Reading(box_units="pixels")
METHODS = {
    "pycocotools": {"toolkit": "pycocotools 2.0.11", "integration": "101-point"},
    "kitti": {"toolkit": "kitti", "integration": "40-point"},
    "nuscenes": {"toolkit": "nuscenes 1.2.0", "integration": "101-point"},
    "waymo": {"toolkit": "waymo", "integration": "trapezoid"},
}


def cuboid(frame, x=20.0, y=0.0, z=0.0, yaw=0.0, sides=(4.0, 2.0, 2.0), name="car", **attributes):
    return {
        "frame": f"shot-{frame:04}x",
        "class": name,
        **dict(zip(SIDES, map(float, (x, y, z, *sides, yaw)), strict=True)),
    } | attributes


def found(frame, *place, score=0.9, **keys):
    return cuboid(frame, *place, **keys, score=score)


def table(rows):
    return pa.table({key: [row.get(key) for row in rows] for key in {key: None for row in rows for key in row}})


def car(metric="recall", **keys):
    return clause(metric, **({} if metric == "map" else {"class": "car"}) | keys)


def rules(*clauses, toolkit="pycocotools", matching=None, **sections):
    sections = {"method": METHODS[toolkit], "classes": {"car": matching or {"iou_3d": 0.5}}} | sections
    return protocol(*(clauses or [car()]), **sections)


def run(terms, labels, detections, **options):
    readings = {"labels_as": PIXELS, "detections_as": PIXELS} if "left" in labels[0] else {}
    return api.run(terms, test_set=table(labels), detections=table(detections), **readings, **options)


def crowded_scene(chance, frames=25, names=("car",), score_steps=None):
    """Objects stand so close that detections compete for them. Each has a 2D box too."""

    def with_image_box(row):
        left, top = 500 + 40 * row["y_m"], 20 * row["x_m"]
        return row | {
            "left": left,
            "top": top,
            "right": left + 40 * row["width_m"],
            "bottom": top + 20 * row["length_m"],
        }

    labels, detections = [], []
    for frame in range(1, frames + 1):
        near = chance.uniform(8, 40)
        for _ in range(chance.randint(1, 4)):
            place = [
                near + chance.uniform(0, 3),
                chance.uniform(0, 2),
                chance.uniform(0, 0.5),
                chance.uniform(-0.4, 0.4),
            ]
            name = chance.choice(names)
            labels.append(with_image_box(cuboid(frame, *place, name=name)))
            for _ in range(chance.choice((0, 1, 1, 1, 2))):
                seen = [own + chance.gauss(0, spread) for own, spread in zip(place, (0.6, 0.3, 0.2, 0.2), strict=True)]
                seen[3] += math.pi * (chance.random() < 0.1)
                score = chance.randint(1, score_steps) / score_steps if score_steps else chance.random()
                detections.append(with_image_box(found(frame, *seen, name=name, score=score)))
    return labels, detections
