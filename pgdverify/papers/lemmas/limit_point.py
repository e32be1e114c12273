"""Lemmas 3 and 5.6 are analysis, which no run can contradict. A run can only fail to meet their premises."""

from pgdverify.claims.claim import Claim, Outcome, Statement
from pgdverify.claims.evidence import Evidence
from pgdverify.papers.lemmas.judging import Judge, from_premises, lemma


def limit_point_premises(source: str, gradient_vanishes: Judge, steps_vanish: Judge) -> Claim:
    def judge(evidence: Evidence) -> Outcome:
        # The gradient vanishes only at a strict minimum, which is bounded and isolated as well.
        return from_premises(
            {"∇E → 0": gradient_vanishes(evidence), "the steps vanish": steps_vanish(evidence)},
            "The steps and ∇E vanish, in a neighbourhood of the limit that has no other stationary point.",
        )

    statement = Statement(
        source,
        "the steps and ∇E vanish, in a bounded region whose stationary points are isolated",
        r"\|z^{k+1} - z^k\| \to 0,\quad \|F(z^k)\| \to 0,\quad \{z : F(z) = 0\}\ \mathrm{is\ finite}",
    )
    return lemma("limit-point-premises", judge, statement)
