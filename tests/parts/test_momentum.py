"""SGD means what PyTorch's does."""

import numpy as np
import pytest

import pgdverify as pv

PROBLEM = pv.Problem(pv.FeedForward(2, pv.Tanh(), pv.Identity()), pv.datasets.parity(2), pv.L2(0.01))
OPTIONS = [
    {},
    {"momentum": 0.9},
    {"momentum": 0.8, "nesterov": True},
    {"momentum": 0.9, "dampening": 0.3},
    {"dampening": 0.3},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_path_is_pytorchs(options):
    torch = pytest.importorskip("torch")
    run = pv.train(PROBLEM, pv.SGD(0.05, **options), 100, seed=2)
    w = torch.tensor(run.start, requires_grad=True)
    inputs, targets = torch.tensor(PROBLEM.data.inputs), torch.tensor(PROBLEM.data.targets)
    optimizer = torch.optim.SGD([w], lr=0.05, **options)
    for expected in run.weights[1:]:
        optimizer.zero_grad()
        units = w[3:].reshape(2, 3)
        outputs = torch.tanh(inputs @ units[:, :2].T + units[:, 2]) @ w[:2] + w[2]
        (((outputs - targets) ** 2).sum() / 2 + 0.01 * w @ w).backward()
        optimizer.step()
        np.testing.assert_allclose(w.detach().numpy(), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"momentum": -1}, "momentum is -1"),
        ({"dampening": np.nan}, "dampening is nan"),
        ({"nesterov": 1}, "nesterov is 1"),
        ({"momentum": 0.9, "nesterov": True, "dampening": 0.1}, "dampening is 0.1"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(pv.InputError, match=message):
        pv.SGD(0.1, **options)
