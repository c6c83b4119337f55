"""What is compared with what, and the workloads that it needs."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from .processes import Contender, run

HERE = Path(__file__).parent
PEERS = ("ultrafast-pycocotools", "hotcoco")
SHAPES = ("coco", "crowd", "line", "fleet")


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

    def folder(self, shape: str, form: str = "", maker: str = "workloads.py") -> Path:
        """Made in a process of its own, and kept for the next time. `form` may be `shuffled` or `parquet`."""
        folder = self.store / f"{shape}-{self.seed}-{self.scale:g}{form and f'-{form}'}"
        if not folder.exists():
            partial = folder.with_name(f"{folder.name}.partial")
            run(unread("workload", [HERE / maker, shape, partial, self.seed, self.scale, form]))
            partial.rename(folder)
        return folder


def compile_kernels(workloads: Workloads) -> None:
    """Or a fresh installation's first race would measure the compiler's memory."""
    folder = replace(workloads, scale=workloads.scale / 100).folder("fleet")
    run(_metrics(folder))
    run(_run(HERE / "fleet.yaml", folder, _counts, "--results-only"))


def whole_process(workloads: Workloads, shuffled: bool = False) -> Iterator[Race]:
    for shape in workloads.shapes:
        folder = workloads.folder(shape, "shuffled" if shuffled else "")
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


def unread(name: str, arguments: Sequence[object]) -> Contender:
    return Contender(name, arguments, lambda output: {})


def passline(*arguments: object) -> Contender:
    return unread("passline", ["-m", "passline", *arguments])


def _twelve(name: str, *folders: Path) -> Contender:
    return Contender(name, [HERE / "twelve_statistics.py", name, *folders])


def _metrics(folder: Path) -> Contender:
    ours = passline("metrics", folder / "labels.json", folder / "detections.json", "--json")
    return replace(ours, answer=lambda output: {"figures": list(json.loads(output)["stats"].values())})


@cache
def frozen(folder: Path) -> Path:
    (folder / "set.passline").unlink(missing_ok=True)
    run(passline("freeze", folder / "labels.json", "-o", folder / "set.passline"))
    return folder / "set.passline"


def _run(protocol: Path, folder: Path, figures: Callable[[Any], list[float]], *options: str) -> Contender:
    inputs = ("--test-set", frozen(folder), "--detections", folder / "detections.json")
    ours, results = passline("run", protocol, *inputs, "-o", folder / "out", *options), folder / "out/results.json"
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
