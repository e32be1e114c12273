"""A PyTorch module with its loss and data. All work is on private copies."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch.nn.parameter import is_lazy
from torch.nn.utils.rnn import PackedSequence
from torch.utils._pytree import tree_map_only

from pgdverify.arguments import Floats
from pgdverify.errors import InputError
from pgdverify.loops.parameters import by_name, require_initialised, unregistered, unregistered_message
from pgdverify.objectives.parameters import Parameters, coarsest_roundoff, failure
from pgdverify.objectives.torch_copies import autocast, fresh_tensors, isolated, private_data, private_module
from pgdverify.objectives.torch_inspection import Watcher, require_own_parameters
from pgdverify.problems.measured.function import Function

# The value, from a copy of the module. The watcher, if there is one, is told where the loss begins.
type Code = Callable[[Any, Watcher | None], Any]

LOSS = "the loss"
# Where a loop computes its loss: in the autocast block, after it, or after it on the output in float32.
PLACES = ("inside", "outside", "widened")


class TorchParameters(Parameters):
    """Those that require a gradient, in the order of `module.parameters()`."""

    def __init__(self, module: Any, inputs: Any) -> None:
        if not isinstance(module, torch.nn.Module):
            raise InputError(f"module is a {type(module).__name__}; give a torch.nn.Module")
        self._module = private_module(module)
        several = isinstance(inputs, tuple) and not isinstance(inputs, PackedSequence)
        self._inputs = private_data("inputs", inputs if several else (inputs,))
        trained = {name: p for name, p in self._module.named_parameters() if p.requires_grad}
        if not trained and (hidden := unregistered(module)):
            raise InputError(unregistered_message(list(hidden)))
        self._types = [p.dtype for p in trained.values()]
        if any(map(is_lazy, trained.values())):
            with _trial("the module"):
                self._module(*fresh_tensors(self._inputs, self._types[0], cast=True))
            self._module = private_module(self._module)
        super().__init__(list(trained), list(trained.values()))

    def arrays(self, parameters: Any) -> list[Any]:
        if getattr(parameters, "shape", None) == (self.size,):
            return self.split(parameters)
        if isinstance(parameters, torch.nn.Module):
            parameters = parameters.named_parameters()
        held = by_name(parameters) if np.iterable(parameters) else [parameters]
        if isinstance(held, Mapping):
            if missing := [name for name in self.names if name not in held]:
                raise InputError(f"parameters lack {missing[0]!r}; give those of this objective's module")
            held = [held[name] for name in self.names]
        elif len(held) == len(flags := [p.requires_grad for p in self._module.parameters()]):
            held = [array for array, trained in zip(held, flags, strict=True) if trained]
        for array in held:
            require_initialised(array)
        return held

    def unflatten(self, weights: Floats) -> dict[str, Any]:
        triples = zip(self.names, self.split(weights), self._types, strict=True)
        return {name: torch.tensor(part, dtype=kind) for name, part, kind in triples}

    def data_error(self, loss: Any, targets: Any) -> Function:
        if not callable(loss):
            raise InputError(f"loss is {loss!r:.40}; give a function of the module's output and the targets")
        wanted = () if targets is None else (private_data("targets", targets),)
        own_loss, double_loss = _constant(loss, double=False), _constant(loss, double=True)

        def code(double: bool, cast: bool, half: str | None = None, place: str = "inside") -> Code:
            criterion, kind = (double_loss, torch.float64) if double else (own_loss, self._types[0])

            def value(module: Any, watcher: Watcher | None) -> Any:
                arguments, others = fresh_tensors((self._inputs, wanted), kind, cast)
                with autocast(half):
                    output = module(*arguments)
                    if watcher:
                        watcher.in_loss = True
                    if place == "inside":
                        return criterion(output, *others)
                if place == "widened":
                    output = tree_map_only(torch.Tensor, _widened, output)
                return criterion(output, *others)

            return value

        def vetted(cast: bool) -> Function:
            def mixed(half: str) -> list[Function]:
                return [self._function(LOSS, code(False, cast, half, place), False) for place in PLACES]

            return self._vetted(LOSS, code(False, cast), code(True, cast=True), mixed)

        try:
            return vetted(cast=False)
        except InputError as error:
            if error.__cause__ is None:
                raise
        # The tensors have types that the module does not take.
        return vetted(cast=True)

    def penalty(self, penalty: Callable[[Any], Any]) -> Function:
        def code(module: Any, watcher: Watcher | None) -> Any:
            return penalty(module)

        return self._vetted("penalty", code, code, lambda half: [])

    def _vetted(self, name: str, own: Code, double: Code, mixed: Callable[[str], list[Function]]) -> Function:
        module = private_module(self._module)
        with _trial(name):
            require_own_parameters(name, module, partial(own, module, None))
            return self.combined(
                lambda in_doubles: self._watched(name, double if in_doubles else own, in_doubles), mixed
            )

    def _watched(self, name: str, code: Code, double: bool) -> Function:
        module = private_module(self._module, double)
        before = {key: (p._version, p.detach().clone()) for key, p in module.named_parameters()}
        with _trial(name), Watcher() as watcher:
            code(module, watcher)
        for key, p in module.named_parameters():
            if p.requires_grad and (p._version != before[key][0] or not torch.equal(p, before[key][1])):
                raise InputError(
                    f"a forward pass writes into {key}, as max_norm does, so training is no descent on one "
                    "function; constrain it with torch.nn.utils.parametrize"
                )
        function = self._function(name, code, double)
        roundoff, notes = coarsest_roundoff(watcher.types), tuple(watcher.notes[:1])
        return replace(function, roundoff=roundoff, held=self._padding(), notes=notes)

    def _padding(self) -> tuple[int, ...]:
        positions = dict(zip(self.names, self.split(np.arange(self.size, dtype=float)), strict=True))
        rows = (
            positions[name][layer.padding_idx]
            for path, layer in self._module.named_modules()
            if isinstance(layer, torch.nn.Embedding | torch.nn.EmbeddingBag)
            and layer.padding_idx is not None
            and (name := f"{path}.weight".removeprefix(".")) in positions
        )
        return tuple(int(position) for row in rows for position in row)

    def _function(self, name: str, code: Code, double: bool) -> Function:
        @cache
        def private() -> tuple[Any, list[Any]]:
            module = private_module(self._module, double)
            return module, [p for p in module.parameters() if p.requires_grad]

        def evaluate(weights: Floats, again: bool = False) -> tuple[Any, Any]:
            with isolated():
                module, trained = private()
                with torch.no_grad():
                    for p, part in zip(trained, self.split(weights), strict=True):
                        p.copy_(torch.from_numpy(part))
                value = code(module, None)
                if not isinstance(value, torch.Tensor) or value.numel() != 1:
                    raise InputError(
                        f"{name} must give a tensor of one number, such as a sum over the samples"
                    )
                return value, _gradient(value, trained, again)

        def differentiate(weights: Floats, direction: Floats) -> Any:
            with isolated():
                gradient = evaluate(weights, again=True)[1]
                return _gradient(
                    gradient @ torch.from_numpy(direction).to(gradient.dtype), private()[1], False
                )

        return Function(name, self.size, evaluate, differentiate)


@contextmanager
def _trial(name: str) -> Iterator[None]:
    """For the first passes. Those of a lazy or a random module must leave the user's generator as it was."""
    with isolated(), torch.random.fork_rng(devices=[]):
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            raise failure(name, error) from error


def _constant(loss: Any, double: bool) -> Any:
    if not isinstance(loss, torch.nn.Module):
        return loss
    loss = private_module(loss, double)
    for parameter in loss.parameters():
        parameter.requires_grad_(False)
    return loss


def _widened(tensor: Any) -> Any:
    return tensor.float() if tensor.is_floating_point() else tensor


def _gradient(value: Any, parameters: list[Any], again: bool) -> Any:
    if not value.requires_grad:
        return torch.cat([torch.zeros_like(p).ravel() for p in parameters])
    parts = torch.autograd.grad(value, parameters, create_graph=again, materialize_grads=True)
    return torch.cat([part.to_dense().ravel() for part in parts])
