"""Times the proof of batch convergence on Table 1 and on real data: `python -m benchmarks.proofs_batch`."""

import time
from collections.abc import Iterator

import numpy as np
from sklearn import datasets

import pgdverify as pv
from benchmarks.proofs_global import SETTINGS
from pgdverify.arguments import Floats
from pgdverify.problems.models import Model
from pgdverify.training.run import Run
from pgdverify.verifier.batch import BatchConvergence


def real_cases() -> Iterator[tuple[str, Model, Floats, Floats, float, float]]:
    """Each η is about the largest that descends: on standardised inputs, then on inputs in [0, 1]."""
    iris, species = datasets.load_iris(return_X_y=True)
    yield "iris", pv.FeedForward(3), iris, species == 1, 0.08, 0.04
    cancer, benign = datasets.load_breast_cancer(return_X_y=True)
    yield "breast cancer", pv.RecurrentNeuron(), cancer, benign, 0.012, 0.012
    yield "breast cancer", pv.FeedForward(4), cancer[:, :10], benign, 0.013, 0.013
    pixels, digits = datasets.load_digits(return_X_y=True)
    pixels = pixels[:1000, np.argsort(-pixels.std(axis=0))]
    yield "digits", pv.FeedForward(4), pixels[:, :10], digits[:1000] % 2, 0.007, 0.007
    yield "digits", pv.RecurrentNeuron(), pixels[:, :48], digits[:1000] % 2, 0.005, 0.005


def timed(run: Run) -> tuple[BatchConvergence, float]:
    began = time.process_time()
    certificate = pv.prove(run)
    if not certificate.statements or not isinstance(certificate.statements[0], BatchConvergence):
        raise SystemExit(f"{run}: {certificate.explanation}")
    return certificate.statements[0], time.process_time() - began


def main() -> None:
    seconds = []
    for eta, slope, lam in SETTINGS:
        problem = pv.Problem(pv.RecurrentNeuron(pv.Logistic(slope)), pv.datasets.logical_or(), pv.L2(lam))
        seconds.append(timed(pv.train(problem, pv.Batch(eta), 5000))[1])
    print(f"Table 1: {seconds[0]:.3f} s with the imports, then at most {max(seconds[1:]):.3f} s\n")
    print(
        "| data | scaling | model | samples | weights | λ | entries | distance | minimiser within | CPU seconds |"
    )
    print("|---" * 10 + "|")
    for name, model, inputs, targets, eta, unit_eta in real_cases():
        scalings = {
            "standard": (inputs - inputs.mean(axis=0)) / inputs.std(axis=0),
            "[0, 1]": (inputs - inputs.min(axis=0)) / np.ptp(inputs, axis=0),
        }
        for scaling, lam in ("standard", 0.1), ("standard", 0.01), ("[0, 1]", 0.01):
            problem = pv.Problem(model, pv.Dataset(scalings[scaling], targets), pv.L2(lam))
            proof, spent = timed(
                pv.train(problem, pv.Batch(eta if scaling == "standard" else unit_eta), 2000)
            )
            print(
                f"| {name} | {scaling} | {model.describe(inputs.shape[1])} | {len(targets)} | {problem.size} | "
                f"{lam} | {proof.entries[0]} to {proof.entries[-1]:,} | {proof.distance:g} | "
                f"{proof.trap.minimiser_within:g} | {spent:.1f} |"
            )


if __name__ == "__main__":
    main()
