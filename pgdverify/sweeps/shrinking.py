"""Making a counterexample small: few steps, samples, units and inputs, and short decimals."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.data.dataset import Dataset
from pgdverify.methods import Online
from pgdverify.problems.models import FeedForward
from pgdverify.problems.problem import Problem
from pgdverify.sweeps.case import Case
from pgdverify.sweeps.rows import Integers
from pgdverify.sweeps.search import Space

type Fails = Callable[[Case], bool]
"""Whether a case is still a counterexample."""

MOST_DIGITS = 6
# A case with more numbers than this will not be read, so they are only rounded together.
MOST_SINGLE_NUMBERS = 300


def shrink(case: Case, space: Space, fails: Fails) -> Case:
    """A failing case from which no one part can be dropped."""
    while True:
        before = case
        if isinstance(case.problem.model, FeedForward):
            case = _drop(case, case.problem.model.hidden, _with_units, fails)
        case = _drop(case, case.problem.data.inputs.shape[1], _with_inputs, fails)
        case = _drop(case, len(case.problem.data), _with_samples, fails)
        case = _shorten_settings(_shorten_numbers(case, fails), space, fails)
        if case is before:
            return case


def fewest_steps(case: Case, step: int, fails: Fails) -> Case:
    """`step` is where the claim fails, or for a limit where it is seen to."""
    lengths = [2**power for power in range(step.bit_length())] + [step, step + 1]
    shorter = (replace(case, steps=steps) for steps in lengths if steps < case.steps)
    return next(filter(fails, shorter), case)


def _drop(case: Case, count: int, keeping: Callable[[Case, Integers], Case], fails: Fails) -> Case:
    """Drop stretches of parts, from half of them down to one at a time."""
    length = count // 2
    while length:
        first = 0
        while first < count and count > length:
            kept = np.delete(np.arange(count), slice(first, first + length))
            if fails(smaller := keeping(case, kept)):
                case, count = smaller, len(kept)
            else:
                first += length
        length //= 2
    return case


def _with_data(case: Case, inputs: Floats, targets: Floats, start: Floats) -> Case:
    problem = Problem(
        case.problem.model, Dataset(inputs, targets, name="shrunk samples"), case.problem.penalty
    )
    return replace(case, problem=problem, start=start)


def _with_samples(case: Case, kept: Integers) -> Case:
    data = case.problem.data
    return _with_data(case, data.inputs[kept], data.targets[kept], case.start)


def _layers(case: Case) -> tuple[Floats, Floats]:
    """w₀, and a row of input weights and bias for each unit that reads the inputs."""
    model = case.problem.model
    units, outer = (model.hidden, model.hidden + model.bias) if isinstance(model, FeedForward) else (1, 1)
    return case.start[:outer], case.start[outer:].reshape(units, -1)


def _with_units(case: Case, kept: Integers) -> Case:
    problem = case.problem
    assert isinstance(problem.model, FeedForward)
    outer, inner = _layers(case)
    start = np.concatenate([outer[kept], outer[len(inner) :], inner[kept].ravel()])
    model = replace(problem.model, hidden=len(kept))
    return replace(case, problem=Problem(model, problem.data, problem.penalty), start=start)


def _with_inputs(case: Case, kept: Integers) -> Case:
    data = case.problem.data
    outer, inner = _layers(case)
    inner = np.column_stack([inner[:, kept], inner[:, data.inputs.shape[1] :]])
    return _with_data(case, data.inputs[:, kept], data.targets, np.concatenate([outer, inner.ravel()]))


def _shorten_numbers(case: Case, fails: Fails) -> Case:
    data = case.problem.data
    numbers = np.concatenate([data.inputs.ravel(), data.targets, case.start])

    def accept(changed: Floats) -> bool:
        nonlocal case, numbers
        inputs, targets, start = np.split(changed, [data.inputs.size, data.inputs.size + len(data)])
        if np.array_equal(changed[: -len(start)], numbers[: -len(start)]):
            shorter = replace(case, start=start)
        else:
            shorter = _with_data(case, inputs.reshape(data.inputs.shape), targets, start)
        if not fails(shorter):
            return False
        case, numbers = shorter, changed
        return True

    # All at once first, which spares a large case most of the single tries.
    for decimals in range(MOST_DIGITS):
        rounded = np.array([round(value, decimals) + 0.0 for value in numbers.tolist()])
        if np.array_equal(rounded, numbers) or accept(rounded):
            break
    for index in range(len(numbers) if len(numbers) <= MOST_SINGLE_NUMBERS else 0):
        for value in _shorter(float(numbers[index])):
            if accept(np.where(np.arange(len(numbers)) == index, value, numbers)):
                break
    return case


def _shorten_settings(case: Case, space: Space, fails: Fails) -> Case:
    """Each stays in the range that was searched, so a fixed one stays as it is."""
    for name, span in (("eta", space.eta), ("beta", space.beta), ("lam", space.lam)):
        if name == "beta" and not isinstance(case.method, Online):
            continue
        for value in _shorter(getattr(case.problem if name == "lam" else case.method, name)):
            if not span.low <= value <= span.high:
                continue
            if name == "lam":
                shorter = replace(case, problem=case.problem.with_lam(value))
            elif name == "eta":
                shorter = replace(case, method=replace(case.method, eta=value))
            else:
                shorter = replace(case, method=Online(case.method.eta, value))
            if fails(shorter):
                case = shorter
                break
    return case


def _shorter(value: float) -> Iterator[float]:
    """Numbers near `value` that are simpler to write, the simplest first."""
    near = {0.0, float(np.sign(value)), float(round(value))}
    near |= {float(f"{value:.{digits}g}") for digits in range(1, MOST_DIGITS + 1)}
    return iter(sorted((x for x in near if _length(x) < _length(value)), key=lambda x: (_length(x), abs(x))))


def _length(value: float) -> float:
    return {0.0: 0.0, 1.0: 0.5}.get(abs(value), len(repr(abs(value)).removesuffix(".0")))
