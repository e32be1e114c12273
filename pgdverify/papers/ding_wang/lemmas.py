"""The paper's lemmas, in its order."""

from pgdverify.claims.claim import Claim
from pgdverify.papers.ding_wang import limits, one_step, sensitivity, sums
from pgdverify.papers.lemmas.judging import ConstantLemma

ENTRIES: tuple[Claim | ConstantLemma, ...] = (
    sensitivity.SENSITIVITY_SUM,
    one_step.INPUT_CHANGE_BOUND,
    one_step.ERROR_CHANGE_TERMS,
    one_step.OUTPUT_REMAINDER_BOUND,
    one_step.FEEDBACK_REMAINDER_BOUND,
    sums.DESCENT_SUM,
    sums.STEP_SQUARES,
    limits.STEPS_VANISH,
    limits.STEP_LENGTH,
    sums.PENALTY_WITHIN_ERROR,
    limits.LIMIT_POINT_PREMISES,
)
LEMMAS = tuple(entry.claim if isinstance(entry, ConstantLemma) else entry for entry in ENTRIES)
