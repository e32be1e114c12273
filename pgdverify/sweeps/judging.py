"""The rows of some trials: from the compiled summary where that is sure, and from the claims' judges elsewhere."""

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.checking.catalogue import theorem_of
from pgdverify.claims.evidence import Evidence
from pgdverify.kernels.jobs import Job, advance_batch
from pgdverify.kernels.network import Network
from pgdverify.kernels.summary import fits_in_packs, summarise
from pgdverify.methods import Online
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


def suits_summary(network: Network, steps: int, runs: int) -> bool:
    return fits_in_packs(network) and (
        runs >= FEWEST_PACKED_RUNS or network.operations <= CHEAP_OPERATIONS or steps > MOST_LONE_STEPS
    )


def judge_trials(trials: Trials) -> Rows:
    return replay_doubtful(trials, summarise_trials(trials, np.zeros(1)))


def summarise_trials(trials: Trials, stop: Floats) -> Rows:
    """Rows marked `replayed` are still to be judged. Once `stop` is set, all are."""
    rows = np.zeros(len(trials), row_type(trials.problem.size))
    rows["replayed"] = True
    network = trials.problem.network
    if not suits_summary(network, trials.steps, len(trials)):
        return rows
    weights, start_error = np.array(trials.starts, order="C"), np.zeros(len(trials))
    advance_batch(
        network, Job(weights, trials.eta, trials.lam, (start_error[:, None], None, None, None)), stop
    )
    with np.errstate(over="ignore"):
        ceiling = weight_bounds(start_error, trials.lam) ** 2 * CEILING_SHARE
    settings = np.column_stack([trials.eta, trials.lam, trials.beta, ceiling])
    found = summarise(network, weights, settings, trials.steps, trials.online, stop)
    if not stop[0]:
        rows["final"] = weights
        rows["replayed"] = fill_sure_verdicts(trials, start_error, found, rows)
    return rows


def replay_doubtful(trials: Trials, rows: Rows) -> Rows:
    for index in np.flatnonzero(rows["replayed"]).tolist():
        judge_run(trials.run(index), rows[index : index + 1])
    return rows


def judge_run(run: Run, row: Rows) -> None:
    """Fill a row as `check` would."""
    evidence = Evidence(run, theorem := theorem_of(run))
    for claim in (claim for claim in theorem.claims(run.problem) if claim.name in CLAIM_NAMES):
        finding = claim.finding(evidence)
        row["verdict"][claim.name] = code(finding.verdict)
        row["step"][claim.name] = NO_STEP if finding.step is None else finding.step
        if claim.name in WITH_MARGIN:
            row["margin"][claim.name] = np.nan if finding.margin is None else finding.margin
    row["constant"], row["constant_bound"] = evidence.constant.observed, evidence.constant.bound
    row["safe_eta"] = np.nan if isinstance(run.method, Online) else evidence.safe_step_size
    row["start_error"], row["final_error"], row["final"] = run.error[0], run.error[-1], run.final
    row["final_gradient_norm"], row["final_weight_norm"] = run.gradient_norm[-1], run.weight_norm[-1]
