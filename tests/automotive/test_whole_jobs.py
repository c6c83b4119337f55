"""The stop-sign example, and a 3D acceptance from freezing to verifying."""

import random
import runpy
from pathlib import Path

import pytest
from automotive.scenes import PIXELS, car, crowded_scene, rules, table
from report.documents import page_texts
from signing.ceremony import PASSWORD, make_key
from support import build_record

from passline import api
from passline.base.bundled import bundled

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "stop-sign" / "run.py"


@pytest.mark.parametrize("name", ["stop-sign", "kitti", "nuscenes", "waymo"])
def test_a_starter_is_a_sound_draft(name):
    findings = {own.code for own in api.check(bundled("protocols") / f"{name}.yaml").findings}
    assert findings - {"class-not-judged"} == {"draft"}


def test_the_stop_sign_build_fails_in_haze_alone(tmp_path):
    runpy.run_path(str(EXAMPLE))["write_inputs"](tmp_path)
    files = {"test_set": tmp_path / "labels.json", "detections": tmp_path / "haze-0.json"}
    haze = {level: tmp_path / f"haze-{level}.json" for level in ("0.25", "0.5")}
    results = api.run(tmp_path / "protocol.yaml", conditions={"haze": haze}, **files)
    failed = [(own.id, cell.where) for own in results.clauses for cell in own.cells if cell.verdict != "PASS"]
    assert failed == [("C6", {"haze": "0.5"})]
    verdicts = {own.id: own.verdict for own in results.requirements}
    assert verdicts == {"G1": "FAIL", "SR1": "FAIL", "SR2": "PASS", "SR3": "PASS", "MLR1": "PASS", "MLR2": "FAIL"}
    assert not results.findings
    draft = api.init(files["test_set"], template="stop-sign").encode()
    assert len(api.run(draft, **files).clauses) == 8


def test_a_3d_run_is_frozen_agreed_signed_and_verified(tmp_path):
    labels, detections = crowded_scene(random.Random(8), 60)
    frozen, agreement, package = tmp_path / "set.passline", tmp_path / "agreement.pdf", tmp_path / "package"
    digest = api.freeze(table(labels), output=frozen, labels_as=PIXELS).digest
    turned = [labels[0] | {"yaw": 1.0}, *labels[1:]]
    assert api.freeze(table(turned), output=tmp_path / "other", labels_as=PIXELS).digest != digest

    keys = {role: make_key(role) for role in ("supplier", "oem")}
    terms = rules(
        car(for_each=["noise"], at_least="5%"),
        car("error_quantile", quantile="80%", at_most="2 m"),
        toolkit="waymo",
        rule="confidence-bound",
        matching={"iou_3d": 0.3, "tolerance": "1.5 m", "stricter": {"iou_3d": 0.4, "where": {"box.range": {"to": 20}}}},
        conditions={"noise": {"levels": ["none", "2 cm"], "nominal": "none"}},
        test_set={"digest": digest, "held_by": "oem", "description": "Synthetic.", "sampling": "At random."},
        parties={role: {"name": role, "certificates": key.fingerprint} for role, key in keys.items()},
    )
    (tmp_path / "protocol.yaml").write_bytes(terms)
    agreement_id = api.agree(tmp_path / "protocol.yaml", test_set=frozen, output=agreement)

    def sign(path):
        for role, key in keys.items():
            api.sign(path, role=role, key=key.saved(tmp_path), password=PASSWORD, agreement_id=agreement_id)

    sign(agreement)
    data = {
        "test_set": frozen,
        "detections": table(detections),
        "conditions": {"noise": {"2 cm": table(detections[1:])}},
    }
    results = api.run(agreement, build=build_record(60), output=package, detections_as=PIXELS, **data)
    unfrozen = api.run(terms, **data | {"test_set": table(labels)}, labels_as=PIXELS, detections_as=PIXELS)
    assert (results.verdict, results.clauses) == ("PASS", unfrozen.clauses)
    sign(package)
    verified = api.verify(package, agreement_id=agreement_id, **data)
    assert (verified.exit_code, verified.recomputed) == (0, "same")
    other = data | {"conditions": {"noise": {"2 cm": table(detections[2:])}}}
    assert api.verify(package, agreement_id=agreement_id, **other).recomputed == "different"
    assert "Matching rule against tolerance" in page_texts(package / "report.pdf")[0]
