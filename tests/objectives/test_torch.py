import copy

import numpy as np
import pytest
from support.objectives import checked

import pgdverify as pv

torch = pytest.importorskip("torch")
# Threads only slow tensors this small.
torch.set_num_threads(1)

PARITY = pv.datasets.parity(3)
X, Y = (torch.tensor(values, dtype=torch.float32) for values in (PARITY.inputs, PARITY.targets))


def squares(output, targets):
    return ((output.ravel() - targets) ** 2).sum() / 2


def network(*middle):
    torch.manual_seed(0)
    nn = torch.nn
    return nn.Sequential(nn.Linear(3, 2), *middle, nn.Sigmoid(), nn.Linear(2, 1), nn.Sigmoid())


@pytest.mark.parametrize("biases", [True, False])
def test_it_is_the_compiled_network_in_another_order(biases):
    penalty = pv.L2(0.01, biases)
    objective = pv.Objective.from_torch(network(), squares, X, Y, penalty)
    problem = pv.Problem(pv.FeedForward(2), PARITY, penalty)
    order, w = [8, 9, 10, 0, 1, 2, 6, 3, 4, 5, 7], objective.start
    assert objective.error(w) == pytest.approx(problem.error(w[order]), rel=1e-14)
    np.testing.assert_allclose(objective.gradient(w)[order], problem.gradient(w[order]), atol=1e-15)
    np.testing.assert_allclose(objective.hessian(w)[order][:, order], problem.hessian(w[order]), atol=1e-15)


def test_a_float32_loop_passes():
    module = network()
    objective = pv.Objective.from_torch(module, squares, X, Y, pv.L2(0.05))
    optimiser = torch.optim.SGD(module.parameters(), lr=1.0, weight_decay=0.1)
    path = [objective.flatten(module)]
    for _ in range(200):
        optimiser.zero_grad()
        squares(module(X), Y).backward()
        optimiser.step()
        path.append(objective.flatten(module.parameters()))
    assert path[0].dtype == np.float32
    report = pv.check(pv.observe(objective, pv.Batch(1.0), path))
    assert report.ok, report
    assert report["weights-converge"].verdict == report["gradient-correct"].verdict == "holds"


def test_the_users_module_data_and_generator_are_untouched():
    module = torch.nn.Sequential(torch.nn.LeakyReLU(inplace=True), network(torch.nn.BatchNorm1d(2)))
    inputs = X - 0.5
    before, generator = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    with torch.inference_mode():
        objective = pv.Objective.from_torch(module, squares, inputs, Y)
        assert checked(objective, 0.1, 3, objective.start).ok
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert torch.equal(inputs, X - 0.5)
    assert torch.equal(torch.get_rng_state(), generator)
    assert module.training
    assert all(parameter.grad is None for parameter in module.parameters())


def test_frozen_parameters_stay_out_and_weights_go_back_in():
    module = network()
    module[0].weight.requires_grad_(False)
    objective = pv.Objective.from_torch(module, squares, X, Y)
    module.load_state_dict(objective.unflatten(np.arange(5)), strict=False)
    for held in (module, module.parameters(), module.state_dict()):
        assert objective.flatten(held).tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(pv.InputError, match="shapes"):
        objective.flatten(torch.nn.Linear(2, 2).parameters())


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("miss", [0, 1e-5, 1])
def test_narrow_modules_are_evaluated_in_doubles_however_well_they_fit(dtype, miss):
    module = network().to(getattr(torch, dtype))
    targets = module(X.to(module[0].weight.dtype)).ravel() + miss
    objective = pv.Objective.from_torch(module, squares, X, targets)
    gradient = objective.gradient(objective.start + 0.1)
    assert gradient.tolist() != gradient.astype(np.float32).tolist()


def test_a_module_that_insists_on_float32_is_measured_in_it():
    class Single(torch.nn.Linear):
        def forward(self, x):
            return super().forward(x.float())

    torch.manual_seed(0)
    objective = pv.Objective.from_torch(Single(3, 1), squares, X, Y, pv.L2(0.5))
    assert objective.precision_at(objective.start) == 2.0**-24
    report = checked(objective, 0.05, 200, objective.start)
    assert report.ok
    assert report["monotone"].verdict == report["weights-converge"].verdict == "holds"


@pytest.mark.parametrize(("factor", "verdict"), [(3, "holds"), (1, "violated")])
def test_a_custom_backward_is_tested_and_not_trusted_for_the_hessian(factor, verdict):
    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.slope = factor * x.detach() ** 2
            return x**3

        @staticmethod
        def backward(context, signal):
            return signal * context.slope

    module = torch.nn.Linear(1, 1, bias=False)
    objective = pv.Objective.from_torch(module, lambda output: Cube.apply(output).sum(), [[1.0]])
    assert objective.hessian([2.0]).item() == pytest.approx(4 * factor)
    finding = checked(objective, 0.01, 2, [2.0])["gradient-correct"]
    assert finding.verdict == verdict
    assert verdict == "holds" or "weight[0, 0]" in finding.explanation


def test_a_penalty_may_be_a_function_of_the_module():
    own = pv.Objective.from_torch(
        network(), squares, X, Y, lambda m: sum((p**4).sum() for p in m.parameters())
    )
    formula = pv.Objective.from_torch(network(), squares, X, Y, "w^4")
    np.testing.assert_allclose(own.gradient(own.start), formula.gradient(own.start), rtol=1e-14)


def test_what_would_silently_be_another_function_is_refused():
    with pytest.raises(pv.InputError, match="dropout"):
        pv.Objective.from_torch(network(torch.nn.Dropout()), squares, X, Y)
    module = network()
    with pytest.raises(pv.InputError, match="trainable tensors"):
        pv.Objective.from_torch(module, lambda o, y: squares(o, y) + module[0].weight.norm(), X, Y)
    with pytest.raises(pv.InputError, match="one number"):
        pv.Objective.from_torch(module, lambda o, y: o - y, X, Y)


@pytest.mark.parametrize(("start", "verdict"), [(0.0, "violated"), (0.1, "holds")])
def test_slopes_that_are_wrong_only_where_kinks_cancel_are_found(start, verdict):
    def loss(sums, targets):
        sums = sums.ravel()
        return (sums.clamp(min=0) - sums * targets + (-sums.abs()).exp().log1p()).mean()

    objective = pv.Objective.from_torch(torch.nn.Linear(3, 1), loss, X, (Y.ravel() > 0).to(X.dtype))
    assert checked(objective, 0.1, 3, np.full(4, start))["gradient-correct"].verdict == verdict


def test_a_padding_row_has_no_gradient_by_design():
    torch.manual_seed(0)
    module = torch.nn.Sequential(
        torch.nn.Embedding(4, 2, padding_idx=1), torch.nn.Flatten(), torch.nn.Linear(4, 1)
    )
    tokens = torch.tensor([[0, 1], [2, 1], [1, 3], [3, 0]])
    objective = pv.Objective.from_torch(module, squares, tokens, torch.arange(4.0))
    assert checked(objective, 0.01, 3, objective.start)["gradient-correct"].verdict == "holds"
