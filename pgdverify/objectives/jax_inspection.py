"""What a JAX function's trace shows: the types that it computes in, and shapes that broadcast."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
from jax.extend.core import Var, jaxprs_in_params

from pgdverify.objectives.parameters import broadcast_note

type Sources = frozenset[str]

WEIGHTS, DATA = frozenset({"weights"}), frozenset({"data"})


def inspected(value: Callable[[Any], Any], leaves: list[Any]) -> tuple[set[str], list[str]]:
    """The types of the results that depend on the weights, and notes on broadcasts."""
    try:
        traced = jax.make_jaxpr(value)(leaves)
    except Exception:
        # Code that branches on the weights has no trace, but its backward pass has, in the same types.
        result, backward = jax.vjp(value, leaves)
        equations = _equations(jax.make_jaxpr(backward)(result).jaxpr, [WEIGHTS])
        return _types(list(equations)), []
    found = list(_equations(traced.jaxpr, [WEIGHTS] * len(leaves)))
    return _types(found), [note for equation, sources in found if (note := _pairs(equation, sources))]


def _equations(jaxpr: Any, given: list[Sources]) -> Iterator[tuple[Any, list[Sources]]]:
    """Each operation, with what each of its operands depends on."""
    if len(given) != len(jaxpr.invars):
        given = [frozenset().union(*given)] * len(jaxpr.invars)
    known = dict.fromkeys(jaxpr.constvars, DATA) | dict(zip(jaxpr.invars, given, strict=True))
    for equation in jaxpr.eqns:
        sources = [known[item] if isinstance(item, Var) else frozenset() for item in equation.invars]
        together = frozenset().union(*sources)
        known |= dict.fromkeys(equation.outvars, together)
        yield equation, sources
        for inner in jaxprs_in_params(equation.params):
            # In a loop, any operand may come to depend on any other.
            looping = equation.primitive.name in ("scan", "while")
            yield from _equations(inner, [together] * len(sources) if looping else sources)


def _types(equations: list[tuple[Any, list[Sources]]]) -> set[str]:
    return {
        str(getattr(result.aval, "dtype", ""))
        for equation, sources in equations
        if any(source >= WEIGHTS for source in sources)
        for result in equation.outvars
    }


def _pairs(equation: Any, sources: list[Sources]) -> str | None:
    """Outputs and data of one length, where each of the first meets all of the second."""
    if equation.primitive.name not in ("sub", "mul") or set(sources) != {WEIGHTS | DATA, DATA}:
        return None
    output, data = (equation.invars[sources.index(source)].aval for source in (WEIGHTS | DATA, DATA))
    result = equation.outvars[0].aval
    if output.size == data.size < result.size:
        return broadcast_note(output.shape, data.shape, result.shape)
    return None
