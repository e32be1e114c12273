import gc
import subprocess
import sys

import numpy as np
import pytest
from support.objectives import checked, gradient_finding

import pgdverify as pv

jax = pytest.importorskip("jax")
jnp = jax.numpy

OR = pv.datasets.logical_or()
DATA = (jnp.array(OR.inputs), jnp.array(OR.targets))


def parameters():
    return {"weights": jnp.array([0.1, -0.2, 0.3]), "bias": jnp.array(-0.4)}


def recurrent(p, inputs=DATA[0], targets=DATA[1], initial=0.0):
    def step(output, x):
        output = jax.nn.sigmoid(0.8 * (p["weights"][0] * output + p["weights"][1:] @ x + p["bias"]))
        return output, output

    return jnp.sum((jax.lax.scan(step, initial, inputs)[1] - targets) ** 2) / 2


def test_it_is_the_compiled_neuron_and_leaves_the_configuration_alone():
    penalty, order = pv.L2(0.01, biases=False), [1, 2, 3, 0]
    objective = pv.Objective.from_jax(recurrent, parameters(), penalty, args=(OR.inputs, OR.targets))
    problem, w = pv.Problem(pv.RecurrentNeuron(pv.Logistic(0.8)), OR, penalty), objective.start
    assert objective.error(w) == pytest.approx(problem.error(w[order]), rel=1e-14)
    np.testing.assert_allclose(objective.hessian(w)[order][:, order], problem.hessian(w[order]), atol=1e-15)
    assert not jax.config.jax_enable_x64
    tree = objective.unflatten(w)
    assert tree["bias"].dtype == jnp.ones(1).dtype == jnp.float32
    assert objective.flatten(tree).tolist() == w.tolist()
    with pytest.raises(pv.InputError, match="give this objective's"):
        objective.flatten([tree])


@pytest.mark.parametrize(("initial", "roundoff"), [(0.0, 2.0**-53), (np.float32(0), 2.0**-24)])
def test_a_float32_loop_passes_whether_or_not_doubles_can_be_used(initial, roundoff):
    def data_error(p):
        return recurrent(p, initial=initial)

    def total(p):
        return data_error(p) + 0.05 * sum(jnp.sum(leaf**2) for leaf in p.values())

    step = jax.jit(lambda p: jax.tree.map(lambda w, g: w - 2 * g, p, jax.grad(total)(p)))
    p = parameters()
    objective = pv.Objective.from_jax(data_error, p, pv.L2(0.05))
    assert objective.precision_at(objective.start) == roundoff
    path = [objective.flatten(p)] + [objective.flatten(p := step(p)) for _ in range(150)]
    report = pv.check(pv.observe(objective, pv.Batch(2), path))
    assert report.ok, report
    assert report["weights-converge"].verdict == report["gradient-correct"].verdict == "holds"
    assert np.isfinite(step(p)["bias"])


@pytest.mark.parametrize("as_argument", [True, False])
def test_the_users_float32_code_still_runs_on_the_same_numpy_data(as_argument):
    data = np.arange(6).reshape(2, 3) / 7

    def data_error(w, rows=data):
        return jnp.sum((w - rows) ** 2)

    objective = pv.Objective.from_jax(data_error, jnp.ones(3), args=(data,) * as_argument)
    gc.collect()
    np.testing.assert_allclose(objective.hessian(objective.start), 4 * np.eye(3), atol=1e-6)
    assert jax.jit(jax.grad(data_error))(jnp.ones(3)).dtype == jnp.float32
    assert not as_argument or objective.precision_at(objective.start) == 2.0**-53


def test_stop_gradient_is_a_wrong_gradient():
    objective = pv.Objective.from_jax(lambda p: p["a"] * jax.lax.stop_gradient(p["a"]), {"a": 1.0})
    finding = checked(objective, 0.1, 2, objective.start)["gradient-correct"]
    assert finding.verdict == "violated"
    assert " in a," in finding.explanation


