"""Times both global proofs on the 20 settings of Table 1 with λ > 0: `python -m benchmarks.proofs_global`."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import pgdverify as pv

SETTINGS = [(eta, slope, k / 1000) for eta, slope in ((0.8, 0.5), (0.5, 0.8)) for k in range(1, 11)]
HALF_WIDTH = 0.5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, help="default: every core")
    parser.add_argument(
        "--verify", action="store_true", help="also re-check each certificate, which takes minutes"
    )
    arguments = parser.parse_args()

    print(
        "  η  slope      λ  level  points  seconds  descent  seconds" + "  verify  seconds" * arguments.verify
    )
    total, busy, failures = 0.0, 0.0, 0
    for eta, slope, lam in SETTINGS:
        problem = pv.Problem(pv.RecurrentNeuron(pv.Logistic(slope)), pv.datasets.logical_or(), pv.L2(lam))
        # E is highest at this corner, so its level set is the one that matters for the whole box.
        run = pv.train(problem, pv.Batch(eta), steps=1, start=np.full(problem.size, -HALF_WIDTH))
        cpu, began = time.process_time(), time.perf_counter()
        census = pv.prove(run, statements="stationary-points", threads=arguments.threads)
        between = time.perf_counter()
        descent = pv.prove(run, statements="descent-from-box", starts=HALF_WIDTH, threads=arguments.threads)
        ended = time.perf_counter()
        total, busy = total + ended - began, busy + time.process_time() - cpu
        if not (census.statements and descent.statements):
            print(f"{eta:3} {slope:6} {lam:6}  {census.explanation} {descent.explanation}")
            failures += 1
            continue
        (found,) = census.statements
        row = (
            f"{eta:3} {slope:6} {lam:6} {found.level:6.3f} {len(found.points):7} {between - began:8.2f} "
            f"{descent.verdict:>8} {ended - between:8.2f}"
        )
        if arguments.verify:
            results = [_verified(certificate) for certificate in (census, descent)]
            failures += "no" in results
            row += f" {'/'.join(results):>7} {time.perf_counter() - ended:8.1f}"
        print(row, flush=True)
    print(f"Proofs took {total:.1f} s in all, and {busy:.1f} s of CPU; {failures} settings failed.")
    return 1 if failures else 0


def _verified(certificate: pv.Certificate) -> str:
    """Whether Arb re-checks all of it or a part, or it is rejected."""
    with tempfile.TemporaryDirectory() as folder:
        certificate.save(path := Path(folder, "proof.json"))
        result = pv.verify(path)
    return "all" if result.complete else "part" if result.ok else "no"


if __name__ == "__main__":
    raise SystemExit(main())
