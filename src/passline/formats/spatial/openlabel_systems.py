"""OpenLABEL's coordinate systems: the way from each to the vehicle's, as the file itself states it."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from passline.base.arrays import Floats
from passline.base.errors import Refusal, shorten, some_of
from passline.formats.spatial.openlabel_model import Pose, System, Transform
from passline.tables.records import Locate, first_where

_MOST_TILT_DEGREES = 30
_VEHICLE_TYPES = ("local_cs", "local")


def to_vehicle(system: str | None, systems: Mapping[str, System], moves: Iterable[Transform], where: str) -> Floats:
    """(4, 4). A frame's own `moves` take the place of the fixed poses."""
    vehicles = [name for name, own in systems.items() if own.type.lower() in _VEHICLE_TYPES]
    if system is None or len(vehicles) != 1:
        problem = (
            "the cuboid names no coordinate_system"
            if system is None
            else f"{'several coordinate systems have' if vehicles else 'no coordinate system has'} the type local_cs"
        )
        raise Refusal(
            f"{where}: {problem}, so the way to the vehicle is not known. Name each cuboid's system, and declare the "
            "vehicle's (x forward, y left, z up) as the one local_cs."
        )
    links = {frozenset((name, own.parent)): (name, own.parent, own.pose_wrt_parent) for name, own in systems.items()}
    links |= {frozenset((own.src, own.dst)): (own.src, own.dst, own.transform_src_to_dst) for own in moves}
    known = {vehicles[0]: np.eye(4)}
    while system not in known:
        before = len(known)
        for source, target, pose in links.values():
            if pose is not None and target and (source in known) != (target in known):
                matrix = _matrix(pose, f"{where}, pose of {shorten(source)}")
                if target in known:
                    known[source] = known[target] @ matrix
                else:
                    known[target] = known[source] @ np.linalg.inv(matrix)
        if len(known) == before:
            raise Refusal(
                f"{where}: no pose leads from the coordinate system '{shorten(system)}' to the vehicle's, which "
                f"reaches {some_of(known)}. Add its pose_wrt_parent, or a transform in each frame."
            )
    return known[system]


def upright_cuboids(values: Sequence[Sequence[float]], placements: Floats, locate: Locate) -> Floats:
    """From OpenLABEL's nine or ten values, and each one's (4, 4) way to the vehicle.

    The box's own x axis is its length. Of the other two, the one that ends up pointing up or down is its height.
    """
    from scipy.spatial.transform import Rotation

    centre, size = np.array([own[:3] for own in values]), np.array([own[-3:] for own in values])
    by_angles = np.array([len(own) == 9 for own in values])
    turn = np.array([own[3:7] for own in values])
    if by_angles.any():
        turn[by_angles] = Rotation.from_euler("xyz", turn[by_angles, :3]).as_quat()
    if (row := first_where(~(np.abs(np.hypot.reduce(turn, axis=1) - 1) < 0.1))) is not None:
        raise Refusal(f"{locate(row)}: {turn[row].tolist()} is not a rotation. Give a unit quaternion, as x, y, z, w.")
    axes = placements[:, :3, :3] @ Rotation.from_quat(turn).as_matrix()
    rise = np.abs(axes[:, 2, 1:])
    if (row := first_where(rise.max(axis=1) < np.cos(np.radians(_MOST_TILT_DEGREES)))) is not None:
        raise Refusal(
            f"{locate(row)}: the cuboid leans by over {_MOST_TILT_DEGREES} degrees in the vehicle's system, and "
            "passline compares upright boxes. Check its rotation, and that the local_cs has z up."
        )
    size = np.where((rise[:, 0] > rise[:, 1])[:, np.newaxis], size[:, [0, 2, 1]], size)
    centre = np.einsum("nij,nj->ni", placements[:, :3, :3], centre) + placements[:, :3, 3]
    return np.column_stack([centre, size, np.arctan2(axes[:, 1, 0], axes[:, 0, 0])])


def _matrix(pose: Pose, where: str) -> Floats:
    from scipy.spatial.transform import Rotation

    matrix = np.eye(4)
    if pose.matrix4x4 is not None:
        matrix = np.reshape(pose.matrix4x4, (4, 4))
    elif pose.translation is not None and pose.quaternion is not None and np.hypot.reduce(pose.quaternion) > 1e-6:
        matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(pose.quaternion).as_matrix(), pose.translation
    elif pose.translation is not None and pose.euler_angles is not None and pose.sequence.upper() == "ZYX":
        matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("ZYX", pose.euler_angles).as_matrix(), pose.translation
    else:
        raise Refusal(f"{where}: give a matrix4x4, or a translation with a quaternion or with ZYX euler_angles.")
    turn = matrix[:3, :3].clip(-2, 2)
    if not (np.allclose(turn @ turn.T, np.eye(3), atol=1e-2) and np.allclose(matrix[3], (0, 0, 0, 1))):
        raise Refusal(
            f"{where}: the matrix4x4 is not a rotation and a translation. Write it row by row, with no scale."
        )
    return matrix
