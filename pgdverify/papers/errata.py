"""What the two papers get wrong. Each erratum runs its counterexample, which confirms it or not."""

from collections.abc import Callable

import numpy as np

from pgdverify import datasets
from pgdverify.arguments import Floats
from pgdverify.claims.check import check
from pgdverify.claims.monotone import is_monotone
from pgdverify.data.dataset import Dataset
from pgdverify.evidence.spectrum import Spectrum
from pgdverify.findings import Verdict
from pgdverify.methods import Batch
from pgdverify.papers import online_table, recurrent_table
from pgdverify.papers.comparison import sine_start
from pgdverify.papers.online_table import OnlineStudy
from pgdverify.papers.printed import TABLE_1, TABLE_4_1
from pgdverify.papers.recurrent_table import RecurrentStudy, Setting
from pgdverify.papers.results import Erratum
from pgdverify.problems.models import FeedForward, RecurrentNeuron
from pgdverify.problems.penalties import L2
from pgdverify.problems.problem import Problem
from pgdverify.training.train import train
from pgdverify.wording import rounded_down, rounded_up

ASSUMED = ("bounded-activation", "bounded-weights")
PROMISED = ("monotone", "gradient-vanishes", "weight-bound")
INFERRED = "This is inferred from the numbers, by searching for a match."
PENALISED = [setting for setting in recurrent_table.SETTINGS if setting[2]]


def errata(recurrent: RecurrentStudy, online: OnlineStudy) -> tuple[Erratum, ...]:
    return (
        missing_step_size(),
        square_error_rises(recurrent),
        missing_bias(),
        wrong_gradient(recurrent),
        swapped_rows(recurrent),
        other_total_error(),
        other_step_size(online),
        saddle(),
    )


def missing_step_size(eta: float = 3) -> Erratum:
    problem = Problem(RecurrentNeuron(bias=False), Dataset([[1]], [1]), L2(0.5))
    run = train(problem, Batch(eta), 30, start=[0, 0])
    report = check(run)
    met = all(report[name].verdict in (Verdict.PROVED, Verdict.HOLDS) for name in ASSUMED)
    broken = all(report[name].verdict is Verdict.VIOLATED for name in PROMISED)
    (before, after), norm, gradient = run.error[:2], run.weight_norm[-1], run.gradient_norm[-1]
    return Erratum(
        "missing-step-size",
        "recurrent",
        "Theorem 1",
        "(A1) and (A2) are enough for (a) to (c), whatever η is.",
        "The theorem also needs (24), η < 1/(C + λ), which appears only in its proof.",
        f"One sample 1 → 1, no bias, λ = 0.5, η = {eta:g}, from w = 0. The activation is bounded and w₀ stays "
        f"at {run.final[0]:g}, yet E goes from {before:.4g} to {after:.4g} in one step, and after {run.steps} "
        f"steps ‖∇E‖ is {gradient:.2g} and ‖w‖ is {norm:.2g}, against the bound "
        f"{rounded_up(report['weight-bound'].rhs or np.inf, 6)}.",
        _values(first_error=before, second_error=after, weight_norm=norm, gradient_norm=gradient),
        met and broken,
    )


def square_error_rises(study: RecurrentStudy) -> Erratum:
    eta, slope, lam = setting = (0.5, 0.8, 0.01)
    problem = study.stated[setting].problem
    starts = ([0.1, -0.2, 0.3, -0.4], [0, 4, 4, -2])
    runs = [train(problem, Batch(eta), recurrent_table.STEPS, start=start) for start in starts]
    near, far = ((run.data_error - np.minimum.accumulate(run.data_error)).max() for run in runs)
    rounding = 2 * problem.rounding_errors(runs[0].weights)[0].max()
    return Erratum(
        "square-error-rises",
        "recurrent",
        "Section 5",
        "The square error falls at every step.",
        "It may rise. Only the total error, which adds the penalty, is monotone.",
        f"OR with a bias, η = {eta}, slope {slope}, λ = {lam}. From w = (0.1, −0.2, 0.3, −0.4) the square "
        f"error climbs back by {near:.2g}: too little to see in a figure, but rounding explains only "
        f"{rounded_up(rounding, 1)}. From (0, 4, 4, −2), outside the paper's range, it climbs by {far:.2g}.",
        _values(rise=near, rounding=rounding, rise_from_afar=far),
        bool(min(near, far) > rounding) and all(map(is_monotone, runs)),
    )


