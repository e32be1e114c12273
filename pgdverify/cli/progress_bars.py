"""Progress on standard error, for work that lasts."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console

from pgdverify import progress
from pgdverify.reports.text import printable

QUIET_SECONDS = 0.7
# Where standard error is a file or a pipe, a plain line is written this often.
LOG_SECONDS = 10.0


@contextmanager
def progress_bars() -> Iterator[None]:
    console = Console(stderr=True)
    depth = 0

    @contextmanager
    def listen(description: str, total: float | None) -> Iterator[progress.Advance]:
        nonlocal depth
        depth += 1
        try:
            with ExitStack() as stack:
                # Work within other work, such as each run of a search, shows no bar of its own.
                yield (
                    _Meter(console, stack, printable(description), total).advance
                    if depth == 1
                    else lambda _: None
                )
        finally:
            depth -= 1

    with progress.listening(listen):
        yield


class _Meter:
    def __init__(self, console: Console, stack: ExitStack, description: str, total: float | None) -> None:
        self._console, self._stack, self._description, self._total = console, stack, description, total
        self._due = time.monotonic() + (QUIET_SECONDS if console.is_terminal else LOG_SECONDS)
        self._done = 0.0
        self._show: progress.Advance | None = None

    def advance(self, amount: float) -> None:
        self._done += amount
        if self._show:
            self._show(amount)
        elif time.monotonic() >= self._due:
            self._start_bar() if self._console.is_terminal else self._log()

    def _start_bar(self) -> None:
        from rich.markup import escape
        from rich.progress import Progress

        bar = self._stack.enter_context(
            Progress(console=self._console, transient=True, redirect_stdout=False)
        )
        task = bar.add_task(escape(self._description), total=self._total, completed=int(self._done))
        self._show = lambda amount: bar.advance(task, amount)

    def _log(self) -> None:
        share = f": {self._done / self._total:.0%}" if self._total else "…"
        self._console.out(f"{self._description}{share}", highlight=False)
        self._due = time.monotonic() + LOG_SECONDS
