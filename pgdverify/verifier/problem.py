"""The error function that a certificate is about."""

from dataclasses import dataclass

from pgdverify.errors import InputError
from pgdverify.verifier.records import Doubles


@dataclass(frozen=True)
class ActivationRecord:
    name: str
    slope: float

    def __post_init__(self) -> None:
        if self.name not in ("logistic", "tanh", "identity"):
            raise InputError(f"the activation is {self.name!r}; expected logistic, tanh or identity")
        if not (self.slope > 0 if self.name == "logistic" else self.slope == 1):
            raise InputError(f"{self.name} has slope {self.slope}; only logistic takes one, and above 0")

    def text(self) -> str:
        return f"logistic with slope {self.slope}" if self.name == "logistic" else self.name


@dataclass(frozen=True, eq=False)
class ProblemRecord:
    """`hidden` and `hidden_activation` are None for the recurrent neuron."""

    hidden: int | None
    hidden_activation: ActivationRecord | None
    output_activation: ActivationRecord
    bias: bool
    lam: float
    penalised_biases: bool
    inputs: Doubles
    targets: Doubles

    def __post_init__(self) -> None:
        if self.inputs.ndim != 2 or self.inputs.size == 0 or self.targets.shape != self.inputs.shape[:1]:
            raise InputError("the problem needs one or more rows of inputs, and one target for each")
        if (self.hidden is None) != (self.hidden_activation is None):
            raise InputError("the problem needs both hidden and hidden_activation, or neither")
        if self.lam < 0 or (self.hidden is not None and self.hidden < 1):
            raise InputError("the problem needs lam ≥ 0 and hidden ≥ 1")

    @property
    def size(self) -> int:
        width: int = self.inputs.shape[1] + self.bias
        return 1 + width if self.hidden is None else self.hidden + self.bias + self.hidden * width

    def text(self) -> str:
        samples, inputs = self.inputs.shape
        output = self.output_activation.text()
        if self.hidden_activation is None:
            model = f"a recurrent neuron ({output}) that starts from the state 0"
        else:
            model = f"a {inputs}-{self.hidden}-1 network ({self.hidden_activation.text()}, then {output})"
        biases = "penalised" if self.penalised_biases else "unpenalised"
        return (
            f"E(w) = ½ Σ (O − y)² + λ‖w‖² over {samples} samples with λ = {self.lam}, where O is the output "
            f"of {model}, with {biases if self.bias else 'no'} biases."
        )
