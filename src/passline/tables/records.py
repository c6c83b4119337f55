"""Boxes as a reader found them, and what the user declared about them."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal, TypeAlias

import msgspec
import numpy as np

from passline.base.arrays import Floats, Ints, Mask
from passline.base.errors import Refusal
from passline.tables.columns import Arrow, Attributes
from passline.tables.model import Frames

Layout: TypeAlias = Literal["xywh", "xyxy", "cxcywh"]
Units: TypeAlias = Literal["pixels", "relative"]
Locate: TypeAlias = Callable[[int], str]
"""Says where a row came from, such as `detections.json, record 12`."""

LARGEST_COORDINATE = 1e9
MOST_BOXES_IN_A_FRAME = 50_000


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a file's format leaves open, as the user declares it. Nothing here is ever guessed."""

    format: str | None = None
    box_layout: Layout | None = None
    box_units: Units | None = None
    first_class_id: int | None = None
    """The file numbers the test set's classes in their order, from this number."""
    first_frame_id: int | None = None
    """The id that the file gives to the test set's first frame."""

    def declared(self, side: str) -> dict[str, str]:
        """What was declared for the labels or the detections, as a package records it."""
        return {f"{side}.{key}": str(value) for key, value in asdict(self).items() if value is not None}

    @classmethod
    def from_declared(cls, declared: Mapping[str, str], side: str) -> "Reading":
        own = {key.partition(".")[2]: value for key, value in declared.items() if key.startswith(f"{side}.")}
        return msgspec.convert(own, cls, strict=False)


@dataclass(frozen=True)
class Listing:
    """The frames that a file of detections names, whether or not it has boxes in them."""

    frames: Arrow
    """Ids or names, as in `Records.frame`."""
    attributes: Attributes = field(default_factory=dict)
    """Any `file_name`, `width` and `height` must agree with the test set's."""
    is_complete: bool = True
    """The format lists every frame that was processed, so a frame that is not here is refused."""


@dataclass(frozen=True, kw_only=True)
class Records:
    source: str
    locate: Locate
    frame: Arrow
    """Ids or names."""
    category: Arrow
    """Ids or names."""
    box: Floats | None
    """(n, 4), in `layout` and `units`. None where the data has only 3D boxes."""
    cuboid: Floats | None = None
    """(n, 7), as in `Boxes`."""
    cuboid_frame: Literal["vehicle", "world"] = "vehicle"
    """World cuboids are moved by each frame's pose."""
    layout: Layout = "xywh"
    units: Units = "pixels"
    attributes: Attributes = field(default_factory=dict)
    score: Floats | None = None
    crowd: Mask | None = None
    listing: Listing | None = None


def to_corner_and_size(box: Floats, layout: Layout) -> Floats:
    if layout == "xywh":
        return box
    first, second = box[:, :2], box[:, 2:]
    return np.hstack([first, second - first] if layout == "xyxy" else [first - second / 2, second])


def image_sizes(frames: Frames, rows: Ints) -> Floats:
    """(n, 4) width, height, width, height of the given frames; NaN where the set does not say."""
    sides = [frames.attributes.get(name) for name in ("width", "height") * 2]
    return np.column_stack([side.numbers()[rows] if side else np.full(rows.size, np.nan) for side in sides])


def pixel_boxes(records: Records, frames: Frames, frame_rows: Ints) -> Floats:
    """Left, top, width and height in pixels, with every box checked."""
    if records.box is None:
        return np.full((frame_rows.size, 4), np.nan)
    box = to_corner_and_size(records.box, records.layout)
    if records.units == "relative":
        sizes = image_sizes(frames, frame_rows)
        if (row := first_where(~(sizes > 0).all(axis=1))) is not None:
            raise Refusal(
                f"{records.locate(row)}: the box is relative to the image, but frame {frames.id_at(frame_rows[row])} "
                "has no width and height. Give them in the labels, or as columns of --frames."
            )
        box = box * sizes
    # The extremes are quick to find, and NaN fails every comparison.
    if box.size and not (box.max() <= LARGEST_COORDINATE and box.min() >= -LARGEST_COORDINATE):
        row = int(np.argmin((np.abs(box) <= LARGEST_COORDINATE).all(axis=1)))
        raise Refusal(
            f"{records.locate(row)}: the box {records.box[row].tolist()} is not four finite numbers "
            f"(up to {LARGEST_COORDINATE:,.0f}). Correct the program that wrote it."
        )
    if (row := first_where((box[:, 2] < 0) | (box[:, 3] < 0))) is not None:
        raise Refusal(
            f"{records.locate(row)}: the box {records.box[row].tolist()}, read as {records.layout}, has a negative "
            "width or height. Correct it, or declare the right layout."
        )
    return np.ascontiguousarray(box, dtype=np.float64)


def check_crowding(records: Records, frames: Frames, frame_rows: Ints) -> None:
    if frame_rows.size > MOST_BOXES_IN_A_FRAME and (boxes := np.bincount(frame_rows)).max() > MOST_BOXES_IN_A_FRAME:
        raise Refusal(
            f"{records.source}: frame {frames.id_at(int(boxes.argmax()))} has {boxes.max():,} boxes, and the limit is "
            f"{MOST_BOXES_IN_A_FRAME:,}. Check the frame ids, or split the image into tiles."
        )


def first_where(mask: Mask | np.bool_) -> int | None:
    return int(mask.argmax()) if mask.any() else None
