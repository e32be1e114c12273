# Needs: numbers, support/problem, formulas/objective
#
# The rounding in E and ∇E at one point, from the formulas over Rounded numbers.

cdef inline void rounding_errors(
    const Network* net, rounded* w, rounded lam, rounded* gradient, rounded* work, rounded* result
) noexcept nogil:
    """Bounds on the rounding in E and on the norm of that in ∇E, as the `error` of result[0] and result[1].

    The weights come in with their errors at 0. With `gradient` NULL, only result[0] is found.
    """
    cdef rounded total = <rounded>0.0
    cdef Py_ssize_t i
    result[0] = total_error(net, w, lam, squared_error(net, w, gradient, work), gradient)
    if gradient == NULL:
        return
    for i in range(net.size):
        total.error = mad(gradient[i].error, gradient[i].error, total.error)
    result[1].error = root(total.error)
