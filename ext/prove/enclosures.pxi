# Needs: numbers, support/arguments, support/problem, formulas/objective
#
# What every kernel that proves starts from: E over a box, and the passage of boxes from Python.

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
    """`boxes` is a pgdverify.proofs.intervals.Intervals, to be read."""
    if not arithmetic_is_standard():
        raise FloatingPointError("another library has changed how this thread rounds, so no proof is valid")
    cdef Py_ssize_t count = rows * columns
    return Boxes(<double*>doubles(boxes.lower, count), <double*>doubles(boxes.upper, count), rows, columns)


cdef Boxes writable_boxes(boxes, Py_ssize_t rows, Py_ssize_t columns) except *:
    return Boxes(writable(boxes.lower, rows * columns), writable(boxes.upper, rows * columns), rows, columns)


cdef void load_boxes(const Boxes* boxes, Py_ssize_t first, Interval* values) noexcept nogil:
    """Put the rows from `first` on into lanes. Spare lanes repeat the last row."""
    cdef Py_ssize_t start, i
    cdef int lane
    for lane in range(BOXES):
        start = min(first + lane, boxes.rows - 1) * boxes.columns
        for i in range(boxes.columns):
            values[i].set(lane, boxes.lower[start + i], boxes.upper[start + i])


cdef void store_boxes(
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
