"""A file with a slip in it is read or refused, and never ends in a traceback."""

import io
import json
import random
import re
from contextlib import suppress

import numpy as np
import openpyxl
import pyarrow.parquet
import pytest
from support import coco, detection, label
from toolkits.spatial.made_files import kitti_row, nuscenes_box

from passline.acceptance.plausibility import check_fit
from passline.base.errors import Refusal
from passline.formats import sources
from passline.tables.building import build_detections
from passline.tables.records import Reading

FRAME = {"width": 64, "height": 48, "ego_x": 0, "ego_y": 0, "ego_z": 0, "ego_yaw": 0}
SET = coco([{"file_name": "a.jpg", **FRAME}], [label(1)])
FRAMES = [{"image": "a", **FRAME}]
CORNERS = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox>"
SHAPE = '<box frame="0" label="person" xtl="1" ytl="2" xbr="3" ybr="4"><attribute name="score">1</attribute></box>'
TASK = "<meta><task><start_frame>0</start_frame><stop_frame>1</stop_frame></task></meta>"
OUTLINE = {"label": "person", "points": [[1, 2], [3, 4]], "score": 1, "group_id": 1, "flags": {"a": 1}}
BOX = {"category": "person", "score": 1, "id": 1, "attributes": {"a": 1}, "box2d": {"x1": 1, "y1": 2, "x2": 3, "y2": 4}}
PREDICTION = {"x": 1, "y": 2, "width": 3, "height": 4, "confidence": 1, "class": "person"}
ROW = {"frame": 1, "class": "person", "score": 0.9, "x1": 1, "y1": 2, "x2": 3, "y2": 4}
SCORED = {"name": "b", "coordinate_system": "s", "attributes": {"num": [{"name": "score", "val": 1}]}}
SHAPES = {"bbox": [SCORED | {"val": [5, 5, 2, 2]}], "cuboid": [SCORED | {"val": [9, 0, 0, 0, 0, 0, 4, 2, 1]}]}
MOUNT = {"quaternion": [0, 0, 0, 1], "translation": [1, 0, 2]}
SCENE = {
    "coordinate_systems": {
        "v": {"type": "local_cs", "parent": ""},
        "s": {"type": "sensor_cs", "parent": "v", "pose_wrt_parent": MOUNT},
    },
    "objects": {"7": {"name": "a", "type": "car"}},
    "frames": {"1": {"objects": {"7": {"object_data": SHAPES}}}},
    "frame_intervals": [{"frame_start": 1, "frame_end": 1}],
}


def parquet_bytes(row):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), stream := io.BytesIO())
    return stream.getvalue()


def workbook_bytes(row):
    book = openpyxl.Workbook()
    book.active.append(list(row))
    book.active.append(list(row.values()))
    book.save(stream := io.BytesIO())
    return stream.getvalue()


