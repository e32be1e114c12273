"""Valid PyTorch models of many kinds work, and faults in how one is put together are named."""

import pickle
import warnings

import numpy as np
import pytest
from support.objectives import gradient_finding

import pgdverify as pv

torch = pytest.importorskip("torch")
torch.set_num_threads(1)
nn = torch.nn

X, Y = torch.tensor(np.random.default_rng(0).standard_normal((8, 4), np.float32)).split([3, 1], dim=1)
NETWORK = pv.Problem(pv.FeedForward(4, pv.Tanh(), pv.Identity()), pv.Dataset(X, Y), pv.L2(0.01))


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def squares(output, targets):
    return ((output - targets) ** 2).sum() / 2


def mlp(*middle):
    return nn.Sequential(nn.Linear(3, 4), *middle, nn.Tanh(), nn.Linear(4, 1))


class Using(nn.Module):
    def __init__(self, layer, code):
        super().__init__()
        self.layer, self.code = layer, code

    def forward(self, *inputs):
        return self.code(self.layer, *inputs)


def tied():
    module = nn.Sequential(nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 3), nn.Linear(3, 1))
    module[2].weight = module[0].weight
    return module


def slope_in_the_inputs(layer, x):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(layer(x).sum(), x, create_graph=True)[0][:, :1] + layer(x)


