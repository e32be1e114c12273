"""Where a run is heading: to a strict minimum, into a cycle, to infinity, or somewhere not yet known."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.constants.allowance import UNDERFLOW, Allowance
from pgdverify.constants.spectrum import Spectrum
from pgdverify.constants.trace import LONGEST_CYCLE, TURNS, Trace, finite_entries, norms
from pgdverify.problems.problem import Problem
from pgdverify.training.methods import Batch, Online
from pgdverify.training.run import Run
from pgdverify.training.train import train

# Divergence: E and ‖w‖ both grew by this factor at each of the last steps, and both are far outside their ranges.
DIVERGING_STEPS = 5
DIVERGING_FACTOR = 1.001
FAR_OUTSIDE = 1e3
# Such a run is trained on until ‖w‖ would pass this, and its square overflow, or for at most so many steps.
OVERFLOWING_NORM = 1e155
MOST_STEPS_AHEAD = 1000
# Over a negligible Newton step the Hessian barely changes. At a degenerate or saturated point it changes by half.
HESSIAN_CHANGE = 0.05


class Fate(Enum):
    CONVERGED = auto()
    CYCLES = auto()
    DIVERGED = auto()
    UNDECIDED = auto()


@dataclass(frozen=True)
class Limit:
    fate: Fate
    reason: str
    """A sentence that gives the evidence; where undecided, also what would decide."""
    newton_step: float | None = None
    tolerance: float | None = None
    """The length under which a Newton step is negligible."""
    period: int = 0


def find_limit(run: Run, trace: Trace, allowance: Allowance) -> Limit:
    entries = len(trace.outer)
    if entries == 0:
        return Limit(
            Fate.UNDECIDED, "The start is already beyond floating point; use smaller weights or data."
        )
    if entries <= run.steps:
        return Limit(Fate.DIVERGED, f"The run diverges: it overflows at entry {entries}.")
    if _diverges(run):
        growth = run.weight_norm[-1] / run.weight_norm[-2]
        return Limit(
            Fate.DIVERGED,
            f"The run diverges: ‖w‖ is {run.weight_norm[-1]:.3g} and grows {growth:.3g}-fold a step.",
        )
    if period := _period(run, trace, allowance):
        motion = f"repeat every {period} steps"
        if period == 1:
            motion = "repeat every epoch" if isinstance(run.method, Online) else "stand still"
        reason = f"The weights {motion}, to within rounding, while ‖∇E‖ stays at {run.gradient_norm[-1]:.3g}."
        return Limit(Fate.CYCLES, reason, period=period)
    return _nearness_to_a_minimum(run, trace, allowance)


def has_constant_step(run: Run) -> bool:
    return isinstance(run.method, Batch) or (isinstance(run.method, Online) and run.method.beta == 0)


def _diverges(run: Run) -> bool:
    # A falling step size can bring a run back from any finite distance.
    if not has_constant_step(run) or run.steps < DIVERGING_STEPS:
        return False
    usual = max(1.0, run.weight_norm[0], run.problem.weight_bound(run.error[0]) or 0.0)
    # Small inputs or slopes need large weights. A bounded output keeps the data error under 4 E(w⁰) + 3J.
    usual_error = max(abs(run.error[0]), len(run.problem.data) if isinstance(run.problem, Problem) else 0)
    far = run.weight_norm[-1] / FAR_OUTSIDE > usual and run.error[-1] / FAR_OUTSIDE > usual_error
    return bool(far) and _ends_growing(run) and not _turns_back(run)


def _ends_growing(run: Run) -> bool:
    last = np.stack([run.error[-DIVERGING_STEPS - 1 :], run.weight_norm[-DIVERGING_STEPS - 1 :]])
    return bool((last[:, 1:] / DIVERGING_FACTOR > np.abs(last[:, :-1])).all())


def _turns_back(run: Run) -> bool:
    """Whether further training ends the growth, as when a hidden unit that feeds it changes sides."""
    if run.path is not None or run.method is None:
        return False
    before, norm = run.weight_norm[-2:]
    to_overflow = math.ceil(math.log(OVERFLOWING_NORM / norm) / math.log(norm / before))
    ahead = train(run.problem, run.method, min(to_overflow + DIVERGING_STEPS, MOST_STEPS_AHEAD), run.final)
    return finite_entries(ahead) > ahead.steps and not _ends_growing(ahead)


def _period(run: Run, trace: Trace, allowance: Allowance) -> int:
    """The length of a lasting cycle at the run's end, or 0.

    It is 1 where an online run cycles within each epoch, or a faulty loop rests away from any stationary point.
    """
    if run.method is None or not has_constant_step(run) or run.steps < TURNS:
        return 0
    # A cycle is told from a slow approach, and from rounding noise, by steps that dwarf its failure to close.
    closure = math.sqrt(run.precision) * run.method.eta * run.gradient_norm[-1]
    ending = trace.ending
    for period in range(1, LONGEST_CYCLE + 1):
        if TURNS * period >= len(ending):
            break
        turns = ending[-TURNS * period - 1 :]
        gap = norms(turns[period:] - turns[:-period]).max()
        if gap <= closure:
            drift = allowance.drift(np.array([run.steps - 1]))[0]
            if gap <= 2 * period * drift and drift < closure:
                return period
    return 0


@np.errstate(all="ignore")
def _nearness_to_a_minimum(run: Run, trace: Trace, allowance: Allowance) -> Limit:
    problem, final = run.problem, run.final
    gradient = problem.gradient(final)
    spectrum = Spectrum(problem, final)
    # At the usual scales, E is flat to its last digit within √u of a minimum.
    tolerance = (
        math.sqrt(run.precision) * max(1.0, run.weight_norm[-1]) + math.sqrt(problem.size) * run.resolution
    )

    def undecided(reason: str, step: float | None = None) -> Limit:
        return Limit(Fate.UNDECIDED, reason, step, None if step is None else tolerance)

    if not spectrum.dense:
        # ‖H⁻¹g‖ ≥ ‖g‖²/‖Hg‖, which spares a large problem its eigenvalues until they can matter.
        least = float(gradient @ gradient / _length(spectrum.product(gradient)))
        if least > tolerance:
            return undecided(
                f"Not there yet: a Newton step is at least {least:.2g} long. {_remedy(run)}", least
            )
    if math.isnan(spectrum.smallest):
        return undecided(
            "The final Hessian's eigenvalues could not be found. Scaled data or a smaller model may decide."
        )
    if spectrum.smallest < -spectrum.resolution:
        return undecided(
            f"Not near a minimum: the final Hessian has the eigenvalue {spectrum.smallest:.2g}. {_remedy(run)}"
        )
    if not spectrum.positive_definite:
        return undecided(
            "The final Hessian is singular to within rounding, as with saturated units or more weights than the "
            "data fix. A larger λ on every weight, or scaled data, would decide."
        )
    newton = spectrum.solve(gradient)
    step = _length(newton)
    if not step <= tolerance:
        return undecided(f"Not there yet: a Newton step is {step:.2g} long. {_remedy(run)}", step)
    # In saturation a residual can round to 0, and the gradient with it, far from any minimum.
    hidden_step = allowance.at_entries(np.array([run.steps]))[1, 0] / spectrum.smallest
    if not step + hidden_step <= tolerance:
        return undecided(
            f"The gradient is lost in rounding, which could hide a Newton step of {hidden_step:.2g}, as with "
            "saturated units. A larger λ, or scaled data, would decide."
        )
    if not (fall := float(gradient @ newton) / 2) <= _negligible_fall(run, spectrum, allowance):
        return undecided(f"Not there yet: a Newton step would lower E by {fall:.2g}. {_remedy(run)}")
    moved = Spectrum(problem, final - newton).product(newton)
    if not _length(moved - spectrum.product(newton)) <= HESSIAN_CHANGE * _length(gradient):
        return undecided(
            "The Hessian changes too fast near the final weights to show a minimum, as with saturated units. "
            "Scaled data would decide.",
            step,
        )
    if isinstance(run.method, Batch) and run.method.eta * spectrum.largest >= 2:
        stable = 2 / spectrum.largest
        return undecided(
            f"The final weights are at a minimum that repels at this η; use η < {stable:.4g}.", step
        )
    if isinstance(run.method, Online) and (
        doubt := _online_doubt(run, run.method, trace, spectrum, tolerance)
    ):
        return undecided(f"The final weights are at a minimum, but {doubt}.")
    if problem.gradient_is_wrong(final):
        return undecided(
            "The supplied gradient is wrong, so its zero need not be a minimum; correct it.", step
        )
    return Limit(
        Fate.CONVERGED,
        f"The run ends at a strict minimum: a Newton step is {step:.2g} long, and the Hessian's least "
        f"eigenvalue is {spectrum.smallest:.3g}.",
        step,
        tolerance,
    )


def _negligible_fall(run: Run, spectrum: Spectrum, allowance: Allowance) -> float:
    """With large inputs or small targets, even a short Newton step can take away most of E.

    The share u^¾ leaves room for the Hessian's condition number, with which a run's rounding floor rises.
    """
    share = run.precision**0.75
    floor = share * run.weight_norm[-1] + math.sqrt(run.problem.size) * run.resolution + UNDERFLOW
    rounding = allowance.at_entries(np.array([run.steps]))[0, 0]
    return float(share * np.abs(run.error[[0, -1]]).max() + spectrum.largest * floor**2 + rounding)


def _online_doubt(run: Run, method: Online, trace: Trace, spectrum: Spectrum, tolerance: float) -> str | None:
    """Why an online run may not stay at the minimum where its last epoch ends."""
    if not run.steps:
        return "no epoch shows that the run stays there; take at least one"
    if method.beta == 0 and not (swing := math.sqrt(trace.sample_moves[-1])) <= tolerance:
        return (
            f"the samples move them by {swing:.2g} within each epoch. A falling step size (β > 0) is needed"
        )
    # An epoch can be stable above batch descent's limit, which a run shows by arriving from elsewhere.
    arrived = _length(run.final - run.start) > 2 * tolerance
    if not arrived and method.step_sizes([run.steps])[0] * spectrum.largest >= 2:
        return f"it may repel at this step size; η₀ < {2 / spectrum.largest:.4g} would decide"
    return None


def _remedy(run: Run) -> str:
    if isinstance(run.method, Online):
        return f"{'A proof (--prove)' if run.method.beta else 'A falling step size (β > 0)'} may decide."
    provable = isinstance(run.problem, Problem) and run.method is not None
    return "More steps or a proof (--prove) may decide." if provable else "More steps may decide."


def _length(vector: Floats) -> float:
    return math.hypot(*vector.tolist())
