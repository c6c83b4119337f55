"""python -m benchmarks.speed.spatial_workloads TOOLKIT FOLDER SEED SCALE

Writes synthetic 3D labels and detections, in the files that the toolkit's users have, and frames.csv.
"""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

CLIP_FRAMES = 40
CAR, WALKER, RIDER = (4.5, 1.9, 1.6), (0.8, 0.7, 1.75), (1.8, 0.7, 1.6)
NUSCENES_CLASSES = {
    **dict.fromkeys(("car", "truck", "bus", "trailer", "construction_vehicle"), CAR),
    **dict.fromkeys(("pedestrian", "traffic_cone"), WALKER),
    **dict.fromkeys(("motorcycle", "bicycle", "barrier"), RIDER),
}

Table = dict[str, np.ndarray]


@dataclass(frozen=True)
class Scene:
    frames: int
    labels_a_frame: int
    detections_a_frame: int
    classes: dict[str, tuple[float, float, float]]
    """Each with its length, width and height."""
    clip_attribute: str
    """The independent unit of the toolkit's starter protocol."""
    files: tuple[str, str]
    write: Callable[[Path, Table, np.ndarray], None]


def scatter(rng: np.random.Generator, count: int, frames: int, scene: Scene) -> Table:
    """Ahead of the vehicle. The n-th class is n times rarer than the first."""
    rarity = np.cumsum(1 / np.arange(1, len(scene.classes) + 1))
    kind = np.searchsorted(rarity, rng.uniform(0, rarity[-1], count))
    sides = np.array(list(scene.classes.values()))[kind] * rng.uniform(0.85, 1.15, (count, 3))
    centre = rng.uniform((4, -35, 0), (60, 35, 1), (count, 3))
    return {
        "frame": np.sort(rng.integers(frames, size=count)),
        "class": np.array(list(scene.classes), object)[kind],
        "cuboid": np.column_stack([centre, sides, rng.uniform(-np.pi, np.pi, count)]).round(3),
    }


def detect(rng: np.random.Generator, labels: Table, frames: int, scene: Scene) -> Table:
    """A tight box on most labels, a loose one on half, and faint clutter. By frame."""
    parts = []
    for chance, error, mean_score in ((0.92, 0.04, 0.8), (0.5, 0.2, 0.25)):
        seen = rng.random(labels["frame"].size) < chance
        found = {name: column[seen] for name, column in labels.items()}
        found["cuboid"] = rng.normal(found["cuboid"], error * np.array([2, 2, 1, 1, 0.5, 0.5, 1])).round(3)
        found["cuboid"][:, 3:6] = found["cuboid"][:, 3:6].clip(0.1)
        parts.append(found | {"score": rng.beta(9 * mean_score, 9 * (1 - mean_score), seen.sum())})
    clutter = max(frames * scene.detections_a_frame - sum(part["score"].size for part in parts), 0)
    parts.append(scatter(rng, clutter, frames, scene) | {"score": rng.beta(1, 12, clutter)})
    order = np.argsort(np.concatenate([part["frame"] for part in parts]), kind="stable")
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}


def by_frame(boxes: Table, ids: np.ndarray, numbers: np.ndarray) -> Iterator[tuple[str, Iterator[tuple]]]:
    """Each frame's id, with the class and the numbers of each of its boxes."""
    starts = np.searchsorted(boxes["frame"], np.arange(ids.size + 1))
    for frame, start, end in zip(ids.tolist(), starts[:-1], starts[1:], strict=True):
        yield frame, zip(boxes["class"][start:end], numbers[start:end].round(5).tolist(), strict=True)


