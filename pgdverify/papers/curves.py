"""Runs' histories as the curves of the papers' figures, which reports/paper_figures.py draws."""

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.papers.results import Curve

MOST_POINTS = 400
# Neither paper says which λ its figures show.
LAMBDA = 0.01
COMPARED = (0.0, 0.001, LAMBDA)


def curves(histories: dict[tuple[float, bool], Floats]) -> tuple[Curve, ...]:
    curves = []
    for (lam, stated), values in histories.items():
        # Every early entry, where the curves bend, and fewer later.
        entries = np.unique(np.rint(np.linspace(0, 1, MOST_POINTS) ** 2 * (len(values) - 1)).astype(int))
        curves.append(Curve(f"λ = {lam:g}", stated, tuple(entries.tolist()), tuple(values[entries].tolist())))
    return tuple(curves)
