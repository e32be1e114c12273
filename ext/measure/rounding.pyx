"""Bounds on the rounding in E and ∇E, from the formulas over Rounded numbers."""

include "numbers/sets/rounded.pxi"
include "measure/rounding_errors.pxi"


def errors(network, states, double lam, results, bint packed, stop):
    """For each row of `states`, the bounds for E and for ‖∇E‖, into that row of `results`."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t count = len(states)
    cdef const double* rows = doubles(states, count * net.size)
    cdef double* out = writable(results, 2 * count)
    cdef Scratch scratch = Scratch()
    cdef void* memory = scratch.take(
        2 * net.size + 2 + workspace(&net, True), sizeof(RoundedPack) if packed else sizeof(RoundedDouble)
    )
    with nogil:
        if packed:
            bound_rows(&net, rows, count, lam, out, <RoundedPack*>memory)
        else:
            bound_rows(&net, rows, count, lam, out, <RoundedDouble*>memory)


cdef void bound_rows(
    const Network* network, const double* rows, Py_ssize_t count, double lam, double* out, rounded* w
) noexcept nogil:
    cdef Network net = network[0]
    cdef rounded* result = w + 2 * net.size
    cdef Py_ssize_t row = 0
    while row < count and not stopped(&net):
        gather(&w.value, ROUNDED_PARTS, rows + row * net.size, net.size, count - row, net.size)
        rounding_errors(&net, w, <rounded>lam, w + net.size, result + 2, result)
        scatter(&result.error, ROUNDED_PARTS, out + 2 * row, 2, count - row, 2)
        row += lanes_of(&w.value)