def missing_bias() -> Erratum:
    data = datasets.logical_or()
    least = min(recurrent_table.right_run(s, data, bias=False).error.min() for s in recurrent_table.SETTINGS)
    floor = 1 / 8
    below = sum(float(recurrent_table.printed(s)[0]) < floor for s in recurrent_table.SETTINGS)
    return Erratum(
        "missing-bias",
        "recurrent",
        "(1), (2) and Table 1",
        "The neuron has no bias.",
        "The experiment needs one.",
        "With no bias, the first sample (0, 0) gives the output ½ for all weights, so E ≥ 1/8. The least E "
        f"at the table's settings is then {rounded_down(least, 4)}, yet {below} printed rows are below 1/8.",
        _values(least_error=least, rows_below=below),
        bool(least >= floor) and below > 0,
    )


def wrong_gradient(study: RecurrentStudy) -> Erratum:
    listed = datasets.logical_or()
    listed_paths = recurrent_table.faulty_paths(listed, sine_start(4)[None])[0]
    listed_runs = recurrent_table.observed_runs(listed, listed_paths)
    faulty = _rows_matched(lambda s: recurrent_table.outcome(study.matching[s]))
    reordered = _rows_matched(lambda s: recurrent_table.outcome(listed_runs[s]))
    right = _rows_matched(
        lambda s: recurrent_table.outcome(recurrent_table.right_run(s, recurrent_table.COUNTING_ORDER))
    )
    gradients = [study.matching[setting].gradient_norm[-1] for setting in PENALISED]
    rising = sum(not is_monotone(study.matching[setting]) for setting in PENALISED)
    rule = check(study.matching[PENALISED[-1]])["update-rule"]
    return Erratum(
        "wrong-gradient",
        "recurrent",
        "Table 1",
        "The table comes from (6), (7) and (9), on the samples as listed.",
        "Its numbers come from (9) without the slope in g′, which is not the gradient of E, and from the order "
        f"(0, 0), (0, 1), (1, 0), (1, 1). {INFERRED}",
        f"That loop matches {faulty} of the {len(PENALISED)} rows with λ > 0; with the right gradient {right} "
        f"match, and with the listed order {reordered}. It stops where ‖∇E‖ is still "
        f"{rounded_down(min(gradients), 2)} to {rounded_up(max(gradients), 2)}, "
        f"and E rises on the way in {rising} of those rows.",
        _values(
            rows_matched=faulty,
            rows_with_right_gradient=right,
            rows_with_listed_order=reordered,
            least_gradient_norm=min(gradients),
            largest_gradient_norm=max(gradients),
            rows_not_monotone=rising,
        ),
        rule.verdict is Verdict.VIOLATED and _explains(faulty, right, reordered),
    )


def swapped_rows(study: RecurrentStudy) -> Erratum:
    first, last = recurrent_table.SWAPPED
    swapped = [setting for setting in PENALISED if recurrent_table.unswapped(setting) != setting]
    outcomes = recurrent_table.outcomes_of(study.matching)
    in_place = sum(
        recurrent_table.COMPARISON.agrees(recurrent_table.printed(s), outcomes[s]) for s in swapped
    )
    exchanged = _rows_matched(outcomes.__getitem__, swapped)
    block = TABLE_1[0.8, 0.5]
    return Erratum(
        "swapped-rows",
        "recurrent",
        "Table 1",
        "Each row belongs to the block that it is printed in.",
        f"The rows from λ = {first} to {last} are exchanged between the blocks. {INFERRED}",
        f"E's minimum cannot fall as λ grows, yet the first block has {block[0.004][0]} at λ = 0.004 and "
        f"{block[first][0]} at λ = {first}. Of these {len(swapped)} rows, {in_place} match where they stand and "
        f"{exchanged} match in the other block.",
        _values(rows_matched_in_place=in_place, rows_matched_exchanged=exchanged),
        (in_place, exchanged) == (0, len(swapped)),
    )