MODELS = {
    "graph": lambda: (torch.fx.symbolic_trace(mlp()), X),
    "sparse embedding": lambda: (nn.Embedding(5, 1, sparse=True), torch.arange(8) % 4),
    "sparse inputs": lambda: (Using(nn.Linear(3, 1, bias=False), lambda f, x: x @ f.weight.T), X.to_sparse()),
    "lazy": lambda: (nn.Sequential(nn.LazyLinear(2), nn.LazyBatchNorm1d(), nn.LazyLinear(1)), X),
    "batch norm": lambda: (mlp(nn.BatchNorm1d(4)), X),
    "weight norm": lambda: (nn.utils.parametrizations.weight_norm(nn.Linear(3, 1)), X),
    "old weight norm": lambda: (nn.utils.weight_norm(nn.Linear(3, 1)), X),
    "spectral norm": lambda: (nn.utils.parametrizations.spectral_norm(nn.Linear(3, 1)).eval(), X),
    "tied": lambda: (tied(), X),
    "dict": lambda: (Using(mlp(), lambda f, x: f(x["a"]) * x["keep"]), {"a": X, "keep": Y > 0, "name": "n"}),
    "list": lambda: (Using(mlp(), lambda f, x: f(torch.cat(x, 1))), [X[:, :1], X[:, 1:]]),
    "options": lambda: (Using(mlp(), lambda f, x, mask, n: f(x) * len(range(n))), (X, None, 2)),
    "mixed types": lambda: (Using(mlp().double(), lambda f, x, y: f(x) + y.exp()), (X.double(), Y)),
    "packed": lambda: (
        Using(nn.GRU(3, 1), lambda f, x: f(x)[0].data),
        nn.utils.rnn.pack_sequence([X[:5], X[5:]]),
    ),
    "slope in the inputs": lambda: (Using(mlp(), slope_in_the_inputs), X),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_gradient_is_the_users_own(name):
    with warnings.catch_warnings(action="ignore"):
        module, inputs = MODELS[name]()
    with warnings.catch_warnings(action="error"):
        objective = pv.Objective.from_torch(module, squares, inputs, Y)
        objective = pickle.loads(pickle.dumps(objective))
    assert all(p.grad is None for p in module.parameters())
    squares(module(*inputs) if type(inputs) is tuple else module(inputs), Y).backward()
    own = objective.flatten([p.grad.to_dense() for p in module.parameters()])
    w = objective.flatten(module)
    assert w.tolist() == objective.start.tolist()
    assert objective.arithmetics()[0].gradient(objective.start).tolist() == own.tolist()
    np.testing.assert_allclose(objective.gradient(w), own, atol=1e-5 * np.abs(own).max())
    assert objective.precision_at(objective.start) == 2.0**-53


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_scripted_module_works():
    # PyTorch has withdrawn the public name, but libraries still make such modules.
    script, module = pytest.importorskip("torch.jit._script").script, mlp()
    scripted, plain = (pv.Objective.from_torch(m, squares, X, Y) for m in (script(module), module))
    np.testing.assert_allclose(scripted.gradient(plain.start), plain.gradient(plain.start), rtol=1e-12)
    assert all(p.grad is None and p.dtype == torch.float32 for p in module.parameters())


def test_tensors_in_a_type_that_the_module_does_not_take_are_cast():
    module = mlp()
    cast, own = (pv.Objective.from_torch(module, squares, x, Y) for x in (X.double(), X))
    assert cast.gradient(own.start).tolist() == own.gradient(own.start).tolist()


def test_parameters_are_read_however_they_are_held():
    module = mlp()
    objective, vector = pv.Objective.from_torch(module, squares, X, Y), nn.utils.parameters_to_vector
    for held in (module.named_parameters(), vector(module.parameters())):
        assert objective.flatten(held).tolist() == objective.start.tolist()
    for start in (vector(module.parameters()), list(vector(module.parameters()))):
        assert pv.train(NETWORK, pv.Batch(0.01), 1, start).start.tolist() == objective.start.tolist()
    assert pv.train(NETWORK, pv.Batch(0.01), 1, torch.ones(21, dtype=torch.bfloat16)).start.sum() == 21
    runs = [pv.Recorder(NETWORK, None, held).run() for held in (module, module.named_parameters())]
    assert runs[0].start.tolist() == runs[1].start.tolist()


def test_a_lazy_module_is_recorded_only_once_it_has_weights():
    module = nn.LazyLinear(1)
    for problem in (NETWORK, pv.Objective.from_torch(module, squares, X, Y)):
        with pytest.raises(pv.InputError, match="lazy layer has no weights yet"):
            pv.Recorder(problem, None, module)


def test_a_module_whose_passes_differ_is_refused():
    silent = mlp(nn.Dropout())
    nn.init.zeros_(silent[-1].weight)
    for module in (silent, mlp(nn.utils.parametrizations.spectral_norm(nn.Linear(4, 4)))):
        with pytest.raises(pv.InputError, match=r"module\.eval\(\)"):
            pv.Objective.from_torch(module, squares, X, Y)


def test_a_module_that_changes_its_own_weights_is_refused():
    with pytest.raises(pv.InputError, match="writes into weight"):
        pv.Objective.from_torch(nn.Embedding(8, 1, max_norm=100), squares, torch.arange(8), Y)


def test_a_failure_on_the_copy_names_its_cause():
    with pytest.raises(
        pv.InputError, match=r"pgdverify could not compute the loss.*shapes cannot be multiplied"
    ):
        pv.Objective.from_torch(nn.Linear(2, 1), squares, X, Y)


class Unregistered(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = [nn.Linear(3, 4)], nn.Linear(4, 1)

    def forward(self, x):
        return self.head(self.body[0](x).tanh())


def test_an_unregistered_layer_is_named():
    module = Unregistered()
    with pytest.raises(pv.InputError, match=r"body\[0\] is not registered.*never trained"):
        pv.Objective.from_torch(module, squares, X, Y)
    with pytest.raises(pv.InputError, match=r"body\[0\] is not registered.*never trained"):
        pv.Recorder(NETWORK, pv.Batch(0.01), module)
    outside = nn.Linear(1, 1)
    with pytest.raises(pv.InputError, match="not registered is never trained") as raised:
        pv.Objective.from_torch(Using(mlp(), lambda f, x: outside(f(x))), squares, X, Y)
    assert "detach" not in str(raised.value)


def test_a_spare_layer_that_the_loss_does_not_use_is_no_fault():
    module = mlp()
    module.spare = [nn.Linear(2, 2)]
    assert pv.Objective.from_torch(module, squares, X, Y).size == 21
    assert len(pv.Recorder(NETWORK, None, module)) == 1


@pytest.mark.parametrize("all_trained", [False, True])
def test_tensors_that_a_loop_leaves_out_are_noted(all_trained):
    module = Unregistered()
    tensors = [*module.body[0].parameters(), *module.parameters()]
    recorder = pv.Recorder(NETWORK, pv.Batch(0.01), tensors)
    squares(module(X), Y).backward()
    with torch.no_grad():
        for tensor in tensors if all_trained else module.parameters():
            tensor -= 0.01 * (tensor.grad + 0.02 * tensor)
    recorder.record(tensors)
    noted = "No step changes the hidden weights or the hidden biases. A layer that is not registered"
    assert (noted in " ".join(recorder.run().notes)) != all_trained


@pytest.mark.parametrize(
    "loss", [squares, nn.MSELoss(), nn.HuberLoss(), lambda o, y: (1 - y * o).relu().sum()]
)
def test_shapes_that_broadcast_in_the_loss_are_noted(loss):
    (note,) = pv.Objective.from_torch(mlp(), loss, X, Y[:, 0]).notes
    assert "(8, 1) and data of shape (8,) broadcast to (8, 8)" in note
    assert pv.Objective.from_torch(mlp(), loss, X, Y).notes == ()


def test_pairs_of_outputs_are_no_broadcast_fault():
    assert (
        pv.Objective.from_torch(
            mlp(), lambda o, y: ((o - o[:, 0]) ** 2).sum() + (y @ o).sum(), X, Y[:, 0]
        ).notes
        == ()
    )


class Steep(torch.autograd.Function):
    @staticmethod
    def forward(context, z):
        context.save_for_backward(z)
        return torch.sigmoid(z)

    @staticmethod
    def backward(context, signal):
        e = torch.exp(-context.saved_tensors[0])
        return signal * e / (1 + e) ** 2


@pytest.mark.parametrize(("dtype", "verdict"), [(torch.float32, "violated"), (torch.float64, "holds")])
def test_a_gradient_that_is_nan_in_the_users_type_is_wrong(dtype, verdict):
    module = Using(nn.Linear(1, 1, bias=False), lambda f, x: Steep.apply(f(x))).to(dtype)
    objective = pv.Objective.from_torch(module, squares, [[1.0], [-100]], [[1.0], [0]])
    finding = gradient_finding(objective, [[0.1], [0.5], [1], [np.nan]])
    assert finding.verdict == verdict
    assert (
        verdict == "holds"
        or "At entry 2, the gradient of the loss is nan in layer.weight[0, 0]" in finding.explanation
    )


def test_a_run_that_diverges_has_no_wrong_gradient():
    objective = pv.Objective.from_torch(nn.Linear(3, 1), squares, X, Y)
    path = pv.train(objective, pv.Batch(5), 30, objective.start).weights
    assert gradient_finding(objective, path).verdict == "holds"


KINKED = {
    "relu": (nn.ReLU, squares),
    "max pooling": (lambda: nn.MaxPool1d(3, 1, 1), squares),
    "l1": (nn.ReLU, nn.L1Loss()),
    "hinge": (nn.LeakyReLU, lambda o, y: (1 - y.sign() * o).relu().mean()),
    "huber": (nn.Hardtanh, nn.HuberLoss(delta=0.5)),
}


@pytest.mark.parametrize("name", KINKED)
@pytest.mark.parametrize("keeps_float32", [False, True])
def test_a_kinked_model_is_not_violated_even_on_its_kinks(name, keeps_float32):
    kink, loss = KINKED[name]
    layers = nn.Sequential(nn.Linear(3, 3), kink(), nn.Linear(3, 1))
    nn.init.zeros_(layers[0].weight), nn.init.zeros_(layers[0].bias)
    module = Using(layers, lambda f, x: f(x.float() if keeps_float32 else x))
    objective = pv.Objective.from_torch(module, loss, X, Y)
    verdict = gradient_finding(objective, [objective.start]).verdict
    assert verdict == "holds" or (keeps_float32 and verdict == "inconclusive")
