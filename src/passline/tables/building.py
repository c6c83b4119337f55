"""From what a reader found to validated tables."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passline.base.arrays import NO_ROW, Ints
from passline.base.errors import Refusal, counted, some_of
from passline.tables.columns import Arrow, Attributes, take_all
from passline.tables.cuboids import vehicle_cuboids
from passline.tables.joining import as_ids, classes_by_id, classes_by_name, find_frames, frame_rows
from passline.tables.model import Detections, Frames, Labels, Objects
from passline.tables.records import Locate, Reading, Records, check_crowding, first_where, pixel_boxes


def build_frames(ids: Arrow, attributes: Attributes, source: str, locate: Locate) -> Frames:
    ids = as_ids(ids)
    if not len(ids):
        raise Refusal(f"{source}: there are no frames. A test set needs at least one.")
    if ids.null_count:
        raise Refusal(f"{locate(pc.index(ids.is_null(), True).as_py())}: the frame has no id. Give every frame one.")
    if pc.all(pc.less(ids[:-1], ids[1:]), min_count=0).as_py():
        return Frames(ids, attributes)
    order = pc.sort_indices(ids).to_numpy().astype(np.int64)
    ids = ids.take(order)
    if (at := pc.index(pc.equal(ids[:-1], ids[1:]), True).as_py()) != NO_ROW:
        raise Refusal(
            f"{locate(order[at + 1])}: frame id {ids[at].as_py()} is used twice. A repeated frame would count twice: "
            "remove it, or give it its own id if it is another image."
        )
    return Frames(ids, take_all(attributes, order))


def build_labels(frames: Frames, records: Records, classes: Mapping[int, str] | None = None) -> Labels:
    """`classes` maps the labels' class ids to names; without it the records carry names."""
    frame = frame_rows(records, frames)
    check_crowding(records, frames, frame)
    ids = tuple(sorted(classes)) if classes is not None else None
    names = tuple(classes[number] for number in ids or ()) if classes else ()
    if _are_numbered(records):
        category = classes_by_id(records, names, ids, None)
    else:
        category, names = classes_by_name(records, names)
        ids = ids if ids and len(ids) == len(names) else None
    objects = Objects(
        frame=frame,
        category=category.astype(np.int32, copy=False),
        box=pixel_boxes(records, frames, frame),
        cuboid=vehicle_cuboids(records, frames, frame),
        crowd=records.crowd if records.crowd is not None else np.zeros(frame.size, bool),
        attributes=records.attributes,
    )
    if (frame[1:] < frame[:-1]).any():
        objects = take_objects(objects, np.argsort(frame, kind="stable"))
    return Labels(frames, objects, names, ids, records.source)


def take_objects(objects: Objects, rows: Ints) -> Objects:
    return Objects(
        frame=objects.frame[rows],
        category=objects.category[rows],
        box=objects.box[rows],
        cuboid=None if objects.cuboid is None else objects.cuboid[rows],
        crowd=objects.crowd[rows],
        attributes=take_all(objects.attributes, rows),
    )


def build_detections(records: Records, labels: Labels, reading: Reading) -> Detections:
    records = replace(records, layout=reading.box_layout or records.layout, units=reading.box_units or records.units)
    if records.score is None:
        raise Refusal(f"{records.source}: these boxes have no scores. Give the detector's output here, not labels.")
    if (row := first_where(~np.isfinite(records.score))) is not None:
        raise Refusal(
            f"{records.locate(row)}: the score is {records.score[row]}, not a finite number. "
            "Correct the program that wrote it."
        )
    frame = frame_rows(records, labels.frames, reading.first_frame_id)
    check_crowding(records, labels.frames, frame)
    classes = labels.classes
    if not frame.size:
        category: Ints = np.empty(0, np.int32)
    elif _are_numbered(records):
        category = classes_by_id(records, classes, labels.class_ids, reading.first_class_id)
    else:
        category, classes = classes_by_name(records, classes)
    return Detections(
        frame=frame,
        category=category.astype(np.int32, copy=False),
        box=pixel_boxes(records, labels.frames, frame),
        cuboid=vehicle_cuboids(records, labels.frames, frame),
        score=records.score,
        attributes=records.attributes,
        classes=classes,
        source=records.source,
    )


def with_frame_attributes(labels: Labels, references: Arrow, added: Attributes, source: str, locate: Locate) -> Labels:
    """Join a table with one row for each frame. It may repeat what the labels say, but not contradict it."""
    frames = labels.frames
    rows = find_frames(references, frames)
    if (row := first_where(rows == NO_ROW)) is not None:
        raise Refusal(
            f"{locate(row)}: frame {references[row].as_py()} is not in the test set, which has "
            f"{some_of(frames.ids[:6].to_pylist())}. Give each frame's id or file name, and remove the "
            f"{counted(int((rows == NO_ROW).sum()), 'row')} that the set does not have."
        )
    listed = np.bincount(rows, minlength=len(frames))
    if (row := first_where(listed[rows] > 1)) is not None:
        raise Refusal(f"{locate(row)}: frame {frames.id_at(rows[row])} has more than one row. Keep one.")
    if (missing := np.flatnonzero(listed == 0)).size:
        raise Refusal(
            f"{source}: there is no row for {counted(missing.size, 'frame')} of the test set "
            f"({some_of(map(frames.id_at, missing[:6].tolist()))}). Add a row for every frame."
        )
    order = np.argsort(rows)
    joined = take_all(added, order)
    for name in joined.keys() & frames.attributes.keys():
        old, new = frames.attributes[name], joined[name]
        same = pc.equal(old.to_arrow().cast(pa.string()), new.to_arrow().cast(pa.string())).fill_null(False)
        if (row := first_where(old.present() & ~same.to_numpy(zero_copy_only=False))) is not None:
            raise Refusal(
                f"{locate(order[row])}: {name} is {new.text_at(row)!r} here and {old.text_at(row)!r} in the labels. "
                "Make them agree, or remove the column."
            )
    return replace(labels, frames=Frames(frames.ids, {**frames.attributes, **joined}))


def _are_numbered(records: Records) -> bool:
    return bool(len(records.category) and pa.types.is_integer(as_ids(records.category).type))
