"""The claim that another program's steps are those of the method that it declares."""

from dataclasses import replace

import numpy as np

from pgdverify.claims.claim import Claim, Outcome, Role, Statement
from pgdverify.claims.diagnosis.comparison import PathComparison
from pgdverify.claims.diagnosis.diagnose import diagnose
from pgdverify.claims.evidence import Evidence
from pgdverify.claims.inequality import NO_STEPS
from pgdverify.constants.trace import norms
from pgdverify.findings import Verdict

# The rule is confirmed only if some step is known to within this share of its length.
COARSEST = 0.1
PROBES = 16


def judge_update_rule(evidence: Evidence) -> Outcome:
    if evidence.run.method is None:
        return Outcome(Verdict.NOT_APPLICABLE, "No method was given, so there is no rule to follow.")
    if evidence.entries < 2:
        return NO_STEPS
    with np.errstate(all="ignore"):
        return _judge(PathComparison(evidence))


def _judge(comparison: PathComparison) -> Outcome:
    rule, steps = comparison.declared, np.arange(comparison.steps)
    misses, allowances, failure = comparison.agreement(rule, steps)
    if failure is not None:
        worst = np.unique([failure, np.argmax(misses - allowances)])
        margin = np.min(comparison.rounding(worst) * comparison.amplification(rule, worst) - misses[worst])
        miss, allowance = misses[failure], allowances[failure]
        explanation = (
            f"Step {failure} ends {miss:.2g} from where the declared step does, and rounding allows "
            f"{allowance:.2g}. {diagnose(comparison, failure)}"
        )
        return Outcome(Verdict.VIOLATED, explanation, failure, miss, allowance, min(margin, allowance - miss))

    verdict, explanation = _strength(comparison, misses.max())
    closest = np.argmax(misses / allowances)
    return Outcome(
        verdict, explanation, None, misses[closest], allowances[closest], np.min(allowances - misses)
    )


def _strength(comparison: PathComparison, largest_miss: float) -> tuple[Verdict, str]:
    """No step fails. That shows the rule only as far as the allowance is smaller than the steps."""
    run = comparison.run
    fine, shows_penalty = _confirmations(comparison)
    if not fine:
        return Verdict.INCONCLUSIVE, (
            f"No step breaks the rule, but at a precision of {run.precision + run.resolution:.2g} rounding could "
            f"hide an error of {COARSEST:.0%} or more in any of them. Finer weights, or a start further from "
            "the limit, would decide."
        )
    if comparison.steps < run.steps:
        return (
            Verdict.INCONCLUSIVE,
            f"True until entry {comparison.steps + 1}, where the run stops being finite.",
        )
    explanation = (
        f"Each step ends within {largest_miss:.2g} of the declared one, which is rounding at a precision of "
        f"{run.precision + run.resolution:.2g}."
    )
    if not shows_penalty:
        explanation += " The penalty's share of a step is smaller still, so λ itself is not confirmed."
    return Verdict.HOLDS, explanation


def _confirmations(comparison: PathComparison) -> tuple[bool, bool]:
    """Whether some step is known finely enough, and whether some step would differ without the penalty."""
    rule, steps = comparison.declared, np.arange(comparison.steps)
    lengths = comparison.run.gradient_norm[steps] * rule.step_sizes(comparison.problem, steps)
    spread = np.unique(np.geomspace(1, comparison.steps, PROBES).astype(np.intp) - 1)
    fine, shows_penalty = False, not rule.lam
    # The longest step nearly always shows both, and each probe costs several steps.
    for probes in (np.array([np.argmax(lengths)]), spread):
        allowances = comparison.rounding(probes) * comparison.amplification(rule, probes)
        fine = fine or bool((allowances / norms(comparison.moves(probes)) <= COARSEST).any())
        if not shows_penalty:
            unpenalised = norms(comparison.residuals(replace(rule, lam=0.0), probes))
            shows_penalty = bool((unpenalised > 2 * allowances).any())
        if fine and shows_penalty:
            break
    return fine, shows_penalty


UPDATE_RULE = Claim(
    "update-rule",
    Role.CONCLUSION,
    judge_update_rule,
    batch=Statement("(6), (7)", "each step is −η∇E", r"w^{m+1} = w^m - \eta \nabla E(w^m)"),
    online=Statement(
        "(2.4), (2.5)",
        "each sample's update is −η_n (its gradient + 2λW/J)",
        r"W^{nJ+j} = W^{nJ+j-1} - \eta_n \left(\nabla F_j + \frac{2\lambda}{J} W^{nJ+j-1}\right)",
    ),
    concerns=lambda run: run.observed,
)
