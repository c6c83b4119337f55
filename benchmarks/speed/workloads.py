"""python -m benchmarks.speed.workloads SHAPE FOLDER SEED SCALE [shuffled]

Writes labels.json and detections.json, both synthetic. Frames come in clips, each with its own light and weather.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

IMAGE = np.array([1920, 1080])
CLIP_FRAMES = 100
WEATHER = {"clear": 0.7, "rain": 0.2, "fog": 0.1}
LIGHT = {"day": 0.6, "dusk": 0.1, "night": 0.3}

Table = dict[str, np.ndarray]


@dataclass(frozen=True)
class Shape:
    frames: int
    classes: int
    labels_a_frame: float
    detections_a_frame: int


SHAPES = {
    "coco": Shape(5_000, 80, 7.4, 100),
    "crowd": Shape(2_000, 1, 150, 300),
    "line": Shape(1_000_000, 4, 0.02, 1),
    "fleet": Shape(100_000, 8, 12, 50),
}


def scatter(rng: np.random.Generator, count: int, frames: int, classes: int) -> Table:
    """Boxes anywhere, smaller when farther. The n-th class is n times rarer than the first."""
    rarity = np.cumsum(1 / np.arange(1, classes + 1))
    distance = rng.uniform(3, 120, count)
    sides = rng.uniform(900, 2400, (count, 2)) / distance[:, None]
    return {
        "image_id": np.sort(rng.integers(frames, size=count)) + 1,
        "category_id": np.searchsorted(rarity, rng.uniform(0, rarity[-1], count)) + 1,
        "bbox": np.hstack([rng.uniform(0, IMAGE - sides), sides]).round(2),
        "distance": distance.round(1),
    }


def echo(rng: np.random.Generator, labels: Table, chance: np.ndarray, error: float, mean_score: float) -> Table:
    """A detection of some of the labels, off by `error` of the box's size."""
    seen = rng.random(chance.size) < chance
    found = {name: column[seen] for name, column in labels.items()}
    box = rng.normal(found["bbox"], error * found["bbox"][:, [2, 3, 2, 3]])
    box[:, 2:] = box[:, 2:].clip(1)
    return found | {"bbox": box.round(2), "score": rng.beta(9 * mean_score, 9 * (1 - mean_score), len(box))}


def detect(rng: np.random.Generator, labels: Table, frames: int, shape: Shape) -> Table:
    """A tight box on most labels, a loose one on half, and faint clutter. By frame, then falling score."""
    chance = 0.99 - labels["distance"] / 900
    parts = [echo(rng, labels, chance, 0.05, 0.8), echo(rng, labels, 0.6 * chance, 0.14, 0.25)]
    clutter = max(frames * shape.detections_a_frame - sum(part["score"].size for part in parts), 0)
    parts.append(scatter(rng, clutter, frames, shape.classes) | {"score": rng.beta(1, 12, clutter)})
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    found["score"] = found["score"].round(5)
    order = np.lexsort([-found["score"], found["image_id"]])
    return {name: found[name][order] for name in ("image_id", "category_id", "bbox", "score", "distance")}


def images(rng: np.random.Generator, frames: int) -> Table:
    ids = np.arange(1, frames + 1)
    clip = (ids - 1) // CLIP_FRAMES
    light, weather = (rng.choice(list(own), clip[-1] + 1, p=list(own.values()))[clip] for own in (LIGHT, WEATHER))
    return {
        "id": ids,
        "file_name": np.char.mod("%08d.jpg", ids),
        "width": np.full(frames, IMAGE[0]),
        "height": np.full(frames, IMAGE[1]),
        "sequence": np.char.mod("clip%05d", clip),
        "light": light,
        "weather": weather,
    }


def as_json(table: Table, shuffler: np.random.Generator | None) -> Iterator[str]:
    """In pieces, spelled as Python's json module does."""
    count = len(next(iter(table.values())))
    order = shuffler.permutation(count) if shuffler else np.arange(count)
    yield "["
    for start in range(0, count, 20_000):
        rows = zip(*(column[order[start : start + 20_000]].tolist() for column in table.values()), strict=True)
        yield ", " * bool(start) + json.dumps([dict(zip(table, row, strict=True)) for row in rows])[1:-1]
    yield "]"


def write(shape: Shape, folder: Path, seed: int, scale: float, shuffled: bool) -> None:
    rng, frames = np.random.default_rng(seed), max(round(shape.frames * scale), 1)
    shuffler = np.random.default_rng([seed, 1]) if shuffled else None
    labels = scatter(rng, round(frames * shape.labels_a_frame), frames, shape.classes)
    count = labels["distance"].size
    annotations = {"id": np.arange(1, count + 1), **labels}
    annotations |= {"area": labels["bbox"][:, 2:].prod(axis=1).round(2), "iscrowd": rng.binomial(1, 0.01, count)}
    categories = [{"id": number, "name": f"class{number}"} for number in range(1, shape.classes + 1)]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "labels.json").open("w") as file:
        file.writelines(['{"info": {"description": "Synthetic"}, "images": ', *as_json(images(rng, frames), shuffler)])
        file.writelines([', "annotations": ', *as_json(annotations, shuffler)])
        file.write(f', "categories": {json.dumps(categories)}}}')
    with (folder / "detections.json").open("w") as file:
        file.writelines(as_json(detect(rng, labels, frames, shape), shuffler))


if __name__ == "__main__":
    write(SHAPES[sys.argv[1]], Path(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]), "shuffled" in sys.argv[5:])
