"""From a run to a certificate, by way of the searches."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from pgdverify.errors import InputError
from pgdverify.findings import Finding, Verdict
from pgdverify.methods import Online
from pgdverify.problems.problem import Problem
from pgdverify.proofs.budget import Budget, Undecided
from pgdverify.proofs.certificate import Certificate, Proof, record_of
from pgdverify.proofs.scope import beyond_scope
from pgdverify.proofs.searches import SEARCHES
from pgdverify.training.run import Run
from pgdverify.verifier.doubles import arithmetic_fault

SOURCE = "interval arithmetic"


def prove(
    run: Run,
    premise: Callable[[Run], None] = lambda run: None,
    /,
    *,
    time_limit: float = 60.0,
    statements: str | Iterable[str] | None = None,
    **options: Any,
) -> Certificate:
    """The work of `pv.prove`. The proofs are about the stated method, whatever an observed path does.

    `premise` raises `Undecided` if none should be sought for this run.
    """
    if not isinstance(run, Run):
        raise InputError(f"run is a {type(run).__name__}; pass the result of train or observe")
    budget = Budget(time_limit)
    if statements is None:
        statements = convergence_statement(run)
    searches = {name: _search(name) for name in ([statements] if isinstance(statements, str) else statements)}
    if not searches:
        raise InputError(f"statements is empty; name some of {', '.join(SEARCHES)}")
    taken = {name: _options_of(search, options) for name, search in searches.items()}
    if unknown := set(options).difference(*taken.values()):
        raise InputError(f"{min(unknown)} is not an option of {' or '.join(searches)}; leave it out")

    problem = None
    try:
        if limit := beyond_scope(run.problem, run.method):
            raise Undecided(f"Proofs need E in interval arithmetic, and cover {limit}.")
        assert isinstance(run.problem, Problem)
        problem = record_of(run.problem)
        if fault := arithmetic_fault():
            raise Undecided(fault)
        premise(run)
    except Undecided as reason:
        return Certificate(problem, tuple(_inconclusive(name, reason) for name in searches), ())

    findings, proofs = [], []
    for name, search in searches.items():
        try:
            proof = search(run, budget, **taken[name])
        except (Undecided, FloatingPointError) as reason:
            findings.append(_inconclusive(name, reason))
        else:
            proofs.append(proof)
            text = proof.statement.text()
            findings.append(Finding(name, SOURCE, Verdict.PROVED, proof.explanation, statement=text))
    return Certificate(problem, tuple(findings), tuple(proofs))


def convergence_statement(run: Run) -> str:
    return "online-convergence" if isinstance(run.method, Online | None) else "batch-convergence"


def _inconclusive(name: str, reason: Exception) -> Finding:
    return Finding(name, SOURCE, Verdict.INCONCLUSIVE, str(reason))


def _search(name: str) -> Callable[..., Proof]:
    if name not in SEARCHES:
        raise InputError(f"statements has {name!r}; use some of {', '.join(SEARCHES)}")
    return SEARCHES[name]()


def _options_of(search: Callable[..., Proof], options: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(search).parameters.values()
    return {p.name: options[p.name] for p in parameters if p.kind is p.KEYWORD_ONLY and p.name in options}
