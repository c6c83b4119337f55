"""Overlap and distance of upright cuboids: (n, 7) centre x, y, z, length, width, height and yaw.

A row of NaN has an envelope of NaN, which touches nothing.
"""

import math
from functools import partial

import numpy as np

from passline.base.arrays import Floats, Ints, Mask
from passline.base.compiled import kernel
from passline.geometry.measure import Measure

Point = tuple[float, float, float]

_MOST_CORNERS = 20
"""Four cuts leave a rectangle with eight corners; rounding on coincident edges can add half as many at each cut."""
_LEAST_DIVISOR = 1e-6
_SLACK = 1e-6


@kernel
def _cut(corners: Floats, size: int, limit: float, kept: Floats) -> int:
    """Keeps the part of a polygon with x <= limit, turned by a right angle so that the next side is cut likewise."""
    count, before = 0, size - 1
    for at in range(size):
        was, now = limit - corners[before, 0], limit - corners[at, 0]
        if (was < 0) != (now < 0):
            kept[count, 0] = corners[before, 1] + (corners[at, 1] - corners[before, 1]) * was / (was - now)
            kept[count, 1] = -limit
            count += 1
        if now >= 0:
            kept[count, 0], kept[count, 1] = corners[at, 1], -corners[at, 0]
            count += 1
        before = at
    return count


@kernel
def _shared_footprints(first: Floats, second: Floats, one: Floats, other: Floats, shared: Floats) -> None:
    # In the second box's own axes every cut is along an axis. No two nearly parallel lines are ever intersected, so
    # coincident edges are no special case.
    for pair in range(shared.size):
        cos, sin = math.cos(second[pair, 6]), math.sin(second[pair, 6])
        x, y = first[pair, 0] - second[pair, 0], first[pair, 1] - second[pair, 1]
        x, y = cos * x + sin * y, cos * y - sin * x
        cos, sin = math.cos(first[pair, 6] - second[pair, 6]), math.sin(first[pair, 6] - second[pair, 6])
        size = 0
        for corner in range(4):
            along = first[pair, 3] * (0.5 if corner in (0, 3) else -0.5)
            across = first[pair, 4] * (0.5 if corner < 2 else -0.5)
            one[corner, 0], one[corner, 1] = x + cos * along - sin * across, y + sin * along + cos * across
            size += 1
        for _ in range(2):
            size = _cut(one, size, second[pair, 3] / 2, other)
            size = _cut(other, size, second[pair, 4] / 2, one)
        twice = 0.0
        for at in range(2, size):
            twice += (one[at - 1, 0] - one[0, 0]) * (one[at, 1] - one[0, 1])
            twice -= (one[at - 1, 1] - one[0, 1]) * (one[at, 0] - one[0, 0])
        shared[pair] = twice / 2


def overlaps(first: Floats, second: Floats, *, with_height: bool, is_region: Mask | bool = False) -> Floats:
    """Row by row: IoU or, where the second is a region, the first's share inside it. 0 for a box with no extent."""
    shared = np.empty(len(first))
    _shared_footprints(first, second, np.empty((_MOST_CORNERS, 2)), np.empty((_MOST_CORNERS, 2)), shared)
    own, other = first[:, 3] * first[:, 4], second[:, 3] * second[:, 4]
    shared = np.clip(shared, 0, np.minimum(own, other))
    if with_height:
        height = (first[:, 5] + second[:, 5]) / 2 - np.abs(first[:, 2] - second[:, 2])
        shared *= np.clip(height, 0, np.minimum(first[:, 5], second[:, 5]))
        own, other = own * first[:, 5], other * second[:, 5]
    whole = np.where(is_region, own, own + other - shared)
    result: Floats = np.divide(shared, whole, out=np.zeros(len(first)), where=shared > 0)
    return result


def ground_distances(first: Floats, second: Floats) -> Floats:
    """Row by row, between the centres."""
    return np.hypot(first[:, 0] - second[:, 0], first[:, 1] - second[:, 1])


def heading_differences(first: Floats, second: Floats, period: float = math.tau) -> Floats:
    """Between two columns of angles, the short way round."""
    return np.abs((first - second + period / 2) % period - period / 2)


def _around(cuboids: Floats, reach_x: Floats | float, reach_y: Floats | float) -> Floats:
    x, y = cuboids[:, 0], cuboids[:, 1]
    return np.column_stack([x - reach_x, y - reach_y, x + reach_x, y + reach_y])


