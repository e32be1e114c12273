"""The Numba variants that stand a chance on a workload."""

from collections.abc import Callable

import numpy as np

from benchmarks import numba_online, numba_recurrent
from benchmarks.numba_activations import activation, inline_exp, library_exp
from benchmarks.workloads import Contestant, Workload
from pgdverify.arguments import Floats

# From this many multiplications in a pass over the samples, BLAS pays.
LARGE = 10_000


def peers(workload: Workload) -> dict[str, Contestant]:
    module = numba_online if workload.hidden else numba_recurrent
    inline = activation(workload.tanh, inline_exp)
    if workload.runs > 1:
        return {
            f"{lanes} lanes": _contestant(workload, module.in_lanes(workload, *inline, lanes), lanes)
            for lanes in (64, 128, 256)
        }
    if len(workload.dataset) * workload.problem.size < LARGE:
        name, method = "scalar", module.scalar
    else:
        name, method = "BLAS", numba_online.wide if workload.hidden else numba_recurrent.long
    return {
        f"{name}, inline exp": _contestant(workload, method(workload, *inline)),
        f"{name}, libm": _contestant(workload, method(workload, *activation(workload.tanh, library_exp))),
    }


def _contestant(workload: Workload, function: Callable[..., None], lanes: int = 1) -> Contestant:
    def train() -> Floats:
        blocks = np.empty((-(-workload.runs // lanes), workload.entries, 3, lanes))
        function(*workload.arrays, blocks)
        return blocks

    def history(blocks: Floats) -> Floats:
        return blocks.transpose(2, 0, 3, 1).reshape(3, -1, workload.entries)[:, : workload.runs]

    return Contestant(train, history)
