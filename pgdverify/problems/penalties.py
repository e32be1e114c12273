"""Weight penalties. The compiled L2 arithmetic is in ext/formulas/penalty.pxi."""

from dataclasses import dataclass

from pgdverify.arguments import flag, non_negative


@dataclass(frozen=True)
class L2:
    """λ‖w‖², with no factor ½. `biases=False` leaves the biases out of the norm."""

    lam: float
    biases: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "lam", non_negative("lam", self.lam))
        object.__setattr__(self, "biases", flag("biases", self.biases))
