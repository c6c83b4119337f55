"""What is compared with what, and the workloads that it needs."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from .processes import Contender, run

HERE = Path(__file__).parent
PEERS = ("ultrafast-pycocotools", "hotcoco")
SHAPES = ("coco", "crowd", "line", "fleet")
_AP_CLAUSE = "  ranking: {verifies: [found], metric: ap, class: car, at_least: 50%}\n"


@dataclass(frozen=True)
class Race:
    work: str
    ours: Contender
    peers: Sequence[Contender] = ()
    tolerance: float | None = 1e-12
    """How far the figures may differ. None where the peers compute something else."""
    is_warm: bool = False
    before_each: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Workloads:
    store: Path
    seed: int
    scale: float
    shapes: Sequence[str]

    def folder(self, shape: str, shuffled: bool = False) -> Path:
        """Made in a process of its own, and kept for the next time."""
        folder = self.store / f"{shape}-{self.seed}-{self.scale:g}{'-shuffled' * shuffled}"
        if not folder.exists():
            partial, order = folder.with_name(f"{folder.name}.partial"), ["shuffled"] * shuffled
            run(_unread("workload", [HERE / "workloads.py", shape, partial, self.seed, self.scale, *order]))
            partial.rename(folder)
        return folder


def whole_process(workloads: Workloads, shuffled: bool = False) -> Iterator[Race]:
    for shape in workloads.shapes:
        folder = workloads.folder(shape, shuffled)
        work = f"12 statistics, whole process, {shape}{', shuffled' * shuffled}"
        yield Race(work, _metrics(folder), [_twelve(peer, folder) for peer in PEERS])


def warm_process(workloads: Workloads) -> Iterator[Race]:
    for shape in workloads.shapes:
        folders = workloads.folder(shape), replace(workloads, scale=workloads.scale / 100).folder(shape)
        ours, *peers = (_twelve(name, *folders) for name in ("passline", *PEERS))
        yield Race(f"12 statistics, warm process, {shape}", ours, peers, is_warm=True)


def protocols(workloads: Workloads) -> Iterator[Race]:
    if "fleet" in workloads.shapes:
        folder = workloads.folder("fleet")
        script = Contender("script on ultrafast-pycocotools", [HERE / "peer_cells.py", folder])
        ours = _run(HERE / "fleet.yaml", folder, _counts, "--results-only")
        yield Race("48 cells to results.json, fleet", ours, [script], tolerance=0)
        peers = [_twelve(peer, folder) for peer in PEERS]
        ours = _run(HERE / "fleet.yaml", folder, _counts)
        yield Race("48 cells with PDF against 12 statistics, fleet", ours, peers, tolerance=None)
    if "line" in workloads.shapes:
        folder = workloads.folder("line")
        ours = _run(HERE / "line.yaml", folder, _mean_precisions, "--results-only")
        peers = [_twelve(peer, folder) for peer in PEERS]
        yield Race("Protocol to results.json against 12 statistics, line", ours, peers, tolerance=1e-9)


def commands(workloads: Workloads) -> Iterator[Race]:
    """No peer does these."""
    yield Race("--help", _passline("--help"))
    small = replace(workloads, scale=workloads.scale / 100)
    kernels = workloads.store / "kernels"
    for name, ours in (
        ("metrics", _metrics(small.folder("fleet"))),
        ("run", _run(HERE / "fleet.yaml", small.folder("fleet"), _counts, "--results-only")),
    ):
        ours = replace(ours, environment={"NUMBA_CACHE_DIR": str(kernels)})
        yield Race(f"First {name}, compiling", ours, before_each=lambda: shutil.rmtree(kernels, ignore_errors=True))
    with_ap = workloads.store / "fleet-with-ap.yaml"
    with_ap.write_text((HERE / "fleet.yaml").read_text() + _AP_CLAUSE)
    for size, folder in (("1% of fleet", small.folder("fleet")), ("fleet", workloads.folder("fleet"))):
        yield Race(f"freeze, {size}", _freeze(folder), before_each=lambda at=folder: _thaw(at))
        yield Race(f"check, {size}", _passline("check", HERE / "fleet.yaml", "--test-set", _frozen(folder)))
        yield Race(f"48 cells, {size}", _run(HERE / "fleet.yaml", folder, _counts, "--results-only"))
        yield Race(f"48 cells and an AP clause, {size}", _run(with_ap, folder, lambda results: [], "--results-only"))


def _unread(name: str, arguments: Sequence[object]) -> Contender:
    return Contender(name, arguments, lambda output: {})


def _passline(*arguments: object) -> Contender:
    return _unread("passline", ["-m", "passline", *arguments])


def _twelve(name: str, *folders: Path) -> Contender:
    return Contender(name, [HERE / "twelve_statistics.py", name, *folders])


def _metrics(folder: Path) -> Contender:
    ours = _passline("metrics", folder / "labels.json", folder / "detections.json", "--json")
    return replace(ours, answer=lambda output: {"figures": list(json.loads(output)["stats"].values())})


def _freeze(folder: Path) -> Contender:
    return _passline("freeze", folder / "labels.json", "-o", folder / "set.passline")


def _thaw(folder: Path) -> None:
    (folder / "set.passline").unlink(missing_ok=True)


@cache
def _frozen(folder: Path) -> Path:
    _thaw(folder)
    run(_freeze(folder))
    return folder / "set.passline"


def _run(protocol: Path, folder: Path, figures: Callable[[Any], list[float]], *options: str) -> Contender:
    inputs = ("--test-set", _frozen(folder), "--detections", folder / "detections.json")
    ours, results = _passline("run", protocol, *inputs, "-o", folder / "out", *options), folder / "out/results.json"
    return replace(ours, answer=lambda output: {"figures": figures(json.loads(results.read_text()))})


def _counts(results: Any) -> list[float]:
    return [
        cell["counts"][name]
        for clause in results["clauses"]
        for cell in clause["cells"]
        for name in ("tp", "fn" if clause["metric"] == "recall" else "fp")
    ]


def _mean_precisions(results: Any) -> list[float]:
    """The first two of the 12 statistics."""
    return [results["summary"]["map50_95"], results["summary"]["map50"]]
