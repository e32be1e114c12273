"""One run of a method on a problem."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgdverify.arguments import Floats, require_memory
from pgdverify.display import Displayed
from pgdverify.engines import engine_for
from pgdverify.engines.general import block_steps
from pgdverify.methods import Method
from pgdverify.precision import DOUBLE_ROUNDOFF
from pgdverify.problems.error_function import ErrorFunction
from pgdverify.wording import counted
lazy from pgdverify.formats import run_file


@dataclass(frozen=True, eq=False, repr=False)
class Run(Displayed):
    """Entry 0 of each history is the start, and step n leads from entry n to entry n + 1."""

    problem: ErrorFunction
    method: Method | None
    """None for a path whose method is not declared."""
    start: Floats
    final: Floats
    error: Floats
    gradient_norm: Floats
    weight_norm: Floats
    recorded_data_error: Floats | None
    path: Floats | None = None
    """The weights at every entry, unless they are quickly trained again."""
    observed: bool = False
    """Whether another program produced the weights."""
    precision: float = DOUBLE_ROUNDOFF
    """The unit roundoff of the weights as they came."""
    resolution: float = 0.0
    """The absolute error of each weight as it came, where they were written with fixed decimals."""
    seed: int | None = None
    """What the start was drawn with, if it was drawn."""
    reduction: str = "sum"
    """It is "mean" if the loop averaged its loss. `problem` and `method` are restated for the sum."""
    notes: tuple[str, ...] = ()
    """Sentences on where the run came from, which reports repeat."""

    @property
    def steps(self) -> int:
        return len(self.error) - 1

    @cached_property
    def data_error(self) -> Floats:
        """E without the penalty. Unless recorded, it is measured now."""
        if self.recorded_data_error is not None:
            return self.recorded_data_error
        errors = np.empty(self.steps + 1)
        for first, block in self.blocks():
            errors[first : first + len(block)] = self.problem.measure(block).data_error
        errors.flags.writeable = False
        return errors

    @cached_property
    def weights(self) -> Floats:
        """The weights at every entry, shape (steps + 1, size). Unless stored, they are trained again now."""
        if self.path is not None:
            return self.path
        numbers = (self.steps + 1) * self.problem.size
        require_memory("run.weights", numbers, "read them a block at a time with run.blocks()")
        weights = np.empty((self.steps + 1, self.problem.size))
        for first, block in self.blocks():
            weights[first : first + len(block)] = block
        weights.flags.writeable = False
        return weights

    def blocks(self) -> Iterator[tuple[int, Floats]]:
        """The path in pieces of bounded size: each piece's first entry, and its weights, one row an entry.

        A piece begins with the entry that the one before ends with, so each step lies within one piece.
        """
        if self.path is None:
            assert self.method is not None
            yield from engine_for(self.problem, self.method).replay(self.start, self.steps)
            return
        length = block_steps(self.problem.size)
        for first in range(0, max(self.steps, 1), length):
            yield first, self.path[first : first + length + 1]

    def settings(self) -> dict[str, object]:
        method = {"method": None} if self.method is None else self.method.settings()
        return {**self.problem.settings(), **method, "steps": self.steps, "seed": self.seed}

    def save(self, path: str | os.PathLike[str], *, weights: bool = False) -> None:
        """Write the run to one .npz file for `load`. `weights=True` stores even a long trained run's path."""
        arrays = {name: getattr(self, name) for name in run_file.ARRAYS}
        small = (self.steps + 1) * self.problem.size <= run_file.MOST_STORED_WEIGHTS
        if weights or small or self.path is not None:
            arrays["weights"] = self.weights
        facts = {name: getattr(self, name) for name in run_file.FACTS}
        run_file.write(path, self.problem, self.method, facts, arrays)

    def __repr__(self) -> str:
        return (
            f"<Run: {self.problem.describe()}, {self.method!r}, {counted(self.steps, 'step')}, "
            f"E {self.error[0]:.6g} → {self.error[-1]:.6g}>"
        )
