# Enclosures that follow a method's steps. docs/proofs.md has the arguments.

from libc.math cimport sqrt


def epoch_moves(network, stop, double lam, starts, step_sizes, moves, squares):
    """The move of one exact online epoch from each box, and Σ_j ‖sample j's gradient‖² at its start."""
    cdef Network net = unpack(network, stop), alone
    cdef Py_ssize_t rows = len(starts), n = net.size, group, j, i
    cdef Boxes given = unpack_boxes(starts, rows, n), etas = unpack_boxes(step_sizes, rows, 1)
    cdef Boxes moves_out = unpack_boxes(moves, rows, n), squares_out = unpack_boxes(squares, rows, 1)
    cdef Scratch scratch = Scratch()
    cdef Interval* start = <Interval*>scratch.take(4 * n + workspace(&net, True), sizeof(Interval))
    cdef Interval* w = start + n
    # Summing the move apart from the weights keeps its rounding in proportion to η.
    cdef Interval* move = w + n
    cdef Interval* gradient = move + n
    cdef Interval share = penalty_share(&net, lam), eta, total
    with nogil:
        for group in range(blocks(rows, BOXES)):
            load(&given, group * BOXES, start)
            load(&etas, group * BOXES, &eta)
            clear(move, n)
            total = <Interval>0.0
            for j in range(net.samples):
                alone = one_sample(&net, j)
                enclose(&alone, start, share, gradient, gradient + n)
                total = total + sum_of_squares(gradient, n)
                for i in range(n):
                    w[i] = start[i] + move[i]
                enclose(&alone, w, share, gradient, gradient + n)
                for i in range(n):
                    move[i] = move[i] - eta * gradient[i]
            store(&moves_out, group * BOXES, 0, move, n)
            store(&squares_out, group * BOXES, 0, &total, 1)


cdef enum:
    # Rows of a product whose sums run side by side.
    ROWS = 4


cdef void multiply(const double* left, const double* right, double* product, Py_ssize_t n) noexcept nogil:
    """The transpose of left·right. Rows are whole Plains, `padded(n)` doubles apart."""
    cdef Py_ssize_t stride = padded(n), i, column, k, row
    cdef int lane
    cdef Plain sums[ROWS]
    cdef Plain factor
    for i in range(blocks(n, ROWS)):
        for column in range(blocks(n, BOXES)):
            for row in range(ROWS):
                sums[row] = <Plain>0.0
            for k in range(n):
                factor = (<Plain*>(right + k * stride))[column]
                for row in range(ROWS):
                    sums[row] = sums[row] + <Plain>left[(i * ROWS + row) * stride + k] * factor
            for lane in range(BOXES):
                for row in range(ROWS):
                    product[(column * BOXES + lane) * stride + i * ROWS + row] = sums[row].at(lane)


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    return blocks(n, 8) * 8


def advance_ellipsoid(shape, double taken, double distance, double limit, double eta, hessians, spreads,
                      defects, distances):
    """Carry e·eᵀ ⪯ taken·shape, ‖e‖ ≤ distance, over batch steps; return how many it took.

    ‖∇²E − hessians[m]‖ ≤ spreads[m] within `limit` of entry m, so it stops once the distance passes that.
    """
    cdef Py_ssize_t steps = len(defects), n = len(shape), stride = padded(n), step = 0, i, k
    cdef double* stored = doubles(shape, n * n)
    cdef const double* hessian = doubles(hessians, steps * n * n)
    cdef const double* spread = doubles(spreads, steps)
    cdef const double* defect = doubles(defects, steps)
    cdef double* out = doubles(distances, steps)
    cdef Scratch scratch = Scratch()
    cdef double* s = <double*>scratch.take(3 * stride * stride, sizeof(double))
    cdef double* a = s + stride * stride
    cdef double* half = a + stride * stride
    # Relative bounds, with room to spare: on two matrix products, and on any sum of up to n² positive terms.
    cdef double ulp = 2.0 ** -52, product_error = (2 * n + 4) * ulp, inflate = 1 + (n * n + 16) * ulp
    cdef double a_squares, s_squares = 0, push, row
    with nogil:
        for i in range(n):
            for k in range(n):
                s[i * stride + k] = stored[i * n + k]
                s_squares += stored[i * n + k] * stored[i * n + k]
        while step < steps and distance <= limit:
            a_squares = 1
            for i in range(n):
                row = 0
                for k in range(n):
                    a[i * stride + k] = (i == k) - eta * hessian[(step * n + i) * n + k]
                    row += a[i * stride + k] * a[i * stride + k]
                a_squares += row
            # The floor keeps every square far above what underflow can lose.
            push = defect[step] + (eta * spread[step] + 2 * ulp * (a_squares + n)) * distance + 1e-60
            push = inflate * (push * push + product_error * a_squares * sqrt(s_squares))
            multiply(a, s, half, n)
            multiply(a, half, s, n)
            s_squares = 0
            for i in range(n):
                s[i * stride + i] += push
                row = 0
                for k in range(i):
                    s[k * stride + i] = s[i * stride + k]
                    row += s[i * stride + k] * s[i * stride + k]
                s_squares += 2 * row + s[i * stride + i] * s[i * stride + i]
            taken += 1
            distance = out[step] = inflate * sqrt(taken * sqrt(s_squares))
            step += 1
        for i in range(n):
            for k in range(n):
                stored[i * n + k] = s[i * stride + k]
    return step
