"""The paper's formulas as it prints them, one function each. Nothing here is derived or trusted.

A vector stands for its inner product with the neuron's direction v.
"""

from pgdverify.formulas import Expr
from pgdverify.papers.audit.notation import LAM, g, g_prime, loss_prime, product, total
from pgdverify.papers.ding_wang.notation import Neuron
from pgdverify.symbolic.definition import Function


def gradient(n: Neuron) -> Expr:
    """The bracket of (7)."""
    data = total(lambda j: loss_prime(j, n.s(j)) * (n.u(j) + n.w0 * n.p(j - 1)), "j", 1, n.samples)
    return data + 2 * LAM * n.w


def sensitivity(n: Neuron, j: Expr, previous: Expr) -> Expr:
    """(9): p^j from p^{j−1}."""
    return g_prime(n.s(j)) * (n.u(j) + n.w0 * previous)


def sensitivity_sum(n: Neuron, j: Expr) -> Expr:
    """(12)."""
    return total(lambda k: slopes(n, j - k, j) * n.w0**k * n.u(j - k), "k", 0, j - 1)


def slopes(n: Neuron, first: Expr, last: Expr) -> Expr:
    """The products of g′ in (12), (15) and (16)."""
    return product(lambda time: g_prime(n.s(time)), "l", first, last)


def input_change(n: Neuron, j: Expr, previous_p: Expr) -> Expr:
    """(14)."""
    return n.u(j) + n.w0 * previous_p + delta_1(n, j) + delta_2(n, j)


def delta_1(n: Neuron, j: Expr) -> Expr:
    """(15)."""

    def term(k: Expr) -> Expr:
        return slopes(n, j - k + 1, j - 1) * n.next_w0**k * n.g_second(j - k) * n.delta_s(j - k) ** 2

    return total(term, "k", 1, j - 1) / 2


def delta_2(n: Neuron, j: Expr) -> Expr:
    """(16)."""
    return total(lambda k: slopes(n, j - k, j - 1) * (n.next_w0**k - n.w0**k) * n.u(j - k), "k", 1, j - 1)


def input_change_exact(n: Neuron, j: Expr) -> Expr:
    """(17)."""
    return n.u(j) + n.next_w0 * (g(n.s(j - 1, 1)) - g(n.s(j - 1)))


def input_change_step(n: Neuron, j: Expr, previous: Expr) -> Expr:
    """(18). `previous` is ΔS^{j−1} in the linear term, which is the one that the proof of (14) unrolls."""
    curved = n.next_w0 * n.g_second(j - 1) * n.delta_s(j - 1) ** 2 / 2
    return n.u(j) + n.next_w0 * g_prime(n.s(j - 1)) * previous + curved


def error_change(n: Neuron, deltas: Function) -> Expr:
    """(19), where `deltas(j)` is δ₁^j + δ₂^j. Its first bracket is that of (7)."""

    def remainder(j: Expr) -> Expr:
        return loss_prime(j, n.s(j)) * deltas(j) + n.loss_second(j) * n.delta_s(j) ** 2 / 2

    return gradient(n) + LAM * n.v_squared + total(remainder, "j", 1, n.samples)
