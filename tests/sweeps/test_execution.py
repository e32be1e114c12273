"""Threads, executors, Dask, interruption and resumption all give the same rows."""

import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from support.sweeps import OR, assert_same_rows

import pgdverify as pv
from pgdverify import progress
from pgdverify.cli.main import main
from pgdverify.sweeps import execution, plan

GRID = {"steps": 300, "eta": [0.5, 15], "lam": [0.001, 0.01], "seeds": 150}
RUNS, CHUNK = 600, 32


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(plan, "MOST_CHUNK_RUNS", CHUNK)


def sweep(problem=OR, **options):
    return pv.sweep(problem, pv.Batch(1), **GRID | options)


@contextmanager
def on_progress(action):
    """Calls `action` with the count of finished runs, each time that it grows."""
    amounts = []

    def advance(amount):
        amounts.append(amount)
        action(sum(amounts))

    @contextmanager
    def listener(description, total):
        yield advance

    with progress.listening(listener):
        yield


def interrupt_at_a_third(done):
    if done >= RUNS // 3:
        raise KeyboardInterrupt


def test_threads_chunks_and_executors_change_nothing(monkeypatch):
    alone = sweep(threads=1)
    assert_same_rows(sweep(threads=3), alone)
    with ThreadPoolExecutor(2) as pool:
        assert_same_rows(sweep(executor=pool), alone)
    monkeypatch.setattr(plan, "MOST_CHUNK_RUNS", 1024)
    assert_same_rows(sweep(), alone)


def test_an_interrupted_sweep_resumes(tmp_path):
    with pytest.raises(KeyboardInterrupt), on_progress(interrupt_at_a_third):
        sweep(store=tmp_path, threads=1)
    seen = []
    with on_progress(seen.append):
        resumed = sweep(store=tmp_path)
    assert RUNS // 3 <= resumed.resumed < RUNS
    assert (seen[0], seen[-1]) == (resumed.resumed, RUNS)
    assert_same_rows(resumed, sweep())
    assert sweep(store=tmp_path).resumed == RUNS


def test_a_store_of_format_1_opens_whole_in_another_release(tmp_path, monkeypatch):
    folder = shutil.copytree(Path(__file__).parent / "files" / "format-1", tmp_path / "store")
    monkeypatch.setattr(plan, "MOST_CHUNK_RUNS", 1024)
    monkeypatch.setattr("pgdverify.sweeps.result.VERSION", "99.0")
    result = sweep(seeds=10, store=folder)
    assert result.resumed == len(result) == 40
    assert result.shares("monotone").ravel().tolist() == [0.0, 0.0, 0.4, 1.0]
    assert result.rows["final_error"][0] == pytest.approx(result.run(0).error[-1], rel=1e-12)
    assert "Release 0.1.0 began this sweep" in result.notes[-1]

    min(folder.glob("chunk-*")).unlink()
    assert sweep(seeds=10, store=folder).resumed == 40 - CHUNK


def test_damaged_chunks_are_checked_again(tmp_path):
    whole = sweep(store=tmp_path)
    cut, flipped, pickled, *_ = sorted(tmp_path.glob("chunk-*"))
    cut.write_bytes(cut.read_bytes()[:1000])
    content = bytearray(flipped.read_bytes())
    content[2000] ^= 1
    flipped.write_bytes(content)
    np.savez(pickled, rows=np.array([{}] * CHUNK))
    again = sweep(store=tmp_path)
    assert again.resumed == RUNS - 3 * CHUNK
    assert_same_rows(again, whole)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"steps": 301}, "steps"),
        ({"eta": [15, 0.5]}, "eta"),
        ({"seeds": range(1, 151)}, "seeds"),
        ({"start_scale": 1}, "start_scale"),
        ({"problem": pv.Problem(pv.RecurrentNeuron(), OR.data, OR.penalty)}, "slope"),
        ({"problem": pv.Problem(OR.model, OR.data, pv.L2(0.01, biases=False))}, "free_biases"),
        (
            {
                "problem": pv.Problem(
                    OR.model, pv.Dataset(OR.data.inputs, [0, 1, 1, 0], name="OR"), OR.penalty
                )
            },
            "data",
        ),
    ],
)
def test_a_store_refuses_other_settings(change, named, tmp_path):
    sweep(store=tmp_path)
    with pytest.raises(pv.InputError, match=rf"other settings \({named}\)"):
        sweep(store=tmp_path, **change)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", "mine", "other files"),
        ("sweep.json", "[1", "damaged"),
        ("sweep.json", json.dumps({"format": 99}), "format 99"),
    ],
)
def test_a_store_leaves_foreign_files_alone(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(pv.InputError, match=message):
        sweep(store=tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, content)]