def test_python_branches_on_the_weights_work():
    objective = pv.Objective.from_jax(lambda w: w**2 if w > 0 else -w, 1.0)
    assert [objective.gradient([w]).item() for w in (3, -3)] == [6, -1]


def test_data_drawn_inside_the_function_stay_the_users():
    def data_error(w):
        return jnp.sum((w - jax.random.normal(jax.random.key(0), (3,))) ** 2)

    objective = pv.Objective.from_jax(data_error, jnp.ones(3))
    assert objective.error(objective.start) == pytest.approx(float(data_error(jnp.ones(3))), rel=1e-6)


def test_integer_parameters_are_refused():
    with pytest.raises(pv.InputError, match="parameter count"):
        pv.Objective.from_jax(lambda p: p["w"], {"w": 1.0, "count": 3})


def test_frameworks_are_imported_only_when_used():
    code = (
        "import sys, pgdverify as pv; pv.Objective; assert not {'jax', 'torch', 'sympy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "function", [lambda w: jnp.sum(w[w > 0] ** 2), lambda w: jnp.sum(w[: (w > 0).sum()] ** 2)]
)
def test_shapes_that_depend_on_the_weights_work(function):
    objective = pv.Objective.from_jax(function, jnp.array([1.0, 2, -1]))
    assert objective.gradient([1, 0.1, -1]).tolist() == [2, 0.2, 0]


def test_nnx_parameters_have_their_own_names():
    nnx = pytest.importorskip("flax.nnx")
    state = nnx.State({"kernel": nnx.Param(jnp.ones(3)), "bias": nnx.Param(jnp.ones(()))})
    objective = pv.Objective.from_jax(
        lambda s: s["kernel"][0] * s["bias"][...], state, pv.L2(1, biases=False)
    )
    assert list(objective.parts()) == ["bias", "kernel"]
    assert objective.penalised.tolist() == [False, True, True, True]


@pytest.mark.parametrize(("shape", "noted"), [((5,), True), ((5, 1), False)])
def test_shapes_that_broadcast_are_noted(shape, noted):
    @jax.jit
    def data_error(p, x, y):
        # As many centres as samples: these pairs are meant.
        return jnp.mean((jnp.exp(-((x[:, None] - p["centres"]) ** 2)) @ p["w"] - y) ** 2)

    p = {"centres": jnp.ones(5), "w": jnp.ones((5, 1))}
    notes = pv.Objective.from_jax(data_error, p, args=(np.arange(5.0), np.ones(shape))).notes
    assert ["broadcast to (5, 5)" in note for note in notes] == [True] * noted


def test_a_gradient_that_is_nan_in_float32_only_is_wrong():
    objective = pv.Objective.from_jax(lambda p: 1 / (1 + jnp.exp(-p["z"])), {"z": 0.0})
    finding = gradient_finding(objective, [[0], [-100]])
    assert (finding.verdict, finding.step) == ("violated", 1)
    assert "is nan in z when it is computed in float32" in finding.explanation


def test_a_gradient_that_is_nan_where_the_value_is_smooth_is_wrong():
    objective = pv.Objective.from_jax(lambda w: jnp.where(w > 0, jnp.sqrt(w), w**2), 1.0)
    assert gradient_finding(objective, [[1], [-1]]).verdict == "violated"


@pytest.mark.parametrize(("factor", "verdict"), [(1, "inconclusive"), (-1, "violated")])
def test_the_stairs_of_bfloat16_are_no_fault_but_a_wrong_sign_is(factor, verdict):
    x = np.random.default_rng(0).standard_normal((16, 2))

    def data_error(w, x):
        w = factor * w + jax.lax.stop_gradient((1 - factor) * w)
        hidden = jax.nn.relu(x * w[:2]).astype("bfloat16").astype(w.dtype)
        return jnp.sum((hidden.sum(axis=1) + w[2] - 1) ** 2)

    objective = pv.Objective.from_jax(data_error, jnp.array([1.0, -0.5, 2]), args=(x,))
    assert objective.arithmetics()[0].name == "bfloat16 mixed precision"
    assert gradient_finding(objective, [objective.start]).verdict == verdict