SAMPLES = [
    ("coco", "a.json", coco(SET["images"], [detection(1)])),
    ("coco", "a.json", [detection(1, file_name="a.jpg")] * 2),
    ("yolo", "a.txt", "0 0.5 0.5 0.1 0.1\n0 0.1 0.1 0.2 0.2 0.3 0.1\n"),
    ("yolo", "a.txt", "0 0.5 0.5 0.1 0.1 0.9\n"),
    ("text", "a.txt", "person 0.9 1 2 3 4\nperson 0.9 1 2 3 4\n"),
    ("kaist", "a.txt", "2,1,2,3,4,0.5\n"),
    ("table", "a.csv", "frame,class,score,x1,y1,x2,y2,clip\n1,1,0.9,1,2,3,4,c\n1,1,0.9,1,2,3,4,c\n"),
    ("table", "a.jsonl", json.dumps(detection(1, clip="c")) + "\n" + json.dumps(detection(1, clip="c"))),
    ("voc", "a.xml", f"<annotation><object><name>person</name><score>1</score>{CORNERS}</object></annotation>"),
    (
        "cvat",
        "a.xml",
        f'<annotations><image name="a">{SHAPE}<polygon label="a" points="1,2;3,4"/></image></annotations>',
    ),
    ("cvat", "a.xml", f'<annotations>{TASK}<track id="1" label="person">{SHAPE}</track></annotations>'),
    ("labelme", "a.json", {"shapes": [OUTLINE], "imagePath": "a.jpg", "imageWidth": 64}),
    ("scalabel", "a.json", [{"name": "a", "videoName": "v", "labels": [BOX]}]),
    ("roboflow", "a.json", {"image": {"width": 64}, "predictions": [PREDICTION]}),
    ("yolo", "a.txt", "0 0.1 0.1 0.2 0.2 0.3 0.1 0.9\n0 0.1 0.1 0.2 0.2 0.3 0.1 0.3 0.2 0.9 4\n"),
    ("voc", "a.xml", f"<!-- é --><annotation a='&#233;'><object><name>&amp;</name>{CORNERS}</object></annotation>"),
    ("voc-results", "comp4_det_test_person.txt", "a 0.9 1 2 3 4\n"),
    ("open-images", "a.csv", "ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\na,person,1,0,0.5,0,0.5,0\n"),
    ("table", "a.csv", 'frame;class;score;bbox;x_m;y_m;z_m;l;w;h;yaw\n1;a;0,9;"[1, 2, 3, 4]";1;2;3;4;5;6;0\n'),
    ("table", "a.parquet", parquet_bytes(ROW)),
    ("table", "a.xlsx", workbook_bytes(ROW)),
    ("kitti", "a.txt", f"{kitti_row(score=0.5)}\n" * 2),
    ("kitti", "a.txt", f"0 1 {kitti_row()}\n1 1 {kitti_row()}\n"),
    ("nuscenes", "a.json", {"results": {"a": [nuscenes_box("car", 1, sample="a", detection_score=0.5)]}}),
    ("openlabel", "a.json", {"openlabel": SCENE}),
]
SLIPS = ["", "null", '""', "[]", "{}", "-1", "1.5", "9" * 19, "9" * 25, "1e999", "NaN", "true", '"x"', "é", " ", "\n"]
DECLARED = {
    "table": {"box_units": "pixels", "box_layout": "xyxy"},
    "yolo": {"class_names": ["person"]},
    "text": {"columns": "class,score,x1,y1,x2,y2", "box_units": "pixels"},
}
TRIES = 50


def damaged(content, chance):
    """A word or list replaced, a byte changed, a stretch lost or repeated, or the end cut off."""
    words = [*re.finditer(rb'"[^"]*"|[\w.]+|\[[^][]*\]', content), *re.finditer(rb"[\w.]+", content)]
    word, (start, end) = chance.choice(words), sorted(chance.choices(range(len(content)), k=2))
    slip = content[: word.start()] + chance.choice(SLIPS).encode() + content[word.end() :]
    changed = content[:start] + chance.randbytes(1) + content[start + 1 :]
    stretches = [content[:start] + content[end:], content[:end] + content[start:], content[:end]]
    return chance.choice([*[slip] * 5, changed, changed, *stretches])


def assert_sound(boxes):
    has_2d = np.isfinite(boxes.box).all(axis=1)
    assert (has_2d | (boxes.cuboid is not None and np.isfinite(boxes.cuboid).all(axis=1))).all()
    assert (boxes.box[has_2d, 2:] >= 0).all() and (boxes.category >= 0).all()


@pytest.mark.parametrize(("name", "file", "content"), SAMPLES, ids=[own[0] for own in SAMPLES])
def test_a_slip_is_read_or_refused(tmp_path, name, file, content):
    whole = (
        content
        if isinstance(content, bytes)
        else (content if isinstance(content, str) else json.dumps(content)).encode()
    )
    labels, chance, path, read = sources.read_labels(SET, Reading()), random.Random(file + name), tmp_path / file, 0
    frames = FRAMES if name in ("yolo", "open-images", "nuscenes") else None
    for attempt in range(TRIES):
        path.write_bytes(damaged(whole, chance) if attempt else whole)
        reading = Reading(format=None if attempt % 4 == 3 else name, **DECLARED.get(name, {}))
        with suppress(Refusal):
            assert_sound(sources.read_labels(path, reading, frames=frames).objects)
            read += 1
        with suppress(Refusal):
            assert_sound(found := build_detections(sources.read_detections(path, reading), labels, reading))
            assert (found.frame == 0).all()
            read += 1
            check_fit(labels, found)
        assert read, "The sample itself has to be read."
