# Needs: numbers, support/problem, formulas/models/feedforward, formulas/vectors, train/tuned/tiles,
#   train/tuned/unit_lanes
#
# 2F and ∇F of one feed-forward run as tiled matrix products, in the layout of unit_lanes.pxi.

cdef inline Py_ssize_t unit_gradient_workspace(const Network* net) noexcept nogil:
    """How many doubles `unit_squares` needs in `work`."""
    return padded_units(net) * (3 * (net.width + 1) + 2 * TILE)


cdef inline void add_tile(
    const Network* net, simd* spread, double bias, Py_ssize_t first, Py_ssize_t samples,
    simd* gradient, double* bias_gradient, double* squares, simd* hidden, bint add,
) noexcept nogil:
    """Add the terms of at most TILE samples to the sums."""
    cdef Py_ssize_t count = unit_blocks(net, spread), j
    cdef simd* hidden_derivatives = hidden + TILE * count
    cdef double outputs[TILE]
    cdef double derivatives[TILE]
    cdef double signals[TILE]
    cdef double residual

    hidden_tile(net, spread + count, count, first, samples, hidden, hidden_derivatives)
    clear(&outputs[0], TILE)
    for j in range(samples):
        outputs[j] = spread_output_sum(net, spread, bias, hidden + j * count)
    for j in range(blocks(samples, VECTOR_LANES)):
        (<Vector*>outputs)[j] = activate(&net.output, (<Vector*>outputs)[j], <Vector*>derivatives + j)
    for j in range(samples):
        residual = outputs[j] - net.targets[first + j]
        squares[0] = mad(residual, residual, squares[0])
        signals[j] = residual * derivatives[j]
        bias_gradient[0] += signals[j]
    backward_tile(
        net, spread, count, first, samples, hidden, hidden_derivatives, &signals[0], gradient, gradient + count,
        add,
    )


cdef double unit_squares(const Network* network, double* w, double* gradient, simd* work) noexcept nogil:
    """`feedforward_squares` for one run."""
    cdef Network net = network[0]
    cdef Py_ssize_t length = unit_blocks(&net, work) * (net.width + 1), start = 0, first, end
    cdef simd* sums = work + length
    cdef simd* partial = sums
    cdef double total = 0, bias_total = 0, squares, bias_gradient
    spread_units(&net, w, work)
    while start < net.samples:
        squares = bias_gradient = 0
        first, end = start, min(start + net.segment, net.samples)
        while first < end and not stopped(&net):
            add_tile(
                &net, work, output_bias(&net, w), first, min(<Py_ssize_t>TILE, end - first), partial,
                &bias_gradient, &squares, work + 3 * length, first > start,
            )
            first += TILE
        total += squares
        bias_total += bias_gradient
        if start:
            accumulate(sums, partial, length)
        start, partial = end, sums + length
    collect_units(&net, sums, bias_total, gradient)
    return total
