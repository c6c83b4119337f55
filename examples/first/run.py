"""Makes a synthetic test set and detections, freezes the set, checks the protocol, and evaluates the build.

The made-up detector is weak on distant pedestrians at night, which the report shows.
"""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

CLIPS, FRAMES_IN_A_CLIP = 240, 10
CLASSES = {1: ("pedestrian", 0.6, 1.7), 2: ("car", 1.8, 1.5), 3: ("truck", 2.5, 3.2)}
PIXELS_FOR_A_METRE_AT_ONE_METRE = 1400


def synthetic_data():
    chance = random.Random(7)
    images, labels, detections = [], [], []
    for frame in range(CLIPS * FRAMES_IN_A_CLIP):
        clip = frame // FRAMES_IN_A_CLIP
        light = "night" if clip % 3 == 0 else "day"
        images.append({"id": frame, "width": 1920, "height": 1080, "clip": f"clip-{clip:03}", "light": light})
        for lane, category in enumerate((1, 2, 1, chance.choice((2, 3)))):
            distance = round(chance.uniform(10, 70), 1)
            width, height = (side * PIXELS_FOR_A_METRE_AT_ONE_METRE / distance for side in CLASSES[category][1:])
            box = [round(number, 1) for number in (60 + 450 * lane, 560 - height / 2, width, height)]
            place = {"image_id": frame, "category_id": category}
            labels.append({"id": len(labels) + 1, **place, "bbox": box, "distance": distance})
            is_hard = category == 1 and light == "night" and distance >= 30
            if chance.random() < 0.99:
                seen = [round(number + chance.gauss(0, 0.025) * box[2 + at % 2], 1) for at, number in enumerate(box)]
                score = chance.betavariate(4, 3) if is_hard else chance.betavariate(9, 2)
                detections.append({**place, "bbox": seen, "score": max(round(score, 4), 0.05)})
        for _ in range(2):
            stray = [round(chance.uniform(0, 1800), 1), round(chance.uniform(700, 950), 1), 40, 90]
            score = max(round(chance.betavariate(1.5, 6), 4), 0.05)
            detections.append({"image_id": frame, "category_id": chance.choice((1, 2)), "bbox": stray, "score": score})
    categories = [{"id": number, "name": name} for number, (name, _, _) in CLASSES.items()]
    info = {"description": "Synthetic boxes for passline's first example"}
    return {"info": info, "images": images, "annotations": labels, "categories": categories}, detections


def passline(folder, command, expected=0):
    print(f"\n$ passline {command}", flush=True)
    if subprocess.run([sys.executable, "-m", "passline", *command.split()], cwd=folder).returncode != expected:
        sys.exit("The example did not end as it should.")


def main():
    folder = Path(sys.argv[1] if sys.argv[1:] else "out/first").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in zip(("labels.json", "detections.json"), synthetic_data(), strict=True):
        (folder / name).write_text(json.dumps(content))
    shutil.copy(Path(__file__).with_name("protocol.yaml"), folder)
    passline(folder, "freeze labels.json -o set.passline")
    passline(folder, "check protocol.yaml --test-set set.passline")
    passline(folder, "run protocol.yaml --test-set set.passline --detections detections.json -o package", expected=3)
    print(f"\nThis synthetic build fails on purpose. Its report is {folder / 'package' / 'report.pdf'}")


if __name__ == "__main__":
    main()
