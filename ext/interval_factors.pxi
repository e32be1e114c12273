# The data error's Hessian in factors: Σ c_j q_j q_jᵀ + C + Cᵀ, and Σ d_ij ξ^j ξ^jᵀ in hidden unit i's block.
# Column k of C has one entry, cross[k]. docs/proofs.md derives them.
#
# Duals give the same matrix from the training formulas, but with a whole interval gradient for each column.

cdef enum:
    # Samples whose outer products are summed in registers.
    GROUP = 8

cdef struct Factors:
    Interval* direction   # q_j
    Interval* bends       # d_ij
    Interval* cross
    Ranges* ranges        # of each hidden unit, or of the recurrent neuron at each sample
    Interval* adjoints    # ∂F/∂ζ^j


cdef Factors allocate_factors(const Network* net, Scratch scratch) except *:
    cdef Factors factors
    cdef Py_ssize_t units = net.hidden if net.hidden else net.samples
    factors.direction = <Interval*>scratch.take(2 * net.size + units, sizeof(Interval))
    factors.cross = factors.direction + net.size
    factors.bends = factors.adjoints = factors.cross + net.size
    factors.ranges = <Ranges*>scratch.take(units, sizeof(Ranges))
    return factors


cdef Interval drive(const Network* net, Interval* w, Py_ssize_t j) noexcept nogil:
    cdef const double* x = net.inputs + j * net.width
    cdef Interval total = w[0] * x[0]
    cdef Py_ssize_t a
    for a in range(1, net.width):
        total = mad(w[a], x[a], total)
    return total


cdef void begin_factors(const Network* net, Interval* w, Factors* f) noexcept nogil:
    cdef Interval state = <Interval>0.0, signal = state
    cdef Py_ssize_t j
    clear(f.cross, net.size)
    if net.hidden:
        return
    clear(f.direction, net.size)
    for j in range(net.samples):
        f.ranges[j] = activation_ranges(&net.activation, w[0] * state + drive(net, w + 1, j))
        state = f.ranges[j].value
    for j in range(net.samples - 1, -1, -1):
        f.adjoints[j] = w[0] * signal + (f.ranges[j].value - net.targets[j])
        signal = f.adjoints[j] * f.ranges[j].first


cdef Interval recurrent_factor(const Network* net, Interval* w, Py_ssize_t j, Factors* f) noexcept nogil:
    cdef Interval signal = f.adjoints[j] * f.ranges[j].first, sensitivity
    cdef Py_ssize_t k
    if j:
        for k in range(net.size):
            sensitivity = f.direction[k] * f.ranges[j - 1].first
            f.cross[k] = f.cross[k] + signal * sensitivity
            f.direction[k] = w[0] * sensitivity
        f.direction[0] = f.direction[0] + f.ranges[j - 1].value
    for k in range(net.width):
        f.direction[1 + k] = f.direction[1 + k] + <Interval>net.inputs[j * net.width + k]
    return square(f.ranges[j].first) + f.adjoints[j] * f.ranges[j].second


cdef Interval feedforward_factor(const Network* net, Interval* w, Py_ssize_t j, Factors* f) noexcept nogil:
    cdef const double* x = net.inputs + j * net.width
    cdef Interval total = output_bias(net, w), gain, pull
    cdef Py_ssize_t i, a, unit
    for i in range(net.hidden):
        f.ranges[i] = activation_ranges(&net.activation, drive(net, w + unit_offset(net, i), j))
        f.direction[i] = f.ranges[i].value
        total = total + w[i] * f.direction[i]
    if net.bias:
        f.direction[net.hidden] = <Interval>1.0
    cdef Ranges output = activation_ranges(&net.output, total)
    cdef Interval residual = output.value - net.targets[j], signal = residual * output.first
    for i in range(net.hidden):
        unit = unit_offset(net, i)
        gain = w[i] * f.ranges[i].first
        pull = signal * f.ranges[i].first
        f.bends[i] = signal * f.ranges[i].second * w[i]
        for a in range(net.width):
            f.direction[unit + a] = gain * x[a]
            f.cross[unit + a] = mad(pull, x[a], f.cross[unit + a])
    return square(output.first) + residual * output.second


cdef inline Interval next_factor(const Network* net, Interval* w, Py_ssize_t j, Factors* f) noexcept nogil:
    """c_j, with q_j and d_ij left in `f`. After `begin_factors`, call it on each sample in turn."""
    if net.hidden:
        return feedforward_factor(net, w, j, f)
    return recurrent_factor(net, w, j, f)


