"""Matching done the slow way, with shapely and scipy."""

import math
from collections import defaultdict

import numpy as np
from scipy.optimize import linear_sum_assignment
from shapely import affinity, box

WAYMO_SENSOR = np.array([1.43, 0, 2.18])


def centre(row):
    return np.array([row["x_m"], row["y_m"], row["z_m"]])


def _footprint(row, at):
    upright = box(-row["length_m"] / 2, -row["width_m"] / 2, row["length_m"] / 2, row["width_m"] / 2)
    return affinity.translate(affinity.rotate(upright, row["yaw"], use_radians=True), at[0], at[1])


def _iou_3d(seen, at, true):
    one, other = _footprint(seen, at), _footprint(true, centre(true))
    top = min(at[2] + seen["height_m"] / 2, true["z_m"] + true["height_m"] / 2)
    bottom = max(at[2] - seen["height_m"] / 2, true["z_m"] - true["height_m"] / 2)
    shared = one.intersection(other).area * max(top - bottom, 0)
    return shared / (one.area * seen["height_m"] + other.area * true["height_m"] - shared)


def _depth_affinity(seen, true, sensor):
    sight = centre(true) - sensor
    distance = np.linalg.norm(sight)
    return max(1 - abs((centre(seen) - centre(true)) @ sight) / distance / max(0.1 * distance, 0.5), 0)


def closeness(rule, seen, true, toolkit="pycocotools"):
    if rule == "centre_distance":
        return -math.dist(centre(seen)[:2], centre(true)[:2])
    if rule == "iou_3d":
        return _iou_3d(seen, centre(seen), true)
    if rule == "let_iou":
        sensor = WAYMO_SENSOR * (toolkit == "waymo")
        ray = centre(seen) - sensor
        slid = sensor + ray * (ray @ (centre(true) - sensor)) / (ray @ ray)
        return _iou_3d(seen, slid, true) * (_depth_affinity(seen, true, sensor) > 0)
    if rule == "iou":
        one, other = (box(row["left"], row["top"], row["right"], row["bottom"]) for row in (seen, true))
    else:
        one, other = (_footprint(row, centre(row)) for row in (seen, true))
    return one.intersection(other).area / one.union(other).area


def matches(labels, detections, toolkit, rule, threshold, cutoff=0.5):
    """The pairs (detection, label) of one class, and its detections at the cutoff. `threshold` is from a label."""
    frames = defaultdict(lambda: ([], []))
    for side, rows in enumerate(([row for row in detections if row["score"] >= cutoff], labels)):
        for row in rows:
            frames[row["frame"]][side].append(row)
    pairs = []
    for seen, true in frames.values():
        seen.sort(key=lambda row: -row["score"])
        weight = np.zeros((len(seen), len(true)))
        for i, j in np.ndindex(weight.shape):
            close = closeness(rule, seen[i], true[j], toolkit)
            if rule == "centre_distance":
                weight[i, j] = (-close <= threshold(true[j])) / (1 - close)
            elif close >= threshold(true[j]):
                is_weighed = (rule, toolkit) == ("let_iou", "waymo")
                weight[i, j] = close * (_depth_affinity(seen[i], true[j], WAYMO_SENSOR) if is_weighed else 1)
        pairs += [(seen[i], true[j]) for i, j in _assign(weight, toolkit)]
    return pairs, sum(len(seen) for seen, _ in frames.values())


def _assign(weight, toolkit):
    if toolkit == "waymo":
        return [pair for pair in zip(*linear_sum_assignment(weight, maximize=True), strict=True) if weight[pair]]
    if toolkit == "kitti":
        return [(i, j) for j, i in _assign(weight.T, "in turn")]
    pairs, weight = [], weight.copy()
    for turn, row in enumerate(weight):
        if row.any():
            pairs.append((turn, row.argmax()))
            weight[:, row.argmax()] = 0
    return pairs


def counts_of(labels, *arguments, **options):
    pairs, detections = matches(labels, *arguments, **options)
    return len(pairs), len(labels) - len(pairs), detections - len(pairs)
