"""An objective computes the gradient as the user's own loop does, and knows its weights by name."""

import numpy as np
import pytest

import pgdverify as pv

X, Y = np.split(np.random.default_rng(0).standard_normal((24, 4), np.float32), [3], axis=1)
HALVES = ["bfloat16", "float16"]


def matching(objective, gradient):
    w = objective.start
    return {a.name for a in objective.arithmetics() if np.array_equal(a.gradient(w), gradient + 0.02 * w)}


@pytest.mark.parametrize("half", [None, *HALVES])
@pytest.mark.parametrize("place", ["inside", "outside", "widened"])
def test_a_torch_loop_is_reproduced_to_the_bit(half, place):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.ReLU(), torch.nn.Linear(8, 1))
    x, y = torch.tensor(X), torch.tensor(Y)

    def loss(output, targets):
        return ((output.sigmoid() - targets).T @ (output.exp() - targets)).sum()

    objective = pv.Objective.from_torch(module, loss, x, y, pv.L2(0.01))
    with torch.autocast("cpu", getattr(torch, half or "bfloat16"), enabled=bool(half)):
        output = module(x)
        value = loss(output, y)
    if place != "inside":
        value = loss(output.float() if place == "widened" else output, y)
    value.backward()
    gradient = objective.flatten([p.grad for p in module.parameters()])
    assert matching(objective, gradient) == {f"{half} mixed precision" if half else "float32"}
    assert {name: len(part) for name, part in objective.parts().items()} == {
        name: p.numel() for name, p in module.named_parameters()
    }
    assert objective.biases.sum() == 9


@pytest.mark.parametrize("half", [None, *HALVES])
def test_a_jax_loop_is_reproduced_to_the_bit(half):
    jax = pytest.importorskip("jax")

    def loss(p, x, y):
        return ((jax.nn.relu(x @ p["w"] + p["b"]) - y) ** 2).sum()

    def mixed(*given):
        return loss(*jax.tree.map(lambda leaf: leaf.astype(half or "float32"), given))

    p = {"w": jax.numpy.array(X[:3, :1]), "b": jax.numpy.array([0.3])}
    objective = pv.Objective.from_jax(loss, p, pv.L2(0.01), args=(X, Y))
    gradient = objective.flatten(jax.jit(jax.grad(mixed))(p, X, Y))
    assert matching(objective, gradient) == {f"{half} mixed precision" if half else "float32"}


def test_a_network_names_its_weights():
    problem = pv.Problem(pv.FeedForward(2), pv.datasets.parity(3), pv.L2(0.01))
    labels = ["output weights[1]", "output bias", "hidden weights[0, 0]", "hidden biases[0]"]
    assert [problem.label(position) for position in (1, 2, 3, 6)] == labels
    assert problem.parts()["hidden biases"].tolist() == [6, 10]
    assert np.flatnonzero(problem.biases).tolist() == [2, 6, 10]
    assert problem.arithmetics() == ()
