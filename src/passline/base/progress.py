"""Long work says how far it is. Nothing is shown unless a caller listens, as the command line does."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeAlias

Advance: TypeAlias = Callable[[int], None]
Listener: TypeAlias = Callable[[str, int | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


def step(name: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """A stretch of work. Call the value that it yields with each amount done, from any thread."""
    listener = _listener.get()
    return listener(name, total) if listener else nullcontext(lambda amount: None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
