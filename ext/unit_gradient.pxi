# 2F and ∇F of one feed-forward run as tiled matrix products, in the layout of unit_lanes.pxi.

cdef inline void multiply_rows(
    units* product, Py_ssize_t product_stride, const double* data, Py_ssize_t row_stride,
    Py_ssize_t term_stride, units* factors, Py_ssize_t factor_stride, Py_ssize_t terms, Py_ssize_t rows,
    bint add,
) noexcept nogil:
    """product[r] (+)= Σ_k data[r, k] · factors[k], with the sums of `rows` rows in registers."""
    cdef units sums[VECTOR_ROWS]
    cdef units factor
    cdef Py_ssize_t row, term
    for row in range(rows):
        sums[row] = <units>0.0
        if add:
            sums[row] = product[row * product_stride]
    for term in range(terms):
        factor = factors[term * factor_stride]
        for row in range(rows):
            sums[row] = mad(factor, data[row * row_stride + term * term_stride], sums[row])
    for row in range(rows):
        product[row * product_stride] = sums[row]


cdef inline void multiply(
    units* product, Py_ssize_t product_stride, const double* data, Py_ssize_t row_stride,
    Py_ssize_t term_stride, units* factors, Py_ssize_t factor_stride, Py_ssize_t terms, Py_ssize_t rows,
    bint add,
) noexcept nogil:
    cdef Py_ssize_t most = VECTOR_ROWS, row = 0
    if units is Pack:
        most = PACK_ROWS
    while row + most <= rows:
        multiply_rows(
            product + row * product_stride, product_stride, data + row * row_stride, row_stride, term_stride,
            factors, factor_stride, terms, most, add,
        )
        row += most
    while row < rows:
        multiply_rows(
            product + row * product_stride, product_stride, data + row * row_stride, row_stride, term_stride,
            factors, factor_stride, terms, 1, add,
        )
        row += 1


cdef inline Py_ssize_t unit_gradient_workspace(const Network* net) noexcept nogil:
    """How many doubles `unit_squares` needs in `work`."""
    return padded_units(net) * (2 * (net.width + 1) + 2 * TILE) + net.size


cdef inline void add_tile(
    const Network* net, units* spread, double bias, Py_ssize_t first, Py_ssize_t samples,
    units* gradient, double* bias_gradient, double* squares, units* hidden,
) noexcept nogil:
    """Add the terms of at most TILE samples to the sums."""
    cdef Py_ssize_t count = unit_blocks(net, spread), block, j
    cdef const double* inputs = net.inputs + first * net.width
    cdef units* deltas = hidden + TILE * count
    cdef double outputs[TILE]
    cdef double derivatives[TILE]
    cdef double signals[TILE]
    cdef double residual
    cdef units total, signal

    for block in range(count):
        multiply(
            hidden + block, count, inputs, net.width, 1, spread + count + block * net.width, 1, net.width,
            samples, False,
        )
    for j in range(samples * count):
        hidden[j] = activate(&net.activation, hidden[j], deltas + j)
    clear(&outputs[0], TILE)
    for j in range(samples):
        outputs[j] = output_sum(net, <double*>spread, bias, <double*>(hidden + j * count))
    for j in range(blocks(samples, VECTOR_LANES)):
        (<Vector*>outputs)[j] = activate(&net.output, (<Vector*>outputs)[j], <Vector*>derivatives + j)
    for j in range(samples):
        residual = outputs[j] - net.targets[first + j]
        squares[0] = mad(residual, residual, squares[0])
        signals[j] = residual * derivatives[j]
        bias_gradient[0] += signals[j]

    for block in range(count):
        total = gradient[block]
        for j in range(samples):
            signal = <units>signals[j]
            total = mad(signal, hidden[j * count + block], total)
            deltas[j * count + block] = hidden_signal(signal, spread[block], deltas[j * count + block])
        gradient[block] = total
        multiply(
            gradient + count + block * net.width, 1, inputs, 1, net.width, deltas + block, count, samples,
            net.width, True,
        )


cdef double unit_squares(const Network* network, double* w, double* gradient, units* work) noexcept nogil:
    """`feedforward_squares` for one run."""
    cdef Network net = network[0]
    cdef Py_ssize_t length = unit_blocks(&net, work) * (net.width + 1), first = 0, end, j
    cdef units* sums = work + length
    cdef units* hidden = sums + length
    cdef double* partial = gradient
    cdef double total = 0, squares, bias_gradient
    spread_units(&net, w, work)
    while first < net.samples:
        clear(sums, length)
        squares = bias_gradient = 0
        end = min(first + net.segment, net.samples)
        j = first
        while j < end and not stopped(&net):
            add_tile(
                &net, work, output_bias(&net, w), j, min(<Py_ssize_t>TILE, end - j), sums, &bias_gradient,
                &squares, hidden,
            )
            j += TILE
        total += squares
        collect_units(&net, sums, bias_gradient, partial)
        if first:
            accumulate(gradient, partial, net.size)
        partial = <double*>(hidden + 2 * TILE * unit_blocks(&net, work))
        first = end
    return total
