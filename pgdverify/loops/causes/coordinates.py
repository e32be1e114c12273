"""A gradient or a decay that is wrong in certain weights."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.evidence.trace import norms
from pgdverify.loops.causes.fitting import Cause, Fitter
from pgdverify.loops.causes.wording import number
from pgdverify.loops.naming import listed, named
from pgdverify.loops.rules import Rule

type Mask = NDArray[np.bool_]

# Which rows of Rule.distortion a fitted number enters, and the words for it.
WHOLE_UPDATE, OFFSET = (1.0, 1.0, 0.0), (0.0, 0.0, 1.0)
KINDS = {
    (0.0, 1.0, 0.0): "decay",
    (1.0, 0.0, 0.0): "gradient",
    WHOLE_UPDATE: "gradient",
    OFFSET: "gradient",
}
MOST_FITTED = 48
STANDARD_ERRORS = 10
# A coordinate counts as shown right only if its data gradient moves it by this many allowances.
VISIBLE = 30
# Within an epoch a wrong coordinate disturbs the others, so they are told apart by a gap of this ratio.
GAP = 10


def coordinate_causes(fitter: Fitter) -> Iterator[Cause]:
    """The most specific first: a factor or a constant in some coordinates, then any error in them."""
    misses = norms(fitter.weighted(fitter.declared).T)
    worst = np.sort(np.argsort(-misses)[:MOST_FITTED])
    positions = np.arange(fitter.problem.size)
    parts = [np.isin(positions, part) for part in list(fitter.problem.parts().values())[:MOST_FITTED]]
    for groups in (parts, [positions == index for index in worst]):
        # In a batch step, no change to some weights' gradient mends the miss in the others.
        others = misses[~np.any(groups, axis=0)] if groups else misses
        if not fitter.declared.online and others @ others > len(fitter.steps):
            continue
        causes = [
            cause
            for kind in KINDS
            if len(groups) > 1
            and fitter.affords(8 * len(groups))
            and (cause := _distorted(fitter, groups, kind))
        ]
        yield from sorted(causes, key=lambda cause: cause.score)


def place_of_miss(fitter: Fitter) -> str | None:
    """For a path that no rule reproduces: the weights that hold the miss, if others are seen to be right."""
    return _concentrated(fitter) if fitter.declared.online else _confined(fitter)


def _concentrated(fitter: Fitter) -> str | None:
    steps = fitter.steps
    misses = norms(fitter.weighted(fitter.declared).T)
    moves = norms(fitter.in_allowances(fitter.comparison.moves(steps)).T)
    shown = _visible(fitter) | (misses > VISIBLE)
    shares = np.where(shown, np.minimum(misses / moves, 1), 0)
    order = np.sort(shares[shown])
    if len(order) < 2:
        return None
    cut = int(np.argmax(order[1:] / order[:-1]))
    wrong = shares > order[cut]
    gap = order[cut + 1] / order[cut]
    if not (gap >= GAP and misses[wrong].min() > misses[~wrong].max()):
        return None
    return (
        f"The miss is in {named(fitter.problem, wrong)}: for the length of their moves, "
        f"all other weights miss at least {gap:.0f} times less."
    )


def _distorted(fitter: Fitter, groups: list[Mask], kind: tuple[float, float, float]) -> Cause | None:
    """Fit one number to each group, then again to the groups whose number is clearly not 0."""
    members = np.array(groups, dtype=np.float64)

    def built(values: Floats) -> Rule:
        return replace(fitter.declared, distortion=np.outer(kind, values @ members))

    values, errors = fitter.solve(built, np.zeros(len(members)), np.ones(len(members)))
    if fitter.passing_score(built(values), len(values)) is None:
        return None
    clear = np.abs(values) > STANDARD_ERRORS * errors
    if not clear.any():
        return None
    members = members[clear]
    values = fitter.solve(built, values[clear], np.ones(len(members)))[0]
    if (score := fitter.passing_score(built(values), len(values))) is None:
        return None
    shown = [f"{value:.4g}" if kind == OFFSET else _factor(1 + value) for value in values]
    amounts = listed(shown if len(set(shown)) > 1 else shown[:1])
    detail = f"off by {amounts}" if kind == OFFSET else f"{amounts} times the true one"
    names = named(fitter.problem, members.sum(axis=0) > 0)
    text = f"the {KINDS[kind]} is wrong in {names}, where it is {detail}"
    if kind == WHOLE_UPDATE and set(shown) == {"0"}:
        text = (
            f"the loop never trains {names}, as when a layer is not registered, or not given to the optimiser"
        )
    return Cause(text, built(values), score)


def _factor(value: float) -> str:
    return number(value) if abs(value) > 1e-3 else "0"


def _confined(fitter: Fitter) -> str | None:
    """A batch step treats each weight separately, so the right ones agree to within rounding."""
    squares = fitter.weighted(fitter.declared) ** 2
    order = np.argsort(squares.max(axis=0))
    wrong = np.ones(len(order), dtype=bool)
    wrong[order[np.cumsum(squares[:, order], axis=1).max(axis=0) <= 0.25]] = False
    if not wrong.any() or not (_visible(fitter) & ~wrong).any():
        return None
    if 2 * wrong.sum() > len(wrong):
        return f"The rule is followed only in {named(fitter.problem, ~wrong)}."
    return f"The miss is in {named(fitter.problem, wrong)}, and the other weights follow the rule."


def _visible(fitter: Fitter) -> Mask:
    comparison, steps = fitter.comparison, fitter.steps
    step_sizes = fitter.declared.step_sizes(fitter.problem, steps)[:, None]
    moves = fitter.in_allowances(step_sizes * comparison.data_gradients(comparison.path[steps]))
    visible: Mask = np.abs(moves).max(axis=0) > VISIBLE
    return visible
