"""How a fitted rule departs from the declared one, in words."""

import math

from pgdverify.loops.comparison import PathComparison
from pgdverify.loops.naming import named
from pgdverify.loops.rules import Rule, Slip

SLIPS = {
    Slip.NO_HIDDEN_DERIVATIVE: "the gradient is wrong in the hidden units' coordinates, where g′ is left out",
    Slip.NO_OUTPUT_DERIVATIVE: "the gradient is wrong in every coordinate, as the output's g′ is left out",
    Slip.OUTPUT_LAYER_FIRST: "the gradient is wrong in the hidden units' coordinates, where it uses output "
    "weights that are already updated",
}


def number(value: float, unlike: float = 1.0, digits: int = 4) -> str:
    """So many digits, or more where those would look like `unlike`."""
    digits = next((n for n in range(digits, 17) if f"{value:.{n}g}" != f"{unlike:.{n}g}"), digits)
    return f"{value:.{digits}g}"


class Wording:
    def __init__(self, comparison: PathComparison) -> None:
        problem = comparison.problem
        self._declared, self._averaged = comparison.declared, comparison.run.reduction == "mean"
        self._samples = max(problem.samples, 1)
        self._slope = problem.kernels.activation[1] if problem.kernels else 1.0
        self._problem = problem
        share = 2 * self._declared.eta * self._declared.lam
        self._shrunk = [1 - share] if share and not self._declared.online else []
        """The factor on ∇F if the decay follows the gradient's step."""
        self._all_penalised = bool(problem.penalised.all())

    def familiar(self, name: str) -> list[float]:
        """The values of a rule's field that common mistakes give."""
        samples = self._samples
        factors = [2.0, 0.5, float(samples), 1 / samples, -1.0]
        return {
            "rate": [*factors, 2 / samples],
            "data": [*factors, 2 / samples, *self._shrunk],
            "lam": [factor * self._declared.lam for factor in (*factors, 0.0, samples / 2)],
            "beta": [0.0],
            "momentum": [1.0],
            "feedback": [0.0, 1 / self._slope],
        }[name]

    def unit(self, name: str) -> float:
        return float(getattr(self._declared, name))

    def faults(self, rule: Rule) -> list[str]:
        """One clause for each departure."""
        clauses = [
            self._order(rule),
            self._gradient(rule),
            self._momentum(rule),
            self._schedule(rule),
            self._biases(rule),
            "the decay is not multiplied by η" if rule.decay_without_eta else "",
            self._rate(rule.rate),
            self._data(rule.data),
            self._penalty(rule),
        ]
        return [clause for clause in clauses if clause]

    def _order(self, rule: Rule) -> str:
        if rule.online == self._declared.online:
            return ""
        if rule.online:
            return "the loop updates after each sample, so declare Online(eta, beta=0)"
        return "the loop makes one update an epoch from all samples, as Batch does"

    def _gradient(self, rule: Rule) -> str:
        if rule.feedback == 1:
            return SLIPS.get(rule.slip, "")
        wrong = "the gradient is wrong in every coordinate: recursion (9)"
        if rule.feedback == 0:
            return f"{wrong} is left out, as if the previous output were a constant"
        factor = number(rule.feedback)
        if rule.feedback == 1 / self._slope:
            return f"{wrong} lacks the slope {self._slope:g}, so its feedback term counts {factor} times"
        return f"{wrong} has {factor} times the true feedback term"

    def _momentum(self, rule: Rule) -> str:
        if rule.momentum == 0:
            return ""
        if rule.momentum == 1 and not rule.nesterov:
            return "gradients pile up across updates (momentum 1), as when zero_grad() is missing"
        return f"the loop has {'Nesterov ' * rule.nesterov}momentum {number(rule.momentum)}"

    def _schedule(self, rule: Rule) -> str:
        beta = self._declared.beta
        if rule.per_sample:
            return f"the schedule advances per sample, not per epoch, so {self._samples:,} times too fast"
        if rule.shift:
            hint = ", or the start was not recorded" if rule.shift == 1 else ""
            return f"the schedule is off by one: it counts from n = {rule.shift}, not 0{hint}"
        if rule.beta == beta:
            return ""
        if rule.beta == 0:
            return f"the schedule never advances: η stays constant, where β is {beta:g}"
        return f"the schedule has β = {number(rule.beta, beta)}, not {beta:g}"

    def _biases(self, rule: Rule) -> str:
        if not rule.other_biases:
            return ""
        decay = f"decay in {named(self._problem, self._problem.biases)}"
        if self._all_penalised:
            return (
                f"the biases are left out of the penalty, as with L2(lam, biases=False): there is no {decay}"
            )
        return f"the biases are included in the penalty, though declared free: there is {decay}"

    def _rate(self, factor: float) -> str:
        samples = self._samples
        if factor == 1:
            return ""
        if factor == -1:
            return "the update has the wrong sign, so it climbs E"
        if samples > 1 and factor == 1 / samples and not self._averaged:
            return (
                f"each step is 1/J = 1/{samples} of the declared one, as when all of E is a mean, not a sum"
            )
        eta = self._declared.eta
        value = "" if self._averaged else f" ({number(factor * eta, eta)}, not {eta:g})"
        return f"the step size η is {number(factor)} times the declared one{value}"

    def _data(self, factor: float) -> str:
        samples = self._samples
        if factor == 1:
            return ""
        if samples > 1 and factor in (1 / samples, 2 / samples) and not self._averaged:
            mean = f"the loss is a mean over the {samples:,} samples where a sum was declared"
            if factor == 1 / samples:
                return f'{mean} (a factor of {number(factor)}), which reduction="mean" declares'
            return f"{mean}, and it lacks the ½ (a factor of {number(factor)}), as MSELoss does"
        if samples > 1 and factor == samples and self._averaged:
            return self._summed()
        if factor in self._shrunk:
            return "the decay is applied after the gradient's step, and so shrinks that too"
        if factor == -1:
            return "the gradient of the data error has the wrong sign"
        hint = ", as when the squared error lacks its ½" if factor == 2 else ""
        return f"the data error counts {number(factor)} times{hint}"

    def _summed(self) -> str:
        return f"the loss is a sum over the {self._samples:,} samples where a mean was declared"

    def _penalty(self, rule: Rule) -> str:
        samples, declared = self._samples, self._declared.lam
        if rule.lam == declared:
            return ""
        unit = samples if self._averaged else 1
        values = f"λ = {number(rule.lam / unit, declared / unit)}, not {declared / unit:g}"
        if declared == 0:
            return f"the loop has a penalty ({values})"
        if rule.lam == 0:
            return f"the penalty is missing ({values})"
        factor = rule.lam / declared
        if self._averaged and rule.online and math.isclose(factor, 1 / samples):
            return self._summed()
        reasons = {
            -1.0: "it has the wrong sign",
            1 / samples: f"it is divided by J = {samples} once too often",
            float(samples): f"it is counted in full for each of the J = {samples} samples",
            0.5: "a weight decay equals 2λ",
            2.0: "E has λ‖w‖², whose slope is 2λw",
        }
        reason = next((f": {text}" for known, text in reasons.items() if math.isclose(factor, known)), "")
        return f"the penalty is off by a factor of {number(factor)} ({values}){reason}"
