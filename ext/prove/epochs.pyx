"""Enclosures of the online epoch W ← W − η·D(W, η), as D and its Jacobian: neither underflows with η."""

include "numbers/sets/interval.pxi"
include "prove/enclosures.pxi"


cdef void sum_along_epoch(
    const Network* net, real* start, real back, Interval share, real* total, real* work
) noexcept nogil:
    """D, where `back` is −η. `work` holds two sets of weights and then the gradient's workspace."""
    cdef Py_ssize_t n = net.size, j, i
    cdef real* gradient = work + n
    cdef Network alone
    clear(total, n)
    for j in range(net.samples):
        alone = one_sample(net, j)
        for i in range(n):
            work[i] = mad(back, total[i], start[i])
        enclose(&alone, work, share, gradient, gradient + n)
        for i in range(n):
            total[i] = total[i] + gradient[i]


def directions(network, stop, double lam, starts, step_sizes, results):
    """D over each box and interval of η."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t rows = len(starts), n = net.size, group
    cdef Boxes given = unpack_boxes(starts, rows, n), etas = unpack_boxes(step_sizes, rows, 1)
    cdef Boxes out = writable_boxes(results, rows, n)
    cdef Scratch scratch = Scratch()
    cdef Interval* start = <Interval*>scratch.take(4 * n + workspace(&net, True), sizeof(Interval))
    cdef Interval share = penalty_share(&net, lam), eta
    with nogil:
        for group in range(blocks(rows, BOXES)):
            load_boxes(&given, group * BOXES, start)
            load_boxes(&etas, group * BOXES, &eta)
            sum_along_epoch(&net, start, -eta, share, start + n, start + 2 * n)
            store_boxes(&out, group * BOXES, 0, start + n, n)


def slopes(network, stop, double lam, starts, step_sizes, tangents, results):
    """∂D/∂W times the same row of `tangents`, over each box and interval of η."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t rows = len(starts), n = net.size, group, i
    cdef Boxes given = unpack_boxes(starts, rows, n), etas = unpack_boxes(step_sizes, rows, 1)
    cdef Boxes along = unpack_boxes(tangents, rows, n), out = writable_boxes(results, rows, n)
    cdef Scratch scratch = Scratch()
    cdef Interval* parts = <Interval*>scratch.take(2 * n, sizeof(Interval))
    cdef Dual* start = <Dual*>scratch.take(4 * n + workspace(&net, True), sizeof(Dual))
    cdef Interval share = penalty_share(&net, lam), eta
    cdef Dual back = <Dual>0.0
    with nogil:
        for group in range(blocks(rows, BOXES)):
            load_boxes(&given, group * BOXES, parts)
            load_boxes(&along, group * BOXES, parts + n)
            load_boxes(&etas, group * BOXES, &eta)
            back.value = -eta
            for i in range(n):
                start[i].value = parts[i]
                start[i].slope = parts[n + i]
            sum_along_epoch(&net, start, back, share, start + n, start + 2 * n)
            for i in range(n):
                parts[i] = start[n + i].slope
            store_boxes(&out, group * BOXES, 0, parts, n)
