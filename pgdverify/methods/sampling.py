"""Which samples each update of a step sees."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar


class Sampling(ABC):
    whole: ClassVar[bool] = False
    """Whether each update sees all of E, so that the problem need not be a sum over samples."""

    @abstractmethod
    def count(self, samples: int) -> int:
        """How many batches make a step."""

    @abstractmethod
    def batches(self, samples: int, step: int) -> Iterable[slice | None]:
        """The batches of this step in turn. None is all of E."""


@dataclass(frozen=True)
class Full(Sampling):
    whole = True

    def count(self, samples: int) -> int:
        return 1

    def batches(self, samples: int, step: int) -> Iterable[None]:
        return (None,)


@dataclass(frozen=True)
class Cyclic(Sampling):
    """One sample at a time, in the order of the data."""

    def count(self, samples: int) -> int:
        return samples

    def batches(self, samples: int, step: int) -> Iterable[slice]:
        return (slice(j, j + 1) for j in range(samples))
