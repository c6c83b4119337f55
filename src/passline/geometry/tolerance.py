"""What an error of position or size does to the IoU of two boxes with parallel sides.

Errors are shares of the label's side, so the results hold for a label of any shape.
"""

import math


def iou_after_shift(share: float, axes: int = 1) -> float:
    """The IoU of a box of the right size that is off by `share` of its side along each of `axes`.

    On one axis this is (1 - share) / (1 + share).
    """
    overlap = max(0.0, 1.0 - abs(share)) ** axes
    return overlap / (2.0 - overlap)


def shift_allowed(iou: float, axes: int = 1) -> float:
    """The shift along each of `axes` that leaves a box of the right size with this IoU."""
    return 1.0 - math.pow(2.0 * iou / (1.0 + iou), 1.0 / axes)


def scale_allowed(iou: float, dimensions: int = 2, *, too_large: bool = True) -> float:
    """The error in every side that leaves a centred box with this IoU: negative if too small."""
    ratio = math.pow(iou, 1.0 / dimensions)
    if not too_large:
        return ratio - 1.0
    return 1.0 / ratio - 1.0 if ratio > 0.0 else math.inf


def largest_centre_error(iou: float) -> float:
    """How far the centre of a box of any size can be off at this IoU, as a share of the side.

    The worst box covers the label and sticks out at one end. As a straight-line distance, in two
    or three dimensions, the result is a share of the label's longest side.
    """
    return (1.0 - iou) / (2.0 * iou) if iou > 0.0 else math.inf


def iou_that_guarantees(share: float) -> float:
    """The lowest IoU at which no box, whatever its size, has its centre off by more than `share`."""
    return 1.0 / (1.0 + 2.0 * abs(share))
