"""The numbers that a sweep or a search varies: η, λ and β, which have arguments of their own, and any others."""

from collections.abc import Collection, Mapping

from numpy.typing import ArrayLike

from pgdverify.engines import engine_for
from pgdverify.errors import InputError
from pgdverify.methods import Method
from pgdverify.methods.parameters import parameters
from pgdverify.problems.error_function import ErrorFunction

USUAL = ("eta", "lam", "beta")


def varied(
    problem: ErrorFunction,
    method: Method,
    usual: tuple[ArrayLike | None, ...],
    over: Mapping[str, ArrayLike] | None,
) -> dict[str, ArrayLike]:
    """What was given for each of `USUAL` that the parts have, or else their own value; then the rest of `over`."""
    engine_for(problem, method)
    if not isinstance(over, Mapping | None):
        raise InputError(
            f'over is a {type(over).__name__}; give values by name, as in {{"momentum": [0, 0.9]}}'
        )
    own, given = parameters(problem, method), dict(over or {})
    for name, values in zip(USUAL, usual, strict=True):
        if values is not None and given.setdefault(name, values) is not values:
            raise InputError(f"{name} is given twice; give it once")
    for name in given.keys() - own.keys():
        if name == "beta" and method.schedule.constant:
            kind = type(method).__name__
            raise InputError(
                f"beta is given, but {kind} has a constant step size; leave it out or use Online"
            )
        raise InputError(
            f"{name!r} cannot vary; the float fields of the method, penalty and loss can: {', '.join(own)}"
        )
    return {name: own[name] for name in USUAL if name in own} | given


def beyond_usual[T](values: Mapping[str, T]) -> dict[str, T]:
    return {name: value for name, value in values.items() if name not in USUAL}


def symbol(name: str, among: Collection[str]) -> str:
    """η is the first of many step sizes where there is a β."""
    return {"eta": "η₀" if "beta" in among else "η", "lam": "λ", "beta": "β"}.get(name, name)
