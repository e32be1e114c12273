"""What every kind of statement has in common."""

from abc import ABC, abstractmethod
from typing import ClassVar

from pgdverify.verifier.network import Network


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
