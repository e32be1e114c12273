# The least C_m and γ_n that make (23) and (5.10) true at one step, free of cancellation.
#
# The including module defines `secant`, and includes objective.pxi and updates.pxi. The weights `w` come in with
# their values set and their remainders at 0. `floating` is the type of a secant's parts.

cdef extern from *:
    """
    #define SHORTEST_MOVE 1e-100
    #define SMALLEST_SQUARES 1e-250
    """
    # Below these, squares lose digits to underflow.
    const double SHORTEST_MOVE, SMALLEST_SQUARES


cdef inline void batch_constant(const Network* net, secant* w, secant* work, secant* result) noexcept nogil:
    """C_m for the move in the weights' `change`, into `result.value`; NaN where nothing moves."""
    cdef secant length = <secant>0.0, stretch = <secant>1.0
    cdef secant shortest = <secant>SHORTEST_MOVE
    cdef Py_ssize_t i
    for i in range(net.size):
        length.value = length.value + magnitude(w[i].change)
    # C_m no longer depends on the length of so short a move, so it is stretched out of underflow's reach.
    stretch.value = where_positive(shortest.value - length.value, shortest.value / length.value, stretch.value)
    length = <secant>0.0
    for i in range(net.size):
        w[i].change = w[i].change * stretch.value
        length.value = mad(w[i].change, w[i].change, length.value)
    result[0] = squared_error(net, w, <secant*>NULL, work)
    result.value = result.remainder * 0.5 / length.value


cdef inline Py_ssize_t online_constant_workspace(const Network* net) noexcept nogil:
    return 2 * net.size + 2 * net.hidden


cdef inline void online_constant(
    const Network* net, secant* w, secant eta, secant lam, secant* work, secant* result
) noexcept nogil:
    """For the exact epoch from `w`: γ_n, then A_n/(η_n B_n), then B_n, as the values of `result`.

    Each sample's gradient is taken along the move so far. Its value gives Δ_ij and its change r_ij.
    """
    cdef secant* gradient = work + 2 * net.hidden
    cdef secant* sums = gradient + net.size
    cdef secant zero = <secant>0.0, rate = zero, squares = zero, norm = zero, cross = zero, signal
    cdef Py_ssize_t position, j, i
    rate.value = sample_rate(net, lam.value)
    clear(gradient, 2 * net.size)
    for i in range(net.size):
        w[i].change = zero.value
    for position in range(net.samples):
        j = sample_at(net, position)
        feedforward_forward(net, w, j, work, &signal)
        feedforward_backward(net, w, j, work, signal, gradient)
        add_penalty(net, w, rate, gradient)
        for i in range(net.size):
            squares.value = mad(gradient[i].value, gradient[i].value, squares.value)
            sums[i].value = sums[i].value + gradient[i].value
            sums[i].change = sums[i].change + gradient[i].change
            w[i].change = -eta.value * (sums[i].value + sums[i].change)
            gradient[i] = zero
        if stopped(net):
            return
    for i in range(net.size):
        norm.value = mad(sums[i].value, sums[i].value, norm.value)
        cross.value = mad(sums[i].value, sums[i].change, cross.value)
    cdef secant error = total_error(net, w, lam, feedforward_squares(net, w, <secant*>NULL, work), <secant*>NULL)
    cdef secant moves = zero, least = <secant>SMALLEST_SQUARES, nothing = <secant>NAN
    moves.value = eta.value * eta.value * squares.value
    result[2].value = moves.value
    moves.value = where_positive(moves.value - least.value, moves.value, nothing.value)
    result[0].value = mad(-eta.value, cross.value, error.remainder) / moves.value
    result[1].value = eta.value * norm.value / moves.value
