"""How an update turns a gradient into a move."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from pgdverify.arguments import Floats

type Vectors = Mapping[str, Floats]


class UpdateRule(ABC):
    """Arrays have one row a run, and `eta` and the rule's own numbers may be columns beside them."""

    state: ClassVar[tuple[str, ...]] = ()
    """The names of the vectors that it carries from one update to the next. Each starts at 0."""
    linear: ClassVar[bool] = False
    """Whether multiplying every gradient by a factor does the same as multiplying η by it."""

    @abstractmethod
    def update(
        self, w: Floats, state: Vectors, gradient: Floats, eta: Floats, count: int
    ) -> tuple[Floats, Vectors]:
        """The new weights and state, as new arrays. `count` numbers the run's updates from 1."""

    @property
    def plain(self) -> bool:
        """Whether each update is −η times the gradient."""
        return False


@dataclass(frozen=True)
class Plain(UpdateRule):
    linear = True

    def update(
        self, w: Floats, state: Vectors, gradient: Floats, eta: Floats, count: int
    ) -> tuple[Floats, Vectors]:
        return w - eta * gradient, state

    @property
    def plain(self) -> bool:
        return True
