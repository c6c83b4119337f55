"""python -m benchmarks.speed [GROUP ...] [--shapes NAME ...] [--rounds 3] [--seed 1] [--scale 1]

Each contender runs once while its memory is watched, which also fills the caches. Then they take turns, `--rounds`
times. A ratio is against the faster peer's median time, or the leaner peer's memory. Exits 1 if any figures disagree.
"""

import argparse
import os
import statistics
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import psutil

from . import commands, races, scale
from .processes import Run, run
from .races import PEERS, SHAPES, Race, Workloads

GROUPS = {
    "process": races.whole_process,
    "shuffled": partial(races.whole_process, shuffled=True),
    "warm": races.warm_process,
    "protocol": races.protocols,
    "commands": commands.commands,
    "scale": scale.scale,
}
USUAL = [group for group in GROUPS if group != "scale"]


def hold(race: Race, rounds: int) -> bool:
    """Prints the race's row, and tells whether the figures agree."""
    contenders = [race.ours, *race.peers]
    runs: list[list[Run]] = [[] for _ in contenders]
    for number in range(race.is_warm, rounds + 1):
        for contender, own in zip(contenders, runs, strict=True):
            race.before_each()
            own.append(run(contender, watch_memory=number == 0))
    times = [[own.answer["seconds"] if race.is_warm else own.seconds for own in each[-rounds:]] for each in runs]
    seconds, peaks = [statistics.median(own) for own in times], [each[0].peak_bytes / 1e6 for each in runs]
    costs = [
        f"{median:.2f} s ({min(own):.2f} to {max(own):.2f}){f', {peak:,.0f} MB' if peak else ''}"
        for own, median, peak in zip(times, seconds, peaks, strict=True)
    ]
    answers = [own.answer.get("figures") for each in runs for own in each]
    is_compared = bool(race.peers) and race.tolerance is not None
    agree = not is_compared or all(are_close(answers[0], other, race.tolerance) for other in answers)
    row = (
        race.work,
        costs[0],
        "; ".join(f"{peer.name} {cost}" for peer, cost in zip(race.peers, costs[1:], strict=True)),
        f"{min(seconds[1:]) / seconds[0]:.2f}x" if race.peers else "",
        f"{peaks[0] / min(peaks[1:]):.2f}" if race.peers and all(peaks) else "",
        ("agree" if agree else "DIFFER") if is_compared else "",
    )
    print(f"| {' | '.join(row)} |", flush=True)
    return agree


def are_close(ours: list[float | None], theirs: list[float | None], tolerance: float) -> bool:
    """A peer may give further figures after ours."""
    return 0 < len(ours) <= len(theirs) and all(
        own is other if own is None or other is None else abs(own - other) <= tolerance
        for own, other in zip(ours, theirs, strict=False)
    )


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}; by default all but scale")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="times the usual number of frames")
    parser.add_argument("--store", type=Path, default=Path(tempfile.gettempdir(), "passline-workloads"))
    given = parser.parse_args()
    if set(given.groups) - set(GROUPS) or given.rounds < 1:
        parser.error(f"the groups are {', '.join(GROUPS)}, and there has to be at least one round")
    workloads = Workloads(given.store.resolve(), given.seed, given.scale, given.shapes)
    races.compile_kernels(workloads)
    print(", ".join(f"{name} {version(name)}" for name in ("passline", *PEERS)))
    print(f"{os.cpu_count()} cores, load average {psutil.getloadavg()[0]:.2f}, workloads in {given.store}\n")
    print("| Work | passline | Peers | Speed | Memory | Figures |\n|---|---|---|---|---|---|")
    agreed = [hold(race, given.rounds) for group in given.groups or USUAL for race in GROUPS[group](workloads)]
    print(f"\nLoad average at the end: {psutil.getloadavg()[0]:.2f}")
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    raise SystemExit(main())
