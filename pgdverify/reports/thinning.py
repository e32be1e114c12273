"""Choosing the few thousand entries of a long history that a plot can show."""

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.evidence.allowance import Steps

# So many stretches of equal length, and as many of equal ratio, so that either kind of axis is drawn in full.
STRETCHES = 400
MOST_UNTHINNED = 4 * STRETCHES


def envelope(values: Floats) -> Steps:
    """The first and last entries, and the lowest and highest of each stretch: no spike is lost."""
    if len(values) <= MOST_UNTHINNED:
        return np.arange(len(values))
    return np.union1d(_extremes(np.arange(len(values)), values), [0, len(values) - 1])


def marked(failures: Steps, values: Floats) -> Steps:
    """Which `failures` get a mark: all of a few; else the first, the last, and each stretch's lowest and highest."""
    if len(failures) <= MOST_UNTHINNED:
        return failures
    return np.union1d(_extremes(failures, values), failures[[0, -1]])


def _extremes(entries: Steps, values: Floats) -> Steps:
    edges = np.union1d(
        np.linspace(0, len(values), STRETCHES + 1), np.geomspace(1, len(values), STRETCHES + 1)
    )
    chosen = []
    for stretch in np.split(entries, np.unique(np.searchsorted(entries, edges))):
        known = stretch[~np.isnan(values[stretch])]
        # An entry that is NaN keeps the gap in the curve.
        chosen += (
            [known[values[known].argmin()], known[values[known].argmax()]] if known.size else [*stretch[:1]]
        )
    return np.array(chosen, dtype=np.intp)
