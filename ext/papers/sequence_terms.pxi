# Needs: numbers, support/problem, formulas/models/recurrent, papers/norms
#
# One step of Ding and Wang, sample by sample: the quantities of Lemma 2, (19), (21) and (22).
#
# The Secant of S^j has the change ΔS^j, and by (14) the remainder δ₁ + δ₂.

# The fields are those of pgdverify.papers.ding_wang.terms.SequenceTerms, which explains them.
cdef struct SequenceTerms:
    Pack largest_change
    Pack change_squares
    Pack output_remainder
    Pack feedback_remainder
    Pack remainder_size
    Pack change_growth
    Pack remainder_growth


cdef void measure_sequence_terms(
    const Network* net, SecantPack* w, double steepest, double sharpest, SequenceTerms* terms
) noexcept nogil:
    """`steepest` bounds |g′| and `sharpest` |g″|."""
    # Without its activation, the neuron's output is S^j.
    cdef Network linear = net[0]
    linear.activation.kind = IDENTITY
    cdef SecantPack state = <SecantPack>0.0, total, derivative, residual
    cdef Pack length = root(squares_of(w, net.size).change)
    cdef Pack feedback = magnitude(w.value), feedback_move = magnitude(w.change)
    # The product rule rounds each part of w₀ + Δw₀ apart.
    cdef Pack next_feedback = mad(feedback + feedback_move, 4 * UNIT_ROUNDOFF, magnitude(w.value + w.change))
    cdef Pack gain = next_feedback * steepest
    cdef Pack change = <Pack>0.0, remainder = change, allowed, own, passed_on
    cdef double* x
    cdef double square
    cdef Py_ssize_t i, j
    for i in range(<Py_ssize_t>(sizeof(SequenceTerms) // sizeof(Pack))):
        (<Pack*>terms)[i] = change

    for j in range(net.samples):
        x = <double*>net.inputs + j * net.width
        square = UNDERFLOW * UNDERFLOW
        for i in range(net.width):
            square = mad(x[i], x[i], square)
        total = state
        recurrent_forward(&linear, w, x, <double*>net.targets + j, 1, &total, <SecantPack*>NULL, 1)

        allowed = mad(feedback, remainder, feedback_move * change) * steepest
        allowed = mad(feedback * change * change, 0.5 * sharpest, allowed)
        remainder = magnitude(total.remainder)
        keep_larger(&terms.remainder_growth, share(remainder, allowed))
        allowed = mad(gain, change, length * root(mad(state.value, state.value, <Pack>square)))
        change = magnitude(total.change)
        keep_larger(&terms.change_growth, share(change, allowed))
        keep_larger(&terms.largest_change, change)
        terms.change_squares = mad(change, change, terms.change_squares)

        # δ₃ is the remainder of g_j along ΔS^j alone, so that of S^j is set aside meanwhile.
        passed_on = total.remainder
        total.remainder = <Pack>0.0
        state = activate(&net.activation, total, &derivative)
        residual = state - net.targets[j]
        own = (residual * residual).remainder * 0.5
        passed_on = passed_on * derivative.value
        state.remainder = state.remainder + passed_on
        passed_on = passed_on * residual.value
        terms.output_remainder = terms.output_remainder + own
        terms.feedback_remainder = terms.feedback_remainder + passed_on
        terms.remainder_size = terms.remainder_size + (magnitude(own) + magnitude(passed_on))
        if stopped(net):
            return
