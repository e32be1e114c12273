"""Several values in one option."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from pgdverify.errors import InputError

MOST_VALUES = 100_000
# A spaced value is cut to this many digits, so that it reads well in tables and commands.
DIGITS = 4


def numbers_in(option: str, text: str, separator: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(separator)]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise InputError(f"{option} is {text!r}; use finite numbers, with {separator!r} between them")
    return numbers


def grid(option: str, text: str) -> list[float]:
    """The values of "0.1,0.5,1:100:3", where LOW:HIGH:N gives N of them, evenly spaced in the logarithm."""
    values: list[float] = []
    for part in text.split(","):
        numbers = numbers_in(option, part, ":" if ":" in part else ",")
        if len(numbers) == 1:
            values += numbers
            continue
        low, high, count = (*numbers, 0)[:3]
        if len(numbers) != 3 or not (0 < low < high and count.is_integer() and 2 <= count <= MOST_VALUES):
            raise InputError(
                f"{option} has {part!r}; use LOW:HIGH:N with 0 < LOW < HIGH and N from 2 to {MOST_VALUES:,}"
            )
        values += _shortened(np.geomspace(low, high, int(count)).tolist())
    return values


def _shortened(values: list[float]) -> list[float]:
    short = [values[0], *(float(f"{value:.{DIGITS}g}") for value in values[1:-1]), values[-1]]
    return short if short == sorted(set(short)) else values


def by_name(options: Iterable[str], read: Callable[[str, str], list[float]]) -> dict[str, list[float]]:
    """The values of each --over NAME=VALUES."""
    values: dict[str, list[float]] = {}
    for option in options:
        name, equals, text = option.partition("=")
        if not equals or name in values:
            raise InputError(f"--over is {option!r}; give each name once, with = and then its values")
        values[name] = read(f"--over {name}", text)
    return values


def seed_list(text: str) -> int | range | list[int]:
    """A count, FIRST:STOP, or a list with commas."""
    try:
        if "," in text:
            return [int(part) for part in text.removesuffix(",").split(",")]
        first, colon, stop = text.partition(":")
        return range(int(first), int(stop)) if colon else int(text)
    except ValueError:
        raise InputError(f"--seeds is {text!r}; use a count, FIRST:STOP, or a list such as 3,5,8") from None
