"""Times checked sweeps: python -m benchmarks.sweeps [cost] [jax] [threads] [million] [falsify]

`cost` and `jax` use CPU time on one thread. The others use the wall clock, so they need a quiet machine.
"""

import resource
import subprocess
import sys
import time
from functools import partial

import numpy as np

import pgdverify as pv
from benchmarks.timing import race
from pgdverify.sweeps.plan import random_starts

OR = pv.Problem(pv.RecurrentNeuron(), pv.datasets.logical_or(), pv.L2(0.01))
PARITY = pv.Problem(pv.FeedForward(3), pv.datasets.parity(3), pv.L2(0.001))
RUNS = 2048
# The second of each pair is the estimate's worst case: nearly every step needs its accurate constant.
WORKLOADS = {
    "batch, 1,000 steps": (OR, pv.Batch(0.5), 1000),
    "batch, 3,000 steps": (OR, pv.Batch(0.5), 3000),
    "online, 200 epochs": (PARITY, pv.Online(0.8, 0.001), 200),
    "online, 2,000 epochs": (PARITY, pv.Online(0.8, 1), 2000),
}
MILLION = """
import pgdverify as pv
problem = pv.Problem(pv.RecurrentNeuron(), pv.datasets.logical_or(), pv.L2(0.01))
result = pv.sweep(problem, pv.Batch(0.5), 1000, seeds=10**6)
assert result.count("monotone", "holds") == 10**6
"""


def best(work, clock=time.process_time, repeats=3):
    """The least time, and the result."""
    times = []
    for _ in range(repeats):
        begun = clock()
        result = work()
        times.append(clock() - begun)
    return min(times), result


def starts_for(problem):
    return random_starts(problem.size, np.arange(RUNS), 0.5)


def cost():
    print(f"A checked sweep over bare training, {RUNS:,} runs")
    for name, (problem, method, steps) in WORKLOADS.items():
        bare, _ = best(partial(pv.train_many, problem, method, steps, starts_for(problem), threads=1))
        checked, _ = best(partial(pv.sweep, problem, method, steps, seeds=RUNS, threads=1))
        print(f"  {name:22}{checked * 1e3:8.0f} ms /{bare * 1e3:6.0f} ms = {checked / bare:.1f}")


def jax():
    from benchmarks import sweep_peer

    print("The same checks in jitted JAX over a checked sweep")
    for name, (problem, method, steps) in WORKLOADS.items():
        checked, result = best(partial(pv.sweep, problem, method, steps, seeds=RUNS, threads=1))
        peer = sweep_peer.recurrent
        if isinstance(method, pv.Online):
            peer = partial(sweep_peer.online, beta=method.beta, hidden=problem.model.hidden)
        network = problem.network
        given = (network.inputs, network.targets, starts_for(problem).T, method.eta, problem.lam)
        for accurate in (True, False):
            compiled = (
                sweep_peer.jax.jit(partial(peer, steps=steps, accurate=accurate)).lower(*given).compile()
            )
            taken, found = best(lambda: sweep_peer.jax.device_get(compiled(*given)), repeats=2)  # noqa: B023
            np.testing.assert_allclose(found["final_error"], result.rows["final_error"], rtol=1e-9)
            assert (found["monotone"] < steps).sum() == result.count("monotone", "violated")
            right = np.isclose(found["constant"], result.rows["constant"], rtol=1e-5, atol=0).mean()
            assert right == 1 or not accurate
            form = "accurate constant" if accurate else f"difference form, right on {right:.0%} of runs"
            print(
                f"  {name:22}{taken * 1e3:8.0f} ms /{checked * 1e3:6.0f} ms = {taken / checked:4.1f}  {form}"
            )


def threads():
    print("Two threads over one")
    for name in ("batch, 1,000 steps", "online, 200 epochs"):
        work = partial(pv.sweep, *WORKLOADS[name], seeds=2**17)
        calls = {f"{count}": partial(work, threads=count) for count in (1, 2)}
        one, two = race(calls, seconds=0, clock=time.perf_counter).values()
        print(f"  {name:22}{one * 1e3:8.0f} ms /{two * 1e3:6.0f} ms = {one / two:.2f}")


def in_new_process(*arguments):
    return best(
        partial(subprocess.run, [sys.executable, *arguments], capture_output=True), time.perf_counter, 1
    )


def million():
    taken, ended = in_new_process("-c", MILLION)
    ended.check_returncode()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print("A million runs of 1,000 steps on OR")
    print(f"  {taken:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {peak:.0f} MB")


def falsify():
    print("pgdverify falsify, unaided")
    for model in ("recurrent", "feedforward"):
        taken, ended = in_new_process("-m", "pgdverify", "falsify", "--model", model)
        assert ended.returncode == 1, ended.stderr
        print(f"  {model:22}{taken:8.1f} s")


if __name__ == "__main__":
    # A child's peak memory starts from its parent's, so the million goes first.
    parts = {part.__name__: part for part in (million, falsify, cost, threads, jax)}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"unknown part {unknown.pop()}; use any of {', '.join(parts)}")
    for name, part in parts.items():
        if name in sys.argv[1:] or len(sys.argv) == 1:
            part()
