"""`fleet` in Parquet shards, against ten times as much of it.

The larger workload stands where a peer would, so the two take turns, and Speed is how many times longer it takes.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from .processes import run
from .races import HERE, Race, Workloads, passline

TIMES = 10


def scale(workloads: Workloads) -> Iterator[Race]:
    folders = [replace(workloads, scale=workloads.scale * times).folder("fleet", "parquet") for times in (1, TIMES)]

    def race(work: str, arguments: Callable[[Path], list[object]], before: Callable[[], None] = lambda: None) -> Race:
        usual, large = (passline(*arguments(own)) for own in folders)
        large = replace(large, name=f"{TIMES} times as much")
        return Race(f"{work}, fleet in shards", usual, [large], tolerance=None, before_each=before)

    def thaw() -> None:
        for folder in folders:
            (folder / "set.passline").unlink(missing_ok=True)

    yield race("freeze", _freeze, thaw)
    thaw()
    for folder in folders:
        run(passline(*_freeze(folder)))
    yield race("48 cells to results.json", lambda folder: [*_run(folder), "--results-only"])
    yield race("48 cells with PDF", _run)
    for folder in folders:
        _deal_out(folder / "detections", folder / "scattered")
    yield race("48 cells, rows in no order", lambda folder: [*_run(folder, "scattered"), "--results-only"])


def _freeze(folder: Path) -> list[object]:
    classes = ("--labels-class-names", folder / "classes.txt", "--labels-first-class-id", 1)
    return ["freeze", folder / "labels", "--frames", folder / "frames.parquet", *classes, "-o", folder / "set.passline"]


def _deal_out(source: Path, target: Path) -> None:
    """The same rows in as many files, each row in a random one."""
    paths, rng = sorted(source.iterdir()), np.random.default_rng(0)
    target.mkdir(exist_ok=True)
    with ExitStack() as stack:
        files = [stack.enter_context(pq.ParquetWriter(target / own.name, pq.read_schema(own))) for own in paths]
        for table in map(pq.read_table, paths):
            for file, rows in zip(files, np.array_split(rng.permutation(len(table)), len(files)), strict=True):
                file.write_table(table.take(rows))


def _run(folder: Path, detections: str = "detections") -> list[object]:
    inputs = ("--test-set", folder / "set.passline", "--detections", folder / detections)
    return ["run", HERE / "fleet.yaml", *inputs, "-o", folder / "out"]
