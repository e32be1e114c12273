"""The verifier: its formulas, its independence, and what it rejects."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.proofs import arb_network, case_r1, edited, random_problem

import pgdverify as pv
from pgdverify.symbolic.precise import PreciseProblem
from pgdverify.verifier import document
from pgdverify.verifier.balls import balls
from pgdverify.verifier.document import serialise
from pgdverify.verifier.problem import ActivationRecord
from pgdverify.verifier.verification import verify as verify_in_arb


@pytest.fixture(scope="module")
def certificate():
    return pv.prove(case_r1())


@pytest.fixture
def saved(certificate, tmp_path):
    certificate.save(tmp_path / "proof.json")
    return tmp_path / "proof.json"


def forged(tmp_path, problem, statement):
    """The result for a file whose texts and checksum match its numbers, so only the mathematics can fail."""
    (tmp_path / "forged.json").write_text(serialise(problem, [statement]), encoding="utf-8")
    return pv.verify(tmp_path / "forged.json")


@pytest.mark.parametrize("recurrent", [True, False])
def test_the_formulas_agree_with_the_definition_of_e(recurrent):
    rng = np.random.default_rng(5)
    for _ in range(4):
        problem = random_problem(rng, recurrent, samples=3)
        network, w = arb_network(problem), rng.uniform(-1, 1, problem.size)
        assert float(network.error(balls(w))) == pytest.approx(float(PreciseProblem.of(problem).error(w)))
        np.testing.assert_allclose(network.gradient(balls(w)).astype(float), problem.gradient(w), atol=1e-12)
        np.testing.assert_allclose(network.hessian(balls(w)).astype(float), problem.hessian(w), atol=1e-12)


def test_the_verifier_imports_nothing_else_of_the_product():
    script = (
        "import importlib, pkgutil, sys, pgdverify.verifier as v\n"
        "for m in pkgutil.walk_packages(v.__path__, 'pgdverify.verifier.'): importlib.import_module(m.name)\n"
        "print(*{name.split('.')[1] for name in sys.modules if name.startswith('pgdverify.')})"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    # The package itself always loads these two.
    assert set(loaded.split()) - {"display", "version"} == {"errors", "verifier"}


def test_a_true_statement_passes_and_a_weaker_one_too(certificate, saved, tmp_path):
    (statement,) = certificate.statements
    result = pv.verify(saved)
    assert result.complete
    assert result.statements[0].text == certificate.findings[0].statement
    assert forged(tmp_path, certificate.problem, replace(statement, distance=1e-6, rate=0.9999)).complete
    assert forged(tmp_path, certificate.problem, statement.trap).complete


def moved(path, row):
    path = path.copy()
    path[row, 1] += 1e-10
    return path


FALSE_STATEMENTS = {
    "eta": lambda s: {"eta": 0.5 + 1e-9},
    "unstable eta": lambda s: {"eta": 11.0, "entries": s.entries[-1:], "path": s.path[-1:]},
    "negative eta": lambda s: {"eta": -0.5},
    "start": lambda s: {"path": moved(s.path, 0)},
    "middle of the path": lambda s: {"path": moved(s.path, 77)},
    "end of the path": lambda s: {"path": moved(s.path, -1)},
    "early entry": lambda s: {"entries": s.entries[:20], "path": s.path[:20]},
    "numbering": lambda s: {"entries": (*s.entries[:-1], s.entries[-1] + 1)},
    "endless": lambda s: {"entries": (*s.entries[:-1], 10**400)},
    "order": lambda s: {"entries": s.entries[::-1]},
    "no path": lambda s: {"entries": (), "path": s.path[:0]},
    "short rows": lambda s: {"path": s.path[:, :3]},
    "distance": lambda s: {"distance": 1e-17, "last_distance": 1e-17},
    "last distance": lambda s: {"last_distance": 1e-18},
    "wide last distance": lambda s: {"distance": 1.0, "last_distance": 1.0},
    "tiny distance": lambda s: {"distance": 1e-300, "last_distance": 1e-300},
    "no distance": lambda s: {"distance": 0.0, "last_distance": 0.0},
    "rate": lambda s: {"rate": 0.9},
    "no rate": lambda s: {"rate": 1.0},
    "centre": lambda s: {"trap": replace(s.trap, centre=s.trap.centre + 1e-9)},
    "radius": lambda s: {"trap": replace(s.trap, radius=5.0)},
    "huge radius": lambda s: {"trap": replace(s.trap, radius=1e308)},
    "least curvature": lambda s: {"trap": replace(s.trap, least_curvature=0.021)},
    "greatest curvature": lambda s: {"trap": replace(s.trap, greatest_curvature=0.19)},
    "enclosure": lambda s: {"trap": replace(s.trap, minimiser_within=1e-20)},
    "zero basis": lambda s: {"trap": replace(s.trap, radius=5.0, basis=np.zeros((4, 4)))},
    "flat basis": lambda s: {
        "trap": replace(s.trap, least_curvature=0.1, basis=s.trap.basis[:, [3, 3, 3, 3]])
    },
}


@pytest.mark.parametrize("change", FALSE_STATEMENTS)
def test_a_false_statement_is_rejected(certificate, change, tmp_path):
    (statement,) = certificate.statements
    assert not forged(
        tmp_path, certificate.problem, replace(statement, **FALSE_STATEMENTS[change](statement))
    ).ok


@pytest.mark.parametrize(
    "change",
    [
        {"lam": 0.01 + 1e-10},
        {"bias": False},
        {"penalised_biases": False},
        {"output_activation": ActivationRecord("logistic", 0.8 + 1e-9)},
        {"output_activation": ActivationRecord("tanh", 1.0)},
        {"hidden": 1, "hidden_activation": ActivationRecord("tanh", 1.0)},
        {"hidden": 10**12, "hidden_activation": ActivationRecord("tanh", 1.0)},
        {"inputs": np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]])},
        {"targets": np.array([0, 1, 1, 1 - 1e-9])},
    ],
)
def test_another_problem_is_rejected(certificate, change, tmp_path):
    assert not forged(tmp_path, replace(certificate.problem, **change), certificate.statements[0]).ok


def test_a_saddle_is_rejected(certificate, tmp_path):
    logistic = ActivationRecord("logistic", 1.0)
    problem = replace(
        certificate.problem,
        hidden=1,
        hidden_activation=logistic,
        output_activation=logistic,
        bias=False,
        lam=0.001,
        inputs=np.array([[1.0], [-1.0]]),
        targets=np.array([1.0, 0.0]),
    )
    trap = replace(certificate.statements[0].trap, centre=np.zeros(2), radius=1e-6, basis=np.eye(2))
    assert "least curvature" in forged(tmp_path, problem, trap).explanation


@pytest.mark.parametrize(
    "part", [lambda content: content["statements"][0], lambda content: content["problem"]]
)
def test_a_changed_text_is_rejected(saved, part):
    assert not pv.verify(edited(saved, saved, lambda content: part(content).update(text="It is global."))).ok


def test_a_change_to_a_part_that_is_not_rechecked_is_rejected(saved):
    assert "between entries 0 and" in verify_in_arb(saved, time_limit=1e-9).statements[0].unchecked
    edited(saved, saved, lambda content: content["statements"][0]["path"][50].reverse())
    assert "Rejected: the file was changed" in verify_in_arb(saved, time_limit=1e-9).explanation


def test_an_inconclusive_certificate_proves_nothing(tmp_path):
    pv.prove(case_r1(eta=15)).save(tmp_path / "none.json")
    assert not pv.verify(tmp_path / "none.json")


def places(value, path=()):
    """The path to each field, and to the first item of each list."""
    children = (
        value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@pytest.mark.parametrize("junk", ["remove", None, "0.5", "inf", 0.5, [], [[]], {}, "\ud800"])
def test_junk_in_any_place_is_an_error_or_a_rejection(saved, junk, tmp_path):
    for *parents, key in places(json.loads(saved.read_text(encoding="utf-8"))):

        def spoil(content, parents=parents, key=key):
            for parent in parents:
                content = content[parent]
            content.pop(key) if junk == "remove" else content.__setitem__(key, junk)

        if key == "sha256" or (junk is None and str(key).startswith("hidden")):
            continue
        try:
            result = pv.verify(edited(saved, tmp_path / "junk.json", spoil))
        except pv.InputError:
            continue
        assert not result.ok, (parents, key)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: b"", "truncated"),
        (lambda text: b"\xff\x00\xfe", "malformed"),
        (lambda text: b"[" * 100_000, "malformed"),
        (lambda text: b"[]", "format"),
        (lambda text: text.replace(b'"version": 1', b'"version": 2'), "version is 2"),
        (lambda text: text.replace(b'"eta"', b'"eta": "0x1.0000000000000p+5", "eta"'), "repeats"),
        (lambda text: text.replace(b'"eta"', b'"note": "It is global.", "eta"'), "exactly the fields"),
        (lambda text: text.replace(b"batch-convergence", b"riemann"), "known kinds"),
    ],
)
def test_a_malformed_file_is_named_with_the_cause(saved, damage, cause):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(pv.InputError, match=f"proof.json.*{cause}"):
        pv.verify(saved)


def test_a_huge_file_is_refused(saved, monkeypatch):
    monkeypatch.setattr(document, "MOST_BYTES", saved.stat().st_size - 1)
    with pytest.raises(pv.InputError, match=r"over [\d,]+ bytes"):
        pv.verify(saved)


@pytest.mark.parametrize(("hidden", "samples"), [(201, 1), (200, 10_001)])
def test_a_problem_past_the_limits_of_proofs_is_refused(certificate, hidden, samples, tmp_path):
    problem = replace(
        certificate.problem,
        hidden=hidden,
        hidden_activation=ActivationRecord("tanh", 1.0),
        bias=False,
        inputs=np.ones((samples, 1)),
        targets=np.ones(samples),
    )
    assert "over 400 weights" in forged(tmp_path, problem, certificate.statements[0]).explanation


def test_missing_and_unwritable_files(certificate, tmp_path):
    with pytest.raises(pv.InputError, match="cannot read"):
        pv.verify(tmp_path / "absent.json")
    with pytest.raises(pv.InputError, match="cannot write"):
        certificate.save(tmp_path / "absent" / "proof.json")


@pytest.mark.parametrize(("name", "statements"), [("batch", 3), ("online", 1)])
def test_certificates_of_format_1_still_verify(name, statements):
    verification = pv.verify(Path(__file__).parent / "files" / f"{name}-format-1.json")
    assert verification.complete
    assert len(verification.statements) == statements
