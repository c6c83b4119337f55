"""Overlap of upright rectangles, given as left, top, width and height."""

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
