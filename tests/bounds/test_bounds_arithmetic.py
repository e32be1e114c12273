"""The bounds' reference figures, rounding, overflow and independence between runs."""

import math
import tracemalloc
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from support.bounds import epoch_extent

from pgdverify import datasets
from pgdverify.bounds import a_priori as bounds
from pgdverify.bounds import activations as activation_bounds
from pgdverify.bounds.a_priori import Extent
from pgdverify.bounds.network import gamma_from_hessians
from pgdverify.bounds.upper import Upper, final_value, recurrence
from pgdverify.data.dataset import Dataset
from pgdverify.errors import InputError
from pgdverify.problems.activations import Identity, Logistic, Tanh
from pgdverify.problems.models import FeedForward, RecurrentNeuron

MODELS = [
    RecurrentNeuron(),
    RecurrentNeuron(Identity()),
    FeedForward(2, Tanh()),
    FeedForward(2, Tanh(), Identity()),
    FeedForward(2, Identity(), Logistic()),
    FeedForward(2, Identity()),
]


def random_data(count):
    rng = np.random.default_rng(count)
    return Dataset(rng.random((count, 2)), rng.random(count))


def every_bound(model, data, lam, eta, outer, norm, level):
    extent = Extent(outer, norm)
    values = [
        bounds.curvature_bound(model, data, extent),
        bounds.safe_step_size(model, data, lam, True, level),
    ]
    if isinstance(model, FeedForward):
        values += [bounds.gamma_bound(model, data, lam, eta, extent)]
        values += epoch_extent(model, data, lam, eta, extent)
    return np.array(values)


def test_the_figures_for_the_papers_problems():
    neuron, data, start_error = RecurrentNeuron(Logistic(0.8)), datasets.logical_or(), 0.5591984103497208
    curvature = bounds.curvature_bound(neuron, data, Extent(math.sqrt(start_error / 0.01)))
    assert curvature == pytest.approx(7.52, abs=0.005)
    for biases in (True, False):
        safe = bounds.safe_step_size(neuron, data, 0.01, biases, start_error)
        assert safe == pytest.approx(1 / (curvature + 0.01), rel=1e-12)
    extent = Extent(np.linalg.norm(0.5 * np.sin([1, 2, 3])))
    gamma = bounds.gamma_bound(FeedForward(3, bias=False), datasets.parity(3), 0.001, 0.8, extent)
    assert gamma == pytest.approx(141, abs=0.5)


def test_the_sigmoids_constants_are_rounded_up():
    with mpmath.workdps(40):
        s = (15 - mpmath.sqrt(33)) / 24
        assert 0 < activation_bounds.ERROR_SECOND - s**2 * (1 - s) * (2 - 3 * s) < 2e-15
        assert 0 < activation_bounds.ERROR_FIRST - mpmath.mpf(4) / 27 < 2e-15
        assert 0 < activation_bounds.SIGMOID_SECOND - 1 / mpmath.sqrt(108) < 2e-15


@pytest.mark.parametrize("g", [Logistic(0.2), Logistic(7.0), Tanh()], ids=repr)
def test_activation_bounds_are_true_and_sharp(g):
    t = np.linspace(-1, 1, 20001)
    rate, scale, shift = (1, 1, 0) if g == Tanh() else (g.slope / 2, 0.5, 0.5)
    value, first = shift + scale * t, scale * rate * (1 - t * t)
    second = -2 * rate * t * first
    for truth, bound in zip((value, first, second), activation_bounds.activation_bounds(g), strict=True):
        assert 0.9999 <= np.abs(truth).max() / bound.value[0] <= 1
    sharp = [*g.output_range, -1e6, 1e6]
    targets = np.array([*sharp, *np.linspace(-3, 3, 25)])
    residual = value - targets[:, None]
    truths = (residual * first, first**2 + residual * second)
    for truth, bound in zip(truths, activation_bounds.error_bounds(g, targets), strict=True):
        ratios = np.abs(truth).max(axis=1) / bound.value
        assert np.all(ratios <= 1)
        assert np.all(ratios[: len(sharp)] >= 0.9999)


def test_every_operation_rounds_up_at_every_magnitude():
    left, right = 10 ** np.random.default_rng(0).uniform(-320, 150, (2, 300))
    a, b = Upper.of(left), Upper.of(right)
    for x, y, *results in zip(left, right, (a + b).value, (a * b).value, a.sqrt().value, strict=True):
        total, product, root = map(Fraction, results)
        assert total >= Fraction(x) + Fraction(y)
        assert product >= Fraction(x) * Fraction(y)
        assert root**2 >= Fraction(x)
    lost_in_rounding = [1.0] + [2.0**-53] * 1000
    assert Fraction(Upper.of(lost_in_rounding).total().value[0]) >= sum(map(Fraction, lost_in_rounding))


