# Needs: numbers, support/problem, formulas/models/recurrent, formulas/objective, formulas/vectors, train/tuned/tiles
#
# 2F and ∇F of the recurrent neuron for runs in lanes. Each sum keeps the order of `recurrent_squares`, so the bits
# are the same.

cdef enum:
    # Past this width, one sample's sum is too long a chain, and several samples' are taken at once.
    WIDEST_CHAIN = 12


cdef inline void fill_tapes(const Network* net, Py_ssize_t count, simd* weights, simd* tapes) noexcept nogil:
    """The sets of weights take each sample in turn, so that one's work hides another's latency."""
    cdef Py_ssize_t length = workspace(net, True), member, j
    cdef bint summed = net.width > WIDEST_CHAIN
    cdef simd* tape
    cdef simd* w
    cdef simd output = <simd>0.0, total, derivative
    for member in range(count):
        w, tape = weights + member * net.size, tapes + member * length
        tape[0] = output
        if summed:
            multiply(tape + 1, 2, net.inputs, net.width, 1, w + 1, 1, net.width, net.samples, False)
    for j in range(net.samples):
        for member in range(count):
            w, tape = weights + member * net.size, tapes + member * length + 2 * j
            total = tape[1] if summed else input_sum(net, w, <double*>net.inputs + j * net.width)
            if count > 1:
                output = tape[0]
            output = recurrent_output(net, w, total, output, &derivative)
            tape[1], tape[2] = derivative, output


cdef inline simd taped_squares(const Network* net, simd* tape) noexcept nogil:
    cdef simd total = <simd>0.0, squares, residual
    cdef Py_ssize_t first = 0, j
    while first < net.samples:
        squares = <simd>0.0
        for j in range(first, min(first + net.segment, net.samples)):
            residual = tape[2 * j + 2] - net.targets[j]
            squares = mad(residual, residual, squares)
        total = total + squares
        first += net.segment
    return total


cdef inline void taped_gradient(const Network* net, simd* w, simd* tape, simd* gradient) noexcept nogil:
    """The signals replace g′ on the tape, and meet the inputs in a product whose sums stay in registers."""
    cdef simd* partial = gradient
    cdef simd signal = <simd>0.0, feedback
    cdef Py_ssize_t end = net.samples, first = (end - 1) // net.segment * net.segment, j
    while end:
        feedback = <simd>0.0
        for j in range(end - 1, first - 1, -1):
            signal = recurrent_signal(w, signal, tape[2 * j + 2] - net.targets[j], tape[2 * j + 1])
            tape[2 * j + 1] = signal
            feedback = mad(signal, tape[2 * j], feedback)
        partial[0] = feedback
        multiply(
            partial + 1, 1, net.inputs + (end - 1) * net.width, 1, -net.width, tape + 2 * end - 1, -2, end - first,
            net.width, False,
        )
        if partial != gradient:
            accumulate(gradient, partial, net.size)
        partial, end, first = tape + 2 * net.samples + 1, first, first - net.segment


cdef void sequence_squares(
    const Network* network, Py_ssize_t count, simd* weights, simd* squares, simd* gradients, simd* work
) noexcept nogil:
    """`recurrent_squares` for `count` sets of weights, whose arrays lie one after another."""
    cdef Network net = network[0]
    cdef Py_ssize_t member
    cdef simd* tape
    if count == 1:
        # With no other work to do meanwhile, ζ should stay in a register.
        fill_tapes(&net, 1, weights, work)
    else:
        fill_tapes(&net, count, weights, work)
    for member in range(count):
        tape = work + member * workspace(&net, True)
        squares[member] = taped_squares(&net, tape)
        taped_gradient(&net, weights + member * net.size, tape, gradients + member * net.size)
