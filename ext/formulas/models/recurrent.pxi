# Needs: numbers, support/problem
#
# The recurrent neuron of Ding and Wang: (2)–(5), and the gradient (7) summed backwards in time.
#
# Samples are stored as `datum`: a double, or a Pack where each lane has its own, which needs the weights in a
# Pack too.
#
# The tape holds ζ and g′ for each sample, `stride` numbers apart, with the ζ before the first sample in front.

cdef inline real input_sum(const Network* net, real* w, datum* x) noexcept nogil:
    cdef real total
    cdef Py_ssize_t a
    if datum is double or real is Pack:
        total = w[1] * x[0]
        for a in range(1, net.width):
            total = mad(w[1 + a], x[a], total)
        return total


cdef inline real recurrent_output(
    const Network* net, real* w, real total, real before, real* derivative
) noexcept nogil:
    """ζ from a sample's `input_sum` and the ζ before it."""
    return activate(&net.activation, mad(w[0], before, total), derivative)


cdef inline real recurrent_signal(real* w, real after, real residual, real derivative) noexcept nogil:
    """∂F/∂S at a sample, from that at the sample after it."""
    return mad(w[0], after, residual) * derivative


cdef inline real recurrent_forward(
    const Network* net, real* w, datum* inputs, datum* targets, Py_ssize_t count,
    real* state, real* tape, Py_ssize_t stride,
) noexcept nogil:
    """Advance `state` over `count` samples and return their squared error. The tape may be NULL."""
    cdef real output = state[0], squares = <real>0.0
    cdef real derivative, residual
    cdef Py_ssize_t j
    if datum is double or real is Pack:
        if tape != NULL:
            tape[0] = output
        for j in range(count):
            output = recurrent_output(net, w, input_sum(net, w, inputs + j * net.width), output, &derivative)
            residual = output - targets[j]
            squares = mad(residual, residual, squares)
            if tape != NULL:
                tape[(2 * j + 1) * stride] = derivative
                tape[(2 * j + 2) * stride] = output
    state[0] = output
    return squares


cdef inline real recurrent_backward(
    const Network* net, real* w, datum* inputs, datum* targets, Py_ssize_t count,
    real signal, real* tape, Py_ssize_t stride, real* gradient,
) noexcept nogil:
    """Carry ∂F/∂S from the sample after these to the first of them, adding to `gradient` unless it is NULL."""
    cdef real residual
    cdef Py_ssize_t j, a
    if datum is double or real is Pack:
        for j in range(count - 1, -1, -1):
            residual = tape[(2 * j + 2) * stride] - targets[j]
            signal = recurrent_signal(w, signal, residual, tape[(2 * j + 1) * stride])
            if gradient != NULL:
                gradient[0] = mad(signal, tape[2 * j * stride], gradient[0])
                # Backwards like j, so that the inputs are read as one stream.
                for a in range(net.width - 1, -1, -1):
                    gradient[1 + a] = mad(signal, inputs[j * net.width + a], gradient[1 + a])
    return signal
