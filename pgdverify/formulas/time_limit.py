"""Work under a time limit that holds whatever the work does.

Signals reach only the main thread, and nothing interrupts one long integer operation, so the work runs in
another interpreter. That one starts from this module and never imports the caller's script, which therefore
needs no `__main__` guard. It is kept for the next call, since importing sympy takes longer than most work.
"""

import atexit
import contextlib
import copyreg
import faulthandler
import io
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle

from pgdverify.errors import InputError

# Idle workers by the process that started them: a forked child must not talk to its parent's.
_idle: dict[int, list[subprocess.Popen[bytes]]] = {}


def last_answer[Answer](seconds: float, work: Callable[[], Iterator[Answer]]) -> Answer | None:
    """The last thing that `work` yields within `seconds`, not counting the worker's start; None if nothing.

    An `InputError` in the work is raised here. Any other failure before the first answer is a
    `ChildProcessError`.
    """
    try:
        job = pickle.dumps((seconds, sys.path, _pickled(work)))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"the arguments cannot be copied ({error}); give text or sympy expressions"
        ) from None
    worker, answer, began = _take_worker(), None, time.monotonic()
    assert worker.stdin
    assert worker.stdout
    try:
        worker.stdin.write(job)
        worker.stdin.flush()
        while (message := pickle.load(worker.stdout))[0] == "answer":
            answer = message[1]
    except EOFError, pickle.UnpicklingError, BrokenPipeError:
        _stop(worker)
        if answer is None and time.monotonic() - began < seconds:
            raise ChildProcessError(f"the worker process ended with status {worker.returncode}") from None
        return answer
    except BaseException:
        _stop(worker)
        raise
    _idle.setdefault(os.getpid(), []).append(worker)
    if isinstance(message[1], InputError) or (message[1] and answer is None):
        raise message[1]
    return answer


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        # sympy's undefined functions are classes that say how to be pickled. cloudpickle would look for them
        # in every loaded module, and deprecated modules warn of that.
        registered = isinstance(value, type) and type(value) in copyreg.dispatch_table
        return NotImplemented if registered else super().reducer_override(value)


def _pickled(work: object) -> bytes:
    content = io.BytesIO()
    _Pickler(content).dump(work)
    return content.getvalue()


def _take_worker() -> subprocess.Popen[bytes]:
    with contextlib.suppress(KeyError, IndexError):
        while (worker := _idle[os.getpid()].pop()).poll() is not None:
            _stop(worker)
        return worker
    code = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
    # Its own session keeps a Ctrl-C that is meant for the caller from reaching an idle worker.
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(BrokenPipeError), worker:
        worker.kill()


@atexit.register
def _stop_idle() -> None:
    for worker in _idle.pop(os.getpid(), []):
        _stop(worker)


def serve() -> None:
    """The worker: do jobs until standard input closes."""
    import sympy  # noqa: F401  (loaded before any clock starts)

    jobs, replies = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr

    def reply(kind: str, value: object) -> None:
        replies.write(pickle.dumps((kind, value)))
        replies.flush()

    with open(os.devnull, "w") as nowhere, contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            seconds, sys.path[:], work = pickle.load(jobs)
            # A watchdog thread in C: it needs no interpreter lock, and ends this process even if orphaned.
            faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
            failure: Exception | None = None
            try:
                for answer in pickle.loads(work)():
                    reply("answer", answer)
            except InputError as error:
                failure = error
            except Exception as error:
                failure = ChildProcessError(f"{type(error).__name__}: {error}")
            faulthandler.cancel_dump_traceback_later()
            reply("done", failure)
