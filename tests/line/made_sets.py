"""Small synthetic sets whose truth is known without any matching: a label says with what score it was found."""

import json

from passline import api

CLASSES = ("metal", "glass")
STRAY_BOX = [900, 900, 20, 20]


class MadeSet:
    def __init__(self, classes=CLASSES):
        self.classes, self.frames, self.labels, self.strays = classes, [], [], []

    def frame(self, **attributes):
        self.frames.append({"id": len(self.frames) + 1, "width": 1000, "height": 1000, **attributes})
        return self.frames[-1]

    def label(self, frame, score, name=None, size=40, **attributes):
        """A `score` of None is a miss. Labels never overlap each other or a stray."""
        place = frame["labels"] = frame.get("labels", 0) + 1
        box = [place * 100, 10, size, size]
        self.labels.append({"frame": frame, "score": score, "name": name or self.classes[0], "box": box, **attributes})

    def stray(self, frame, score, name=None):
        self.strays.append({"frame": frame, "score": score, "name": name or self.classes[0], "box": STRAY_BOX})

    def coco(self):
        annotations = [
            {key: value for key, value in label.items() if key not in ("frame", "score", "name", "box")}
            | {"id": number, **self._placed(label)}
            for number, label in enumerate(self.labels, 1)
        ]
        categories = [{"id": number, "name": name} for number, name in enumerate(self.classes, 1)]
        return {"images": self.frames, "annotations": annotations, "categories": categories}

    def detections(self):
        found = [row for row in self.labels + self.strays if row["score"] is not None]
        return [self._placed(row) | {"score": row["score"]} for row in found]

    def protocol(self, clauses, unit="frame", rule="observed", point=None, **more):
        content = {
            "passline": 1,
            "id": "T",
            "revision": "A",
            "title": "Synthetic",
            "method": {"toolkit": "pycocotools 2.0.11", "integration": "101-point"},
            "configuration": {"min_score": 0, "nms_iou": "none", "max_detections": 100},
            "classes": {name: {"iou": 0.5} for name in self.classes},
            "operating_points": {"p": point or {"score": 0.5}},
            "decision": {"rule": rule, "independent_unit": unit},
            "requirements": {"R": {"text": "It works."}},
            "clauses": {
                f"C{number}": {"verifies": "R", "class": list(self.classes), "at": "p", **clause}
                for number, clause in enumerate(clauses, 1)
            },
        }
        return json.dumps(content | more).encode()

    def run(self, *clauses, output=None, **settings):
        protocol = self.protocol(clauses, **settings)
        return api.run(protocol, test_set=self.coco(), detections=self.detections(), output=output)

    def cell(self, clause, **settings):
        return self.run(clause, **settings).clauses[0].cells[0]

    def _placed(self, row):
        return {"image_id": row["frame"]["id"], "category_id": self.classes.index(row["name"]) + 1, "bbox": row["box"]}


def is_found(row, threshold=0.5):
    return row["score"] is not None and row["score"] >= threshold


def members(attribute, *values):
    return {str(value): {attribute: value} for value in values}
