"""The two papers' data sets."""

import numpy as np

from pgdverify.arguments import whole_number
from pgdverify.data.dataset import Dataset
from pgdverify.errors import InputError

MOST_PARITY_BITS = 20


def parity(bits: int = 3) -> Dataset:
    """Every pattern of `bits` bits in binary counting order; the target is 1 where the ones are odd."""
    if whole_number("bits", bits, least=1) > MOST_PARITY_BITS:
        raise InputError(f"bits is {bits}, which makes 2^{bits} samples; use at most {MOST_PARITY_BITS}")
    patterns = (np.arange(2**bits)[:, None] >> np.arange(bits)[::-1]) & 1
    return Dataset(patterns, patterns.sum(axis=1) % 2, name=f"{bits}-bit parity")


def logical_or() -> Dataset:
    """OR, in the order that Ding and Wang list it."""
    return Dataset([[0, 0], [0, 1], [1, 1], [1, 0]], [0, 1, 1, 1], name="OR")
