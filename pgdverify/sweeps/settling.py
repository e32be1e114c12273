"""The verdicts that a survey leaves beyond doubt.

The judges in pgdverify.claims define every verdict. Each function here says what its judge is sure to find, with
the judge's own allowance, and returns the runs where that is not sure. Those are given to the judge itself.
"""

from dataclasses import dataclass

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.claims.boundedness import FELT, WEIGHT_BOUND, norm_allowance
from pgdverify.claims.descent import DESCENT
from pgdverify.claims.monotone import CLIMB, FINITE, MONOTONE
from pgdverify.claims.step_size import STEP_SIZE, allowed_step_sizes, schedule_fault
from pgdverify.constants.allowance import change_allowance, least_visible, step_drift, update_rounding
from pgdverify.constants.bounds import Extent, curvature_bound, gamma_bound
from pgdverify.constants.constant import safe_step_sizes
from pgdverify.findings import Verdict
from pgdverify.kernels.survey import Survey
from pgdverify.sweeps.rows import NO_STEP, Flags, Rows, code
from pgdverify.sweeps.trials import Trials
from pgdverify.training.methods import Online
from pgdverify.training.run import DOUBLE_ROUNDOFF

# An a priori bound that is this close to what a run needs is left to the judge.
CLOSE_CALL = 1e-3
# Outside these, the square of a bound on the weights, or E(w⁰) itself, underflows or overflows.
SMALLEST_BOUND, LARGEST_BOUND = 1e-140, 1e154


@np.errstate(all="ignore")
def weight_bounds(start_error: Floats, lam: Floats) -> Floats:
    """`Problem.weight_bound` for each run; NaN where λ is 0."""
    return np.where(lam > 0, np.sqrt(start_error) / np.sqrt(lam), np.nan)


@np.errstate(all="ignore")
def settle(trials: Trials, start_error: Floats, survey: Survey, rows: Rows) -> Flags:
    """Fill `rows`, and return the runs that are still in doubt."""
    problem = trials.problem
    extent = Extent(survey.largest_outer, survey.largest_norm)
    rows["start_error"] = start_error
    for name in ("constant", "final_error", "final_gradient_norm", "final_weight_norm"):
        rows[name] = getattr(survey, name)
    if trials.online:
        rows["constant_bound"] = gamma_bound(problem.model, problem.data, trials.lam, trials.eta, extent)
        rows["safe_eta"] = np.nan
    else:
        rows["constant_bound"] = curvature_bound(problem.model, problem.data, extent)
        rows["safe_eta"] = np.where(
            np.isfinite(start_error), safe_step_sizes(problem, trials.lam, trials.starts), 0.0
        )
    settling = _Settling(trials, survey, rows, least_visible(start_error), survey.entries <= trials.steps)
    settling.finite()
    step_size = settling.online_step_size if trials.online else settling.batch_step_size
    return settling.monotone() | settling.descent() | settling.weight_bound() | step_size()


