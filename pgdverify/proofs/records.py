"""The problem that a certificate records."""

from pgdverify.data.dataset import Dataset
from pgdverify.parts import kinds
from pgdverify.problems.activations import Activation, Logistic
from pgdverify.problems.models import FeedForward, Model, RecurrentNeuron
from pgdverify.problems.penalties import L2
from pgdverify.problems.problem import Problem
from pgdverify.verifier.problem import ActivationRecord, ProblemRecord


def problem_of(record: ProblemRecord) -> Problem:
    """The inverse of `certificate.record_of`."""
    output = _activation(record.output_activation)
    model: Model = RecurrentNeuron(output, record.bias)
    if record.hidden is not None and record.hidden_activation is not None:
        model = FeedForward(record.hidden, _activation(record.hidden_activation), output, record.bias)
    return Problem(model, Dataset(record.inputs, record.targets), L2(record.lam, record.penalised_biases))


def _activation(record: ActivationRecord) -> Activation:
    return Logistic(record.slope) if record.name == Logistic.name else kinds(Activation)[record.name]()
