"""A PyTorch module with its loss and data. All work is on private copies."""

import copy
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from pgdverify.arguments import Floats
from pgdverify.errors import InputError
from pgdverify.objectives.function import Function
from pgdverify.objectives.parameters import Parameters

# Evaluations write into a shared copy of the module, and change the process's warning filters.
_ONE_AT_A_TIME = threading.RLock()


class TorchParameters(Parameters):
    """Those that require a gradient, in the order of `module.parameters()`."""

    def __init__(self, module: Any) -> None:
        if not isinstance(module, torch.nn.Module):
            raise InputError(f"module is a {type(module).__name__}; give a torch.nn.Module")
        self._module = _private(module, double=False)
        self._trained = {name: p for name, p in self._module.named_parameters() if p.requires_grad}
        super().__init__(list(self._trained), list(self._trained.values()))

    def arrays(self, parameters: Any) -> list[Any]:
        if isinstance(parameters, torch.nn.Module):
            parameters = dict(parameters.named_parameters())
        if isinstance(parameters, Mapping):
            if missing := [name for name in self.names if name not in parameters]:
                raise InputError(f"parameters lack {missing[0]!r}; give those of this objective's module")
            return [parameters[name] for name in self.names]
        arrays = list(parameters) if np.iterable(parameters) else [parameters]
        flags = [p.requires_grad for p in self._module.parameters()]
        if len(arrays) == len(flags):
            return [array for array, trained in zip(arrays, flags, strict=True) if trained]
        return arrays

    def unflatten(self, weights: Floats) -> dict[str, Any]:
        pairs = zip(self._trained.items(), self.split(weights), strict=True)
        return {name: torch.tensor(part, dtype=p.dtype) for (name, p), part in pairs}

    def data_error(self, loss: Any, inputs: Any, targets: Any) -> Function:
        if not callable(loss):
            raise InputError(f"loss is {loss!r:.40}; give a function of the module's output and the targets")
        dtype = next(iter(self._trained.values())).dtype

        arguments = _tensors(inputs if isinstance(inputs, tuple) else (inputs,), torch.float64)
        wanted = () if targets is None else (_tensors(targets, torch.float64),)
        criteria = [
            _private(loss, double).requires_grad_(False) if isinstance(loss, torch.nn.Module) else loss
            for double in (False, True)
        ]

        def build(double: bool, half: str | None = None, place: str = "") -> Function:
            kind = torch.float64 if double else dtype

            def code(module: Any) -> Any:
                # A layer that works in place may write into its input.
                with _autocast(half):
                    output = module(*_tensors(arguments, kind))
                    if place == "inside":
                        return criteria[double](output, *_tensors(wanted, kind))
                if place == "widened":
                    output = tree_map_only(torch.Tensor, _widened, output)
                return criteria[double](output, *_tensors(wanted, kind))

            return self._function("the loss", code, double)

        return self._vetted(
            build, lambda half: [build(False, half, at) for at in ("inside", "outside", "widened")]
        )

    def penalty(self, code: Callable[[Any], Any]) -> Function:
        return self._vetted(lambda double: self._function("penalty", code, double), lambda half: [])

    def _vetted(self, build: Callable[[bool], Function], mixed: Callable[[str], list[Function]]) -> Function:
        # A module that draws random numbers is refused, and must leave the user's generator as it was.
        with torch.random.fork_rng(devices=[]):
            return self.combined(build(False), build(True), mixed)

    def _function(self, name: str, code: Callable[[Any], Any], double: bool) -> Function:
        private = cache(lambda: _private(self._module, double))
        vetted = False

        def slopes(weights: Floats, again: bool) -> tuple[Any, Any]:
            nonlocal vetted
            module = private()
            trained = [p for p in module.parameters() if p.requires_grad]
            with torch.no_grad():
                for p, part in zip(trained, self.split(weights), strict=True):
                    p.copy_(torch.from_numpy(part))
            value = code(module)
            if not isinstance(value, torch.Tensor) or value.numel() != 1:
                raise InputError(f"{name} must give a tensor of one number, such as a sum over the samples")
            if not vetted:
                _require_own_parameters(code, module, trained)
                vetted = True
            return value, _gradient(value, trained, again)

        def evaluate(weights: Floats) -> tuple[Any, Any]:
            with _isolated():
                return slopes(weights, again=False)

        def differentiate(weights: Floats, direction: Floats) -> Any:
            with _isolated():
                gradient = slopes(weights, again=True)[1]
                trained = [p for p in private().parameters() if p.requires_grad]
                return _gradient(gradient @ torch.from_numpy(direction).to(gradient.dtype), trained, False)

        return Function(name, self.size, evaluate, differentiate)


@contextmanager
def _isolated() -> Iterator[None]:
    """Gradients are on and autocast is off, whatever the caller's mode."""
    with (
        _ONE_AT_A_TIME,
        warnings.catch_warnings(action="ignore"),
        torch.inference_mode(False),
        torch.enable_grad(),
        _autocast(None),
    ):
        yield


def _autocast(half: str | None) -> Any:
    if half is None:
        return torch.autocast("cpu", enabled=False)
    # Within an outer block, casts of earlier weights would be used again.
    torch.clear_autocast_cache()
    return torch.autocast("cpu", getattr(torch, half))


def _widened(tensor: Any) -> Any:
    return tensor.float() if tensor.is_floating_point() else tensor


def _require_own_parameters(code: Callable[[Any], Any], module: Any, trained: list[Any]) -> None:
    """Code that reaches past the copy, to the user's module, would see constants in place of weights."""
    module.requires_grad_(False)
    outside = code(module).requires_grad
    for parameter in trained:
        parameter.requires_grad_(True)
    if outside:
        raise InputError(
            "the loss or the penalty uses trainable tensors that do not reach it through its arguments; "
            "give a term in the weights as penalty=lambda module: ..., and detach any other tensor"
        )


def _gradient(value: Any, parameters: list[Any], again: bool) -> Any:
    if not value.requires_grad:
        return torch.cat([torch.zeros_like(p).ravel() for p in parameters])
    parts = torch.autograd.grad(value, parameters, create_graph=again, materialize_grads=True)
    return torch.cat([part.ravel() for part in parts])


def _private(module: Any, double: bool) -> Any:
    try:
        with _isolated():
            module = copy.deepcopy(module).cpu()
            return module.double() if double else module
    except (RuntimeError, TypeError) as error:
        raise InputError(f"module cannot be copied ({error}); give one that copy.deepcopy accepts") from error


def _tensors(data: Any, dtype: Any) -> Any:
    """A private copy, with floating-point numbers in `dtype`."""
    if isinstance(data, tuple):
        return tuple(_tensors(item, dtype) for item in data)
    try:
        with _isolated():
            tensor = data.detach().cpu().clone() if torch.is_tensor(data) else torch.tensor(np.asarray(data))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"inputs and targets must be tensors or arrays, or tuples of them ({error})"
        ) from None
    return tensor.to(dtype) if tensor.is_floating_point() else tensor
