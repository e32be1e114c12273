"""Every lemma, in the papers' order, and what the lemmas add to a report besides their findings."""

from collections.abc import Collection, Mapping
from functools import cache

from pgdverify.claims.claim import Claim
from pgdverify.claims.convergence import GRADIENT_VANISHES, ISOLATED_LIMIT, WEIGHTS_CONVERGE
from pgdverify.claims.evidence import Evidence
from pgdverify.evidence.constant import Constant
from pgdverify.findings import Finding
from pgdverify.papers.authors import Paper
from pgdverify.papers.ding_wang import one_step, sensitivity
from pgdverify.papers.ding_wang.limits import STEP_LENGTH, STEPS_VANISH
from pgdverify.papers.ding_wang.sums import PENALTY_WITHIN_ERROR, STEP_SQUARES
from pgdverify.papers.lemmas.judging import ConstantLemma
from pgdverify.papers.lemmas.limit_point import LIMIT_POINT_PREMISES
from pgdverify.papers.lemmas.sums import DESCENT_SUM, ONLINE_DESCENT_SUM
from pgdverify.papers.shao_wu_liu import decay, schedule, within_epoch
from pgdverify.papers.shao_wu_liu.limits import SEQUENCE_PREMISES, WITHIN_EPOCH_GRADIENT
from pgdverify.papers.shao_wu_liu.sums import GRADIENT_SQUARES
from pgdverify.problems.models import RecurrentNeuron
from pgdverify.problems.problem import Problem
from pgdverify.proofs.scope import beyond_scope
from pgdverify.training.run import Run
lazy from pgdverify.papers.audit.findings import symbolic_findings

_DING_WANG: tuple[Claim | ConstantLemma, ...] = (
    sensitivity.SENSITIVITY_SUM,
    one_step.INPUT_CHANGE_BOUND,
    one_step.ERROR_CHANGE_TERMS,
    one_step.OUTPUT_REMAINDER_BOUND,
    one_step.FEEDBACK_REMAINDER_BOUND,
    DESCENT_SUM,
    STEP_SQUARES,
    STEPS_VANISH,
    STEP_LENGTH,
    PENALTY_WITHIN_ERROR,
    LIMIT_POINT_PREMISES,
)
_SHAO_WU_LIU: tuple[Claim | ConstantLemma, ...] = (
    schedule.STEP_SIZE_SCHEDULE,
    within_epoch.HIDDEN_OUTPUT_BOUND,
    within_epoch.HIDDEN_OUTPUT_CHANGE,
    within_epoch.UPDATE_DEVIATION,
    schedule.CONDITION_PERSISTS,
    within_epoch.HIDDEN_GRADIENT_BOUND,
    within_epoch.WITHIN_EPOCH_BOUND,
    ONLINE_DESCENT_SUM,
    decay.UPDATE_SQUARES,
    GRADIENT_SQUARES,
    decay.EPOCH_MOVE,
    decay.GRADIENT_NORM_CHANGE,
    SEQUENCE_PREMISES,
    decay.WITHIN_EPOCH_GRADIENT_CHANGE,
    WITHIN_EPOCH_GRADIENT,
    LIMIT_POINT_PREMISES.citing("Lemma 5.6"),
)

DING_WANG_LEMMAS, SHAO_WU_LIU_LEMMAS = (
    tuple(entry.claim if isinstance(entry, ConstantLemma) else entry for entry in entries)
    for entries in (_DING_WANG, _SHAO_WU_LIU)
)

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
    lemmas = (entry for entry in _DING_WANG + _SHAO_WU_LIU if isinstance(entry, ConstantLemma))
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
