"""The paper's lemmas, in its order."""

from pgdverify.claims.claim import Claim
from pgdverify.papers.lemmas.judging import ConstantLemma
from pgdverify.papers.shao_wu_liu import decay, limits, schedule, sums, within_epoch

ENTRIES: tuple[Claim | ConstantLemma, ...] = (
    schedule.STEP_SIZE_SCHEDULE,
    within_epoch.HIDDEN_OUTPUT_BOUND,
    within_epoch.HIDDEN_OUTPUT_CHANGE,
    within_epoch.UPDATE_DEVIATION,
    schedule.CONDITION_PERSISTS,
    within_epoch.HIDDEN_GRADIENT_BOUND,
    within_epoch.WITHIN_EPOCH_BOUND,
    sums.DESCENT_SUM,
    decay.UPDATE_SQUARES,
    sums.GRADIENT_SQUARES,
    decay.EPOCH_MOVE,
    decay.GRADIENT_NORM_CHANGE,
    limits.SEQUENCE_PREMISES,
    decay.WITHIN_EPOCH_GRADIENT_CHANGE,
    limits.WITHIN_EPOCH_GRADIENT,
    limits.LIMIT_POINT_PREMISES,
)
LEMMAS = tuple(entry.claim if isinstance(entry, ConstantLemma) else entry for entry in ENTRIES)
