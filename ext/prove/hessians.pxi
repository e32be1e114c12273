# Needs: numbers, support/arguments, support/problem, support/scratch, formulas/models/feedforward, prove/enclosures,
#   prove/factors
#
# The Hessian over boxes, from the factors of factors.pxi.

cdef enum:
    # Samples whose outer products are summed in registers.
    GROUP = 8


def hessian_factors(network, stop, boxes, factors, cross):
    """For each box: a row (c_j, q_j, d_j) of `factors` for each sample, and the entries of C."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t rows = len(boxes), length = 1 + net.size + net.hidden, group, j
    cdef Boxes given = unpack_boxes(boxes, rows, net.size)
    cdef Boxes terms = writable_boxes(factors, rows, net.samples * length)
    cdef Boxes mixed = writable_boxes(cross, rows, net.size)
    cdef Scratch scratch = Scratch()
    cdef Factors f = allocate_factors(&net, scratch)
    cdef Interval* w = <Interval*>scratch.take(net.size, sizeof(Interval))
    cdef Interval curvature
    with nogil:
        for group in range(blocks(rows, BOXES)):
            load_boxes(&given, group * BOXES, w)
            begin_factors(&net, w, &f)
            for j in range(net.samples):
                curvature = next_factor(&net, w, j, &f)
                store_boxes(&terms, group * BOXES, j * length, &curvature, 1)
                store_boxes(&terms, group * BOXES, j * length + 1, f.direction, net.size)
                store_boxes(&terms, group * BOXES, j * length + 1 + net.size, f.bends, net.hidden)
            store_boxes(&mixed, group * BOXES, 0, f.cross, net.size)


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


def hessian_sums(network, stop, boxes, double reach, strays, matrices, error_sums, cross):
    """Within `reach` of each box: the rounded sum of the outer products, each ErrorSum, and C's entries.

    strays[j] is at least reach·‖ξ^j‖.
    """
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t rows = len(boxes), n = net.size, group, row, i, k
    cdef Boxes given = unpack_boxes(boxes, rows, n), mixed = writable_boxes(cross, rows, n)
    cdef double* out = writable(matrices, rows * n * n)
    cdef double* sums_out = writable(error_sums, rows * <int>ERROR_SUMS)
    cdef Scratch scratch = Scratch()
    cdef Factors f = allocate_factors(&net, scratch)
    cdef Interval* w = <Interval*>scratch.take(2 * n, sizeof(Interval))
    f.centre = w + n
    f.strays = doubles(strays, net.samples)
    cdef Plain* matrix = <Plain*>scratch.take(n * n + <int>ERROR_SUMS, sizeof(Plain))
    cdef Plain* sums = matrix + n * n
    cdef Plain* work = <Plain*>scratch.take(GROUP * (n + net.width + 1 + net.hidden), sizeof(Plain))
    with nogil:
        for group in range(blocks(rows, BOXES)):
            load_boxes(&given, group * BOXES, f.centre)
            for i in range(n):
                w[i] = f.centre[i] + either_way(reach)
            for i in range(n * n + <int>ERROR_SUMS):
                matrix[i] = <Plain>0.0
            sum_factors(&net, w, &f, matrix, sums, work)
            store_boxes(&mixed, group * BOXES, 0, f.cross, n)
            for row in range(group * BOXES, min((group + 1) * BOXES, rows)):
                for i in range(<int>ERROR_SUMS):
                    sums_out[row * <int>ERROR_SUMS + i] = sums[i].at(row % BOXES)
                for i in range(n):
                    for k in range(i + 1):
                        out[(row * n + i) * n + k] = matrix[i * n + k].at(row % BOXES)
                        out[(row * n + k) * n + i] = out[(row * n + i) * n + k]
