"""The activations of the Numba peers."""

import math
import os
from collections.abc import Callable

import mpmath
import numpy as np
from llvmlite.binding import get_host_cpu_features

# LLVM keeps to 256-bit vectors on some processors unless told otherwise.
os.environ["NUMBA_CPU_FEATURES"] = get_host_cpu_features().flatten() + ",-prefer-256-bit"

import numba

Function = Callable[[float], float]

compiled = numba.njit(fastmath=True, error_model="numpy")
# Reassociation would undo the rounding trick in `inline_exp`.
in_order = numba.njit(fastmath={"contract", "nnan", "nsz"}, error_model="numpy", forceinline=True)

ROUNDER = 1.5 * 2**52 + 1023
# ln 2 as a short part, whose multiples are exact, and the rest.
LN2_SHORT = 0.693145751953125
LN2_REST = 1.4286068203094173e-06
# A near-minimax polynomial for exp on ±ln(2)/2, constant term first.
TERMS = tuple(map(float, reversed(mpmath.chebyfit(mpmath.exp, [-0.3466, 0.3466], 12))))


@in_order
def inline_exp(x: float) -> float:
    """Unlike a library call, this lets a loop be vectorised."""
    x = max(-700.0, min(700.0, x))
    rounded = x * (1 / math.log(2)) + ROUNDER
    k = rounded - ROUNDER
    r = x - k * LN2_SHORT - k * LN2_REST
    square = r * r
    fourth = square * square
    low = TERMS[0] + TERMS[1] * r + (TERMS[2] + TERMS[3] * r) * square
    middle = TERMS[4] + TERMS[5] * r + (TERMS[6] + TERMS[7] * r) * square
    high = TERMS[8] + TERMS[9] * r + (TERMS[10] + TERMS[11] * r) * square
    power = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return float((low + (middle + high * fourth) * fourth) * power)


@compiled
def library_exp(x: float) -> float:
    return math.exp(x)


def activation(tanh: bool, exp: Function) -> tuple[Function, Function]:
    """g(x), and g′ as a function of g(x)."""
    if tanh:
        return in_order(lambda x: 2 / (1 + exp(-2 * x)) - 1), in_order(lambda y: 1 - y * y)
    return in_order(lambda x: 1 / (1 + exp(-x))), in_order(lambda y: y - y * y)
