# Needs: numbers, numbers/functions/activation, support/problem
#
# g and g′ with bounds on their rounding errors.

cdef enum:
    # Units of roundoff in g and in g′ at an exact argument; tests/kernels/test_activations.py holds them to it.
    ACTIVATION_ROUNDINGS = 8


cdef inline floating sigmoid_errors(
    const Activation* g, floating x, floating x_error, floating value, floating derivative,
    floating* derivative_error,
) noexcept nogil:
    cdef floating steepest = <floating>(height(g) * steepness(g) / 4)
    cdef floating one = <floating>1.0
    cdef floating moved = mad(magnitude(x), UNIT_ROUNDOFF, x_error)
    cdef floating spread = moved * steepness(g)
    # |g″| ≤ steepness·g′, so within `moved` of x, g′ grows by at most exp(spread) ≤ 1 + 2·spread for spread ≤ 1.
    cdef floating slope = derivative * mad(spread, 2.0, one)
    cdef floating nearest, nearest_slope
    if any_above(spread, one):
        # Further out, g′ is largest at the point of that range which is nearest to 0.
        nearest = magnitude(x) - moved
        activate_floating(g, where_positive(nearest, nearest, <floating>0.0), &nearest_slope)
        slope = where_positive(spread - one, nearest_slope, slope)
    derivative_error[0] = mad(derivative, ACTIVATION_ROUNDINGS * UNIT_ROUNDOFF, at_most(slope * spread, steepest))
    return mad(
        magnitude(value), ACTIVATION_ROUNDINGS * UNIT_ROUNDOFF,
        at_most(slope * moved, <floating>height(g)),
    )


cdef inline rounded activate_rounded(const Activation* g, rounded x, rounded* derivative) noexcept nogil:
    cdef rounded result = x
    derivative[0] = <rounded>1.0
    if g.kind != IDENTITY:
        result.value = activate_floating(g, x.value, &derivative.value)
        result.error = sigmoid_errors(g, x.value, x.error, result.value, derivative.value, &derivative.error)
    return result
