"""A JAX function of a pytree. Double precision is switched on around each call, for this thread only."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pgdverify.arguments import Floats
from pgdverify.errors import InputError
from pgdverify.objectives.function import Function
from pgdverify.objectives.parameters import Parameters


class JaxParameters(Parameters):
    """The leaves in the order of `jax.tree.leaves`, which sorts a dict's keys."""

    def __init__(self, parameters: Any) -> None:
        paths, self._structure = jax.tree_util.tree_flatten_with_path(parameters)
        names = [jax.tree_util.keystr(path, simple=True, separator=".") or "w" for path, _ in paths]
        leaves = [leaf for _, leaf in paths]
        for name, leaf in zip(names, leaves, strict=True):
            if not jnp.issubdtype(getattr(leaf, "dtype", type(leaf)), jnp.floating):
                raise InputError(f"the parameter {name} is {leaf!r:.40}; give floating-point arrays only")
        self._x64 = jax.enable_x64.value
        self._types = [jnp.result_type(leaf) for leaf in leaves]
        self._native: list[Function] = []
        super().__init__(names, leaves)

    def arrays(self, parameters: Any) -> list[Any]:
        leaves, structure = jax.tree.flatten(parameters)
        if structure != self._structure:
            raise InputError(
                f"parameters are {structure!s:.100}; give this objective's {self._structure!s:.100}"
            )
        return list(leaves)

    def unflatten(self, weights: Floats) -> Any:
        with jax.enable_x64(self._x64):
            return self._tree(self.split(weights), double=False)

    def function(self, name: str, code: Any, arguments: tuple[Any, ...] = ()) -> Function:
        if not callable(code):
            raise InputError(f"{name} is {code!r:.40}; give a function of the parameters")
        # JAX converts a NumPy array once for as long as any trace holds it, whatever the precision asked for
        # later. So a trace in the user's mode is made first and kept, or their code would meet our doubles.
        self._native.append(native := self._function(name, code, arguments, double=False))

        def mixed(half: str) -> list[Function]:
            def narrowed(leaf: Any) -> Any:
                floating = isinstance(leaf, jax.Array) and jnp.issubdtype(leaf.dtype, jnp.floating)
                return leaf.astype(half) if floating else leaf

            return [
                self._function(name, lambda *given: code(*jax.tree.map(narrowed, given)), arguments, False)
            ]

        return self.combined(native, self._function(name, code, arguments, double=True), mixed)

    def _tree(self, parts: list[Any], double: bool) -> Any:
        pairs = zip(parts, self._types, strict=True)
        return self._structure.unflatten(
            jnp.asarray(part, "float64" if double else kind) for part, kind in pairs
        )

    def _function(self, name: str, code: Callable[..., Any], arguments: Any, double: bool) -> Function:
        def private(leaf: Any) -> Any:
            if not isinstance(leaf, np.ndarray | jax.Array):
                return leaf
            if double and jnp.issubdtype(leaf.dtype, jnp.floating):
                return jnp.asarray(np.array(leaf, np.float64))
            return jnp.asarray(leaf.copy())

        with jax.enable_x64(double or self._x64):
            arguments = jax.tree.map(private, arguments)

        def value(leaves: Any) -> Any:
            return code(self._structure.unflatten(leaves), *arguments)

        def product(leaves: Any, direction: Any) -> Any:
            return jax.grad(lambda at: sum(map(jnp.vdot, jax.grad(value)(at), direction, strict=True)))(
                leaves
            )

        def leaves_of(vector: Floats) -> list[Any]:
            pairs = zip(self.split(vector), self._types, strict=True)
            return [part if double else part.astype(kind) for part, kind in pairs]

        def compiled(traced: Callable[..., Any]) -> Callable[..., Any]:
            chosen = jax.jit(traced)

            def call(*vectors: Floats) -> Any:
                nonlocal chosen
                leaves = [leaves_of(vector) for vector in vectors]
                with jax.enable_x64(double or self._x64):
                    try:
                        return jax.device_get(chosen(*leaves))
                    except jax.errors.ConcretizationTypeError:
                        # Python branches on the weights can be differentiated, but not compiled.
                        chosen = traced
                        return jax.device_get(traced(*jax.tree.map(jnp.asarray, leaves)))

            return call

        first, second = compiled(jax.value_and_grad(value)), compiled(product)

        def evaluate(weights: Floats) -> tuple[Any, Any]:
            number, slopes = first(weights)
            return number, _joined(slopes)

        return Function(name, self.size, evaluate, lambda *vectors: _joined(second(*vectors)))


def _joined(leaves: list[Any]) -> Floats:
    return np.concatenate([np.asarray(leaf, np.float64).ravel() for leaf in leaves])
