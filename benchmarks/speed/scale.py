"""`fleet` in Parquet shards, against ten times as much of it.

The larger workload stands where a peer would, so the two take turns, and Speed is how many times longer it takes.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from .processes import Contender, run
from .races import HERE, Race, Workloads

TIMES = 10


def scale(workloads: Workloads) -> Iterator[Race]:
    folders = [_in_shards(workloads, times) for times in (1, TIMES)]

    def race(work: str, arguments: Callable[[Path], list[object]], before: Callable[[], None] = lambda: None) -> Race:
        usual, large = (_python(f"{TIMES} times as much", "-m", "passline", *arguments(own)) for own in folders)
        return Race(f"{work}, fleet in shards", usual, [large], tolerance=None, before_each=before)

    def thaw() -> None:
        for folder in folders:
            (folder / "set.passline").unlink(missing_ok=True)

    yield race("freeze", _freeze, thaw)
    thaw()
    for folder in folders:
        run(_python("freeze", "-m", "passline", *_freeze(folder)))
    yield race("48 cells to results.json", lambda folder: [*_run(folder), "--results-only"])
    yield race("48 cells with PDF", _run)


def _python(name: str, *arguments: object) -> Contender:
    return Contender(name, arguments, lambda output: {})


def _in_shards(workloads: Workloads, times: int) -> Path:
    size = workloads.scale * times
    folder = workloads.store / f"fleet-{workloads.seed}-{size:g}-parquet"
    if not folder.exists():
        unfinished = folder.with_name(f"{folder.name}.partial")
        run(_python("workload", HERE / "workloads.py", "fleet", unfinished, workloads.seed, size, "parquet"))
        unfinished.rename(folder)
    return folder


def _freeze(folder: Path) -> list[object]:
    classes = ("--labels-class-names", folder / "classes.txt", "--labels-first-class-id", 1)
    return ["freeze", folder / "labels", "--frames", folder / "frames.parquet", *classes, "-o", folder / "set.passline"]


def _run(folder: Path) -> list[object]:
    inputs = ("--test-set", folder / "set.passline", "--detections", folder / "detections")
    return ["run", HERE / "fleet.yaml", *inputs, "-o", folder / "out"]
