# The penalty λ‖w‖². The including module defines the fused type `real`.

cdef inline real half_slope(real weight) noexcept nogil:
    """Half the penalty's slope at λ = 1."""
    return weight


cdef inline real penalised(real weight, real rate, real total) noexcept nogil:
    """A rate of 2λ adds the penalty's gradient to `total`."""
    return mad(rate, half_slope(weight), total)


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


cdef inline real add_penalty(const Network* net, real* w, real rate, real* gradient) noexcept nogil:
    """The penalty at λ = 1. Unless `gradient` is NULL, the penalty acts on it at `rate`."""
    cdef real total = <real>0.0
    cdef Py_ssize_t next_bias = first_free(net), i
    for i in range(net.size):
        if not is_free(net, i, &next_bias):
            total = mad(w[i], w[i], total)
            if gradient != NULL:
                gradient[i] = penalised(w[i], rate, gradient[i])
    return total
