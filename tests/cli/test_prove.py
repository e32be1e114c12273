import json
import os
from pathlib import Path

import numpy as np
import pytest
from support.cases import r1
from support.ticks import ticking_clock


@pytest.fixture(autouse=True)
def time_limits_count_work():
    with ticking_clock():
        yield


def test_bare_prove_proves_both_experiments_and_verify_accepts_them(cli):
    result = cli("prove --json --save paper.json")
    assert result.verdicts(0) == {"online-convergence": "proved"}
    assert result.verdicts(1) == dict.fromkeys(
        ["batch-convergence", "stationary-points", "descent-from-box"], "proved"
    )
    for paper in ("online", "recurrent"):
        verified = cli(f"verify paper-{paper}.json --time-limit 0.1 --json")
        assert (verified.status, verified.json["ok"]) == (0, True)


def test_bare_prove_makes_no_names_from_a_pipe(cli):
    os.mkfifo("pipe")
    assert cli("prove --save pipe").status == 2
    assert os.listdir() == ["pipe"]


def test_what_cannot_be_proved_is_inconclusive_with_the_reason(cli):
    result = cli("prove --data or --slope 0.8 --eta 10.5 --json")
    assert (result.status, result.verdicts()) == (0, {"batch-convergence": "inconclusive"})


def test_verify_rejects_a_changed_step_size_and_names_a_truncated_file(cli):
    cli("prove --data or --eta 0.5 --save good.json")
    text = Path("good.json").read_text()
    assert cli("verify good.json").status == 0
    Path("changed.json").write_text(text.replace(json.dumps((0.5).hex()), json.dumps((16.0).hex())))
    assert cli("verify changed.json").status == 1
    Path("cut.json").write_text(text[: len(text) // 2])
    cut = cli("verify cut.json")
    assert (cut.status, "cut.json" in cut.err) == (2, True)


def test_verify_out_of_time_claims_neither_success_nor_a_refutation(cli):
    cli("prove --data or --eta 0.5 --save good.json")
    shown, result = (cli(f"verify good.json --time-limit 1e-9 {option}") for option in ("", "--json"))
    assert (shown.status, result.status) == (3, 3)
    assert "? batch-convergence: Undecided" in shown.out
    assert [result.json[field] for field in ("ok", "complete", "undecided")] == [False, False, True]


def test_prove_is_inconclusive_on_a_loop_that_departs_from_its_method(cli):
    np.save("path.npy", r1(lam=0.010001, steps=300).weights)
    result = cli("prove --data or --slope 0.8 --weights path.npy --eta 0.5 --lambda 0.01 --json")
    assert (result.status, result.verdicts()) == (0, {"batch-convergence": "inconclusive"})
    assert "does not follow" in result.out


@pytest.mark.parametrize(
    ("data", "constant"), [("or --slope 0.8 --eta 0.5", "C"), ("parity --eta 0.8", "gamma")]
)
def test_check_prove_settles_the_limits_and_tightens_the_bound(cli, data, constant):
    result = cli(f"check --data {data} --steps 200 --prove --json")
    found = result.json["reports"][0]["constants"][constant]
    assert result.verdicts()["weights-converge"] == result.verdicts()["gradient-vanishes"] == "proved"
    assert found["observed"] <= found["bound"] <= 2 * found["observed"]


def test_a_proof_of_the_stated_method_settles_nothing_about_a_loop_that_departs_from_it(cli):
    np.save("path.npy", r1(lam=0.010001, steps=300).weights)
    verdicts = cli(
        "check --data or --slope 0.8 --weights path.npy --eta 0.5 --lambda 0.01 --prove --json"
    ).verdicts()
    assert (verdicts["update-rule"], verdicts["weights-converge"]) == ("violated", "inconclusive")
