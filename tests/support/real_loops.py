"""Plain PyTorch and JAX loops, crossed over models, losses, arithmetics and starts, with faults to plant."""

import contextlib
import copy
from typing import NamedTuple

import numpy as np

import pgdverify as pv
from pgdverify.checking.catalogue import evidence_for, theorem_of

MODELS = ("tanh", "relu", "pooling")
LOSSES = ("squared", "l1", "hinge", "huber")
ARITHMETICS = ("float64", "float32", "autocast")
FAULTS = ("wrong step", "missing decay", "doubled decay")


class Case(NamedTuple):
    model: str
    loss: str
    arithmetic: str
    seed: int
    warm_up: int = 0
    """Correct steps before the recording starts."""
    width: int = 6
    samples: int = 24
    steps: int = 8
    eta: float = 0.1
    decay: float = 0.02

    def data(self):
        random = np.random.default_rng(self.seed)
        inputs = random.normal(size=(self.samples, 6))
        targets = (
            np.tanh(inputs[:, :1] * inputs[:, 1:2])
            + inputs[:, 2:3]
            + 0.3 * random.normal(size=(self.samples, 1))
        )
        return inputs, np.sign(targets) if self.loss == "hinge" else targets

    def schedule(self, fault):
        """The step size and the decay of each recorded step."""
        random = np.random.default_rng(self.seed)
        etas = np.full(self.steps, self.eta)
        if fault == "wrong step":
            etas[random.integers(self.steps)] *= random.choice([0, 0.5, 2, 200])
        decay = self.decay * {"missing decay": 0, "doubled decay": 2}.get(fault, 1)
        return [(eta, decay) for eta in etas.tolist()]


def torch_runs(case, faults=FAULTS):
    """The observed run of the correct loop, under None, and of the loop with each fault."""
    import torch
    from torch import nn

    torch.manual_seed(case.seed)
    width, dtype = case.width, torch.float64 if case.arithmetic == "float64" else torch.float32
    if case.model == "pooling":
        layers = [nn.Unflatten(1, (1, 6)), nn.Conv1d(1, width, 3), nn.MaxPool1d(4), nn.Flatten()]
    else:
        layers = [nn.Linear(6, width), nn.Tanh() if case.model == "tanh" else nn.ReLU()]
    model = nn.Sequential(*layers, nn.Linear(width, 1)).to(dtype)
    inputs, targets = (torch.tensor(array, dtype=dtype) for array in case.data())
    loss = {
        "squared": nn.MSELoss(),
        "l1": nn.L1Loss(),
        "hinge": lambda outputs, targets: torch.relu(1 - outputs * targets).mean(),
        "huber": nn.HuberLoss(delta=0.3),
    }[case.loss]

    def train(model, schedule, record=lambda model: None):
        optimiser = torch.optim.SGD(model.parameters())
        for eta, decay in schedule:
            optimiser.param_groups[0].update(lr=eta, weight_decay=decay)
            optimiser.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=case.arithmetic == "autocast"):
                value = loss(model(inputs), targets)
            value.backward()
            optimiser.step()
            record(model)

    train(model, [(case.eta, case.decay)] * case.warm_up)
    objective = pv.Objective.from_torch(model, loss, inputs, targets, penalty=pv.L2(case.decay / 2))
    recorders = {fault: pv.Recorder(objective, pv.Batch(case.eta), model) for fault in (None, *faults)}
    for fault, recorder in recorders.items():
        train(copy.deepcopy(model), case.schedule(fault), recorder.record)
    return {fault: recorder.run() for fault, recorder in recorders.items()}


def jax_runs(case, faults=FAULTS):
    """The same in JAX, where mixed precision is a cast inside the function."""
    import jax
    import jax.numpy as jnp

    def function(parameters, inputs, targets):
        if case.arithmetic == "autocast":
            parameters, inputs = jax.tree.map(lambda x: x.astype(jnp.bfloat16), (parameters, inputs))
        if case.model == "pooling":
            windows = jnp.stack([inputs[:, first : first + 3] for first in range(4)])
            hidden = (windows @ parameters["w1"] + parameters["b1"]).max(axis=0)
        else:
            hidden = (jnp.tanh if case.model == "tanh" else jax.nn.relu)(
                inputs @ parameters["w1"] + parameters["b1"]
            )
        outputs = (hidden @ parameters["w2"] + parameters["b2"]).astype(targets.dtype)
        miss = jnp.abs(outputs - targets)
        return {
            "squared": miss**2,
            "l1": miss,
            "hinge": jnp.maximum(0, 1 - outputs * targets),
            "huber": jnp.where(miss < 0.3, miss**2 / 2, 0.3 * (miss - 0.15)),
        }[case.loss].mean()

    @jax.jit
    def step(parameters, eta, decay, *data):
        gradients = jax.grad(function)(parameters, *data)
        return jax.tree.map(lambda w, g: w - eta * (g + decay * w), parameters, gradients)

    random, fan_in = np.random.default_rng([case.seed, 1]), 3 if case.model == "pooling" else 6
    shapes = {"w1": (fan_in, case.width), "b1": case.width, "w2": (case.width, 1), "b2": 1}
    with jax.enable_x64(True) if case.arithmetic == "float64" else contextlib.nullcontext():
        start = {name: jnp.asarray(random.uniform(-0.4, 0.4, shape)) for name, shape in shapes.items()}
        data = tuple(map(jnp.asarray, case.data()))
        for _ in range(case.warm_up):
            start = step(start, case.eta, case.decay, *data)
        objective = pv.Objective.from_jax(function, start, pv.L2(case.decay / 2), args=data)
        runs = {}
        for fault in (None, *faults):
            parameters, recorder = start, pv.Recorder(objective, pv.Batch(case.eta), start)
            for eta, decay in case.schedule(fault):
                recorder.record(parameters := step(parameters, eta, decay, *data))
            runs[fault] = recorder.run()
    return runs


def verdicts(run, *claims):
    """Without the cost of the claims that are not asked for."""
    evidence = evidence_for(run)
    return [finding.verdict for finding in theorem_of(run).findings(evidence, claims)]