def _footprint_envelope(cuboids: Floats) -> Floats:
    cos, sin = np.abs(np.cos(cuboids[:, 6])) / 2, np.abs(np.sin(cuboids[:, 6])) / 2
    length, width = cuboids[:, 3], cuboids[:, 4]
    return _around(cuboids, cos * length + sin * width, sin * length + cos * width)


def _iou(with_height: bool, found: Floats, objects: Floats, detection: Ints, label: Ints, is_region: Mask) -> Floats:
    return overlaps(found[detection], objects[label], with_height=with_height, is_region=is_region[label])


BEV_IOU = Measure(_footprint_envelope, partial(_iou, False))
IOU_3D = Measure(_footprint_envelope, partial(_iou, True))


def centre_distance(reach_m: float) -> Measure:
    """Closeness is minus the ground-plane distance. Pairs further apart than `reach_m` may be left out."""
    half = reach_m / 2 + 1e-6

    def between(found: Floats, objects: Floats, detection: Ints, label: Ints, is_region: Mask) -> Floats:
        return -ground_distances(found[detection, :2], objects[label, :2])

    return Measure(lambda cuboids: _around(cuboids, half, half), between)


def longitudinal_affinities(
    found: Floats, objects: Floats, tolerance_share: float, least_tolerance_m: float, sensor: Point
) -> Floats:
    """Row by row: 1 with no error along the label's line of sight, falling to 0 at the tolerance."""
    seen, true = found[:, :3] - sensor, objects[:, :3] - sensor
    distance = np.maximum(np.sqrt(_dot(true, true)), _LEAST_DIVISOR)
    error = np.abs(_dot(seen, true) / distance - distance)
    affinities: Floats = np.maximum(1 - error / np.maximum(tolerance_share * distance, least_tolerance_m), 0)
    return affinities


def let_iou(tolerance_share: float = 0.1, least_tolerance_m: float = 0.5, sensor: Point = (0, 0, 0)) -> Measure:
    """Closeness is the 3D IoU once the detection has slid along its line of sight, and 0 outside the tolerance."""

    def between(found: Floats, objects: Floats, detection: Ints, label: Ints, is_region: Mask) -> Floats:
        slides = np.empty(detection.size)
        sighted = _sighted(found, sensor), _sighted(objects, sensor)
        _slide(*sighted, detection, label, float(tolerance_share), float(least_tolerance_m), slides)
        near = np.flatnonzero(~np.isnan(slides))
        moved, true = found[detection[near]], objects[label[near]]
        within = longitudinal_affinities(moved, true, tolerance_share, least_tolerance_m, sensor) > 0
        moved[:, :3] = (moved[:, :3] - sensor) * slides[near, np.newaxis] + sensor
        closeness = np.zeros(detection.size)
        closeness[near] = overlaps(moved, true, with_height=True, is_region=is_region[label[near]]) * within
        return closeness

    # A detection far off to the side can slide onto a label near the sensor, so no finite envelope is safe.
    return Measure(lambda cuboids: _around(cuboids, np.inf, np.inf), between)


def _dot(first: Floats, second: Floats) -> Floats:
    return first[:, 0] * second[:, 0] + first[:, 1] * second[:, 1] + first[:, 2] * second[:, 2]


def _sighted(cuboids: Floats, sensor: Point) -> Floats:
    """(n, 5) the centre as the sensor sees it, the radius of the footprint, and the distance from the sensor."""
    seen = cuboids[:, :3] - sensor
    return np.column_stack([seen, np.hypot(cuboids[:, 3], cuboids[:, 4]) / 2, np.sqrt(_dot(seen, seen))])


@kernel
def _slide(
    found: Floats, objects: Floats, detection: Ints, label: Ints, share: float, least_m: float, slides: Floats
) -> None:
    """The factor that takes each detection nearest to its label.

    NaN where the two still cannot touch, or where the error is beyond the tolerance by more than any rounding.
    """
    for pair in range(detection.size):
        d, o = detection[pair], label[pair]
        along = square = 0.0
        for axis in range(3):
            along += found[d, axis] * objects[o, axis]
            square += found[d, axis] * found[d, axis]
        slide = along / max(square, _LEAST_DIVISOR)
        x, y = found[d, 0] * slide - objects[o, 0], found[d, 1] * slide - objects[o, 1]
        reach = found[d, 3] + objects[o, 3]
        distance = max(objects[o, 4], _LEAST_DIVISOR)
        tolerance = max(share * distance, least_m) * (1 + _SLACK) + _SLACK * distance
        is_near = abs(along - distance * distance) <= tolerance * distance
        slides[pair] = slide if is_near & (x * x + y * y <= reach * reach) else np.nan
