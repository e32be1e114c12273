"""A kernel refuses an array that it would misread, or may not write to."""

from dataclasses import replace

import numpy as np
import pytest

import pgdverify as pv
from pgdverify import kernels
from pgdverify.kernels.jobs import Job
from pgdverify.proofs.intervals import Intervals

PROBLEM = pv.Problem(pv.FeedForward(2), pv.datasets.logical_or(), pv.L2(0.01))
NETWORK, SIZE, STOP = PROBLEM.network, PROBLEM.size, np.zeros(1)


def ones(*shape):
    return np.ones(shape)


def read_only(array):
    array.flags.writeable = False
    return array


def job(read, written):
    return Job(written(ones(2, SIZE)), read(ones(2)), ones(2), (ones(2, 2), None, None, None), 2, 1)


def boxes(change, columns):
    return Intervals(ones(2, columns), change(ones(2, columns)))


# Each passes one array that the kernel reads through `read`, and one that it fills through `written`.
CALLS = {
    "batch": lambda read, written: kernels.batch.train_each(NETWORK, job(read, written), STOP),
    "online": lambda read, written: kernels.online.train_packed(NETWORK, job(read, written), STOP),
    "curvature": lambda read, written: kernels.curvature.batch_constants(
        NETWORK, ones(2, SIZE), read(ones(2, SIZE)), written(ones(2)), False, STOP
    ),
    "rounding": lambda read, written: kernels.rounding.errors(
        replace(NETWORK, targets=read(ones(4))), ones(2, SIZE), 0.01, written(ones(2, 2)), False, STOP
    ),
    "lemmas": lambda read, written: kernels.lemmas.epoch_terms(
        NETWORK, ones(2, SIZE), read(ones(2)), 0.01, 1.0, 1, written(ones(2, 13)), STOP
    ),
    "sweep": lambda read, written: kernels.sweep.summarise_runs(
        NETWORK,
        ones(2, SIZE),
        read(ones(2, 4)),
        1,
        False,
        written(ones(2, len(kernels.sweep.FIELD_NAMES))),
        STOP,
    ),
    "intervals": lambda read, written: kernels.intervals.evaluate(
        NETWORK, STOP, 0.01, boxes(read, SIZE), boxes(written, 1), None
    ),
}
FAULTS = {
    "objects": (lambda array: array.astype(object), TypeError, "needs float64 values, and was given object"),
    "integers": (lambda array: array.astype(np.int64), TypeError, "given int64"),
    "singles": (lambda array: array.astype(np.float32), TypeError, "given float32"),
    "complex": (lambda array: array.astype(np.complex64), TypeError, "given complex64"),
    "swapped": (lambda array: array.astype(array.dtype.newbyteorder()), TypeError, "given [<>]f8"),
    "strided": (lambda array: array.repeat(2, axis=-1)[..., ::2], ValueError, "contiguous"),
    "short": (lambda array: array[1:], ValueError, r"needs \d+ values"),
    "missing": (lambda array: None, TypeError, "NoneType"),
}


@pytest.mark.parametrize("kernel", CALLS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_array_is_refused(kernel, fault):
    change, error, message = FAULTS[fault]
    with pytest.raises(error, match=message):
        CALLS[kernel](change, np.asarray)


@pytest.mark.parametrize("kernel", CALLS)
def test_only_what_is_filled_must_be_writable(kernel):
    CALLS[kernel](read_only, np.asarray)
    with pytest.raises(ValueError, match="read-only"):
        CALLS[kernel](np.asarray, read_only)
    with pytest.raises(TypeError, match="given int64"):
        CALLS[kernel](np.asarray, lambda array: array.astype(np.int64))


def test_seeds_are_integers():
    with pytest.raises(TypeError, match="needs int64 values, and was given float64"):
        kernels.sweep.draw(ones(2), ones(2, 3))


def test_float64_is_taken_however_its_buffer_spells_it():
    weights = np.linspace(-1, 1, SIZE)
    unaligned = np.frombuffer(b"\0" + weights.tobytes(), offset=1)
    stated_order = weights.astype(weights.dtype.newbyteorder().newbyteorder())
    assert len({memoryview(array).format for array in (weights, unaligned, stated_order)}) == 3
    for array in (unaligned, stated_order):
        assert PROBLEM.measure(array[None]).error == PROBLEM.error(weights)
