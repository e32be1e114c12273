"""The rows of some trials: from the compiled summary where that is sure, and from the claims' judges elsewhere."""

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.checking.catalogue import theorem_of
from pgdverify.claims.evidence import Evidence
from pgdverify.engines import engine_for
from pgdverify.kernels.jobs import Job, advance_batch
from pgdverify.kernels.summary import fits_in_packs, summarise
from pgdverify.methods import Method
from pgdverify.problems.error_function import ErrorFunction
from pgdverify.sweeps.axes import USUAL
from pgdverify.sweeps.quick_verdicts import fill_sure_verdicts, weight_bounds
from pgdverify.sweeps.rows import CLAIM_NAMES, NO_STEP, WITH_MARGIN, Rows, code, row_type
from pgdverify.sweeps.trials import Trials
from pgdverify.training.run import Run

# Fewer runs of a costlier problem than these go faster one by one, each with the lanes to itself.
FEWEST_PACKED_RUNS = 7
CHEAP_OPERATIONS = 15_000
# A run that is judged alone keeps its history, about 200 bytes a step.
MOST_LONE_STEPS = 100_000
# Keeps the ceiling under the square of the bound on the weights, whatever the rounding.
CEILING_SHARE = 1 - 2.0**-50


def suits_summary(problem: ErrorFunction, method: Method, steps: int, runs: int) -> bool:
    if (network := problem.kernels) is None or not engine_for(problem, method).tuned:
        return False
    return fits_in_packs(network) and (
        runs >= FEWEST_PACKED_RUNS or network.operations <= CHEAP_OPERATIONS or steps > MOST_LONE_STEPS
    )


def judge_trials(trials: Trials) -> Rows:
    return replay_doubtful(trials, summarise_trials(trials, np.zeros(1)))


def summarise_trials(trials: Trials, stop: Floats) -> Rows:
    """Rows marked `replayed` are still to be judged. Once `stop` is set, all are."""
    rows = np.zeros(len(trials), row_type(trials.problem.size))
    rows["replayed"] = True
    network = trials.problem.kernels
    if network is None or not suits_summary(trials.problem, trials.method, trials.steps, len(trials)):
        return rows
    eta, lam, beta = map(trials.column, USUAL)
    weights, start_error = np.array(trials.starts, order="C"), np.zeros(len(trials))
    advance_batch(network, Job(weights, eta, lam, (start_error[:, None], None, None, None)), stop)
    with np.errstate(over="ignore"):
        ceiling = weight_bounds(start_error, lam) ** 2 * CEILING_SHARE
    settings = np.column_stack([eta, lam, beta, ceiling])
    found = summarise(network, weights, settings, trials.steps, not trials.method.sampling.whole, stop)
    if not stop[0]:
        rows["final"] = weights
        rows["replayed"] = fill_sure_verdicts(trials, start_error, found, rows)
    return rows


def replay_doubtful(trials: Trials, rows: Rows, asked: bool = False) -> Rows:
    """`asked` has a claim about steps judged even where no theorem makes it."""
    if doubtful := np.flatnonzero(rows["replayed"]).tolist():
        for index, run in zip(doubtful, trials.runs(doubtful), strict=True):
            judge_run(run, rows[index : index + 1], asked)
    return rows


def judge_run(run: Run, row: Rows, asked: bool) -> None:
    """Fill a row as `check` would."""
    evidence = Evidence(run, theorem := theorem_of(run))
    for claim in (claim for claim in theorem.claims(run.problem) if claim.name in CLAIM_NAMES):
        finding = claim.finding(evidence, asked)
        row["verdict"][claim.name] = code(finding.verdict)
        row["step"][claim.name] = NO_STEP if finding.step is None else finding.step
        if claim.name in WITH_MARGIN:
            row["margin"][claim.name] = np.nan if finding.margin is None else finding.margin
    row["constant"], row["constant_bound"] = evidence.constant.observed, evidence.constant.bound
    row["safe_eta"] = evidence.safe_step_size
    row["start_error"], row["final_error"], row["final"] = run.error[0], run.error[-1], run.final
    row["final_gradient_norm"], row["final_weight_norm"] = run.gradient_norm[-1], run.weight_norm[-1]
