"""What the papers' lemmas bound, from the formulas over Secant numbers, a step in each lane."""

include "numbers/sets/secant.pxi"
include "formulas/updates.pxi"
include "papers/norms.pxi"
include "papers/epoch_terms.pxi"
include "papers/sequence_terms.pxi"

LANES = PACK_LANES


def epoch_terms(network, starts, step_sizes, double lam, double radius, Py_ssize_t stride, results, stop):
    """The EpochTerms of the exact epoch from each row of `starts`, into that row of `results`."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t count = len(starts), columns = sizeof(EpochTerms) // sizeof(Pack), row = 0
    cdef const double* rows = doubles(starts, count * net.size)
    cdef const double* etas = doubles(step_sizes, count)
    cdef double* out = writable(results, count * columns)
    cdef Scratch scratch = Scratch()
    cdef SecantPack* w = <SecantPack*>scratch.take(3 * net.size + 2 * net.hidden, sizeof(SecantPack))
    cdef EpochTerms terms
    cdef Pack eta
    with nogil:
        while row < count and not stopped(&net):
            clear(w, 3 * net.size)
            gather(&w.value, SECANT_PARTS, rows + row * net.size, net.size, count - row, net.size)
            gather(&eta, 1, etas + row, 1, count - row, 1)
            measure_epoch_terms(&net, w, eta, lam, radius, stride, w + net.size, &terms)
            scatter(<Pack*>&terms, 1, out + row * columns, columns, count - row, columns)
            row += PACK_LANES


def sequence_terms(network, starts, moves, double steepest, double sharpest, results, stop):
    """The SequenceTerms of each row of `starts` with that of `moves`, into that row of `results`."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t count = len(starts), columns = sizeof(SequenceTerms) // sizeof(Pack), row = 0
    cdef const double* rows = doubles(starts, count * net.size)
    cdef const double* steps = doubles(moves, count * net.size)
    cdef double* out = writable(results, count * columns)
    cdef Scratch scratch = Scratch()
    cdef SecantPack* w = <SecantPack*>scratch.take(net.size, sizeof(SecantPack))
    cdef SequenceTerms terms
    with nogil:
        while row < count and not stopped(&net):
            gather(&w.value, SECANT_PARTS, rows + row * net.size, net.size, count - row, net.size)
            gather(&w.change, SECANT_PARTS, steps + row * net.size, net.size, count - row, net.size)
            measure_sequence_terms(&net, w, steepest, sharpest, &terms)
            scatter(<Pack*>&terms, 1, out + row * columns, columns, count - row, columns)
            row += PACK_LANES
