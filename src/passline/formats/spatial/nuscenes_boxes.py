"""What the nuScenes files share: boxes and poses in world coordinates, turned by quaternions (w, x, y, z)."""

from collections.abc import Sequence
from itertools import chain

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passline.base.arrays import Floats
from passline.base.errors import Refusal
from passline.formats.documents import each
from passline.tables.columns import Arrow
from passline.tables.cuboids import POSE
from passline.tables.records import Locate, first_where

Triple = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

RACK = "bicycle_rack"


class Placed(msgspec.Struct, gc=False):
    translation: Triple
    size: Triple
    """Width, length, height."""
    rotation: Quaternion


def values(records: Sequence[object], field: str) -> Arrow:
    return pa.array(each(records, field))


def vectors(records: Sequence[object], field: str, size: int) -> Floats:
    """None becomes NaN."""
    return np.fromiter(chain.from_iterable(each(records, field)), float).reshape(-1, size)


def angles(rotation: Floats, locate: Locate) -> tuple[Floats, Floats, Floats]:
    """Yaw, pitch and roll. The yaw is the direction on the ground of the turned x axis."""
    norm = np.hypot.reduce(rotation, axis=1)
    if (row := first_where(norm == 0)) is not None:
        raise Refusal(f"{locate(row)}: the rotation is all zeros. Give a quaternion, as w, x, y, z.")
    w, x, y, z = rotation.T / norm
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    roll = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    return yaw, np.arcsin(np.clip(2 * (w * y - x * z), -1, 1)), roll


def world_cuboids(boxes: Sequence[Placed], category: Arrow, locate: Locate) -> tuple[Floats, dict[str, Arrow]]:
    """With the tilt of the bicycle racks as attributes, because the toolkit tests what lies inside them."""
    yaw, pitch, roll = angles(vectors(boxes, "rotation", 4), locate)
    cuboids = np.column_stack([vectors(boxes, "translation", 3), vectors(boxes, "size", 3)[:, [1, 0, 2]], yaw])
    upright = pc.not_equal(category, RACK).to_numpy(zero_copy_only=False)
    return cuboids, {
        name: pa.array(angle, mask=upright | (angle == 0)) for name, angle in (("pitch", pitch), ("roll", roll))
    }


def pose_columns(translation: Floats, rotation: Floats, locate: Locate) -> dict[str, Arrow]:
    return dict(zip(POSE, map(pa.array, (*translation.T, angles(rotation, locate)[0])), strict=True))


def motion_columns(velocity: Floats, points: Floats) -> dict[str, Arrow]:
    """A negative number of points means that they were not counted."""
    return {
        "velocity_x": pa.array(velocity[:, 0]),
        "velocity_y": pa.array(velocity[:, 1]),
        "points": pa.array(points, mask=points < 0),
    }
