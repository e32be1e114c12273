"""The network in the paper's symbols."""

from pgdverify.formulas import Expr
from pgdverify.papers.audit.notation import LAM, entry, g, loss, symbolic_definition, total
from pgdverify.problems.models import FeedForward
from pgdverify.symbolic.definition import Definition


class Network:
    """A p-q-1 network on J samples. w(0, i) is an output weight, and w(i, k) a weight of hidden unit i."""

    def __init__(self, p: Expr, q: Expr, samples: Expr) -> None:
        self.p, self.q, self.samples = p, q, samples

    def w(self, i: Expr, k: Expr) -> Expr:
        return entry("w₀", k) if i == 0 else entry("w", i, k)

    def xi(self, j: Expr, k: Expr) -> Expr:
        return entry("ξ", j, k)

    def hidden_input(self, j: Expr, i: Expr) -> Expr:
        """w_i·ξ^j."""
        return total(lambda k: self.w(i, k) * self.xi(j, k), "k", 1, self.p)

    def output_input(self, j: Expr) -> Expr:
        """w₀·G(Vξ^j)."""
        return total(lambda i: self.w(0, i) * g(self.hidden_input(j, i)), "i", 1, self.q)

    def error(self) -> Expr:
        """(2.2), in a form that admits symbolic sizes."""
        outer = total(lambda i: self.w(0, i) ** 2, "i", 1, self.q)
        inner = total(lambda i: total(lambda k: self.w(i, k) ** 2, "k", 1, self.p), "i", 1, self.q)
        return total(lambda j: loss(j, self.output_input(j)), "j", 1, self.samples) + LAM * (outer + inner)

    def places(self) -> list[tuple[int, int]]:
        """The (i, k) of every weight, in the library's order. For numerical sizes, as is `definition`."""
        units, inputs = range(1, self.q + 1), range(1, self.p + 1)
        return [(0, i) for i in units] + [(i, k) for i in units for k in inputs]

    def definition(self) -> Definition:
        return symbolic_definition(FeedForward(self.q, bias=False), self.p, self.samples)
