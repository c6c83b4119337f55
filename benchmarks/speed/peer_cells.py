"""python peer_cells.py FOLDER

The counts of the 48 cells of fleet.yaml from ultrafast-pycocotools, as quickly as we know how to get them: typed JSON
decoding, one matching of three classes at two thresholds, the peer's column-wise verdicts, and numpy for the slices.
It checks no input and computes no bound, curve or digest.
"""

import json
import sys
import tempfile
from itertools import product
from operator import attrgetter
from pathlib import Path

import msgspec
import numpy as np
from ultrafast_pycocotools import COCO, COCOeval

SCORE, FARTHEST = 0.4, 100
CAR, WALKER, RIDER = 1, 2, 3
LIGHTS, WEATHERS = ("day", "dusk", "night"), ("clear", "rain", "fog")
RANGES = {"near": (0, 30), "middle": (30, 60), "far": (60, np.inf)}


class Image(msgspec.Struct, gc=False):
    id: int
    width: int
    height: int
    light: str
    weather: str


class Label(msgspec.Struct, gc=False):
    id: int
    image_id: int
    category_id: int
    bbox: msgspec.Raw
    iscrowd: int
    area: float
    distance: float


class Labels(msgspec.Struct):
    info: dict
    images: list[Image]
    annotations: list[Label]
    categories: list[dict]


def by_id(records: list, name: str) -> np.ndarray:
    ids, values = (np.array(list(map(attrgetter(key), records))) for key in ("id", name))
    column = np.zeros(ids.max() + 1, values.dtype)
    column[ids] = values
    return column


def evaluated(labels: Labels, detections: Path) -> COCOeval:
    """The peer ignores labels by area alone, so the distance takes the area's place."""
    labels.annotations = [label for label in labels.annotations if label.category_id <= RIDER]
    for label in labels.annotations:
        label.area = label.distance
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "labels.json")).write_bytes(msgspec.json.encode(labels))
        truth = COCO(path)
    evaluation = COCOeval(truth, truth.loadRes(str(detections)), "bbox")
    settings = evaluation.params
    settings.catIds, settings.iouThrs, settings.maxDets = [CAR, WALKER, RIDER], np.array([0.5, 0.7]), [300]
    settings.areaRng, settings.areaRngLbl = [[0, FARTHEST]], ["all"]
    evaluation.evaluate()
    return evaluation


def cells(folder: Path) -> list[list[int]]:
    """tp and fn of each recall cell, and tp and fp of each precision cell, in the protocol's order."""
    labels = msgspec.json.decode((folder / "labels.json").read_bytes(), type=Labels)
    evaluation = evaluated(labels, folder / "detections.json")
    verdicts = {iou: evaluation.per_instance(iou) for iou in (0.5, 0.7)}
    distance = by_id(labels.annotations, "distance")
    members = {name: (distance >= low) & (distance < high) for name, (low, high) in RANGES.items()}
    for group, names in (("light", LIGHTS), ("weather", WEATHERS)):
        values = by_id(labels.images, group)
        members |= {name: values == name for name in names}

    def count(rows: dict[str, np.ndarray], cell: tuple[str, ...]) -> int:
        return int(np.all([members[name][rows["gt_id" if name in RANGES else "image_id"]] for name in cell], 0).sum())

    def clause(category: int, iou: float, groups: tuple, is_recall: bool = True) -> list[list[int]]:
        found, truth = verdicts[iou]
        kept = (found["category_id"] == category) & (found["score"] >= SCORE)
        hits = only(found, kept & (found["gt_id"] >= 0) & ~found["ignore"])
        objects = only(truth, (truth["category_id"] == category) & ~truth["ignore"])
        others = only(objects, ~np.isin(objects["gt_id"], hits["gt_id"]))
        others = others if is_recall else only(found, kept & (found["gt_id"] < 0))
        return [[count(hits, cell), count(others, cell)] for cell in product(*groups)]

    return [
        *clause(WALKER, 0.5, (RANGES, LIGHTS, WEATHERS)),
        *clause(CAR, 0.7, (RANGES, LIGHTS)),
        *clause(RIDER, 0.5, (["near"], WEATHERS)),
        *clause(WALKER, 0.5, (LIGHTS, WEATHERS), is_recall=False),
    ]


def only(rows: dict[str, np.ndarray], chosen: np.ndarray) -> dict[str, np.ndarray]:
    return {name: rows[name][chosen] for name in ("image_id", "gt_id")}


if __name__ == "__main__":
    print(json.dumps({"figures": [count for cell in cells(Path(sys.argv[1])) for count in cell]}))
