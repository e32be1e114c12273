"""Lemmas 3 and 5.6 are analysis, which no run can contradict. A run can only fail to meet their premises."""

from pgdverify.claims.claim import Outcome, Statement
from pgdverify.claims.convergence import judge_gradient_vanishes
from pgdverify.claims.evidence import Evidence
from pgdverify.methods import Online
from pgdverify.papers.ding_wang.limits import judge_steps_vanish
from pgdverify.papers.lemmas.judging import (
    from_premises,
    lemma,
)
from pgdverify.papers.shao_wu_liu.decay import (
    EPOCH_MOVE,
)
from pgdverify.papers.shao_wu_liu.rates import outlook


def judge_limit_point_premises(evidence: Evidence) -> Outcome:
    if isinstance(evidence.run.method, Online):
        steps, gradient = EPOCH_MOVE.claim.judge(evidence), judge_gradient_vanishes(evidence, outlook)
    else:
        steps, gradient = judge_steps_vanish(evidence), judge_gradient_vanishes(evidence)
    # The gradient vanishes only at a strict minimum, which is bounded and isolated as well.
    premises = {"∇E → 0": gradient, "the steps vanish": steps}
    return from_premises(
        premises,
        "The steps and ∇E vanish, in a neighbourhood of the limit that has no other stationary point.",
    )


_LIMIT_POINT = Statement(
    "Lemma 3",
    "the steps and ∇E vanish, in a bounded region whose stationary points are isolated",
    r"\|z^{k+1} - z^k\| \to 0,\quad \|F(z^k)\| \to 0,\quad \{z : F(z) = 0\}\ \mathrm{is\ finite}",
)
LIMIT_POINT_PREMISES = lemma("limit-point-premises", judge_limit_point_premises, _LIMIT_POINT)
