# Needs: numbers, support/problem, formulas/vectors
#
# The penalty λ‖w‖²: its value, slope and curvature. Norms are in vectors.pxi.

cdef inline real plus_penalty(real weight, real total) noexcept nogil:
    """`total` plus one weight's penalty at λ = 1."""
    return mad(weight, weight, total)


cdef inline real half_slope(real weight) noexcept nogil:
    """Half the penalty's slope at λ = 1."""
    return weight


cdef inline double penalty_curvature(double lam) noexcept nogil:
    """The second derivative in a penalised weight, which is the same everywhere."""
    return 2 * lam


cdef inline bint penalty_is_squared_norm(const Network* net) noexcept nogil:
    """Whether `add_penalty` returns the bits of `sum_of_squares`, which spares training a second sum."""
    return not net.free_bias


cdef inline real penalised(real weight, real rate, real total) noexcept nogil:
    """A rate of 2λ adds the penalty's gradient to `total`."""
    return mad(rate, half_slope(weight), total)


cdef inline real add_penalty(const Network* net, real* w, real rate, real* gradient) noexcept nogil:
    """The penalty at λ = 1. Unless `gradient` is NULL, the penalty acts on it at `rate`."""
    cdef real total = <real>0.0
    cdef Py_ssize_t next_bias = first_free(net), i
    for i in range(net.size):
        if not is_free(net, i, &next_bias):
            total = plus_penalty(w[i], total)
            if gradient != NULL:
                gradient[i] = penalised(w[i], rate, gradient[i])
    return total
