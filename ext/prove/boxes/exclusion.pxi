# Needs: numbers, formulas/vectors, prove/boxes/search
#
# Tests that a box holds no stationary point: each finds a direction v with v·∇E ≠ 0 throughout.
#
# Any v is valid, so it is chosen in plain doubles. If ∇E is enclosed as m + Σ t_k a_k with |t_k| ≤ 1, then
# v = (Σ a_k a_kᵀ)⁻¹ m makes v·m largest against the root mean square of the v·a_k.

cdef struct Spread:
    Plain matrix[MOST_WEIGHTS][MOST_WEIGHTS]   # Σ a_k a_kᵀ, the lower triangle


cdef void begin_spread(Spread* spread, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i, k
    for i in range(size):
        for k in range(i + 1):
            spread.matrix[i][k] = <Plain>0.0


cdef void widen(Spread* spread, Py_ssize_t size, Plain length, Interval* vector) noexcept nogil:
    cdef Plain a[MOST_WEIGHTS]
    cdef Py_ssize_t i, k
    for i in range(size):
        a[i] = midpoint(vector[i]) * length
        for k in range(i + 1):
            spread.matrix[i][k] = spread.matrix[i][k] + a[i] * a[k]


cdef inline void widen_axis(Spread* spread, Py_ssize_t i, Plain length) noexcept nogil:
    spread.matrix[i][i] = spread.matrix[i][i] + length * length


cdef void best_direction(Spread* spread, Py_ssize_t size, Interval* middle, Interval* v) noexcept nogil:
    cdef Plain x[MOST_WEIGHTS]
    cdef Plain factor
    cdef Py_ssize_t pivot, i, k
    for i in range(size):
        x[i] = midpoint(middle[i])
        # This keeps a singular matrix solvable.
        spread.matrix[i][i] = spread.matrix[i][i] * <Plain>(1 + 1e-13) + <Plain>1e-200
    for pivot in range(size - 1, 0, -1):
        for i in range(pivot):
            factor = over(spread.matrix[pivot][i], spread.matrix[pivot][pivot])
            x[i] = minus(x[i], factor * x[pivot])
            for k in range(i + 1):
                spread.matrix[i][k] = minus(spread.matrix[i][k], factor * spread.matrix[pivot][k])
    for i in range(size):
        for k in range(i):
            x[i] = minus(x[i], spread.matrix[i][k] * x[k])
        x[i] = over(x[i], spread.matrix[i][i])
        v[i] = exactly(x[i])


cdef Interval sample_term(BoxSearch* s, Py_ssize_t j, Interval* u) noexcept nogil:
    """δ_j, with u_j = (ζ^{j−1}, ξ^j) left in `u`. The data error's gradient is Σ δ_j u_j."""
    cdef Py_ssize_t a
    u[0] = s.factors.ranges[j - 1].value if j else <Interval>0.0
    for a in range(s.net.width):
        u[1 + a] = <Interval>s.net.inputs[j * s.net.width + a]
    return s.factors.adjoints[j] * s.factors.ranges[j].first


cdef unsigned excluded_by_signals(BoxSearch* s, Box* box) noexcept nogil:
    """v·∇E = Σ δ_j (v·u_j) + the penalty's part, which suits wide boxes: v can cancel the widest δ_j."""
    cdef Py_ssize_t n = s.net.size, j, i
    cdef Spread spread
    cdef Row u, v
    cdef Interval signal, total = <Interval>0.0
    cdef Plain feedback = <Plain>0.0
    begin_spread(&spread, n)
    for j in range(s.net.samples):
        signal = sample_term(s, j, u)
        widen(&spread, n, radius(signal), u)
        feedback = feedback + largest(signal) * radius(u[0])
    widen_axis(&spread, 0, feedback)
    for i in range(n):
        widen_axis(&spread, i, largest(box.offset[i]) * <Plain>s.stiffness[i])
    best_direction(&spread, n, box.gradient, v)
    for j in range(s.net.samples):
        signal = sample_term(s, j, u)
        total = total + signal * dot(v, u, n)
    for i in range(n):
        total = total + v[i] * (box.w[i] * s.stiffness[i])
    return not_zero(total)


cdef void hessian_times(BoxSearch* s, Interval* v, Interval* product) noexcept nogil:
    cdef Py_ssize_t n = s.net.size, j, i
    cdef Interval scale
    for i in range(n):
        product[i] = v[i] * s.stiffness[i] + s.factors.cross[i] * v[0]
    product[0] = product[0] + dot(s.factors.cross, v, n)
    for j in range(s.net.samples):
        scale = s.curvatures[j] * dot(s.directions + j * n, v, n)
        for i in range(n):
            product[i] = product[i] + scale * s.directions[j * n + i]


cdef unsigned excluded_by_mean_value(BoxSearch* s, Box* box) noexcept nogil:
    """v·∇E ⊂ v·∇E(centre) + (∇²E v)·offset, which suits narrow boxes."""
    cdef Py_ssize_t n = s.net.size, j, i
    cdef Spread spread
    cdef Row v, column
    cdef Plain reach
    begin_spread(&spread, n)
    for i in range(n):
        clear(v, n)
        v[i] = <Interval>1.0
        hessian_times(s, v, column)
        widen(&spread, n, largest(box.offset[i]), column)
    for j in range(s.net.samples):
        reach = largest(dot(s.directions + j * n, box.offset, n))
        widen(&spread, n, reach * radius(s.curvatures[j]), s.directions + j * n)
    widen_axis(&spread, 0, radius(dot(s.factors.cross, box.offset, n)))
    best_direction(&spread, n, box.central_gradient, v)
    hessian_times(s, v, column)
    return not_zero(dot(v, box.central_gradient, n) + dot(column, box.offset, n))
