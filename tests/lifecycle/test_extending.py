"""A format, a toolkit and a metric are each added to a copy of the source with one file and one line."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support import clause, coco, label, protocol, save

ROOT = Path(__file__).parents[2]

FORMAT = """
import numpy as np
import pyarrow as pa

from passline.tables.records import Records


def read(files, request):
    rows = np.array([line.split("|") for line in files.text(files.names[0]).splitlines()], float)
    return Records(
        source=files.source,
        locate=lambda row: f"{files.source}, line {row + 1}",
        frame=pa.array(rows[:, 0]),
        category=pa.array(rows[:, 1]),
        box=rows[:, 2:6],
        score=rows[:, 6],
    )
"""
TOOLKIT = """
from dataclasses import replace

from passline.geometry.rectangles import iou_of_corners
from passline.toolkits import voc
from passline.toolkits.toolkit import Behaviour

BEHAVIOURS = (Behaviour(name="padded", rules={"Overlap": "IoU, with 20 pixels added to each side."}),)


def release(name, version, settings):
    return replace(voc.release("voc", "2012", settings), name=name, measure=iou_of_corners(extra_pixel=20))
"""


def add(folder, name, content, opening, line):
    (folder / f"{name}.py").write_text(content)
    registry = (folder / "registry.py").read_text()
    assert registry.count(opening) == 1
    (folder / "registry.py").write_text(registry.replace(opening, f"{opening}\n    {line},"))


def test_one_file_and_one_line_each(tmp_path):
    source = shutil.copytree(ROOT / "src" / "passline", tmp_path / "src" / "passline")
    shutil.copytree(ROOT / "templates", tmp_path / "templates")
    (metric,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "architecture.md").read_text(), re.DOTALL)
    add(source / "acceptance" / "measures", "clean", metric, "_MODULES = (", '"clean"')
    add(source / "toolkits", "padded", TOOLKIT, "_MODULES = {", '"padded": "padded"')
    add(source / "formats", "bars", FORMAT, "_FLAT = (", '_format("bars", "bars", lambda f: bool(f.ending(".bars")))')

    method = {"toolkit": "padded", "integration": "all-point"}
    rules = protocol(clause(), clause("clean_frames", at_least="80%"), method=method)
    rules, labels = save(tmp_path, rules=rules, labels=coco(4, [label(at) for at in range(1, 5)]))
    # Five pixels off, these match only when padded.
    found = [f"{at}|1|5|0|10|10|0.9" for at in range(1, 5)] + ["2|1|200|200|10|10|0.9"]
    (tmp_path / "found.bars").write_text("\n".join(found))

    def passline(*arguments):
        settings = os.environ | {"PYTHONPATH": str(source.parent)}
        command = [sys.executable, "-m", "passline", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)

    done = passline("run", rules, "--test-set", labels, "--detections", "found.bars", "-o", "out")
    assert done.returncode == 3, done.stderr
    clauses = json.loads((tmp_path / "out" / "results.json").read_text())["clauses"]
    assert [own["cells"][0]["ratio"] for own in clauses] == [[4, 4], [3, 4]]
    assert "share of frames without a false positive" in (tmp_path / "out" / "report.html").read_text("utf-8")
    # Opening a package checks that its verdict follows from its figures, as `verify` does.
    done = passline("compare", "out", "out")
    assert done.returncode == 0, done.stderr
