"""A counterexample as the source of a test that stands alone."""

import json
import textwrap

from pgdverify.arguments import Floats
from pgdverify.findings import Finding
from pgdverify.methods import Online
from pgdverify.problems.activations import Activation, Logistic
from pgdverify.problems.models import FeedForward, Model
from pgdverify.sweeps.case import Case

WIDTH = 79
IMPORTS = "import pgdverify as pv\n"


def pytest_source(case: Case, finding: Finding) -> str:
    """It passes for as long as `check` finds the violation. Only numbers and fixed names go into it."""
    problem, method = case.problem, case.method
    rows = ", ".join(f"[{_numbers(row)}]" for row in problem.data.inputs)
    penalty = f"pv.L2({_number(problem.lam)}{'' if problem.penalty.biases else ', biases=False'})"
    schedule = f", beta={_number(method.beta)}" if isinstance(method, Online) else ""
    body = [
        f"inputs = [{rows}]",
        f"targets = [{_numbers(problem.data.targets)}]",
        f"start = [{_numbers(case.start)}]",
        f"model = {_model(problem.model)}",
        f"problem = pv.Problem(model, pv.Dataset(inputs, targets), {penalty})",
        f"method = pv.{type(method).__name__}(eta={_number(method.eta)}{schedule})",
        f"run = pv.train(problem, method, steps={case.steps}, start=start)",
        f'finding = pv.check(run)["{finding.claim}"]',
        'assert finding.verdict == "violated"',
        f"assert finding.step == {finding.step}",
    ]
    if finding.unmet:
        body.append("# An unmet hypothesis makes this no counterexample to the theorem.")
    body.append(f"assert list(finding.unmet) == {json.dumps(finding.unmet)}")
    name = f"test_{type(method).__name__.lower()}_training_violates_{finding.claim.replace('-', '_')}"
    return "\n".join([IMPORTS, "", f"def {name}():", *map(_wrapped, body), ""])


def _wrapped(statement: str) -> str:
    # Lines may break only after a comma, which is always within brackets.
    glued = statement.replace(" ", "\0").replace(",\0", ", ")
    wrapper = textwrap.TextWrapper(WIDTH, " " * 4, " " * 8, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(glued).replace("\0", " ")


def _model(model: Model) -> str:
    arguments = [f"hidden={model.hidden}"] if isinstance(model, FeedForward) else []
    if model.activation != Logistic():
        arguments.append(f"activation={_activation(model.activation)}")
    if model.output_activation != model.activation:
        arguments.append(f"output={_activation(model.output_activation)}")
    if not model.bias:
        arguments.append("bias=False")
    return f"pv.{type(model).__name__}({', '.join(arguments)})"


def _activation(activation: Activation) -> str:
    return f"pv.{type(activation).__name__}({'' if activation.slope == 1 else _number(activation.slope)})"


def _numbers(values: Floats) -> str:
    return ", ".join(map(_number, values.tolist()))


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")
