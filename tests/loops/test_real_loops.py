"""update-rule and weights-move on a matrix of PyTorch and JAX loops."""

import itertools

import pytest
from support.real_loops import ARITHMETICS, FAULTS, LOSSES, MODELS, Case, jax_runs, torch_runs, verdicts

RUNS = {"torch": torch_runs, "jax": jax_runs}
NEAR_THE_LIMIT = 400


def cases():
    """Each model meets each loss in each arithmetic; the library and the start alternate across them."""
    for seed, (arithmetic, loss, model) in enumerate(itertools.product(ARITHMETICS, LOSSES, MODELS)):
        library, warm_up = ["torch", "torch", "jax"][(seed + seed // 3) % 3], NEAR_THE_LIMIT * (seed % 2)
        case = Case(model, loss, arithmetic, seed, warm_up)
        yield pytest.param(library, case, id=f"{library}-{model}-{loss}-{arithmetic}-{warm_up}")


@pytest.mark.parametrize(("library", "case"), list(cases()))
def test_a_correct_loop_holds_and_each_fault_is_violated(library, case):
    pytest.importorskip(library)
    runs = RUNS[library](case)
    assert verdicts(runs[None], "update-rule", "weights-move") == ["holds", "holds"]
    assert [fault for fault in FAULTS if verdicts(runs[fault], "update-rule") != ["violated"]] == []
