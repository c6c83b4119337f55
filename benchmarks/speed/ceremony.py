"""python -m benchmarks.speed.ceremony WORKLOAD FOLDER SEED SCALE

Takes a frozen `fleet` workload through a whole acceptance, and leaves the keys, documents and packages in FOLDER.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import yaml

from passline import api

from . import workloads

ROLES = ("supplier", "customer")
PASSWORD = "only for the benchmark"


def write_rival(path: Path, seed: int, scale: float) -> None:
    """Another build's detections of the same labels."""
    shape = workloads.SHAPES["fleet"]
    frames = max(round(shape.frames * scale), 1)
    labels = workloads.scatter(np.random.default_rng(seed), round(frames * shape.labels_a_frame), frames, shape.classes)
    partial = path.with_suffix(".partial")
    with partial.open("w") as file:
        file.writelines(
            workloads.as_json(workloads.detect(np.random.default_rng([seed, 2]), labels, frames, shape), None)
        )
    partial.rename(path)


def write_terms(workload: Path, folder: Path) -> None:
    """The keys, the protocol, a build record, and a side file for each build."""
    terms = yaml.safe_load(Path(__file__).with_name("fleet.yaml").read_text())
    facts = api.check(Path(__file__).with_name("fleet.yaml"), test_set=workload / "set.passline").test_set
    terms["test_set"] |= {"digest": facts.digest, "held_by": ROLES[1], "sampling": "At random."}
    terms["parties"] = {
        role: {"name": role, "certificates": [api.keygen(role, output=folder / f"{role}.p12", password=PASSWORD)]}
        for role in ROLES
    }
    model = {"name": "Synthetic", "version": "1", "digest": f"sha256:{'0' * 64}"}
    build = {"model": model, "configuration": terms["configuration"], "frames_processed": facts.frames}
    documents = {"protocol": terms, "build": build}
    for name, toolkit in (("detections", "pycocotools 2.0.11"), ("rival", "ultralytics 8.3.0")):
        files = {"labels": str(workload / "labels.json"), "detections": str(workload / f"{name}.json")}
        documents[f"side-{name}"] = files | {"method": {"toolkit": toolkit}}
    for name, document in documents.items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(document, sort_keys=False))


def hold(workload: Path, folder: Path) -> None:
    frozen, agreement = workload / "set.passline", folder / "agreement.pdf"
    agreement_id = api.agree(folder / "protocol.yaml", test_set=frozen, output=agreement)
    (folder / "agreement-id").write_text(agreement_id)

    def sign(path: Path) -> None:
        for role in ROLES:
            api.sign(path, role=role, key=folder / f"{role}.p12", password=PASSWORD, agreement_id=agreement_id)

    sign(agreement)
    for build, package in (("detections", "unsigned"), ("rival", "rival")):
        detections = workload / f"{build}.json"
        api.run(agreement, test_set=frozen, detections=detections, build=folder / "build.yaml", output=folder / package)
    sign(shutil.copytree(folder / "unsigned", folder / "signed"))


if __name__ == "__main__":
    workload, folder = map(Path, sys.argv[1:3])
    if not (workload / "rival.json").exists():
        write_rival(workload / "rival.json", int(sys.argv[3]), float(sys.argv[4]))
    shutil.rmtree(folder, ignore_errors=True)
    write_terms(workload, folder)
    hold(workload, folder)
