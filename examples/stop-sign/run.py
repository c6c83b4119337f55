"""Runs the stop-sign starter on synthetic data, from a vehicle-level goal down to each clause's verdict.

The made-up detector meets every requirement in clear air, and loses too many distant signs in the thickest haze.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

import yaml

from passline.base.bundled import bundled

APPROACHES, FRAMES_IN_AN_APPROACH = 1200, 6
HAZE = ("0", "0.25", "0.5")
SIGN_WIDTH_M, PIXELS_FOR_A_METRE_AT_ONE_METRE = 0.75, 2000
SYNTHETIC = {
    "name": "Synthetic approaches to junctions",
    "description": "Generated boxes: 1,200 approaches of 6 frames, half of them with a stop sign. No real images.",
    "sampling": "Drawn at random by examples/stop-sign/run.py. The detections and the haze are synthetic too.",
}


def synthetic_labels():
    chance, images, labels = random.Random(8800), [], []
    for approach in range(APPROACHES):
        first, beside = chance.uniform(70, 95), chance.uniform(2, 5)
        scene = {"approach": f"approach-{approach:04}", "stop_sign": "yes" if approach % 2 else "no"}
        for step in range(FRAMES_IN_AN_APPROACH):
            images.append({"id": len(images), "width": 1920, "height": 1080, **scene})
            if approach % 2:
                distance = round(first - 11 * step, 1)
                scale = PIXELS_FOR_A_METRE_AT_ONE_METRE / distance
                box = [960 + beside * scale, 540 - 1.5 * scale, SIGN_WIDTH_M * scale, SIGN_WIDTH_M * scale]
                place = {"image_id": images[-1]["id"], "category_id": 1, "bbox": [round(side, 1) for side in box]}
                labels.append({"id": len(labels) + 1, **place, "distance": distance})
    info = {"description": SYNTHETIC["description"]}
    return {"info": info, "images": images, "annotations": labels, "categories": [{"id": 1, "name": "stop sign"}]}


def synthetic_detections(labels, haze):
    chance, detections = random.Random(f"haze {haze}"), []

    def add(frame, box, score):
        box, score = [round(side, 1) for side in box], round(min(max(score, 0.01), 1), 4)
        detections.append({"image_id": frame, "category_id": 1, "bbox": box, "score": score})

    for label in labels["annotations"]:
        left, top, width, height = label["bbox"]
        far, wobble = label["distance"] / 80, width * (0.8 if chance.random() < 0.005 + 0.04 * haze else 0.05)
        sides = [side * chance.gauss(1, 0.04) for side in (width, height)]
        score = chance.gauss(0.92 - 0.12 * far - 1.2 * haze * haze * far, 0.07)
        add(label["image_id"], [chance.gauss(left, wobble), chance.gauss(top, wobble), *sides], score)
    for image in labels["images"]:
        if chance.random() < 0.1 + 0.3 * haze:
            add(image["id"], [chance.uniform(0, 900), chance.uniform(200, 600), 30, 30], chance.betavariate(1.5, 6))
    return detections


def passline(folder, command, expected=0):
    print(f"\n$ passline {command}", flush=True)
    if subprocess.run([sys.executable, "-m", "passline", *command.split()], cwd=folder).returncode != expected:
        sys.exit("The example did not end as it should.")


def write_inputs(folder):
    labels = synthetic_labels()
    (folder / "labels.json").write_text(json.dumps(labels))
    for level in HAZE:
        (folder / f"haze-{level}.json").write_text(json.dumps(synthetic_detections(labels, float(level))))
    protocol = yaml.safe_load((bundled("protocols") / "stop-sign.yaml").read_text())
    protocol |= {"title": "Stop-sign detection (synthetic example)", "draft": False, "test_set": SYNTHETIC}
    protocol["classes"]["stop sign"]["labels"] = ["stop sign"]
    (folder / "protocol.yaml").write_text(yaml.safe_dump(protocol, sort_keys=False))


def main():
    folder = Path(sys.argv[1] if sys.argv[1:] else "out/stop-sign").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    write_inputs(folder)
    passline(folder, "freeze labels.json -o set.passline")
    passline(folder, "check protocol.yaml --test-set set.passline")
    runs = " ".join(f"--condition haze:{level}=haze-{level}.json" for level in HAZE[1:])
    passline(folder, f"run protocol.yaml --test-set set.passline --detections haze-0.json {runs} -o package", 3)
    print(f"\nThis synthetic build fails in haze on purpose. Its report is {folder / 'package' / 'report.pdf'}")


if __name__ == "__main__":
    main()
