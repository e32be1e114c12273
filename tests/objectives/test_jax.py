import gc
import subprocess
import sys

import numpy as np
import pytest
from support.objectives import checked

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
