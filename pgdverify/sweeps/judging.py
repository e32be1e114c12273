"""The rows of some trials: from the compiled survey where that is sure, and from the claims' judges elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from pgdverify import progress
from pgdverify.arguments import Floats
from pgdverify.claims.evidence import Evidence
from pgdverify.kernels.jobs import Job, advance_batch
from pgdverify.kernels.network import Network
from pgdverify.kernels.survey import fits_in_packs, survey
from pgdverify.sweeps.rows import CLAIMS, NO_STEP, WITH_MARGIN, Rows, code, row_type
from pgdverify.sweeps.settling import settle, weight_bounds
from pgdverify.sweeps.trials import Trials
from pgdverify.training.methods import Online
from pgdverify.training.run import Run

# Fewer runs of a costlier problem than these go faster one by one, each with the lanes to itself.
FEWEST_PACKED_RUNS = 3
CHEAP_OPERATIONS = 5_000
# A run that is judged alone keeps its history, about 200 bytes a step.
MOST_LONE_STEPS = 100_000
# Keeps the ceiling under the square of the bound on the weights, whatever the rounding.
CEILING_SHARE = 1 - 2.0**-50


def suits_survey(network: Network, steps: int, runs: int) -> bool:
    return fits_in_packs(network) and (
        runs >= FEWEST_PACKED_RUNS or network.operations <= CHEAP_OPERATIONS or steps > MOST_LONE_STEPS
    )


def judge_trials(trials: Trials, stop: Floats) -> Rows:
    """Once `stop` is set, this returns early, with rows that mean nothing."""
    rows = np.zeros(len(trials), row_type(trials.problem.size))
    network = trials.problem.network
    doubtful = np.ones(len(trials), dtype=bool)
    if suits_survey(network, trials.steps, len(trials)):
        weights, start_error = np.array(trials.starts, order="C"), np.zeros(len(trials))
        advance_batch(
            network, Job(weights, trials.eta, trials.lam, (start_error[:, None], None, None, None)), stop
        )
        with np.errstate(over="ignore"):
            ceiling = weight_bounds(start_error, trials.lam) ** 2 * CEILING_SHARE
        settings = np.column_stack([trials.eta, trials.lam, trials.beta, ceiling])
        found = survey(network, weights, settings, trials.steps, trials.online, stop)
        if stop[0]:
            return rows
        rows["final"] = weights
        doubtful = settle(trials, start_error, found, rows)
    with _quietly_until(stop):
        for index in np.flatnonzero(doubtful).tolist():
            judge_run(trials.run(index), rows[index : index + 1])
    return rows


def judge_run(run: Run, row: Rows) -> None:
    """Fill a row as `check` would."""
    evidence = Evidence(run)
    for claim in CLAIMS:
        finding = claim.finding(evidence)
        row["verdict"][claim.name] = code(finding.verdict)
        row["step"][claim.name] = NO_STEP if finding.step is None else finding.step
        if claim.name in WITH_MARGIN:
            row["margin"][claim.name] = np.nan if finding.margin is None else finding.margin
    row["replayed"] = True
    row["constant"], row["constant_bound"] = evidence.constant.observed, evidence.constant.bound
    row["safe_eta"] = np.nan if isinstance(run.method, Online) else evidence.safe_step_size
    row["start_error"], row["final_error"], row["final"] = run.error[0], run.error[-1], run.final
    row["final_gradient_norm"], row["final_weight_norm"] = run.gradient_norm[-1], run.weight_norm[-1]


class _Stopped(Exception):
    pass


@contextmanager
def _quietly_until(stop: Floats) -> Iterator[None]:
    """Ctrl-C reaches the main thread only, so work on another one is ended when it next reports progress."""

    def advance(amount: float) -> None:
        if stop[0]:
            raise _Stopped

    @contextmanager
    def listener(description: str, total: float | None) -> Iterator[progress.Advance]:
        yield advance

    with suppress(_Stopped), progress.listening(listener):
        yield
