"""What the papers' lemmas bound, from the formulas over Secant numbers, a step in each lane."""

from arithmetic cimport *
from network cimport *

ctypedef fused floating:
    Pack

ctypedef fused secant:
    SecantPack

ctypedef fused real:
    Pack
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


cdef extern from *:
    """
    #define UNDERFLOW 1e-150
    """
    # A norm can lose this much, since its squares underflow.
    const double UNDERFLOW

cdef enum:
    PARTS = 3  # of a Secant


cdef inline void keep_larger(Pack* largest, Pack value) noexcept nogil:
    largest[0] = where_positive(value - largest[0], value, largest[0])


cdef inline Pack share(Pack part, Pack whole) noexcept nogil:
    """part / whole, which underflow can only lower."""
    return (part - UNDERFLOW) / (whole + <Pack>UNDERFLOW)


include "objective.pxi"
include "updates.pxi"
include "epoch_terms.pxi"
include "sequence_terms.pxi"

LANES = PACK_LANES


def epoch_terms(network, starts, step_sizes, double lam, double radius, Py_ssize_t stride, results, stop):
    """The EpochTerms of the exact epoch from each row of `starts`, into that row of `results`."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t count = len(starts), columns = sizeof(EpochTerms) // sizeof(Pack), row = 0
    cdef double* rows = doubles(starts, count * net.size)
    cdef double* etas = doubles(step_sizes, count)
    cdef double* out = doubles(results, count * columns)
    cdef Scratch scratch = Scratch()
    cdef SecantPack* w = <SecantPack*>scratch.take(3 * net.size + 2 * net.hidden, sizeof(SecantPack))
    cdef EpochTerms terms
    cdef Pack eta
    with nogil:
        while row < count and not stopped(&net):
            clear(w, 3 * net.size)
            gather(&w.value, PARTS, rows + row * net.size, net.size, count - row, net.size)
            gather(&eta, 1, etas + row, 1, count - row, 1)
            measure_epoch(&net, w, eta, lam, radius, stride, w + net.size, &terms)
            scatter(<Pack*>&terms, 1, out + row * columns, columns, count - row, columns)
            row += PACK_LANES


def sequence_terms(network, starts, moves, double steepest, double sharpest, results, stop):
    """The SequenceTerms of each row of `starts` with that of `moves`, into that row of `results`."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t count = len(starts), columns = sizeof(SequenceTerms) // sizeof(Pack), row = 0
    cdef double* rows = doubles(starts, count * net.size)
    cdef double* steps = doubles(moves, count * net.size)
    cdef double* out = doubles(results, count * columns)
    cdef Scratch scratch = Scratch()
    cdef SecantPack* w = <SecantPack*>scratch.take(net.size, sizeof(SecantPack))
    cdef SequenceTerms terms
    with nogil:
        while row < count and not stopped(&net):
            gather(&w.value, PARTS, rows + row * net.size, net.size, count - row, net.size)
            gather(&w.change, PARTS, steps + row * net.size, net.size, count - row, net.size)
            measure_sequence(&net, w, steepest, sharpest, &terms)
            scatter(<Pack*>&terms, 1, out + row * columns, columns, count - row, columns)
            row += PACK_LANES
