# The formulas of training over intervals: the preamble of every module that proves.

from network cimport *
from rigorous cimport *

ctypedef fused real:
    Interval
    Dual

ctypedef double datum

include "scratch.pxi"


cdef Ranges activation_ranges(const Activation* g, Interval x) noexcept nogil:
    """g, g′ and g″ over x, each as tight as rounding allows."""
    cdef Ranges ranges
    if g.kind == IDENTITY:
        ranges.value = x
        ranges.first = <Interval>1.0
        ranges.second = <Interval>0.0
        return ranges
    # tanh x = 2σ(2x) − 1
    cdef double slope = g.slope if g.kind == LOGISTIC else 2.0
    if slope != 1:
        x = x * slope
    ranges = logistic(x)
    if slope != 1:
        ranges.first = ranges.first * slope
        ranges.second = ranges.second * slope * slope
    if g.kind == TANH:
        ranges.value = ranges.value * 2.0 - 1.0
        ranges.first = ranges.first * 2.0
        ranges.second = ranges.second * 2.0
    return ranges


cdef inline real activate(const Activation* g, real x, real* derivative) noexcept nogil:
    cdef Ranges ranges
    if real is Interval:
        ranges = activation_ranges(g, x)
        derivative[0] = ranges.first
        return ranges.value
    else:
        ranges = activation_ranges(g, x.value)
        derivative.value = ranges.first
        derivative.slope = ranges.second * x.slope
        x.value = ranges.value
        x.slope = ranges.first * x.slope
        return x


include "objective.pxi"


cdef real enclose(const Network* net, real* w, Interval lam, real* gradient, real* work) noexcept nogil:
    """E, and ∇E unless `gradient` is NULL. `work` holds workspace(net, True) numbers."""
    cdef real weight = <real>0.0
    if real is Interval:
        weight = lam
    else:
        weight.value = lam
    return total_error(net, w, weight, squared_error(net, w, gradient, work), gradient)


cdef inline Interval penalty_share(const Network* net, double lam) noexcept nogil:
    """λ/J. Training's `sample_rate` rounds 2/J, so a proof may not use it."""
    return reciprocal(<Interval><double>net.samples) * lam


cdef inline Network one_sample(const Network* net, Py_ssize_t j) noexcept nogil:
    """With `penalty_share`, `enclose` gives this network sample j's term of E."""
    cdef Network alone = net[0]
    alone.inputs += j * net.width
    alone.targets += j
    alone.samples = 1
    return alone


# Rows of `columns` intervals, as two C-ordered arrays.
cdef struct Boxes:
    double* lower
    double* upper
    Py_ssize_t rows
    Py_ssize_t columns


cdef Boxes unpack_boxes(boxes, Py_ssize_t rows, Py_ssize_t columns) except *:
    """`boxes` is a pgdverify.proofs.intervals.Intervals, or None for NULL arrays."""
    if not arithmetic_is_standard():
        raise FloatingPointError("another library has changed how this thread rounds, so no proof is valid")
    if boxes is None:
        return Boxes(NULL, NULL, rows, columns)
    return Boxes(doubles(boxes.lower, rows * columns), doubles(boxes.upper, rows * columns), rows, columns)


cdef void load(const Boxes* boxes, Py_ssize_t first, Interval* values) noexcept nogil:
    """Put the rows from `first` on into lanes. Spare lanes repeat the last row."""
    cdef Py_ssize_t start, i
    cdef int lane
    for lane in range(BOXES):
        start = min(first + lane, boxes.rows - 1) * boxes.columns
        for i in range(boxes.columns):
            values[i].set(lane, boxes.lower[start + i], boxes.upper[start + i])


cdef void store(
    const Boxes* boxes, Py_ssize_t first, Py_ssize_t column, Interval* values, Py_ssize_t count
) noexcept nogil:
    """Write `count` columns of the rows from `first` on."""
    cdef Py_ssize_t start, i
    cdef int lane
    for lane in range(min(<Py_ssize_t>BOXES, boxes.rows - first)):
        start = (first + lane) * boxes.columns + column
        for i in range(count):
            boxes.lower[start + i] = values[i].lower(lane)
            boxes.upper[start + i] = values[i].upper(lane)