def write_kitti(folder: Path, boxes: Table, ids: np.ndarray) -> None:
    x, y, z, length, width, height, yaw = boxes["cuboid"].T
    middle, foot, pixels = 620 - 300 * y / x, 180 + 1200 / x, 720 / x
    in_image = middle - pixels * width / 2, foot - pixels * height, middle + pixels * width / 2, foot
    in_camera = height, width, length, -y, height / 2 - z, x, -yaw - np.pi / 2
    numbers = np.column_stack(
        [0 * x, 0 * x, yaw, *in_image, *in_camera, *([boxes["score"]] if "score" in boxes else [])]
    )
    folder.mkdir(exist_ok=True)
    for frame, rows in by_frame(boxes, ids, numbers):
        (folder / f"{frame}.txt").write_text("".join(f"{name} {' '.join(map(str, own))}\n" for name, own in rows))


def write_nuscenes(path: Path, boxes: Table, ids: np.ndarray) -> None:
    half_turn, scores = boxes["cuboid"][:, 6] / 2, boxes.get("score", -np.ones(boxes["frame"].size))
    turn = np.column_stack([np.cos(half_turn), 0 * half_turn, 0 * half_turn, np.sin(half_turn)])
    numbers = np.column_stack([boxes["cuboid"][:, [0, 1, 2, 4, 3, 5]], turn, scores])
    with path.open("w") as file:
        file.write('{"meta": {}, "results": {')
        for number, (token, rows) in enumerate(by_frame(boxes, ids, numbers)):
            listed = [
                {"sample_token": token, "translation": own[:3], "size": own[3:6], "rotation": own[6:10]}
                | {"velocity": [0.5, 0.25], "detection_name": name, "detection_score": own[10], "attribute_name": ""}
                for name, own in rows
            ]
            file.write(f'{", " * bool(number)}"{token}": {json.dumps(listed)}')
        file.write("}}")
    pose = {"ego_translation": [0, 0, 0], "ego_rotation": [1, 0, 0, 0], "bicycle_racks": []}
    path.with_name("samples.json").write_text(json.dumps(dict.fromkeys(ids.tolist(), pose)))


def write_table(path: Path, boxes: Table, ids: np.ndarray) -> None:
    sides = ("x_m", "y_m", "z_m", "length_m", "width_m", "height_m", "yaw")
    columns = {"frame": pa.array(ids).take(boxes["frame"]), "class": boxes["class"]}
    columns |= dict(zip(sides, boxes["cuboid"].T, strict=True)) | {
        name: boxes[name] for name in boxes.keys() & {"score"}
    }
    pq.write_table(pa.table(columns), path)


_KITTI_CLASSES = {"Car": CAR, "Pedestrian": WALKER, "Cyclist": RIDER}
_WAYMO_CLASSES = {"VEHICLE": CAR, "PEDESTRIAN": WALKER, "CYCLIST": RIDER}
SCENES = {
    "kitti": Scene(7_500, 7, 50, _KITTI_CLASSES, "sequence", ("labels", "detections"), write_kitti),
    "nuscenes": Scene(6_000, 30, 250, NUSCENES_CLASSES, "scene", ("labels.json", "detections.json"), write_nuscenes),
    "waymo": Scene(
        20_000, 60, 250, _WAYMO_CLASSES, "context_name", ("labels.parquet", "detections.parquet"), write_table
    ),
}


def write(scene: Scene, folder: Path, seed: int, scale: float) -> None:
    rng, frames = np.random.default_rng(seed), max(round(scene.frames * scale), 1)
    labels = scatter(rng, frames * scene.labels_a_frame, frames, scene)
    ids = np.char.mod("f%031d", np.arange(frames))
    folder.mkdir(parents=True, exist_ok=True)
    for name, boxes in zip(scene.files, (labels, detect(rng, labels, frames, scene)), strict=True):
        scene.write(folder / name, boxes, ids)
    clips = np.char.mod("clip%05d", np.arange(frames) // CLIP_FRAMES)
    pyarrow.csv.write_csv(pa.table({"frame": ids, scene.clip_attribute: clips}), folder / "frames.csv")


if __name__ == "__main__":
    write(SCENES[sys.argv[1]], Path(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
