"""Helper processes that decode the blocks of a large JSON file ahead of its reader.

msgspec holds the interpreter lock, so threads would not help. The helpers are fresh interpreters: nothing is forked,
and the user's script is not imported again. They only save time: whatever they do not offer, the reader decodes.
"""

import marshal
import subprocess
import sys
from collections.abc import Generator
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path

import msgspec

from passline.base.compiled import thread_count
from passline.formats.json_blocks import LENGTH_BYTES, Job, Offer, Plan

LEAST_BYTES_EACH = 12 << 20
"""Less than this is decoded sooner than a helper starts."""
MOST_HELPERS = 8
"""The reader could not keep up with more."""

_PROGRAM = "import sys; sys.path[:] = sys.argv[2:]; from passline.formats.json_blocks import serve; serve(sys.argv[1])"
_PIPE_BYTES = 1 << 20
_MOST_GROWTH = 64
"""A message this many times as long as its block is something else, such as a greeting from a wrapper script."""


def offers(descriptor: int, plan: Plan, ends: range) -> Generator[Offer, None, None]:
    """One for each of `ends`, in order, for as long as the helpers last. Closing the generator ends them."""
    count = min(thread_count(), MOST_HELPERS, len(ends) * ends.step // LEAST_BYTES_EACH)
    if count < 2 or not _is_plain_python():
        return
    with ExitStack() as stack, suppress(OSError, EOFError):
        pipes = []
        for share in (ends[number::count] for number in range(count)):
            helper = stack.enter_context(
                _start(descriptor, Job(plan, (share.start, share.stop, share.step), ends.step))
            )
            stack.callback(helper.kill)
            pipes += [helper.stdout] if helper.stdout else []
        for pipe in islice(cycle(pipes), len(ends)):
            if (length := int.from_bytes(pipe.read(LENGTH_BYTES))) > _MOST_GROWTH * ends.step:
                return
            yield marshal.loads(pipe.read(length))


def _is_plain_python() -> bool:
    """In a frozen or embedded program, `sys.executable` would start that program again."""
    return not getattr(sys, "frozen", False) and Path(sys.executable or "").name.lower().startswith("python")


def _start(descriptor: int, job: Job) -> "subprocess.Popen[bytes]":
    paths = [str(Path(__file__).parents[2]), *map(str, sys.path)]
    return subprocess.Popen(
        [sys.executable, "-S", "-c", _PROGRAM, msgspec.json.encode(job).decode(), *paths],
        stdin=descriptor,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        pipesize=_PIPE_BYTES,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
