"""Compiled kernels, and the threads that run them."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, cast

import numba
from numba.core import event

from passline.base import progress

Function = TypeVar("Function", bound=Callable[..., object])
Item = TypeVar("Item")
Result = TypeVar("Result")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: object) -> None:
        progress.announce("Compiling for this machine. It takes a few seconds, and only the first time.")

    def on_end(self, ended: object) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Function) -> Function:
    """Compile once, keep the machine code on disk, and release the interpreter lock while it runs."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def thread_count() -> int:
    """The cores that this process may use, or `PASSLINE_THREADS`."""
    chosen = os.environ.get("PASSLINE_THREADS", "")
    return max(1, int(chosen)) if chosen.isdecimal() else int(numba.config.NUMBA_NUM_THREADS)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on every item. Results keep the items' order, so they never depend on the thread count."""
    tasks = list(items)
    if len(tasks) < 2:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, tasks))
