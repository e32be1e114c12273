# Needs: numbers, support/problem, measure/rounding_errors, sweep/summary
#
# How E changes at each step of a sweep's runs: what `monotone` and `descent` need.
#
# Only steps that `check` is sure to pass are passed here. The rest is left to pgdverify/sweeps/quick_verdicts.py.

cdef Pack rounding_at(const Network* network, Summary* summary, Pack* weights, Pack* in_gradient) noexcept nogil:
    """The bound on the rounding in E. Unless it is NULL, `in_gradient` receives the one for ∇E."""
    cdef Network net = network[0]
    cdef RoundedPack* w = <RoundedPack*>summary.rich_work
    cdef RoundedPack* result = w + 2 * net.size
    cdef RoundedPack lam = <RoundedPack>0.0
    cdef Py_ssize_t i
    for i in range(net.size):
        w[i].value, w[i].error = weights[i], lam.error
    lam.value = summary.lam
    rounding_errors(&net, w, lam, <RoundedPack*>NULL if in_gradient == NULL else w + net.size, result + 2, result)
    if in_gradient != NULL:
        in_gradient[0] = result[1].error
    return result[0].error


cdef void note_first_rise(
    const Network* net, Summary* summary, Entry* last, Entry* here, Py_ssize_t step, Pack rises, Pack roundings
) noexcept nogil:
    """Keep what the allowance of this step is made of."""
    cdef Pack* found = summary.found
    cdef Pack in_gradient, square = last.weight_square
    rounding_at(net, summary, last.weights, &in_gradient)
    raise_to(&square, rises, here.weight_square)
    keep(found + <int>RISE_STEP, rises, <Pack><double>step)
    keep(found + <int>RISE, rises, here.error - last.error)
    keep(found + <int>RISE_ROUNDINGS, rises, roundings)
    keep(found + <int>RISE_GRADIENT_ROUNDING, rises, in_gradient)
    keep(found + <int>RISE_GRADIENT_NORMS, rises, root(last.gradient_square) + root(here.gradient_square))
    keep(found + <int>RISE_WEIGHT_NORM, rises, root(square))
    keep(found + <int>RISE_STEP_SIZE, rises, last.step_size)


cdef inline void watch_error(
    const Network* net, Summary* summary, Entry* last, Entry* here, Py_ssize_t step, Pack remainder, Pack noise
) noexcept nogil:
    """`remainder` is ΔE + η‖∇E‖². Below `noise`, it is worth asking whether rounding explains it."""
    cdef Pack* found = summary.found
    cdef Pack rise = here.error - last.error, least = last.error * (2 * UNIT_ROUNDOFF), roundings
    cdef Pack rises = above(rise, least, not_yet(found[<int>RISE_STEP], last.alive))
    cdef Pack covered = mad(found[<int>NEEDED], last.moves, least)
    cdef Pack exceeds = above(remainder, covered, here.alive)
    raise_to(found + <int>LARGEST_RISE, last.alive, rise)
    summary.least_error = at_most(summary.least_error, last.error)
    raise_to(found + <int>LARGEST_CLIMB, here.alive, here.error - summary.least_error)
    if not anywhere(rises + exceeds):
        return
    cdef Pack faint = above(noise, remainder, exceeds)
    if anywhere(rises + faint):
        if summary.rounded_entry != step:
            summary.rounding = rounding_at(net, summary, last.weights, NULL)
        roundings = summary.rounding
        summary.rounding, summary.rounded_entry = rounding_at(net, summary, here.weights, NULL), step + 1
        roundings = roundings + summary.rounding
        rises = rises - above(roundings, rise, rises)
        if anywhere(rises):
            note_first_rise(net, summary, last, here, step, rises, roundings)
        raise_to(found + <int>FORGIVEN, faint, remainder)
        # `least` stays in hand twice over, for the rounding of the inequality's own two sides.
        keep(&remainder, above(roundings, least * 2.0, faint), remainder - (roundings - least * 2.0))
    keep(found + <int>NEEDED, above(remainder, covered, exceeds), remainder / last.moves)
