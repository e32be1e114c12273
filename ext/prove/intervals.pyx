"""Enclosures of E and its derivatives over boxes of weights. pgdverify.proofs.enclosed wraps them."""

include "numbers/sets/interval.pxi"
include "prove/enclosures.pxi"
include "prove/factors.pxi"
include "prove/hessians.pxi"
include "prove/steps.pxi"


def activations(int kind, double slope, arguments, ranges):
    """Each row of `ranges` receives g, g′ and g″ over one of the `arguments`."""
    cdef Activation g = Activation(<ActivationKind>kind, slope)
    cdef Py_ssize_t rows = len(arguments), group
    cdef Boxes given = unpack_boxes(arguments, rows, 1), out = writable_boxes(ranges, rows, 3)
    cdef Interval x
    cdef Ranges result
    for group in range(blocks(rows, BOXES)):
        load_boxes(&given, group * BOXES, &x)
        result = activation_ranges(&g, x)
        store_boxes(&out, group * BOXES, 0, &result.value, 1)
        store_boxes(&out, group * BOXES, 1, &result.first, 1)
        store_boxes(&out, group * BOXES, 2, &result.second, 1)


def evaluate(network, stop, double lam, boxes, errors, gradients):
    """E over each box, and ∇E unless `gradients` is None."""
    cdef Network net = unpack(network, stop)
    cdef Interval weight = <Interval>lam, error
    cdef Py_ssize_t rows = len(boxes), group
    cdef Boxes given = unpack_boxes(boxes, rows, net.size)
    cdef Boxes errors_out = writable_boxes(errors, rows, 1), out
    cdef Scratch scratch = Scratch()
    cdef Interval* w = <Interval*>scratch.take(2 * net.size + workspace(&net, True), sizeof(Interval))
    cdef Interval* gradient = NULL
    if gradients is not None:
        gradient, out = w + net.size, writable_boxes(gradients, rows, net.size)
    with nogil:
        for group in range(blocks(rows, BOXES)):
            load_boxes(&given, group * BOXES, w)
            error = enclose(&net, w, weight, gradient, w + 2 * net.size)
            store_boxes(&errors_out, group * BOXES, 0, &error, 1)
            if gradient != NULL:
                store_boxes(&out, group * BOXES, 0, gradient, net.size)


def hessian_products(network, stop, double lam, boxes, directions, products):
    """∇²E·d over each box, for d in the same row of `directions`."""
    cdef Network net = unpack(network, stop)
    cdef Interval weight = <Interval>lam
    cdef Py_ssize_t rows = len(boxes), n = net.size, group, i
    cdef Boxes given = unpack_boxes(boxes, rows, n), along = unpack_boxes(directions, rows, n)
    cdef Boxes out = writable_boxes(products, rows, n)
    cdef Scratch scratch = Scratch()
    cdef Interval* parts = <Interval*>scratch.take(2 * n, sizeof(Interval))
    cdef Dual* w = <Dual*>scratch.take(2 * n + workspace(&net, True), sizeof(Dual))
    with nogil:
        for group in range(blocks(rows, BOXES)):
            load_boxes(&given, group * BOXES, parts)
            load_boxes(&along, group * BOXES, parts + n)
            for i in range(n):
                w[i].value = parts[i]
                w[i].slope = parts[n + i]
            enclose(&net, w, weight, w + n, w + 2 * n)
            for i in range(n):
                parts[i] = w[n + i].slope
            store_boxes(&out, group * BOXES, 0, parts, n)
