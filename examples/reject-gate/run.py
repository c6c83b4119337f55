"""Two builds at a reject gate, on synthetic packs: python examples/reject-gate/run.py [FOLDER]

Build A overlooks one view in eight, but another camera nearly always sees the object. Build B has the better mAP,
but it takes creases in the seal for metal. The threshold that lets those packs through lets real objects through too.
"""

import json
import random
import sys
from pathlib import Path

from passline import api

CLASSES = ("metal", "glass", "stone")
CAMERAS = ("top", "left", "right")
LENGTHS_MM = ((2, 6.9), (7, 25), (25.1, 40))
GOOD_PACKS, SPECIMENS, PIXELS_A_MM = 4000, 450, 5
BUILDS = {"a": {"overlooked": 0.125, "creased": 0.0002}, "b": {"overlooked": 0.005, "creased": 0.005}}


def make_labels(chance: random.Random) -> dict:
    specimens = [
        {
            "specimen": f"S{number:03}",
            "category_id": number // 3 % 3 + 1,
            "length_mm": round(chance.uniform(*LENGTHS_MM[number % 3]), 1),
        }
        for number in range(SPECIMENS)
    ]
    images, annotations = [], []
    for pack, specimen in enumerate([*specimens, *specimens, *[None] * GOOD_PACKS], 1):
        for camera in CAMERAS:
            frame = len(images) + 1
            images.append({"id": frame, "width": 1024, "height": 768, "pack": f"P{pack:04}", "camera": camera})
            if specimen:
                length = specimen["length_mm"] * PIXELS_A_MM
                box = [chance.randrange(100, 700), chance.randrange(100, 500), round(length), round(length * 0.7)]
                annotations.append({"id": len(annotations) + 1, "image_id": frame, "bbox": box, **specimen})
    return {
        "info": {"description": "Synthetic packs"},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)],
    }


def detect(labels: dict, chance: random.Random, overlooked: float, creased: float) -> list[dict]:
    def detection(frame: int, category: int, box: list[float], score: float) -> dict:
        return {"image_id": frame, "category_id": category, "bbox": box, "score": round(min(max(score, 0.05), 1), 4)}

    found, contrast = [], {}
    for label in labels["annotations"]:
        typical = contrast.setdefault(label["specimen"], chance.gauss(0.62 if label["length_mm"] < 7 else 0.8, 0.08))
        if chance.random() > overlooked:
            left, top, width, height = label["bbox"]
            box = [round(left + chance.uniform(-0.08, 0.08) * width, 1), top, width, height]
            found.append(detection(label["image_id"], label["category_id"], box, chance.gauss(typical, 0.03)))
    for image in labels["images"]:
        if chance.random() < 0.02:
            found.append(detection(image["id"], chance.randint(1, 3), [900, 40, 30, 20], chance.gauss(0.25, 0.1)))
        if chance.random() < creased:
            found.append(detection(image["id"], 1, [20, 700, 60, 12], chance.gauss(0.76, 0.06)))
    return found


def main(folder: Path) -> None:
    chance = random.Random(1)
    folder.mkdir(parents=True, exist_ok=True)
    labels = make_labels(chance)
    (folder / "labels.json").write_text(json.dumps(labels))
    api.freeze(folder / "labels.json", output=folder / "packs.set")
    for name, faults in BUILDS.items():
        detections, package = folder / f"detections-{name}.json", folder / f"build-{name}"
        detections.write_text(json.dumps(detect(labels, chance, **faults)))
        protocol = Path(__file__).with_name("protocol.yaml")
        results = api.run(protocol, test_set=folder / "packs.set", detections=detections, output=package)
        recall = results.clauses[0].cells[0].value
        print(
            f"Build {name.upper()}: {results.verdict}. mAP50 {results.summary.map50:.1%}, threshold "
            f"{results.operating_points[0].score}, recall at 7 to 25 mm {recall:.1%}. Report: {package / 'report.pdf'}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "out/reject-gate"))
