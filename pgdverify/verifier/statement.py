"""What every kind of statement has in common."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from pgdverify.verifier.network import Network


class Rejected(Exception):
    """A step of the argument does not go through. The message names it."""


def require(certain: object, failure: str) -> None:
    """An Arb comparison is true only when certain, so state what must hold, and never its negation."""
    if not certain:
        raise Rejected(failure)


def caveat_from(entry: int) -> str:
    """What must go before every sentence about an iteration that is followed from this entry of a run."""
    return f"Nothing is proved from the start, only from entry {entry}. " if entry else ""


class Statement(ABC):
    """One theorem about a certificate's problem. Each kind is a frozen dataclass; see `records.decode`."""

    kind: ClassVar[str]

    @abstractmethod
    def text(self) -> str:
        """The theorem in words, from the fields alone. A file's stored text must equal it."""

    def caveat(self) -> str:
        """What `text` begins with, if a reader could take the theorem for more than it says."""
        return ""

    @abstractmethod
    def check(self, network: Network, deadline: float) -> str | None:
        """Raise `Rejected`, or return the part that was not re-checked: None if there is none.

        `deadline` is a value of `precision.clock`, for the parts that can be too slow in Arb.
        """
