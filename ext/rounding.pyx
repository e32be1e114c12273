"""Bounds on the rounding in E and ∇E, from the formulas over Rounded numbers."""

from arithmetic cimport *
from network cimport *

ctypedef fused floating:
    double
    Pack

ctypedef fused rounded:
    RoundedDouble
    RoundedPack

ctypedef fused real:
    RoundedDouble
    RoundedPack

ctypedef fused datum:
    double

include "scratch.pxi"
include "activation.pxi"
include "activation_rounded.pxi"
include "lanes.pxi"


cdef inline real activate(const Activation* g, real x, real* derivative) noexcept nogil:
    return activate_rounded(g, x, derivative)


include "objective.pxi"
include "rounding_errors.pxi"

cdef enum:
    PARTS = 2  # of a Rounded


def errors(network, states, double lam, results, bint packed, stop):
    """For each row of `states`, the bounds for E and for ‖∇E‖, into that row of `results`."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t count = len(states)
    cdef double* rows = doubles(states, count * net.size)
    cdef double* out = doubles(results, 2 * count)
    cdef Scratch scratch = Scratch()
    cdef void* memory = scratch.take(
        2 * net.size + 2 + workspace(&net, True), sizeof(RoundedPack) if packed else sizeof(RoundedDouble)
    )
    with nogil:
        if packed:
            for_each_row(&net, rows, count, lam, out, <RoundedPack*>memory)
        else:
            for_each_row(&net, rows, count, lam, out, <RoundedDouble*>memory)


cdef void for_each_row(
    const Network* net, const double* rows, Py_ssize_t count, double lam, double* out, rounded* w
) noexcept nogil:
    cdef rounded* result = w + 2 * net.size
    cdef Py_ssize_t row = 0
    while row < count and not stopped(net):
        gather(&w.value, PARTS, rows + row * net.size, net.size, count - row, net.size)
        rounding_errors(net, w, <rounded>lam, w + net.size, result + 2, result)
        scatter(&result.error, PARTS, out + 2 * row, 2, count - row, 2)
        row += lanes_of(&w.value)