ENDLESS = """
import contextlib, os, signal, sys, threading, time
import numpy as np
import pgdverify as pv
from pgdverify import progress

def interrupt_at_work():
    # By the processor's time, which passes only while the sweep works.
    began = time.process_time()
    while time.process_time() < began + 0.3:
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGINT)

def listener(description, total):
    if description == "sweeping":
        threading.Thread(target=interrupt_at_work).start()
    return contextlib.nullcontext(lambda amount: None)

signal.signal(signal.SIGINT, signal.default_int_handler)
data = pv.Dataset(np.ones(({samples}, 1)), np.zeros({samples}))
problem = pv.Problem(pv.FeedForward(3), data, pv.L2(0.01))
try:
    with progress.listening(listener):
        pv.sweep(problem, pv.Online(1e-9), {steps}, seeds={seeds}, store=sys.argv[1])
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.parametrize(("samples", "steps", "seeds"), [(8, 10**12, 40), (20_000, 10**5, 1)])
def test_ctrl_c_stops_and_keeps_no_half_chunk(samples, steps, seeds, tmp_path):
    script = ENDLESS.format(samples=samples, steps=steps, seeds=seeds)
    ended = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, timeout=600
    )
    assert ended.stdout == "stopped\n", ended.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["sweep.json"]


def test_an_executor_that_shuts_down_ends_the_sweep_and_loses_no_chunk(tmp_path):
    all_submitted, futures = threading.Event(), []

    class ShutDownDuringTheThirdChunk(ThreadPoolExecutor):
        def submit(self, *call):
            futures.append(super().submit(self.work, len(futures), *call))
            if len(futures) == -(-RUNS // CHUNK):
                all_submitted.set()
            return futures[-1]

        def work(self, place, function, *arguments):
            if place == 2:
                all_submitted.wait()
                self.shutdown(wait=False, cancel_futures=True)
            return function(*arguments)

    pool = ShutDownDuringTheThirdChunk(1)
    with pytest.raises(pv.InputError, match=r"executor stopped .* were cancelled"):
        sweep(executor=pool, store=tmp_path)
    with pytest.raises(pv.InputError, match=r"executor stopped .* after shutdown"):
        sweep(executor=pool, store=tmp_path)
    resumed = sweep(store=tmp_path)
    assert resumed.resumed == 3 * CHUNK
    assert_same_rows(resumed, sweep())


@pytest.mark.parametrize(
    ("refuses", "error", "raised"),
    [
        (True, RuntimeError("closed"), pv.InputError),
        (False, BrokenExecutor("a process died"), pv.InputError),
        (False, MemoryError("too large"), MemoryError),
    ],
)
def test_the_chunks_that_finish_beside_a_failure_are_kept(refuses, error, raised, tmp_path):
    class FailsAtTheThirdChunk:
        submitted = 0

        def submit(self, function, *arguments):
            future, self.submitted = Future(), self.submitted + 1
            if self.submitted != 3:
                future.set_result(function(*arguments))
            elif refuses:
                raise error
            else:
                future.set_exception(error)
            return future

    with pytest.raises(raised, match=str(error)):
        sweep(executor=FailsAtTheThirdChunk(), store=tmp_path)
    assert sweep(store=tmp_path).resumed == (2 * CHUNK if refuses else RUNS - CHUNK)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with cluster.get_client() as client:
        client.wait_for_workers(2)
        yield client


def test_dask_gives_the_same_rows(cluster, client, capsys):
    assert_same_rows(sweep(executor=client), sweep())
    line = ["sweep", "--data", "parity", "--steps", "50", "--seeds", "20", "--json"]
    status = main([*line, "--scheduler", cluster.scheduler_address])
    remote = json.loads(capsys.readouterr().out)
    assert (status, remote) == (main(line), json.loads(capsys.readouterr().out))


@pytest.mark.parametrize(
    ("name", "named"),
    [("pgdverify.__version__", "the worker at tcp://"), ("pgdverify.sweeps.execution.VERSION", "a worker")],
    ids=["there from the start", "seen only by its chunks"],
)
def test_a_worker_of_another_release_is_refused(client, name, named, tmp_path):
    def pretend(release):
        module, _, attribute = name.rpartition(".")
        setattr(importlib.import_module(module), attribute, release)

    client.run(pretend, "0.0.1")
    try:
        with pytest.raises(pv.InputError, match=f"{named}.* has pgdverify 0.0.1, .* of {pv.__version__};"):
            sweep(executor=client, store=tmp_path)
    finally:
        client.run(pretend, pv.__version__)
    assert not list(tmp_path.glob("chunk-*"))


def test_a_client_that_closes_ends_the_sweep(client, monkeypatch, tmp_path):
    # Fewer than the chunks, so that the sweep cannot be done before the client closes.
    monkeypatch.setattr(execution, "MOST_SUBMITTED", 100)
    with on_progress(lambda done: done and client.close()), pytest.raises(pv.InputError, match="stopped"):
        sweep(executor=client, seeds=1000, store=tmp_path)
    assert list(tmp_path.glob("chunk-*"))
    with pytest.raises(pv.InputError, match="the client is closed"):
        sweep(executor=client)


def test_dask_gives_the_same_rows_even_if_a_worker_is_killed(client, monkeypatch):
    # Most chunks are then submitted after the loss, however fast the workers are.
    monkeypatch.setattr(execution, "MOST_SUBMITTED", 4)
    workers = list(client.run(os.getpid).values())

    def kill_a_worker(done):
        if done == CHUNK:
            os.kill(workers.pop(), signal.SIGKILL)

    with on_progress(kill_a_worker):
        survived = sweep(executor=client)
    assert len(workers) == 1
    assert_same_rows(survived, sweep())
