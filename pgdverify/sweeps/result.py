"""What a sweep found."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.claims.step_size import STEP_SIZE
from pgdverify.display import Displayed
from pgdverify.evidence.spectrum import Spectrum
from pgdverify.findings import Verdict
from pgdverify.methods import Online
from pgdverify.sweeps import tidy
from pgdverify.sweeps.plan import Plan
from pgdverify.sweeps.replay import SAMPLES_FILE, check_command
from pgdverify.sweeps.rows import (
    CLAIM_NAMES,
    NO_STEP,
    VERDICTS,
    WITH_MARGIN,
    Rows,
    code,
    failing,
    failure,
    require_claim,
)
from pgdverify.training.run import Run
from pgdverify.training.train import START_SCALE
from pgdverify.version import VERSION
from pgdverify.wording import counted

if TYPE_CHECKING:
    import pandas


class Witness(NamedTuple):
    """A run on which a claim fails."""

    row: int
    eta: float
    lam: float
    beta: float | None
    seed: int
    step: int | None
    margin: float | None


class Cell(NamedTuple):
    """The runs with one η, λ and β. `failures` and `worst` are by claim."""

    eta: float
    lam: float
    beta: float | None
    runs: int
    failures: dict[str, int]
    worst: dict[str, Witness | None]
    constant: float
    """The largest C or γ; NaN if no run has one."""

    def share(self, claim: str) -> float:
        return self.failures[require_claim(claim)] / self.runs


class Boundaries(NamedTuple):
    """Two step sizes for each λ of a batch sweep. Both are NaN for an online one."""

    lam: Floats
    proved_safe: Floats
    """Every η below it is proved monotone from each of the sweep's starts; 0 if none is."""
    stable: Floats
    """2/λ_max(∇²E) where the run with the lowest final E ends; above it, that point repels. NaN if unknown."""


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Displayed):
    """One row for each run, in the order of `plan`. A claim fails where it is violated, or unmet for `step-size`."""

    plan: Plan
    rows: Rows
    resumed: int = 0
    """How many rows were read from the store."""
    stored_by: str | None = None
    """The release that began the store."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ok(self) -> bool:
        """Nothing is violated on any run."""
        return not any(self.count(claim, Verdict.VIOLATED) for claim in CLAIM_NAMES)

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on the data, the violations and where the rows came from, which reports repeat."""
        notes = self.plan.problem.data.notes + self._unmet_note()
        if self.resumed and self.stored_by != VERSION:
            notes += (
                f"Release {self.stored_by} began this sweep, and the stored verdicts are its own. "
                f"For those of {VERSION}, sweep into a new store.",
            )
        return notes

    def count(self, claim: str, verdict: str) -> int:
        return int(np.count_nonzero(self.rows["verdict"][require_claim(claim)] == code(verdict)))

    def counts(self, claim: str) -> dict[Verdict, int]:
        """Every verdict that occurs."""
        counts = np.bincount(self.rows["verdict"][require_claim(claim)])
        return {VERDICTS[place]: int(count) for place, count in enumerate(counts) if count}

    def shares(self, claim: str, verdict: str | None = None) -> Floats:
        """The share of seeds that fail the claim, or that have this verdict, in an array of shape (η, λ, β)."""
        wanted = code(failure(claim) if verdict is None else verdict)
        shares: Floats = (
            (self.rows["verdict"][require_claim(claim)] == wanted).reshape(self.plan.shape).mean(axis=-1)
        )
        return shares

    def worst(self, claim: str) -> Witness | None:
        """The failing run with the least margin or, where the claim has none, with the earliest failure."""
        return self._worst_of_each(claim, len(self))[0]

    def cells(self) -> list[Cell]:
        seeds = self.plan.shape[-1]
        failures = {c: failing(self.rows, c).reshape(-1, seeds).sum(axis=1).tolist() for c in CLAIM_NAMES}
        worst = {claim: self._worst_of_each(claim, seeds) for claim in CLAIM_NAMES}
        constants = np.fmax.reduce(self.rows["constant"].reshape(-1, seeds), axis=1).tolist()
        return [
            Cell(
                *settings[:3],
                seeds,
                {claim: failures[claim][cell] for claim in CLAIM_NAMES},
                {claim: worst[claim][cell] for claim in CLAIM_NAMES},
                constants[cell],
            )
            for cell, settings in enumerate(self._settings(slice(None, None, seeds)))
        ]

    def boundaries(self) -> Boundaries:
        plan = self.plan
        safe = self.rows["safe_eta"].reshape(plan.shape).min(axis=(0, 2, 3))
        stable = np.full(len(plan.lam), np.nan)
        if isinstance(plan.method, Online):
            return Boundaries(plan.lam, safe, stable)
        for place, lam in enumerate(plan.lam):
            rows = self.rows.reshape(plan.shape)[:, place]
            errors = np.where(failing(rows, "finite"), np.inf, rows["final_error"])
            lowest = np.unravel_index(errors.argmin(), errors.shape)
            if np.isfinite(errors[lowest]):
                largest = Spectrum(plan.problem.with_lam(lam), np.array(rows["final"][lowest])).largest
                stable[place] = 2 / largest if largest > 0 else np.nan
        return Boundaries(plan.lam, safe, stable)

    def run(self, row: int) -> Run:
        """That row's run, trained again with its history, for `check`."""
        span = self._span(row)
        run = self.plan.trials(span).run(0)
        return replace(run, seed=self._settings(span)[0][3]) if self.plan.start_scale == START_SCALE else run

    def command(self, row: int, data: Sequence[str] | None = None) -> str:
        """The `pgdverify check` command that replays that row bit for bit.

        `data` holds the arguments that name the samples. Unless they are a paper's, it defaults to a file
        samples.csv, which `write_samples` makes.
        """
        eta, lam, beta, seed = self._settings(self._span(row))[0]
        plan = self.plan
        return check_command(plan.problem.with_lam(lam), eta, beta, plan.steps, seed, plan.start_scale, data)

    def write_samples(self, path: str | os.PathLike[str] = SAMPLES_FILE) -> None:
        tidy.write_samples(self.plan.problem.data, path)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        tidy.write_csv(self.plan, self.rows, path)

    def to_frame(self) -> pandas.DataFrame:
        return tidy.frame(self.plan, self.rows)

    def __repr__(self) -> str:
        lines = (
            f"  {claim:12}  "
            + ", ".join(f"{count:,} {verdict}" for verdict, count in self.counts(claim).items())
            for claim in CLAIM_NAMES
        )
        title = f"{len(self):,} runs of {self.plan.steps:,} steps of the {self.plan.problem.describe()}"
        return "\n".join([title, *lines, *self._unmet_note()])

    def _unmet_note(self) -> tuple[str, ...]:
        """Of the hypotheses, a sweep judges only `step-size`, so it never finds a theorem false."""
        verdicts = self.rows["verdict"]
        violating = np.any([verdicts[claim] == code(Verdict.VIOLATED) for claim in CLAIM_NAMES], axis=0)
        runs = int(violating.sum())
        if not runs:
            return ()
        unmet = int((violating & failing(self.rows, STEP_SIZE)).sum())
        note = f"step-size is unmet on {unmet:,} of {counted(runs, 'run')} with a violation"
        if unmet:
            note += ", and such a run is no counterexample to a theorem"
        return (f"{note}." + " A sweep judges no other hypothesis; check does." * (unmet < runs),)

    def _span(self, row: int) -> slice:
        index = range(len(self))[row]
        return slice(index, index + 1)

    def _settings(self, rows: slice) -> list[tuple[float, float, float | None, int]]:
        eta, lam, beta, seeds = (values.tolist() for values in self.plan.settings_of(rows))
        beta = beta if isinstance(self.plan.method, Online) else [None] * len(beta)
        return list(zip(eta, lam, beta, seeds, strict=True))

    def _worst_of_each(self, claim: str, group: int) -> list[Witness | None]:
        fails, steps = failing(self.rows, claim), self.rows["step"][claim]
        severity = self.rows["margin"][claim] if claim in WITH_MARGIN else steps
        places = np.where(fails, np.nan_to_num(severity), np.inf).reshape(-1, group).argmin(axis=1)
        return [
            self._witness(claim, row) if fails[row] else None
            for row in (places + np.arange(0, len(self), group)).tolist()
        ]

    def _witness(self, claim: str, row: int) -> Witness:
        step = int(self.rows["step"][claim][row])
        margin = float(self.rows["margin"][claim][row]) if claim in WITH_MARGIN else None
        return Witness(row, *self._settings(self._span(row))[0], None if step == NO_STEP else step, margin)
