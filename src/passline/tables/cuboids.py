"""3D boxes, brought into the one frame that passline uses."""

from passline.base.arrays import Floats, Ints
from passline.tables.model import Frames
from passline.tables.records import Records


def vehicle_cuboids(records: Records, frames: Frames, frame_rows: Ints) -> Floats | None:
    return records.cuboid
