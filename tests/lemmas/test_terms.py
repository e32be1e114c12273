"""The kernel's terms against the papers' definitions, evaluated by plain differences in 120 digits."""

import numpy as np
import pytest

import pgdverify as pv
from pgdverify.bounds.activations import activation_bounds
from pgdverify.papers.ding_wang.terms import SequenceTerms, sequence_terms
from pgdverify.papers.shao_wu_liu.terms import EpochTerms, epoch_terms
from pgdverify.symbolic.precise import PreciseProblem

RNG = np.random.default_rng(3)
DATA = pv.Dataset(RNG.uniform(-2, 2, (4, 2)), RNG.uniform(0, 1, 4))
RADIUS = 0.1


def precise_epoch(problem, start, eta):
    precise = PreciseProblem.of(problem)
    norm, samples, network = precise.norm, range(len(problem.data)), problem.network
    outer, width = network.hidden + network.bias, network.inputs.shape[1]
    units = [slice(first, first + width) for first in range(outer, problem.size, width)]
    blocks = [slice(outer), *units]
    rate = precise.context.convert(problem.lam) * 2 / len(samples)

    def hidden(w, j):
        return np.array([precise.definition.activation(w[unit] @ network.inputs[j]) for unit in units])

    path = [np.array([precise.context.convert(w) for w in start])]
    planned = [-eta * np.array(precise.sample_gradient(start, j)) for j in samples]
    for j in samples:
        path.append(path[-1] - eta * np.array(precise.sample_gradient(path[-1], j)))
    made = np.diff(path, axis=0)
    deviations = made - np.array(planned)
    later = range(1, len(path))

    def bracket(done):
        return sum(norm(sum(planned[:done])[u]) + sum(norm(r[u]) for r in deviations[:done]) for u in units)

    def unit_norm(w):
        return max(norm((w * problem.penalised)[unit]) for unit in units)

    changes = [norm(np.subtract(precise.gradient(w), precise.gradient(start))) for w in path[1:-1]]
    return EpochTerms(
        hidden_norm=max(norm(hidden(w, j)) for w in path for j in samples),
        hidden_change=max(
            norm(hidden(path[k], j) - hidden(path[0], j)) / bracket(k) for k in later for j in samples
        ),
        planned=sum(norm(update[block]) for update in planned for block in blocks) / eta,
        deviation=sum(norm(r[block]) for r in deviations for block in blocks) / eta,
        sample_curvature=max(norm(deviations[j]) / eta / norm(path[j] - path[0]) for j in samples[1:]),
        hidden_push=max(
            norm((made[j] / eta + rate * path[j] * problem.penalised)[unit])
            for j in samples
            for unit in units
        ),
        needed_push=max(
            (unit_norm(path[k]) - RADIUS * (1 + rate) ** k) / sum((1 + rate) ** i for i in range(k))
            for k in later
        ),
        unit_norm=max(map(unit_norm, path[1:])),
        outer_norm=max(norm(w[:outer]) for w in path),
        weight_norm=max(map(norm, path)),
        travel=sum(norm(update[block]) for update in made for block in blocks) / eta,
        gradient_change=max(changes),
        curvature=max(change / norm(w - path[0]) for change, w in zip(changes, path[1:-1], strict=True)),
    )


@pytest.mark.parametrize("eta", [2.0, 1e-25])
@pytest.mark.parametrize(
    ("model", "biases"),
    [
        (pv.FeedForward(2, pv.Logistic(1.7), bias=False), True),
        (pv.FeedForward(2, pv.Tanh(), pv.Identity()), False),
        (pv.FeedForward(1, pv.Identity(), pv.Logistic()), True),
    ],
)
def test_epoch_terms(model, biases, eta):
    problem = pv.Problem(model, DATA, pv.L2(0.03, biases))
    start = np.random.default_rng(1).uniform(-1, 1, problem.size)
    measured = epoch_terms(problem.network, start[None], np.array([eta]), problem.lam, RADIUS, 1)[:, 0]
    expected = precise_epoch(problem, start, eta)
    assert EpochTerms(*measured)._asdict() == pytest.approx(
        {name: float(value) for name, value in expected._asdict().items()}, rel=1e-10, abs=0
    )


def precise_sequence(problem, start, move, first, second):
    precise = PreciseProblem.of(problem)
    context, g, inputs = precise.context, precise.definition.activation, problem.network.inputs
    w, move = (np.array([context.convert(x) for x in vector]) for vector in (start, move))

    def totals(weights):
        outputs = [0, *precise.definition.outputs(list(weights))]
        return np.array([weights @ [outputs[j], *row] for j, row in enumerate(inputs)])

    tiny = context.mpf(10) ** -50
    before, change = totals(w), totals(w + move) - totals(w)
    remainder = change - (totals(w + tiny * move) - before) / tiny
    own, passed_on = [], []
    for s, ds, delta, target in zip(before, change, remainder, problem.data.targets, strict=True):
        signal = (g(s) - target) * (g(s + tiny) - g(s)) / tiny
        own.append(((g(s + ds) - target) ** 2 - (g(s) - target) ** 2) / 2 - signal * ds)
        passed_on.append(signal * delta)
    change, remainder = abs(change), abs(remainder)
    lengths = np.array(
        [precise.norm([z, *row]) for z, row in zip([0, *map(g, before)], inputs, strict=False)]
    )
    allowed = precise.norm(move) * lengths + np.append(0, change[:-1]) * first * abs(w[0] + move[0])
    inherited = (remainder * abs(w[0]) + change * abs(move[0])) * first + change**2 * abs(w[0]) * second / 2
    return SequenceTerms(
        max(change),
        change @ change,
        sum(own),
        sum(passed_on),
        sum(map(abs, own + passed_on)),
        max(change / allowed),
        max(remainder[1:] / inherited[:-1]),
    )


@pytest.mark.parametrize("length", [3.0, 1e-20])
@pytest.mark.parametrize("activation", [pv.Logistic(0.8), pv.Tanh(), pv.Identity()])
def test_sequence_terms(activation, length):
    problem = pv.Problem(pv.RecurrentNeuron(activation), DATA, pv.L2(0.03))
    start, move = np.random.default_rng(2).uniform(-1, 1, (2, problem.size)) * [[1], [length]]
    _, first, second = (bound.value.item() for bound in activation_bounds(activation))
    measured = sequence_terms(problem.network, start[None], move[None], first, second)[:, 0]
    expected = precise_sequence(problem, start, move, first, second)
    assert list(measured) == pytest.approx(list(map(float, expected)), rel=1e-10, abs=0)


def test_a_row_does_not_depend_on_its_neighbours():
    problem = pv.Problem(pv.FeedForward(9), DATA, pv.L2(0.03))
    starts = np.random.default_rng(4).uniform(-1, 1, (19, problem.size))
    etas = np.geomspace(1e-3, 1, len(starts))
    together = epoch_terms(problem.network, starts, etas, problem.lam, RADIUS, 2)
    for row in range(len(starts)):
        alone = epoch_terms(problem.network, starts[row, None], etas[row, None], problem.lam, RADIUS, 2)
        np.testing.assert_array_equal(together[:, row], alone[:, 0])
