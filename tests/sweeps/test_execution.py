"""Threads, executors, Dask, interruption and resumption all give the same rows."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from support.sweeps import OR, assert_same_rows

import pgdverify as pv
from pgdverify import progress
from pgdverify.cli.main import main
from pgdverify.sweeps import plan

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
import os, signal, sys, threading
import numpy as np
import pgdverify as pv

signal.signal(signal.SIGINT, signal.default_int_handler)
data = pv.Dataset(np.ones(({samples}, 1)), np.zeros({samples}))
problem, sweep = pv.Problem(pv.FeedForward(3), data, pv.L2(0.01)), pv.sweep
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    sweep(problem, pv.Online(1e-9), {steps}, seeds={seeds}, store=sys.argv[1])
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.parametrize(("samples", "steps", "seeds"), [(8, 10**12, 40), (20_000, 10**5, 1)])
def test_ctrl_c_stops_and_keeps_no_half_chunk(samples, steps, seeds, tmp_path):
    script = ENDLESS.format(samples=samples, steps=steps, seeds=seeds)
    ended = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, timeout=60
    )
    assert ended.stdout == "stopped\n", ended.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["sweep.json"]


def test_dask_gives_the_same_rows_even_if_a_worker_is_killed(capsys):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        assert_same_rows(sweep(executor=client), sweep())

        line = ["sweep", "--data", "parity", "--steps", "50", "--seeds", "20", "--json"]
        main([*line, "--scheduler", cluster.scheduler_address])
        remote = capsys.readouterr().out
        main(line)
        assert remote == capsys.readouterr().out

        workers, killed_at = list(client.run(os.getpid).values()), []

        def kill_a_worker(done):
            if done and not killed_at:
                os.kill(workers[0], signal.SIGKILL)
                killed_at.append(done)

        with on_progress(kill_a_worker):
            survived = sweep(executor=client, steps=30_000)
        assert killed_at[0] < RUNS / 2
    assert_same_rows(survived, sweep(steps=30_000))
