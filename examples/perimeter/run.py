"""Fence cameras by day and night, on synthetic clips: python examples/perimeter/run.py [FOLDER]

One build meets one protocol twice: on a set in which the east camera has no night clips, and on the whole set.
Then six weeks of alerts are compared with the second report.
"""

import json
import random
import sys
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

from passline import api

CAMERAS, SHIFTS = ("gate", "north", "east"), ("day", "night")
CLIPS_A_CELL, FRAMES_A_CLIP = 40, 300
OVERLOOKED = {"day": 0.05, "night": 0.22}
ALARMS_A_CLIP = {"day": 0.02, "night": 0.06}


def record_clip(chance: random.Random, camera: str, shift: str, clip: int) -> tuple[list, list, list]:
    """Its frames, labels and detections."""
    first = clip * FRAMES_A_CLIP + 1
    about = {"width": 1280, "height": 720, "camera": camera, "shift": shift, "clip": f"clip-{clip:03}", "fps": 1}
    frames = [{"id": first + number, "number": number, **about} for number in range(FRAMES_A_CLIP)]
    labels, detections = [], []

    def detect(frame: int, box: list[float], score: float) -> None:
        score = round(min(max(score, 0.05), 1), 4)
        detections.append({"image_id": frame, "category_id": 1, "bbox": box, "score": score})

    enters, height = first + chance.randrange(250), chance.randrange(60, 160)
    for step in range(chance.randrange(15, 25)):
        box = [200 + 30 * step, 300, height * 2 // 5, height]
        labels.append({"id": enters + step, "image_id": enters + step, "category_id": 1, "bbox": box, "track": clip})
        score = chance.gauss(0.3 if chance.random() < OVERLOOKED[shift] else 0.8, 0.1)
        if score > 0.25:
            detect(enters + step, [round(box[0] + chance.uniform(-3, 3), 1), *box[1:]], score)
    if chance.random() < ALARMS_A_CLIP[shift]:
        starts = first + chance.randrange(290)
        for step in range(chance.randrange(1, 8)):
            detect(starts + step, [1100, 80, 30, 70], chance.gauss(0.62, 0.06))
    for frame in chance.sample(frames, 15):
        detect(frame["id"], [60, 500, 30, 70], chance.uniform(0.05, 0.4))
    return frames, labels, detections


def run_on(clips: list[tuple[list, list, list]], folder: Path, name: str) -> None:
    frames, labels, detections = ([row for clip in clips for row in clip[part]] for part in range(3))
    coco = {"images": frames, "annotations": labels, "categories": [{"id": 1, "name": "person"}]}
    test_set, found = folder / f"{name}.set", folder / f"{name}-detections.json"
    found.write_text(json.dumps(detections))
    api.freeze(coco, output=test_set)
    protocol = Path(__file__).with_name("protocol.yaml")
    results = api.run(protocol, test_set=test_set, detections=found, output=folder / name)
    print(f"{name}: {results.verdict}.", *(own.text for own in results.blockers), f"Report: {folder / name}/report.pdf")


def go_live(chance: random.Random, folder: Path) -> None:
    """The north camera goes bad in the fifth week, and the dock camera was never tested."""
    lines = ["time,camera,overridden"]
    for camera, week, _ in product((*CAMERAS, "dock"), range(6), range(60)):
        time = datetime(2026, 3, 9) + timedelta(weeks=week, minutes=chance.randrange(7 * 24 * 60))
        is_overridden = chance.random() < (0.5 if camera == "north" and week >= 4 else 0.02)
        lines.append(f"{time},{camera},{'yes' if is_overridden else 'no'}")
    (folder / "alerts.csv").write_text("\n".join(lines) + "\n")
    found = api.monitor(folder / "whole", folder / "alerts.csv", output=folder / "monitor.html")
    worse = ", ".join(f"{camera.name} in the week of {cell.period}" for camera, cell in found.worse)
    print(f"In service, worse than tested: {worse}. Page: {folder / 'monitor.html'}")


def main(folder: Path) -> None:
    chance = random.Random(1)
    folder.mkdir(parents=True, exist_ok=True)
    plan = list(product(CAMERAS, SHIFTS, range(CLIPS_A_CELL)))
    clips = [record_clip(chance, camera, shift, clip) for clip, (camera, shift, _) in enumerate(plan)]
    run_on([clip for clip, cell in zip(clips, plan, strict=True) if cell[:2] != ("east", "night")], folder, "partial")
    run_on(clips, folder, "whole")
    go_live(chance, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "out/perimeter"))
