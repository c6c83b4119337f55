"""A file with a slip in it is read or refused, and never ends in a traceback."""

import json
import random
import re
from contextlib import suppress

import pytest
from support import coco, detection, label

from passline.base.errors import Refusal
from passline.formats import sources
from passline.tables.building import build_detections
from passline.tables.records import Reading

SET = coco([{"file_name": "a.jpg", "width": 64, "height": 48}], [label(1)])
SIZES = {"image": ["a"], "width": [64], "height": [48]}
CORNERS = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox>"
SHAPE = '<box frame="0" label="person" xtl="1" ytl="2" xbr="3" ybr="4"><attribute name="score">1</attribute></box>'
TASK = "<meta><task><start_frame>0</start_frame><stop_frame>1</stop_frame></task></meta>"
OUTLINE = {"label": "person", "points": [[1, 2], [3, 4]], "score": 1, "group_id": 1, "flags": {"a": 1}}
BOX = {"category": "person", "score": 1, "id": 1, "attributes": {"a": 1}, "box2d": {"x1": 1, "y1": 2, "x2": 3, "y2": 4}}
PREDICTION = {"x": 1, "y": 2, "width": 3, "height": 4, "confidence": 1, "class": "person"}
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
]
SLIPS = ["", "null", '""', "[]", "{}", "-1", "1.5", "9" * 19, "9" * 25, "1e999", "NaN", "true", '"x"', "é", " ", "\n"]
TRIES = 40


@pytest.mark.parametrize(("name", "file", "content"), SAMPLES, ids=[own[0] for own in SAMPLES])
def test_a_slip_is_read_or_refused(tmp_path, name, file, content):
    text = content if isinstance(content, str) else json.dumps(content)
    words = list(re.finditer(r'"[^"]*"|[\w.]+|\[[^][]*\]', text)) + list(re.finditer(r"[\w.]+", text))
    declared = {"table": {"box_units": "pixels"}, "yolo": {"class_names": ["person"]}}
    declared["text"] = {"columns": "class,score,x1,y1,x2,y2", "box_units": "pixels"}
    reading, labels = Reading(format=name, **declared.get(name, {})), sources.read_labels(SET, Reading())
    chance, path = random.Random(file + name), tmp_path / file
    for _ in range(TRIES):
        word = chance.choice(words)
        path.write_bytes((text[: word.start()] + chance.choice(SLIPS) + text[word.end() :]).encode())
        with suppress(Refusal):
            found = sources.read_labels(path, reading, frames=SIZES if name == "yolo" else None).objects
            assert (found.box[:, 2:] >= 0).all()
        with suppress(Refusal):
            found = build_detections(sources.read_detections(path, reading), labels, reading)
            assert (found.box[:, 2:] >= 0).all() and (found.frame == 0).all() and (found.category >= 0).all()
