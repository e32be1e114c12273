"""A gradient that is wrong in certain coordinates."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.claims.diagnosis.fitting import Cause, Fitter
from pgdverify.claims.diagnosis.rules import Rule, bias_mask
from pgdverify.claims.diagnosis.wording import number
from pgdverify.constants.trace import norms, outer_count
from pgdverify.problems.error_function import ErrorFunction
from pgdverify.problems.models import FeedForward
from pgdverify.problems.problem import Problem

type Mask = NDArray[np.bool_]

# Which rows of Rule.distortion a fitted number enters: a factor on ∇F, a factor on ∇E, a constant.
KINDS = ((1.0, 0.0, 0.0), (1.0, 1.0, 0.0), (0.0, 0.0, 1.0))
MOST_FITTED = 48
MOST_LISTED = 6
STANDARD_ERRORS = 10
# A coordinate counts as shown right only if its data gradient moves it by this many allowances.
VISIBLE = 30
# Within an epoch a wrong coordinate disturbs the others, so they are told apart by a gap of this ratio.
GAP = 10


def coordinate_causes(fitter: Fitter) -> Iterator[Cause]:
    """The most specific first: a factor or a constant in some coordinates, then any error in them."""
    misses = norms(fitter.weighted(fitter.declared).T)
    worst = np.sort(np.argsort(-misses)[:MOST_FITTED])
    singles = [np.arange(fitter.problem.size) == index for index in worst]
    for groups in (list(_parts(fitter.problem).values()), singles):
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
    if not fitter.declared.online and (cause := _confined(fitter)):
        yield cause


def concentration(fitter: Fitter) -> str | None:
    """For an online path that no rule reproduces: any coordinates that hold nearly all of the miss."""
    if not fitter.declared.online:
        return None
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
        f"the gradient is wrong in {_named(fitter.problem, wrong)}: for the length of their moves, "
        f"all others miss at least {gap:.0f} times less"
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
    shown = [f"{value:.4g}" if kind[2] else _factor(1 + value) for value in values]
    amounts = _listed(shown if len(set(shown)) > 1 else shown[:1])
    detail = f"off by {amounts}" if kind[2] else f"{amounts} times the true one"
    text = f"the gradient is wrong in {_named(fitter.problem, members.sum(axis=0) > 0)}, where it is {detail}"
    return Cause(text, built(values), score)


def _factor(value: float) -> str:
    return number(value) if abs(value) > 1e-3 else "0"


def _confined(fitter: Fitter) -> Cause | None:
    """A batch step treats each weight separately, so the right ones agree to within rounding."""
    squares = fitter.weighted(fitter.declared) ** 2
    order = np.argsort(squares.max(axis=0))
    wrong = np.ones(len(order), dtype=bool)
    wrong[order[np.cumsum(squares[:, order], axis=1).max(axis=0) <= 0.25]] = False
    rule = replace(fitter.declared, excused=wrong)
    if not (_visible(fitter) & ~wrong).any() or (score := fitter.passing_score(rule)) is None:
        return None
    return Cause(
        f"the gradient is wrong in {_named(fitter.problem, wrong)}, and right in the others", rule, score
    )


def _visible(fitter: Fitter) -> Mask:
    comparison, steps = fitter.comparison, fitter.steps
    step_sizes = fitter.declared.step_sizes(fitter.problem, steps)[:, None]
    moves = fitter.in_allowances(step_sizes * comparison.data_gradients(comparison.path[steps]))
    visible: Mask = np.abs(moves).max(axis=0) > VISIBLE
    return visible


def _parts(problem: ErrorFunction) -> dict[str, Mask]:
    if not isinstance(problem, Problem):
        return {}
    outer, biases = np.arange(problem.size) < outer_count(problem), bias_mask(problem)
    if isinstance(problem.model, FeedForward):
        parts = {
            "output weights": outer & ~biases,
            "output bias": outer & biases,
            "hidden weights": ~outer & ~biases,
            "hidden biases": ~outer & biases,
        }
    else:
        parts = {"feedback weight": outer, "input weights": ~outer & ~biases, "bias term": biases}
    return {name: mask for name, mask in parts.items() if mask.any()}


def _named(problem: ErrorFunction, wrong: Mask) -> str:
    """Their indices, and the parts of the model if they make up whole ones."""
    if wrong.all():
        return "every coordinate"
    indices = np.flatnonzero(wrong)
    labels = [str(index) for index in indices]
    if len(labels) > MOST_LISTED:
        spans = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
        labels = [f"{span[0]}–{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans]
    label = getattr(problem, "label", None)
    if label is not None and len(indices) <= MOST_LISTED:
        names = ", ".join(label(int(index)) for index in indices)
        return f"coordinate{'s' * (len(indices) > 1)} {_listed(labels)} ({names})"
    whole = {name: mask for name, mask in _parts(problem).items() if wrong[mask].all()}
    roles = (
        f"the {_listed(list(whole))}; " if sum(mask.sum() for mask in whole.values()) == len(indices) else ""
    )
    return f"coordinate{'s' * (len(indices) > 1)} {_listed(labels)} ({roles}counting from 0)"


def _listed(items: list[str]) -> str:
    if len(items) > MOST_LISTED:
        items = [*items[:MOST_LISTED], "more"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
