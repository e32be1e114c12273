"""The command line that trains and checks one run of a sweep again."""

import shlex
from collections.abc import Sequence

import numpy as np

from pgdverify import datasets
from pgdverify.data.dataset import Dataset
from pgdverify.errors import InputError
from pgdverify.problems.activations import Logistic
from pgdverify.problems.models import FeedForward
from pgdverify.problems.problem import Problem
from pgdverify.sweeps.tidy import TARGET_COLUMN
from pgdverify.training.train import START_SCALE

SAMPLES_FILE = "samples.csv"


def check_command(
    problem: Problem,
    eta: float,
    beta: float | None,
    steps: int,
    seed: int,
    start_scale: float,
    data: Sequence[str] | None = None,
) -> str:
    """`beta` is None for a batch run."""
    words = ["pgdverify", "check", *(_data_arguments(problem.data) if data is None else data)]
    words += _model_arguments(problem)
    if beta is None and isinstance(problem.model, FeedForward):
        words += ["--method", "batch"]
    options = {"eta": eta, "beta": beta, "lambda": problem.lam, "steps": steps, "seed": seed}
    options["start-scale"] = None if start_scale == START_SCALE else start_scale
    for option, value in options.items():
        if value is not None:
            words += [f"--{option}", repr(value)]
    return shlex.join(words)


def _data_arguments(data: Dataset) -> list[str]:
    for name, known in (("or", datasets.logical_or()), ("parity", datasets.parity())):
        if np.array_equal(data.inputs, known.inputs) and np.array_equal(data.targets, known.targets):
            return ["--data", name]
    inputs = ",".join(str(column + 1) for column in range(data.inputs.shape[1]))
    return [SAMPLES_FILE, "--target", TARGET_COLUMN, "--inputs", inputs]


def _model_arguments(problem: Problem) -> list[str]:
    model = problem.model
    hidden, output = model.activation, model.output_activation
    words = ["--model", "recurrent"]
    if isinstance(model, FeedForward):
        words = ["--model", "feedforward", "--hidden", str(model.hidden)]
    if not isinstance(hidden, Logistic):
        words += ["--activation", hidden.name]
    if output.name != hidden.name:
        words += ["--output", output.name]
    slopes = {layer.slope for layer in (hidden, output) if isinstance(layer, Logistic)}
    if len(slopes) > 1:
        raise InputError("the two layers' slopes differ, which --slope cannot say; replay with run(row)")
    if slopes - {1.0}:
        words += ["--slope", repr(slopes.pop())]
    return words + ["--no-bias"] * (not model.bias) + ["--free-biases"] * problem.network.free_bias
