"""A part from outside the package is not taken on trust."""

from dataclasses import dataclass

import numpy as np
import pytest

import pgdverify as pv

DATA = pv.Dataset([[1.0], [2.0], [-1.0]], [1.0, 0.0, 1.0])


def linear(penalty, **loss):
    return pv.Problem(pv.Linear(), DATA, penalty, **loss)


@dataclass(frozen=True)
class Ridge(pv.Penalty):
    smooth = True
    lam: float
    slope: int = 2
    extra: float = 0.0
    centre: tuple = (0.0, 0.0)

    def value(self, w):
        return ((self.lam + self.extra) * (w - self.centre) ** 2).sum(axis=-1)

    def gradient(self, w):
        return self.slope * (self.lam + self.extra) * (w - self.centre)


@pytest.mark.parametrize(("slope", "verdict"), [(2, "holds"), (1, "inconclusive")])
def test_the_zero_of_a_wrong_gradient_is_no_minimum(slope, verdict):
    report = pv.check(pv.train(linear(Ridge(0.5, slope)), pv.Batch(0.1), 200, start=[0, 0]))
    assert report["weights-converge"].verdict == report["gradient-vanishes"].verdict == verdict


@pytest.mark.parametrize("search", [pv.sweep, pv.falsify])
def test_a_wrong_gradient_is_not_searched(search):
    with pytest.raises(pv.InputError, match="not the derivative of E"):
        search(linear(Ridge(0.0, slope=1)), pv.Batch(0.01), steps=5, lam=[0.1, 0.5])
