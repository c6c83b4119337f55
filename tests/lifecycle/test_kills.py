"""A process that dies while it writes leaves the old state, and the same command then works."""

from signing.ceremony import killed_while_writing
from support import coco, detection, label, protocol, save

from passline import api


def test_a_killed_freeze(tmp_path):
    (labels,) = save(tmp_path, labels=coco(1, [label(1)]))
    killed_while_writing("freeze", labels, "-o", tmp_path / "set")
    assert not (tmp_path / "set").exists()
    assert api.freeze(labels, output=tmp_path / "set").frames == 1


def test_a_killed_run(tmp_path):
    rules, labels, hit, miss = save(tmp_path, rules=protocol(), labels=coco(1, [label(1)]), hit=[detection(1)], miss=[])
    package, log = tmp_path / "package", tmp_path / "attempts.log"
    options = {"test_set": labels, "output": package, "log": log, "results_only": True}
    api.run(rules, detections=miss, **options)
    before = {path.name: path.read_bytes() for path in package.iterdir()}
    arguments = ("--test-set", labels, "--detections", hit, "--log", log, "--results-only", "-o", package)
    killed_while_writing("run", rules, *arguments)
    assert {path.name: path.read_bytes() for path in package.iterdir()} == before
    assert api.run(rules, detections=[detection(1, score=0.8)], **options).attempt.earlier == ("FAIL", "PASS")
