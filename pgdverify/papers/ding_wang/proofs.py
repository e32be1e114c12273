"""Proofs of the formulas of Ding and Wang. A general proof includes those of the results that it uses."""

from collections.abc import Iterator

import sympy

from pgdverify.formulas import Expr
from pgdverify.papers.audit.notation import g
from pgdverify.papers.audit.relations import Proof, Relation
from pgdverify.papers.audit.sums import over_times
from pgdverify.papers.ding_wang import printed
from pgdverify.papers.ding_wang.notation import AnyNeuron, Neuron, SizedNeuron

# Three samples are the fewest at which the feedback acts on itself, and four at which (15) has a product
# of two factors.
INPUTS, SAMPLES, LEMMA_SAMPLES = 1, 3, 4

_ANY = AnyNeuron()
_NOW = sympy.Symbol("j", integer=True)


def _times(first: int, samples: int) -> Iterator[tuple[Neuron, int, str]]:
    neuron = SizedNeuron(INPUTS, samples)
    for j in range(first, samples + 1):
        yield neuron, j, f"at j = {j} for P = {INPUTS}, along v,"


def _gradient(n: Neuron, where: str) -> Relation:
    return Relation(f"(7) {where}", printed.gradient(n), n.derivative(n.error(n.x)))


def _sensitivity_instances() -> Iterator[Relation]:
    for n, j, where in _times(1, SAMPLES):
        yield Relation(f"(9) {where}", printed.sensitivity(n, j, n.p(j - 1)), n.p(j))


def _sensitivity() -> Iterator[Relation]:
    n, j = _ANY, _NOW
    yield Relation("(9) for every j", printed.sensitivity(n, j, n.p(j - 1)), n.derivative(g(n.s(j, n.x))))


def _closed_form_instances() -> Iterator[Relation]:
    for n, j, where in _times(1, LEMMA_SAMPLES):
        yield Relation(f"(12) {where}", printed.sensitivity_sum(n, j), n.p(j))


def _closed_form() -> Iterator[Relation]:
    n, j = _ANY, _NOW
    yield from _sensitivity()
    yield Relation("(12) at j = 0", printed.sensitivity_sum(n, 0), 0)
    yield Relation("(12) at j = 1", printed.sensitivity_sum(n, 1), printed.sensitivity(n, 1, 0))
    from_previous = printed.sensitivity(n, j, printed.sensitivity_sum(n, j - 1))
    yield _induction_step("(12)", printed.sensitivity_sum(n, j), from_previous)


def _recursions(n: Neuron, j: Expr, where: str) -> Iterator[Relation]:
    yield Relation(f"(17) {where}", printed.input_change_exact(n, j), n.delta_s(j))
    yield Relation(f"(18) {where}", printed.input_change_step(n, j, n.delta_s(j - 1)), n.delta_s(j))


def _recursion_instances() -> Iterator[Relation]:
    for n, j, where in _times(2, LEMMA_SAMPLES):
        yield from _recursions(n, j, where)


def _recursion() -> Iterator[Relation]:
    for relation in _recursions(_ANY, _NOW, "for every j"):
        yield Relation(relation.label, _ANY.unfolded(relation.left - relation.right, _NOW - 1), 0)


def _expansion_instances() -> Iterator[Relation]:
    for n, j, where in _times(1, LEMMA_SAMPLES):
        yield Relation(f"(14) {where}", printed.input_change(n, j, n.p(j - 1)), n.delta_s(j))


def _expansion() -> Iterator[Relation]:
    n, j = _ANY, _NOW

    def formula(time: Expr) -> Expr:
        return printed.input_change(n, time, printed.sensitivity_sum(n, time - 1))

    yield from _closed_form()
    yield from _recursion()
    from_rest = {n.output(0, x): sympy.S.Zero for x in (0, 1)}
    yield Relation("(14) at j = 1", (formula(1) - n.delta_s(1)).xreplace(from_rest), 0)
    yield _induction_step("(14)", formula(j), printed.input_change_step(n, j, formula(j - 1)))


def _error_change_instances() -> Iterator[Relation]:
    n = SizedNeuron(INPUTS, LEMMA_SAMPLES)
    formula = printed.error_change(n, lambda j: printed.delta_1(n, j) + printed.delta_2(n, j))
    yield Relation(f"(19) for P = {INPUTS}, J = {LEMMA_SAMPLES}, Δw = v", formula, n.error(1) - n.error(0))


def _error_change() -> Iterator[Relation]:
    n = _ANY
    yield from _expansion()
    formula = printed.error_change(n, lambda j: n.delta_s(j) - n.u(j) - n.w0 * n.p(j - 1))
    yield Relation("(19) for every J", formula, n.error(1) - n.error(0))


def _induction_step(label: str, formula: Expr, from_previous: Expr) -> Relation:
    # With the next feedback weight as one symbol, its powers cancel without a common denominator.
    gap = (formula - from_previous).xreplace({_ANY.v0: sympy.Symbol("next w₀") - _ANY.w0})
    return Relation(f"the induction step of {label}", over_times(gap, _NOW), 0)


_TAYLOR = "The second derivatives at θ take the values that Taylor's theorem gives them."

PROOFS = {
    "gradient-formula": Proof(
        "Equal to sympy's derivative of E for every P and J, with g unspecified.",
        lambda: [_gradient(SizedNeuron(INPUTS, SAMPLES), f"for P = {INPUTS}, J = {SAMPLES}, along v,")],
        lambda: [_gradient(_ANY, "for every J")],
    ),
    "sensitivity-recursion": Proof(
        "Equal to sympy's derivative of the output for every P and j, with g unspecified.",
        _sensitivity_instances,
        _sensitivity,
    ),
    "sensitivity-closed-form": Proof(
        "Proved from (9) by induction for every P and j, with g unspecified.",
        _closed_form_instances,
        _closed_form,
    ),
    "input-change-recursion": Proof(
        f"Proved for every P and j ≥ 2, with g unspecified. {_TAYLOR}", _recursion_instances, _recursion
    ),
    "input-change-expansion": Proof(
        f"Proved from (12) and (18) by induction for every P and j, with g unspecified. {_TAYLOR}",
        _expansion_instances,
        _expansion,
    ),
    "error-change-expansion": Proof(
        f"Proved from (14) for every P, J and Δw, with g unspecified. {_TAYLOR}",
        _error_change_instances,
        _error_change,
    ),
}
