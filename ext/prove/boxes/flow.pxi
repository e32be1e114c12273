# Needs: numbers, prove/boxes/search, prove/enclosures
#
# Follows a box of starts, as a ball around an iterate, until it is in the level set.

# A step shorter than this many radii is shown to descend by the Hessian over all that it sweeps, if the
# ball grows by less than GROWTH. Any other is shown to by E on the balls before and after it.
cdef double SHORT = 4.0
cdef double GROWTH = 1.125
# The bound on negative curvature moves by these factors: down once a step, and up until it holds.
cdef double TIGHTEN = 0.9375
cdef double LOOSEN = 1.25

cdef struct Flow:
    double eta
    Py_ssize_t steps
    Boxes region
    double widest   # a ball that outgrows this radius is given up


cdef Interval norm_above(Interval* vector, Py_ssize_t size) noexcept nogil:
    return upper_end(up_to_root(dot(vector, vector, size)))


cdef Interval matrix_norm_above(Row* matrix, Py_ssize_t size) noexcept nogil:
    cdef Interval total = <Interval>0.0
    cdef Py_ssize_t i
    for i in range(size):
        total = total + square(matrix[i][i]) + dot(matrix[i], matrix[i], i) * 2.0
    return upper_end(up_to_root(total))


cdef Interval greatest_eigenvalue_above(
    Row* matrix, Py_ssize_t size, Interval guess, unsigned lanes
) noexcept nogil:
    """A positive bound in each of `lanes`, or NaN."""
    cdef Interval ceiling = matrix_norm_above(matrix, size)
    guess = upper_end(hull(guess, ceiling * 1e-9))
    while True:
        lanes &= below(guess, ceiling)
        guess = choose(below(guess, ceiling), guess, ceiling)
        if lanes:
            lanes &= ~eigenvalues_below(matrix, size, guess)
        if not lanes:
            return guess
        guess = choose(lanes, upper_end(guess * LOOSEN), guess)


cdef void box_around(Interval* centre, Interval reach, Interval* w, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        w[i] = centre[i] + hull(-reach, reach)


cdef unsigned descends_into_level(BoxSearch* s, Box* box, const Flow* flow, double* work) noexcept nogil:
    """Where E falls at each step from every start in the box, until the region and level are reached.

    `work` receives each lane's number of steps.
    """
    cdef Py_ssize_t n = s.net.size, step, i
    cdef Row upper[MOST_WEIGHTS]
    cdef Row lower[MOST_WEIGHTS]
    cdef Row ball, onward, swept, landing, rounding
    cdef Interval one = <Interval>1.0, limit = stability_limit(flow.eta)
    cdef Interval error, slope, greatest, negative, stretch, drift, moved, highest, lowest = one
    cdef unsigned active = EVERY_LANE, arrived = 0, falling = EVERY_LANE, short_step, stable, narrowed
    cdef int lane
    find_centre(box, n)
    cdef Interval reach = norm_above(box.offset, n)
    for step in range(flow.steps + 1):
        error = error_over(s, box.centre, box.central_gradient)
        for i in range(n):
            moved = box.centre[i] - box.central_gradient[i] * flow.eta
            landing[i] = exactly(midpoint(moved))
            rounding[i] = moved - landing[i]
        drift = norm_above(rounding, n)
        box_around(box.centre, reach, ball, n)
        box_around(landing, reach * GROWTH + drift, onward, n)
        slope = norm_above(box.central_gradient, n)
        short_step = below(slope * flow.eta, reach * SHORT)
        for i in range(n):
            swept[i] = choose(short_step, hull(ball[i], onward[i]), ball[i])
        factorise(s, swept)
        hessian_above(s, 1.0, upper)
        greatest = matrix_norm_above(upper, n)
        stable = below(greatest, limit)
        if active & ~stable:
            narrowed = ~stable & eigenvalues_below(upper, n, limit)
            greatest = choose(narrowed, upper_end(limit), greatest)
            stable |= narrowed

        for lane in range(BOXES):
            work[lane] += (active >> lane) & 1
        highest = error + reach * (slope + reach * greatest * 0.5)
        active &= falling | below(highest, lowest)
        arrived |= active & below(highest, <Interval>s.level) & inside(ball, &flow.region, 0)
        active &= ~arrived
        if not active:
            break

        hessian_above(s, -1.0, lower)
        negative = negative * TIGHTEN if step else greatest * 0.03
        negative = greatest_eigenvalue_above(lower, n, negative, active)
        stretch = one + negative * flow.eta
        stretch = choose(stable, stretch, hull(stretch, greatest * flow.eta - one))
        falling = short_step & stable & below(stretch, <Interval>GROWTH)
        lowest = error - reach * (slope + reach * negative * 0.5)
        reach = upper_end(reach * stretch + drift)
        active &= below(reach, <Interval>flow.widest)
        if not active:
            break
        for i in range(n):
            box.centre[i] = landing[i]
    return arrived