def hessian_factors(network, stop, boxes, factors, cross):
    """For each box: a row (c_j, q_j, d_j) of `factors` for each sample, and the entries of C."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t rows = len(boxes), length = 1 + net.size + net.hidden, group, j
    cdef Boxes given = unpack_boxes(boxes, rows, net.size)
    cdef Boxes terms = unpack_boxes(factors, rows, net.samples * length)
    cdef Boxes mixed = unpack_boxes(cross, rows, net.size)
    cdef Scratch scratch = Scratch()
    cdef Factors f = allocate_factors(&net, scratch)
    cdef Interval* w = <Interval*>scratch.take(net.size, sizeof(Interval))
    cdef Interval curvature
    with nogil:
        for group in range(blocks(rows, BOXES)):
            load(&given, group * BOXES, w)
            begin_factors(&net, w, &f)
            for j in range(net.samples):
                curvature = next_factor(&net, w, j, &f)
                store(&terms, group * BOXES, j * length, &curvature, 1)
                store(&terms, group * BOXES, j * length + 1, f.direction, net.size)
                store(&terms, group * BOXES, j * length + 1 + net.size, f.bends, net.hidden)
            store(&mixed, group * BOXES, 0, f.cross, net.size)


# With N_j and δ_j the norms of q_j's midpoint and radius. Only terms that are not negative are summed.
cdef enum ErrorSum:
    CURVATURE_SPREAD   # Σ radius(c_j) N_j²
    SIZE               # Σ |c_j| N_j²
    DIRECTION_SPREAD   # Σ |c_j| δ_j²
    BEND_SPREAD        # Σ radius(d_ij) ‖ξ^j‖², over every i
    BEND_SIZE          # Σ |d_ij| ‖ξ^j‖², over every i
    ERROR_SUMS


cdef void add_outer_products(
    Plain* matrix, Py_ssize_t stride, Py_ssize_t size, Plain* weights, Plain* vectors
) noexcept nogil:
    """Add Σ weights[t] v_t v_tᵀ to the lower triangle. Entry i of v_t is vectors[i·GROUP + t]."""
    cdef Plain scaled[GROUP]
    cdef Plain total
    cdef Py_ssize_t i, k, t
    for i in range(size):
        for t in range(GROUP):
            scaled[t] = weights[t] * vectors[i * GROUP + t]
        for k in range(i + 1):
            total = matrix[i * stride + k]
            for t in range(GROUP):
                total = total + scaled[t] * vectors[k * GROUP + t]
            matrix[i * stride + k] = total


cdef void sum_factors(
    const Network* net, Interval* w, Factors* f, Plain* matrix, Plain* sums, Plain* work
) noexcept nogil:
    """Add the outer products of the factors' midpoints to `matrix`, and each ErrorSum to `sums`."""
    cdef Plain* directions = work
    cdef Plain* inputs = directions + GROUP * net.size
    cdef Plain* curvatures = inputs + GROUP * net.width
    cdef Plain* bends = curvatures + GROUP
    # Sums of squares start from `least`, which is more than they can lose to underflow.
    cdef Plain zero = <Plain>0.0, least = <Plain>1e-300, length, spread, entry
    cdef Interval curvature
    cdef Py_ssize_t j, t, i
    begin_factors(net, w, f)
    for j in range(blocks(net.samples, GROUP) * GROUP):
        t = j % GROUP
        if j < net.samples:
            curvature = next_factor(net, w, j, f)
            curvatures[t] = midpoint(curvature)
            length = spread = least
            for i in range(net.size):
                entry = directions[i * GROUP + t] = midpoint(f.direction[i])
                length = length + entry * entry
                entry = radius(f.direction[i])
                spread = spread + entry * entry
            sums[<int>CURVATURE_SPREAD] = sums[<int>CURVATURE_SPREAD] + radius(curvature) * length
            sums[<int>SIZE] = sums[<int>SIZE] + largest(curvature) * length
            sums[<int>DIRECTION_SPREAD] = sums[<int>DIRECTION_SPREAD] + largest(curvature) * spread
            length = least
            for i in range(net.width):
                entry = inputs[i * GROUP + t] = <Plain>net.inputs[j * net.width + i]
                length = length + entry * entry
            for i in range(net.hidden):
                bends[i * GROUP + t] = midpoint(f.bends[i])
                sums[<int>BEND_SPREAD] = sums[<int>BEND_SPREAD] + radius(f.bends[i]) * length
                sums[<int>BEND_SIZE] = sums[<int>BEND_SIZE] + largest(f.bends[i]) * length
        else:
            curvatures[t] = zero
            for i in range(net.size):
                directions[i * GROUP + t] = zero
            for i in range(net.hidden):
                bends[i * GROUP + t] = zero
        if t == GROUP - 1:
            add_outer_products(matrix, net.size, net.size, curvatures, directions)
            for i in range(net.hidden):
                add_outer_products(
                    matrix + unit_offset(net, i) * (net.size + 1), net.size, net.width, bends + i * GROUP,
                    inputs,
                )


def hessian_sums(network, stop, boxes, matrices, error_sums, cross):
    """For each box: the rounded sum of the outer products, each ErrorSum, and the entries of C."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t rows = len(boxes), n = net.size, group, row, i, k
    cdef Boxes given = unpack_boxes(boxes, rows, n), mixed = unpack_boxes(cross, rows, n)
    cdef double* out = doubles(matrices, rows * n * n)
    cdef double* sums_out = doubles(error_sums, rows * <int>ERROR_SUMS)
    cdef Scratch scratch = Scratch()
    cdef Factors f = allocate_factors(&net, scratch)
    cdef Interval* w = <Interval*>scratch.take(n, sizeof(Interval))
    cdef Plain* matrix = <Plain*>scratch.take(n * n + <int>ERROR_SUMS, sizeof(Plain))
    cdef Plain* sums = matrix + n * n
    cdef Plain* work = <Plain*>scratch.take(GROUP * (n + net.width + 1 + net.hidden), sizeof(Plain))
    with nogil:
        for group in range(blocks(rows, BOXES)):
            load(&given, group * BOXES, w)
            for i in range(n * n + <int>ERROR_SUMS):
                matrix[i] = <Plain>0.0
            sum_factors(&net, w, &f, matrix, sums, work)
            store(&mixed, group * BOXES, 0, f.cross, n)
            for row in range(group * BOXES, min((group + 1) * BOXES, rows)):
                for i in range(<int>ERROR_SUMS):
                    sums_out[row * <int>ERROR_SUMS + i] = sums[i].at(row % BOXES)
                for i in range(n):
                    for k in range(i + 1):
                        out[(row * n + i) * n + k] = matrix[i * n + k].at(row % BOXES)
                        out[(row * n + k) * n + i] = out[(row * n + i) * n + k]
