"""What the lemmas add to a report besides their findings."""

from collections.abc import Collection, Mapping
from functools import cache

from pgdverify.claims.convergence import GRADIENT_VANISHES, ISOLATED_LIMIT, WEIGHTS_CONVERGE
from pgdverify.claims.evidence import Evidence
from pgdverify.evidence.constant import Constant
from pgdverify.findings import Finding
from pgdverify.papers.authors import Paper
from pgdverify.papers.ding_wang.lemmas import ENTRIES as DING_WANG
from pgdverify.papers.ding_wang.limits import LIMIT_POINT_PREMISES, STEPS_VANISH
from pgdverify.papers.lemmas.judging import ConstantLemma
from pgdverify.papers.shao_wu_liu.lemmas import ENTRIES as SHAO_WU_LIU
from pgdverify.papers.shao_wu_liu.limits import WITHIN_EPOCH_GRADIENT
from pgdverify.problems.models import RecurrentNeuron
from pgdverify.problems.problem import Problem
from pgdverify.proofs.scope import beyond_scope
from pgdverify.training.run import Run
lazy from pgdverify.papers.audit.findings import symbolic_findings

_FOLLOW_FROM = {
    STEPS_VANISH: (WEIGHTS_CONVERGE,),
    WITHIN_EPOCH_GRADIENT: (GRADIENT_VANISHES,),
    LIMIT_POINT_PREMISES: (ISOLATED_LIMIT, GRADIENT_VANISHES, WEIGHTS_CONVERGE),
}


def consequences(proved: Mapping[str, str]) -> dict[str, str]:
    """The lemmas that follow from the claims that are proved for these reasons, each with its own reason."""
    return {
        lemma.name: f"It follows from the proof of {', '.join(claim.name for claim in premises)}. "
        + proved[premises[-1].name]
        for lemma, premises in _FOLLOW_FROM.items()
        if all(claim.name in proved for claim in premises)
    }


def lemma_constants(evidence: Evidence, names: Collection[str]) -> dict[str, Constant]:
    """Of the lemmas with these names: C1 to C8 of an online run; C(13), C(21) and C(22) of the recurrent neuron."""
    lemmas = (entry for entry in DING_WANG + SHAO_WU_LIU if isinstance(entry, ConstantLemma))
    constants = (lemma.constant(evidence) for lemma in lemmas if lemma.claim.name in names)
    return {constant.name: constant for constant in constants if constant}


def identities(run: Run) -> tuple[Finding, ...]:
    """The symbolic findings on the formulas of the run's model. `SYMBOLIC_CLAIMS` has their names."""
    if beyond_scope(run.problem, run.method):
        return ()
    assert isinstance(run.problem, Problem)
    return _identities("recurrent" if isinstance(run.problem.model, RecurrentNeuron) else "online")


@cache
def _identities(paper: Paper) -> tuple[Finding, ...]:
    return tuple(symbolic_findings(paper, lemmas=True))