@dataclass(frozen=True, eq=False)
class _Settling:
    trials: Trials
    survey: Survey
    rows: Rows
    visible: Floats
    overflows: Flags

    def decide(self, claim: str, *cases: tuple[Flags, Verdict], step: Floats | None = None) -> None:
        """The verdict of the first case that applies, or else `holds`. `step` goes with a failure."""
        verdicts = np.select(
            [case[0] for case in cases], [code(case[1]) for case in cases], code(Verdict.HOLDS)
        )
        fails = (verdicts == code(Verdict.VIOLATED)) | (verdicts == code(Verdict.UNMET))
        self.rows["verdict"][claim] = verdicts
        self.rows["step"][claim] = NO_STEP if step is None else np.where(fails, step, NO_STEP)

    def finite(self) -> None:
        self.decide(FINITE.name, (self.overflows, Verdict.VIOLATED), step=self.survey.entries)

    def monotone(self) -> Flags:
        """The kernel has passed every step before `rise_step` on part of its allowance."""
        survey, trials = self.survey, self.trials
        of_weights = update_rounding(trials.problem, trials.method, survey.rise_weight_norm)
        drift = step_drift(of_weights, survey.rise_step_size, survey.rise_gradient_rounding)
        allowance = change_allowance(survey.rise_roundings, survey.rise_gradient_norms, drift)
        rises = survey.rise_step != NO_STEP
        violated = rises & ((survey.rise > allowance) | np.isinf(survey.rise))
        undecided = self.overflows | (trials.steps == 0)
        self.decide(
            MONOTONE.name,
            (violated, Verdict.VIOLATED),
            (undecided, Verdict.INCONCLUSIVE),
            step=survey.rise_step,
        )
        self.rows["margin"][MONOTONE.name] = np.where(
            survey.largest_rise > -np.inf, 0 - survey.largest_rise, np.nan
        )
        climbs = survey.largest_climb > np.maximum(CLIMB * survey.largest_rise, 0)
        doubtful: Flags = ~violated & (rises | climbs | (survey.largest_rise > self.visible))
        return doubtful

    def descent(self) -> Flags:
        survey, trials, bound = self.survey, self.trials, self.rows["constant_bound"]
        unjudged = (survey.entries < 2) | np.isinf(bound)
        if trials.online:
            granted, lets_rise = bound, bound > survey.least_allowed
        else:
            granted, lets_rise = bound + trials.lam, (bound + trials.lam) * trials.eta > 1
        untested = lets_rise | np.isnan(survey.constant)
        self.decide(DESCENT.name, (unjudged | self.overflows | untested, Verdict.INCONCLUSIVE))
        clear = (
            (survey.needed <= granted * (1 - CLOSE_CALL))
            & (2 * survey.forgiven <= self.visible)
            & ~(survey.constant > bound)
        )
        doubtful: Flags = ~unjudged & ~clear
        return doubtful

    def weight_bound(self) -> Flags:
        """The kernel's ceiling is just under the bound's square. Its norms and the judge's differ by rounding."""
        survey, lam = self.survey, self.trials.lam
        bound = weight_bounds(self.rows["start_error"], lam)
        escapes = survey.escape_entry != NO_STEP
        allowance = norm_allowance(self.trials.problem.size, DOUBLE_ROUNDOFF)
        violated = escapes & (survey.escape_norm > bound * (1 + 2 * allowance))
        untested = (self.trials.steps == 0) | (survey.largest_penalised < FELT * bound)
        self.decide(
            WEIGHT_BOUND.name,
            (survey.entries == 0, Verdict.INCONCLUSIVE),
            (lam == 0, Verdict.NOT_APPLICABLE),
            (violated, Verdict.VIOLATED),
            (self.overflows | untested, Verdict.INCONCLUSIVE),
            step=survey.escape_entry,
        )
        self.rows["margin"][WEIGHT_BOUND.name] = np.where(
            survey.entries, bound - survey.largest_penalised, np.nan
        )
        doubtful: Flags = (survey.entries > 0) & (
            (escapes & ~violated)
            | (bound * np.sqrt(np.minimum(lam, 1)) < SMALLEST_BOUND)
            | (bound > LARGEST_BOUND)
        )
        return doubtful

    def batch_step_size(self) -> Flags:
        survey, eta, safe = self.survey, self.trials.eta, self.rows["safe_eta"]
        proved, unknown = eta < safe, np.isnan(survey.constant)
        allowed = np.where(unknown, np.nan, allowed_step_sizes(survey.constant, self.trials.lam))
        unmet = ~proved & (eta >= allowed)
        self.decide(
            STEP_SIZE.name,
            (proved, Verdict.PROVED),
            (unknown, Verdict.INCONCLUSIVE),
            (unmet, Verdict.UNMET),
            (self.overflows, Verdict.INCONCLUSIVE),
            step=survey.unmet_step,
        )
        self.rows["margin"][STEP_SIZE.name] = np.where(proved, safe, allowed) - eta
        doubtful: Flags = (unmet & (survey.unmet_step == NO_STEP)) | (proved & (survey.rise_step != NO_STEP))
        return doubtful

    def online_step_size(self) -> Flags:
        survey, trials = self.survey, self.trials
        schedules, which = np.unique(trials.eta + 1j * trials.beta, return_inverse=True)
        faults = [schedule_fault(Online(pair.real, pair.imag)) for pair in schedules.tolist()]
        fault_margin = np.array([np.nan if fault is None else fault.margin for fault in faults])[which]
        faulty, fails = ~np.isnan(fault_margin), survey.unmet_step != NO_STEP
        self.decide(
            STEP_SIZE.name,
            (faulty | fails, Verdict.UNMET),
            (np.isnan(survey.constant) | self.overflows, Verdict.INCONCLUSIVE),
            step=survey.unmet_step,
        )
        margin = np.where(faulty & ~fails, fault_margin, survey.least_allowed - survey.constant)
        self.rows["margin"][STEP_SIZE.name] = margin
        return np.zeros(len(trials), dtype=bool)
