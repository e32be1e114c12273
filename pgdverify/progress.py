"""Progress of long work. The library is silent unless a caller, such as the command line, listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

type Advance = Callable[[float], None]
type Listener = Callable[[str, float | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def task(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Announce work of `total` units; call the result with each amount done."""
    listener = _listener.get()
    return nullcontext(lambda amount: None) if listener is None else listener(description, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
