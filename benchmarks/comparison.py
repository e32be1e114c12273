"""pgdverify against its peers, on one thread."""

from collections.abc import Iterator, Mapping

import numpy as np

from benchmarks import jax_peers, numba_peers
from benchmarks.timing import milliseconds, one_core, print_table, race
from benchmarks.workloads import Workload

# Rounding differs between contestants, and long runs amplify it; a wrong formula shows far above this.
TOLERANCE = 1e-8


def compare(workloads: Mapping[str, Workload], seconds: float, every_variant: bool) -> None:
    header = ("", "workload", "pgdverify", "Numba", "JAX", "ratio", "difference")
    with one_core():
        print_table(header, _rows(workloads, seconds, every_variant))


def _rows(workloads: Mapping[str, Workload], seconds: float, every_variant: bool) -> Iterator[list[str]]:
    for name, workload in workloads.items():
        ours = workload.ours()
        libraries = {"Numba": numba_peers.peers(workload), "JAX": jax_peers.peers(workload)}
        peers = {
            f"{library} {variant}": peer
            for library, variants in libraries.items()
            for variant, peer in variants.items()
        }
        # This first call of each also compiles it.
        expected = ours.history(ours.train())
        scale = np.abs(expected).max(axis=2, keepdims=True)
        worst = 0.0
        for label, peer in peers.items():
            difference = np.max(np.abs(peer.history(peer.train()) - expected) / scale)
            if not difference <= TOLERANCE:
                raise SystemExit(f"{name}: {label} differs from pgdverify by {difference:.1e}")
            worst = max(worst, difference)

        times = race({"ours": ours.train} | {label: peer.train for label, peer in peers.items()}, seconds)
        best = [min(times[label] for label in peers if label.startswith(library)) for library in libraries]
        yield [
            name,
            workload.describe(),
            *map(milliseconds, (times["ours"], *best)),
            f"{min(best) / times['ours']:.2f}×",
            f"{worst:.0e}",
        ]
        if every_variant:
            yield from (["", f"{label}: {milliseconds(times[label])}", *[""] * 5] for label in peers)
