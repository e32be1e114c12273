# Needs: numbers, support/problem
#
# Sums and norms of vectors, whatever the penalty is.

cdef inline void clear(real* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        values[i] = <real>0.0


cdef inline void accumulate(real* totals, real* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        totals[i] = totals[i] + values[i]


cdef inline real sum_of_squares(real* values, Py_ssize_t count) noexcept nogil:
    cdef real total = <real>0.0
    cdef Py_ssize_t i
    for i in range(count):
        total = mad(values[i], values[i], total)
    return total


cdef inline bint is_free(const Network* net, Py_ssize_t index, Py_ssize_t* next_bias) noexcept nogil:
    """Whether the penalty leaves this weight out. Call it on each index in turn, from `first_free`."""
    if index != next_bias[0]:
        return False
    next_bias[0] += net.width
    return True


cdef inline Py_ssize_t first_free(const Network* net) noexcept nogil:
    if not net.free_bias:
        return -1
    return net.hidden if net.hidden else net.width


cdef inline real penalised_squares(const Network* net, real* values) noexcept nogil:
    """`sum_of_squares` over the places of the weights that the penalty acts on."""
    cdef real total = <real>0.0
    cdef Py_ssize_t next_bias = first_free(net), i
    for i in range(net.size):
        if not is_free(net, i, &next_bias):
            total = mad(values[i], values[i], total)
    return total
