"""The guards read the limits of the process's cgroup, here from files laid out as Linux lays them out."""

import os

import pytest

import pgdverify as pv
from pgdverify import machine
from pgdverify.kernels.workers import available_threads

HOST = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
VERSION_1 = "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n0::/"


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    def forget():
        machine.memory.cache_clear()
        machine._core_quotas.cache_clear()

    def lay_out(membership, files):
        for name, text in {"cgroup": membership, **files}.items():
            if text is not None:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(f"{text}\n")
        forget()

    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(machine, "HIERARCHY", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    yield lay_out
    forget()


@pytest.mark.parametrize(
    ("membership", "files", "memory", "cores"),
    [
        (None, {}, HOST, 64),
        ("0::/", {"memory.max": "max", "cpu.max": "max 100000"}, HOST, 64),
        ("0::/", {"memory.max": 10**8, "cpu.max": "150000 100000"}, 10**8, 2),
        ("0::/", {"memory.max": 2 * HOST, "cpu.max": "9900000 100000"}, HOST, 64),
        (
            "0::/job/step",
            {"job/memory.max": 10**7, "job/step/memory.max": 10**8, "job/step/cpu.max": "1000 100000"},
            10**7,
            1,
        ),
        (
            VERSION_1,
            {
                "memory/memory.limit_in_bytes": 10**8,
                "cpu/cpu.cfs_quota_us": 300,
                "cpu/cpu.cfs_period_us": 100,
            },
            10**8,
            3,
        ),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, HOST, 64),
    ],
)
def test_the_tightest_limit_counts(cgroup, membership, files, memory, cores):
    cgroup(membership, files)
    assert (machine.memory(), available_threads()) == (memory, cores)


def test_a_history_that_the_container_cannot_hold_is_refused(cgroup):
    cgroup("0::/", {"memory.max": 1_999_999})
    problem = pv.Problem(pv.RecurrentNeuron(), pv.datasets.logical_or(), pv.L2(0.01))
    with pytest.raises(pv.InputError, match=r"the limit is 0\.000999 GB"):
        pv.train(problem, pv.Batch(0.1), 100_000)
