"""python twelve_statistics.py CONTENDER FOLDER [WARM_UP_FOLDER]

One contender's 12 COCO statistics through its Python API. The last line printed has them, and the seconds taken.
"""

import json
import sys
import time
from importlib import import_module


def statistics(contender: str, folder: str) -> list[float | None]:
    labels, detections = f"{folder}/labels.json", f"{folder}/detections.json"
    if contender == "passline":
        from passline import api

        return list(api.metrics(labels, detections, toolkit="pycocotools 2.0.11").stats.values())
    peer = import_module(contender.replace("-", "_"))
    truth = peer.COCO(labels)
    evaluation = peer.COCOeval(truth, truth.loadRes(detections), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return [None if value == -1 else float(value) for value in evaluation.stats]


if __name__ == "__main__":
    for warm_up in sys.argv[3:]:
        statistics(sys.argv[1], warm_up)
    started = time.perf_counter()
    figures = statistics(sys.argv[1], sys.argv[2])
    print(json.dumps({"figures": figures, "seconds": time.perf_counter() - started}))