def other_total_error() -> Erratum:
    rows = np.array([(lam, *map(float, row)) for lam, row in TABLE_4_1.items() if lam])
    lam, square, total, norm = rows.T
    shares = (total - square) / (lam * norm**2)
    flat = online_table.parity_problem(0, bias=False)
    at_zero = flat.data_error(np.zeros(flat.size))
    return Erratum(
        "other-total-error",
        "online",
        "Table 4.1",
        "The table shows the errors (2.1) and (2.2), whose difference is λ‖W‖².",
        f"It shows the mean square error, and that plus (λ/2)‖W‖². {INFERRED}",
        f"In the {len(rows)} rows with λ > 0, the printed total less the printed square error is "
        f"{rounded_down(shares.min())} to {rounded_up(shares.max())} times λ‖W‖². "
        "Where every output is ½, (2.1) gives "
        f"{at_zero:g}, and the table settles at {square[-1]:g}.",
        _values(least_share=shares.min(), largest_share=shares.max(), square_error_at_zero=at_zero),
        # Five truncated decimals leave the smallest difference, 0.002, uncertain by 1 %.
        bool((np.abs(2 * shares - 1) < 0.01).all()) and at_zero == online_table.TABLE_UNIT * square[-1],
    )


def other_step_size(study: OnlineStudy) -> Erratum:
    rows, agrees = study.table.rows, online_table.COMPARISON.agrees
    matched = [study.matching[row.lam][0] for row in rows if row.reproduced]
    stated = sum(agrees(TABLE_4_1[lam][2:], run.weight_norm[-1:]) for lam, run in study.stated.items())
    reports = [check(run) for run in matched]
    rising = sum(report["monotone"].verdict is Verdict.VIOLATED for report in reports)
    unmet = all(report["step-size"].verdict is Verdict.UNMET for report in reports)
    return Erratum(
        "other-step-size",
        "online",
        "Table 4.1",
        f"The experiment illustrates the theorems, with η₀ = {online_table.STATED.eta} and no biases.",
        f"In the units of (2.2) and (2.4) it has η₀ = {online_table.MATCHING.eta}, outside the (0, 1] that "
        f"the theorems assume, and penalised biases in both layers. {INFERRED}",
        f"Those settings match {len(matched)} of the {len(rows)} rows, and the stated ones give the printed "
        f"‖W‖ in {stated}. From the start used here, the total error rises on the way in {rising} of the "
        "rows that match.",
        _values(rows_matched=len(matched), rows_as_stated=stated, rows_not_monotone=rising),
        unmet and _explains(len(matched), stated),
    )


def saddle(lam: float = 0.001) -> Erratum:
    problem = Problem(FeedForward(1, bias=False), Dataset([[1], [-1]], [1, 0]), L2(lam))
    origin = np.zeros(problem.size)
    gradient, spectrum = np.linalg.norm(problem.gradient(origin)), Spectrum(problem, origin)
    beside = problem.error([0.1, 0.1])
    return Erratum(
        "saddle",
        "online",
        "after (5.11)",
        "Where the gradient is 0, a local minimum has been reached.",
        "It may be a saddle point.",
        f"A 1-1-1 network with samples 1 → 1 and −1 → 0, no bias, λ = {lam}. At W = 0, ‖∇E‖ is {gradient:g} and "
        f"the Hessian's eigenvalues are {spectrum.smallest:.4f} and {spectrum.largest:.4f}; E is "
        f"{problem.error(origin):g} there and {beside:.5f} at (0.1, 0.1).",
        _values(gradient_norm=gradient, smallest=spectrum.smallest, largest=spectrum.largest),
        bool(gradient == 0) and spectrum.smallest < -spectrum.resolution,
    )


def _rows_matched(outcome: Callable[[Setting], Floats], settings: list[Setting] = PENALISED) -> int:
    """Of Table 1, with the exchanged rows put back."""
    agrees, printed = recurrent_table.COMPARISON.agrees, recurrent_table.printed
    return sum(agrees(printed(setting), outcome(recurrent_table.unswapped(setting))) for setting in settings)


def _explains(matched: int, *rivals: int) -> bool:
    """Several rows agree to four decimals, and none does under the rival conventions."""
    return matched > 1 and not any(rivals)


def _values(**values: float | np.floating) -> dict[str, float]:
    return {name: value if isinstance(value, int) else float(value) for name, value in values.items()}
