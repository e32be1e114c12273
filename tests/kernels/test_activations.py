"""The compiled g, g′ and g″ against mpmath, at every magnitude."""

import mpmath
import numpy as np
import pytest

import pgdverify as pv

UNIT_ROUNDOFF = 2.0**-53
# ACTIVATION_ROUNDINGS of ext/numbers/functions/activation_rounded.pxi, on which the rounding allowances rest.
ROUNDINGS = 8
# Tails below the least normal double are flushed to 0.
FLUSHED = 8 * np.finfo(float).tiny


def points():
    random = np.random.default_rng(0)
    # Odd multiples of ln(2)/4 include the ends of the rational form's range, for both sigmoids.
    seams = np.log(2) / 4 * np.arange(1, 200, 2)
    sizes = [10.0 ** np.arange(-300, 301, 5), random.uniform(0, 4, 1500), random.uniform(0, 760, 400), seams]
    return np.concatenate([[0], *sizes, *(-values for values in sizes)])


def logistic(x):
    value, mirrored = 1 / (1 + mpmath.exp(-x)), 1 / (1 + mpmath.exp(x))
    return value, value * mirrored, -value * mirrored * mpmath.tanh(x / 2)


def tanh(x):
    return mpmath.tanh(x), mpmath.sech(x) ** 2, -2 * mpmath.tanh(x) * mpmath.sech(x) ** 2


@pytest.mark.parametrize(
    ("activation", "exact"), [(pv.Logistic(), logistic), (pv.Logistic(0.8), logistic), (pv.Tanh(), tanh)]
)
def test_a_few_units_of_roundoff(activation, exact):
    x, slope = points(), activation.slope
    computed = np.c_[activation(x), activation.derivative(x), activation.second_derivative(x)]
    # g″ is g′ times a tanh, with two more products.
    allowed = [ROUNDINGS, ROUNDINGS, 2 * ROUNDINGS + 2]
    with mpmath.workdps(40):
        # The rounding of slope·x belongs to the argument's error, which the allowances count apart.
        for argument, values in zip(slope * x, computed, strict=True):
            for order, unscaled in enumerate(exact(mpmath.mpf(argument))):
                true = unscaled * mpmath.mpf(slope) ** order
                allowance = allowed[order] * UNIT_ROUNDOFF * abs(true) + FLUSHED
                assert abs(values[order] - true) <= allowance, (argument, order)


@pytest.mark.parametrize("activation", [pv.Logistic(), pv.Logistic(3.0), pv.Tanh()])
def test_limits_and_nan(activation):
    ends = [-np.inf, -1.7e308, 1.7e308, np.inf]
    np.testing.assert_array_equal(activation(ends), np.repeat(activation.output_range, 2))
    np.testing.assert_array_equal(activation.derivative(ends), 0)
    np.testing.assert_array_equal(activation.second_derivative(ends), 0)
    for function in (activation, activation.derivative, activation.second_derivative):
        assert np.isnan(function(np.nan))


def test_identity_is_exact():
    x = points()
    np.testing.assert_array_equal(pv.Identity()(x), x)
    np.testing.assert_array_equal(pv.Identity().derivative(x), 1)
    np.testing.assert_array_equal(pv.Identity().second_derivative(x), 0)
