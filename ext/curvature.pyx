"""Second-order quantities: C_m, γ_n and Hessian-vector products, from the formulas over Secant numbers."""

from libc.math cimport NAN

from arithmetic cimport *
from network cimport *

ctypedef fused floating:
    double
    Pack

ctypedef fused secant:
    SecantDouble
    SecantPack

ctypedef fused real:
    double
    Pack
    SecantDouble
    SecantPack

ctypedef fused datum:
    double

include "scratch.pxi"
include "activation.pxi"
include "activation_secant.pxi"
include "lanes.pxi"


cdef inline real activate(const Activation* g, real x, real* derivative) noexcept nogil:
    if real in floating:
        return activate_floating(g, x, derivative)
    else:
        return activate_secant(g, x, derivative)


include "objective.pxi"
include "updates.pxi"
include "step_constants.pxi"

LANES = PACK_LANES

cdef enum:
    PARTS = 3  # of a Secant

cdef enum Task:
    BATCH_CONSTANTS
    ONLINE_CONSTANTS
    HESSIAN_PRODUCTS

cdef struct Rows:
    Task task
    Py_ssize_t count
    const double* weights
    const double* other
    double lam
    double* results


def activation_values(int kind, double slope, points, values):
    """g, g′ and g″ at `points`, into the three rows of `values`."""
    cdef Activation g = Activation(<ActivationKind>kind, slope)
    cdef Py_ssize_t count = len(points), i
    cdef double* x = doubles(points, count)
    cdef double* out = doubles(values, 3 * count)
    for i in range(count):
        out[i] = activate_floating(&g, x[i], out + count + i)
        out[2 * count + i] = second_derivative(&g, x[i], out[count + i])


def batch_constants(network, starts, moves, results, bint packed, stop):
    """C_m for the step from each row of `starts` by the same row of `moves`."""
    cdef Py_ssize_t count = len(starts), values = count * network.size
    cdef Rows rows = Rows(
        BATCH_CONSTANTS, count, doubles(starts, values), doubles(moves, values), 0, doubles(results, count)
    )
    perform(network, &rows, packed, stop)


def online_constants(network, starts, step_sizes, double lam, results, bint packed, stop):
    """γ_n, A_n/(η_n B_n) and B_n for the epoch from each row of `starts`, into that row of `results`."""
    cdef Py_ssize_t count = len(starts)
    cdef Rows rows = Rows(
        ONLINE_CONSTANTS, count, doubles(starts, count * network.size), doubles(step_sizes, count), lam,
        doubles(results, 3 * count),
    )
    perform(network, &rows, packed, stop)


def gradient_changes(network, weights, moves, double lam, results, bint packed, stop):
    """∇E(weights + move) − ∇E(weights) for each row of `moves`."""
    cdef Py_ssize_t count = len(moves), values = count * network.size
    cdef Rows rows = Rows(
        HESSIAN_PRODUCTS, count, doubles(weights, network.size), doubles(moves, values), lam,
        doubles(results, values),
    )
    perform(network, &rows, packed, stop)


cdef int perform(network, const Rows* rows, bint packed, stop) except -1:
    cdef Network net = unpack(network, stop)
    cdef Scratch scratch = Scratch()
    cdef Py_ssize_t numbers = 2 * net.size + 5 + workspace(&net, rows.task != BATCH_CONSTANTS)
    cdef void* memory = scratch.take(numbers, sizeof(SecantPack) if packed else sizeof(SecantDouble))
    with nogil:
        if packed:
            for_each_row(&net, rows, <SecantPack*>memory)
        else:
            for_each_row(&net, rows, <SecantDouble*>memory)
    return 0


cdef void for_each_row(const Network* network, const Rows* rows, secant* w) noexcept nogil:
    cdef Network net = network[0]
    cdef secant* gradient = w + net.size
    cdef secant* result = gradient + net.size
    cdef secant* eta = result + 3
    cdef secant* work = eta + 1
    cdef secant lam = <secant>rows.lam
    cdef Py_ssize_t size = net.size, row = 0, left
    while row < rows.count and not stopped(&net):
        left = rows.count - row
        if rows.task == HESSIAN_PRODUCTS:
            gather(&w.value, PARTS, rows.weights, 0, left, size)
            gather(&w.change, PARTS, rows.other + row * size, size, left, size)
            total_error(&net, w, lam, squared_error(&net, w, gradient, work), gradient)
            scatter(&gradient.change, PARTS, rows.results + row * size, size, left, size)
        elif rows.task == BATCH_CONSTANTS:
            gather(&w.value, PARTS, rows.weights + row * size, size, left, size)
            gather(&w.change, PARTS, rows.other + row * size, size, left, size)
            batch_constant(&net, w, work, result)
            scatter(&result.value, PARTS, rows.results + row, 1, left, 1)
        else:
            gather(&w.value, PARTS, rows.weights + row * size, size, left, size)
            gather(&eta.value, PARTS, rows.other + row, 1, left, 1)
            online_constant(&net, w, eta[0], lam, work, result)
            scatter(&result.value, PARTS, rows.results + 3 * row, 3, left, 3)
        row += lanes_of(&w.value)
