"""Checking a plan's chunks on this machine's threads, or on someone else's executor."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, Protocol

from pgdverify.arguments import Floats
from pgdverify.errors import InputError
from pgdverify.kernels.workers import perform
from pgdverify.sweeps.judging import judge_trials, replay_doubtful, suits_survey, survey_trials
from pgdverify.sweeps.plan import Plan
from pgdverify.sweeps.rows import Rows
from pgdverify.sweeps.trials import Trials

type Receive = Callable[[int, Rows], None]

# Enough to keep a large cluster busy, without queueing a million tasks.
MOST_SUBMITTED = 2048
CONNECTION_SECONDS = 10


class Executor(Protocol):
    """A concurrent.futures executor, or a Dask client."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


def on_threads(plan: Plan, chunks: Sequence[int], threads: int, receive: Receive) -> None:
    surveyed: deque[tuple[int, Trials, Rows]] = deque()

    def survey(chunk: int, stop: Floats) -> None:
        trials = plan.trials(plan.rows_of(chunk))
        surveyed.append((chunk, trials, survey_trials(trials, stop)))

    def finish() -> None:
        # On this thread, the only one that Ctrl-C reaches.
        chunk, trials, rows = surveyed.popleft()
        receive(chunk, replay_doubtful(trials, rows))

    # Without a survey, there is nothing for other threads to do but run ahead and fill the memory.
    runs = min(plan.chunk_runs, plan.runs)
    operations = plan.run_operations * runs * suits_survey(plan.problem.network, plan.steps, runs)
    perform([partial(survey, chunk) for chunk in chunks], operations, threads, finish)


def on_executor(plan: Plan, chunks: Sequence[int], executor: Executor, receive: Receive) -> None:
    shared: object = plan
    distributed = sys.modules.get("distributed")
    if distributed is not None and isinstance(executor, distributed.Client):
        # The data travels once, as a task's result: unlike scattered data, that survives the loss of a worker.
        shared = executor.submit(_itself, plan, pure=False)
        executor = executor.get_executor(pure=False)
    waiting = iter(chunks)
    running: dict[Future[Rows], int] = {}
    try:
        while True:
            for chunk in islice(waiting, MOST_SUBMITTED - len(running)):
                running[executor.submit(judge_chunk, shared, chunk)] = chunk
            if not running:
                return
            finished = wait(running, return_when=FIRST_COMPLETED).done
            # A failure is raised last, so that the chunks that finished beside it are kept.
            for future in sorted(finished, key=lambda future: future.cancelled() or bool(future.exception())):
                receive(running.pop(future), future.result())
    finally:
        for future in running:
            future.cancel()


def judge_chunk(plan: Plan, chunk: int) -> Rows:
    return judge_trials(plan.trials(plan.rows_of(chunk)))


def _itself(plan: Plan) -> Plan:
    return plan


@contextmanager
def dask_client(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError("--scheduler needs Dask; install it with: pip install 'dask[distributed]'") from None
    try:
        client = Client(address, timeout=CONNECTION_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error}); give the address that `dask scheduler` prints"
        ) from None
    with client:
        try:
            yield client
        except InputError:
            raise
        except Exception as error:
            # Left alone, it would end the program with the status that means a violation.
            raise InputError(
                f"the cluster at {address} failed ({type(error).__name__}: {error}); check that it is up and that "
                "its workers have this release of pgdverify. With --store, the same command resumes"
            ) from error
