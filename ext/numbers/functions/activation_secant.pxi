# Needs: numbers, numbers/functions/activation, support/problem
#
# g and g′ along a step, for the Secant number types.

cdef inline floating bend_along(
    const Activation* g, floating x, floating step, floating derivative,
    floating* change, floating* derivative_change,
) noexcept nogil:
    """g(x + step) − g(x) − g′(x)·step for a sigmoid g, with the changes of g and g′."""
    cdef floating zero = <floating>0.0, one = <floating>1.0
    cdef floating reach = <floating>RATIONAL_REACH
    cdef floating unused
    cdef floating tail = tail_and_tanh(magnitude(x * steepness(g)), &unused)
    cdef floating centred = mad(tail, -2.0, one)
    centred = where_positive(x, centred, -centred)

    # Short steps: the addition theorem of tanh, with the linear term cancelled by hand.
    cdef floating r = step * steepness(g)
    cdef floating square = r * r
    cdef floating odd_over_r = odd_part_over_r(square)
    cdef floating mixed = centred * (odd_over_r * r)
    cdef floating linear = derivative * step / (even_part(square) + mixed)
    cdef floating cubic = mad(square, 2 * ODD_2 - EVEN_2, <floating>(2 * ODD_1 - EVEN_1))
    cdef floating bend = linear * mad(cubic, square, -mixed)
    change[0] = linear * (odd_over_r + odd_over_r)
    derivative_change[0] = change[0] * -steepness(g) * mad(change[0], 1 / height(g), centred)
    if not any_above(magnitude(r), reach):
        return bend

    # Long steps: plain differences, taken between the tails so that saturation loses nothing.
    cdef floating is_long = magnitude(r) - reach
    cdef floating end = x + step
    cdef floating end_tail = tail_and_tanh(magnitude(end * steepness(g)), &unused)
    cdef floating crossing = where_positive(end, one, zero) - where_positive(x, one, zero)
    cdef floating tails = where_positive(end, -end_tail, end_tail) - where_positive(x, -tail, tail)
    cdef floating long_change = (crossing + tails) * height(g)
    cdef floating end_derivative = mad(-end_tail, end_tail, end_tail) * (height(g) * steepness(g))
    change[0] = where_positive(is_long, long_change, change[0])
    derivative_change[0] = where_positive(is_long, end_derivative - derivative, derivative_change[0])
    return where_positive(is_long, mad(-derivative, step, long_change), bend)


cdef inline secant activate_secant(const Activation* g, secant x, secant* derivative) noexcept nogil:
    """The remainder of g′ is left at 0: no formula takes the remainder of a gradient."""
    cdef secant result = x
    derivative[0] = <secant>1.0
    if g.kind != IDENTITY:
        result.value = activate_floating(g, x.value, &derivative.value)
        result.remainder = bend_along(g, x.value, x.change, derivative.value, &result.change, &derivative.change)
        result.remainder = mad(derivative.value, x.remainder, result.remainder)
    return result
