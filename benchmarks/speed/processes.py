"""Running one contender, for its time or for its memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import psutil

_VERDICT_CODES = (0, 3, 4)
_SAMPLE_SECONDS = 0.01
# An installed package has its bytecode, so a checkout is allowed to keep its own.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def last_line(output: str) -> dict[str, Any]:
    return json.loads(output.splitlines()[-1])


@dataclass(frozen=True)
class Contender:
    name: str
    arguments: Sequence[object]
    """To the Python interpreter."""
    answer: Callable[[str], dict[str, Any]] = last_line
    """From what it printed to its `figures` and, where it times itself, its `seconds`."""
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    answer: dict[str, Any]


def run(contender: Contender, watch_memory: bool = False) -> Run:
    """Watching takes time from the contender, so a run that is watched is not one to time."""
    command, peak = [sys.executable, *map(str, contender.arguments)], 0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors, env={**_ENVIRONMENT, **contender.environment})
        while watch_memory and process.poll() is None:
            peak = max(peak, _resident_bytes(process.pid))
            time.sleep(_SAMPLE_SECONDS)
        code = process.wait()
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if code not in _VERDICT_CODES:
            raise SystemExit(f"{' '.join(command)} ended with code {code}:\n{errors.read()}")
        return Run(seconds, peak, contender.answer(output.read()))


def _resident_bytes(pid: int) -> int:
    """Summed over it and all that it started, so pages that they share count once for each."""
    total = 0
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for own in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                total += own.memory_info().rss
    return total
