"""Proofs of the formulas of Shao, Wu and Liu."""

from collections.abc import Iterator

import sympy

from pgdverify.formulas import Expr
from pgdverify.papers.audit.notation import ETA, total
from pgdverify.papers.audit.relations import Proof, Relation
from pgdverify.papers.shao_wu_liu import printed
from pgdverify.papers.shao_wu_liu.notation import Network

# p, q and J all differ, so that one written for another shows.
SIZE = (1, 2, 3)

_P, _Q, _J, _UNIT, _INPUT = sympy.symbols("p q J a b", integer=True)
_RANGES = {_UNIT: _Q, _INPUT: _P}

# These forms say 0 < η₀ ≤ 1 and n ≥ 1 in terms that sympy's sign rules can use.
_FIRST = 1 / (1 + sympy.Symbol("s", nonnegative=True))
_N = 1 + sympy.Symbol("m", integer=True, nonnegative=True)
_BETA = sympy.Symbol("β", positive=True)
_SCHEDULE = {"η₀": _FIRST, "β": _BETA, "n": _N}


def _true_gradient(general: bool) -> Iterator[tuple[Network, Expr, Expr, Expr, str]]:
    """The network, (i, k), sympy's derivative of E in that weight, and a label."""
    if general:
        network = Network(_P, _Q, _J)
        error, places, sizes = network.error(), [(0, _UNIT), (_UNIT, _INPUT)], "every size"
    else:
        network = Network(*SIZE)
        places, sizes = network.places(), "p = {}, q = {}, J = {}".format(*SIZE)
        error = network.definition().error([network.w(*place) for place in places])
    for i, k in places:
        yield network, i, k, error.diff(network.w(i, k)), f"in {network.w(i, k)} for {sizes}"


def _gradient(general: bool) -> Iterator[Relation]:
    for n, i, k, derivative, label in _true_gradient(general):
        formula = printed.output_gradient(n, k) if i == 0 else printed.hidden_gradient(n, i, k)
        yield Relation(f"(2.3) {label}", formula, derivative, ranges=_RANGES)


def _split(general: bool) -> Iterator[Relation]:
    for n, i, k, derivative, label in _true_gradient(general):
        yield Relation(f"the sum of (2.4) {label}", _updates(n, i, k), -ETA * derivative, ranges=_RANGES)


def _updates(n: Network, i: Expr, k: Expr) -> Expr:
    def update(j: Expr) -> Expr:
        return printed.output_update(n, j, k) if i == 0 else printed.hidden_update(n, j, i, k)

    return total(update, "j", 1, n.samples)


def _eta(n: Expr) -> Expr:
    return printed.step_size(_FIRST, _BETA, n)


def _closed_form() -> Iterator[Relation]:
    yield Relation("the closed form at n = 0", _eta(0), _FIRST, shown={"η₀": _FIRST, "β": _BETA})
    yield Relation("(2.5)", _eta(_N), printed.next_step_size(_eta(_N - 1), _BETA), shown=_SCHEDULE)


def _decreasing() -> Iterator[Relation]:
    yield Relation("(5.4)", 0, _eta(_N), "<", shown=_SCHEDULE)
    yield Relation("(5.4)", _eta(_N), _eta(_N - 1), "<", shown=_SCHEDULE)
    yield Relation("(5.4)", _eta(_N - 1), 1, "≤", shown=_SCHEDULE)


def _upper_bound() -> Iterator[Relation]:
    yield Relation("(5.5)", _eta(_N), printed.step_size_above(_BETA, _N), "<", shown=_SCHEDULE)


def _lower_bound() -> Iterator[Relation]:
    yield Relation("(5.6)", printed.step_size_below(_FIRST, _BETA, _N), _eta(_N), "≤", shown=_SCHEDULE)


_EVERY_SCHEDULE = "for every n ≥ 1, β > 0 and η₀ in (0, 1]"
_BY_SIGN = f"Proved {_EVERY_SCHEDULE}, from the closed form of (2.5) and the sign of the difference."

PROOFS = {
    "gradient-formula": Proof(
        "Equal to sympy's derivative of E for every p, q and J, with g unspecified.",
        lambda: _gradient(general=False),
        lambda: _gradient(general=True),
    ),
    "penalty-split": Proof(
        "The J updates add up to −η times sympy's derivative of E for every p, q and J, with g unspecified.",
        lambda: _split(general=False),
        lambda: _split(general=True),
    ),
    "schedule-closed-form": Proof(f"Proved by induction {_EVERY_SCHEDULE}.", _closed_form),
    "schedule-decreasing": Proof(_BY_SIGN, _decreasing, _closed_form),
    "schedule-upper-bound": Proof(_BY_SIGN, _upper_bound, _closed_form),
    "schedule-lower-bound": Proof(_BY_SIGN, _lower_bound, _closed_form),
}