@pytest.mark.parametrize("count", [1, 2, 3, 4, 7, 8, 33, 100])
def test_recurrences_are_just_above_exact_arithmetic(count):
    ratios, terms = np.random.default_rng(count).uniform(0, 2.5, (2, count))
    exact, from_three = Fraction(0), Fraction(3)
    for ratio, term, bound in zip(ratios, terms, recurrence(Upper(ratios), Upper(terms)).value, strict=True):
        exact, from_three = (Fraction(ratio) * y + Fraction(term) for y in (exact, from_three))
        assert 1 <= Fraction(bound) / exact <= 1 + 1e-12
    [last] = final_value(Upper.of(3.0), Upper(ratios), Upper(terms)).value
    assert 1 <= Fraction(last) / from_three <= 1 + 1e-12


@pytest.mark.parametrize(("count", "eta"), [(1, 0.5), (2, 3.0), (9, 1e-6), (9, 0.4)])
def test_gamma_is_the_eigenvalue_of_the_full_matrix(count, eta):
    ell, ones = np.random.default_rng(count).uniform(0.1, 2, count), np.ones(count)
    lower = np.tril(np.outer(ell, ones), -1)
    growth = np.linalg.inv(np.eye(count) - eta * lower)
    a, c = ones @ lower @ growth, ones @ growth
    matrix = (np.outer(ones, a) + np.outer(a, ones) + ell.sum() * np.outer(c, c)) / 2
    [gamma] = gamma_from_hessians(Upper(ell), Upper.of(eta)).value
    assert gamma == pytest.approx(np.linalg.eigvalsh(matrix)[-1], rel=1e-12)


def test_an_underflowing_factor_does_not_erase_the_bound():
    model, data = RecurrentNeuron(Logistic(1e-170), bias=False), Dataset([[1e150]], [0])
    assert bounds.curvature_bound(model, data, Extent(0)) >= 0.077 / 2 * (1e-170 * 1e150) ** 2


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("count", [1, 5, 1000])
def test_a_runs_bounds_do_not_depend_on_the_other_runs(model, count):
    data, settings = random_data(count), 10 ** np.random.default_rng(0).uniform(-5, 0.3, (5, 2, 20))
    settings[2, 0, 3] = np.nan
    together = every_bound(model, data, *settings)
    for run in [(0, 0), (0, 3), (0, 4), (1, 19)]:
        assert np.array_equal(every_bound(model, data, *settings[:, *run]), together[:, *run])


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("scale", [0, 1e-300, 1, 1e150])
def test_extremes_give_no_nan_and_no_warning(model, scale):
    extremes = [0, 5e-324, 1, 1e308, np.inf, np.nan]
    lam, eta, radius = np.meshgrid(extremes, extremes, extremes)
    data = Dataset(np.full((3, 2), scale), [scale, 0, -scale])
    with np.errstate(all="raise"):
        values = every_bound(model, data, lam, eta, radius, radius, radius)
    assert np.all(values >= 0)
    assert np.all(values[0][~np.isfinite(radius)] == np.inf)
    assert np.all(values[1][~np.isfinite(radius)] == 0)


def test_only_linear_units_need_the_norm():
    data = random_data(4)
    finite = [bool(np.isfinite(bounds.curvature_bound(model, data, Extent(1.0)))) for model in MODELS]
    assert finite == [True, False, True, True, False, False]


def test_without_a_penalty_only_a_neuron_with_one_sample_has_a_safe_step():
    assert all(bounds.safe_step_size(model, random_data(2), 0.0, True, 1.0) == 0 for model in MODELS)
    # Least squares on one sample is monotone exactly up to η = 2/‖ξ‖².
    safe = bounds.safe_step_size(RecurrentNeuron(Identity()), Dataset([[2]], [7]), 0.0, True, 1.0)
    assert 0.4 - 1e-13 < safe < 0.4


def test_long_data_overflows_quietly_in_memory_that_does_not_grow_with_the_runs():
    data = random_data(20_000)
    tracemalloc.start()
    values = bounds.curvature_bound(RecurrentNeuron(), data, Extent(np.linspace(0, 9, 60)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.array_equal(np.isfinite(values), np.linspace(0, 9, 60) < 4)
    assert peak < 30 * data.targets.nbytes


def test_bad_input_is_named():
    with pytest.raises(InputError, match="use FeedForward"):
        bounds.gamma_bound(RecurrentNeuron(), random_data(2), 0.1, 0.1, Extent(1.0))
    with pytest.raises(InputError, match="outer is negative"):
        bounds.curvature_bound(RecurrentNeuron(), random_data(2), Extent([1.0, -1.0]))
