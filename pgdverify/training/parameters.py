"""The arrays within a loop's parameters: a PyTorch module, a JAX pytree, or nested dicts and lists."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

from pgdverify.errors import InputError


def named_arrays(parameters: Any) -> dict[str, Any]:
    """Each array under its path of keys and positions, such as "0.weight". Neither library is imported."""
    arrays = dict(_walk(parameters, ()))
    if not arrays:
        raise InputError(
            "parameters holds no arrays; give the model or its weights, and not a used-up iterator"
        )
    return arrays


def is_torch_module(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)


def _walk(value: Any, path: tuple[object, ...]) -> Iterator[tuple[str, Any]]:
    name = ".".join(map(str, path))
    numbers = isinstance(value, list | tuple) and value and all(isinstance(item, Real) for item in value)
    if hasattr(value, "dtype") or isinstance(value, Real) or numbers:
        yield name, value
    elif value is not None:
        for key, child in _children(value, name):
            yield from _walk(child, (*path, key))


def _children(value: Any, name: str) -> Iterable[tuple[object, Any]]:
    if is_torch_module(value):
        # A parameter frozen at 0, such as one of nn.RNN's two biases, is no part of the model.
        return ((key, part) for key, part in value.named_parameters() if part.requires_grad or part.any())
    if isinstance(value, Mapping):
        return value.items()
    if hasattr(value, "_asdict"):
        return dict(value._asdict()).items()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return enumerate(value)
    if jax := sys.modules.get("jax"):
        leaves = jax.tree_util.tree_flatten_with_path(value)[0]
        if all(keys for keys, _ in leaves):
            return ((jax.tree_util.keystr(keys).lstrip("."), leaf) for keys, leaf in leaves)
    raise InputError(
        f"{f'parameter {name!r}' if name else 'parameters'} is a {type(value).__name__}; "
        "give a PyTorch module, a JAX pytree, or arrays in lists or dicts"
    )
