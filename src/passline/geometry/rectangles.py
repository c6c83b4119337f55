"""Overlap of upright rectangles, given as left, top, width and height."""

from typing import cast

import numpy as np

from passline.base.arrays import Floats, Ints, Mask
from passline.base.compiled import kernel
from passline.geometry.measure import Measure


def corners(boxes: Floats) -> Floats:
    ends = boxes.copy()
    ends[:, 2] += boxes[:, 0]
    ends[:, 3] += boxes[:, 1]
    return ends


@kernel
def _iou(detections: Floats, objects: Floats, detection: Ints, label: Ints, is_region: Mask) -> Floats:
    # The operations are in pycocotools' order, so that a pair exactly at a threshold falls on the same side.
    overlaps = np.zeros(detection.size)
    for pair in range(detection.size):
        d, o = detection[pair], label[pair]
        width = min(detections[d, 0] + detections[d, 2], objects[o, 0] + objects[o, 2])
        width -= max(detections[d, 0], objects[o, 0])
        height = min(detections[d, 1] + detections[d, 3], objects[o, 1] + objects[o, 3])
        height -= max(detections[d, 1], objects[o, 1])
        shared = width * height
        if width > 0 and height > 0 and shared > 0:
            own = detections[d, 2] * detections[d, 3]
            overlaps[pair] = shared / (own if is_region[o] else own + objects[o, 2] * objects[o, 3] - shared)
    return overlaps


IOU = Measure(corners, _iou)


def iou_of_corners(*, extra_pixel: float = 0.0, epsilon: float = 0.0, kind: type[np.floating] = np.float64) -> Measure:
    """For toolkits that take every width from two corners.

    `extra_pixel` is added to each width and height, `epsilon` to the divisor, and all arithmetic is in `kind`.
    """

    def envelope(boxes: Floats) -> Floats:
        return np.asarray(corners(boxes) + np.array([0, 0, extra_pixel, extra_pixel]))

    def between(detections: Floats, objects: Floats, detection: Ints, label: Ints, is_region: Mask) -> Floats:
        found, true = (cast(Floats, corners(boxes).astype(kind, copy=False)) for boxes in (detections, objects))
        return _iou_of_corners(found, true, detection, label, is_region, np.array([extra_pixel, epsilon], kind))

    return Measure(envelope, between)


@kernel
def _iou_of_corners(
    detections: Floats, objects: Floats, detection: Ints, label: Ints, is_region: Mask, added: Floats
) -> Floats:
    pixel, epsilon = added[0], added[1]
    overlaps = np.zeros(detection.size)
    for pair in range(detection.size):
        d, o = detection[pair], label[pair]
        width = min(detections[d, 2], objects[o, 2]) - max(detections[d, 0], objects[o, 0]) + pixel
        height = min(detections[d, 3], objects[o, 3]) - max(detections[d, 1], objects[o, 1]) + pixel
        shared = width * height
        if width > 0 and height > 0 and shared > 0:
            own = (detections[d, 2] - detections[d, 0] + pixel) * (detections[d, 3] - detections[d, 1] + pixel)
            other = (objects[o, 2] - objects[o, 0] + pixel) * (objects[o, 3] - objects[o, 1] + pixel)
            overlaps[pair] = shared / ((own if is_region[o] else own + other - shared) + epsilon)
    return overlaps
