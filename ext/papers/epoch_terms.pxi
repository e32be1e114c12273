# Needs: numbers, support/problem, formulas/models/feedforward, formulas/penalty, formulas/updates, formulas/vectors,
#   papers/norms
#
# Inside one epoch of Shao, Wu and Liu: the quantities of (5.1)–(5.3) that Section 5 bounds.
#
# A Secant's value belongs to the epoch's start and its change to the move so far. So the value of a sample's
# gradient gives Δ_ij, its change r_ij, and the change of the hidden outputs ψ.

# The fields are those of pgdverify.papers.shao_wu_liu.terms.EpochTerms, which explains them.
cdef struct EpochTerms:
    Pack hidden_norm
    Pack hidden_change
    Pack planned
    Pack deviation
    Pack sample_curvature
    Pack hidden_push
    Pack needed_push
    Pack unit_norm
    Pack outer_norm
    Pack weight_norm
    Pack travel
    Pack gradient_change
    Pack curvature


cdef void visit_sample(
    const Network* net, SecantPack* w, Py_ssize_t j, Pack hidden_reach, SecantPack* units,
    SecantPack* gradient, EpochTerms* terms,
) noexcept nogil:
    """Note sample j's hidden outputs for (5.7) and (5.8), and add its gradient to `gradient` unless NULL."""
    cdef SecantPack signal
    feedforward_forward(net, w, j, units, &signal)
    if gradient != NULL:
        feedforward_backward(net, w, j, 1, units, &signal, gradient)
    cdef Squares hidden = squares_of(units, net.hidden)
    keep_larger(&hidden.now, hidden.start)
    keep_larger(&terms.hidden_norm, root(hidden.now))
    keep_larger(&terms.hidden_change, share(root(hidden.change), hidden_reach))


cdef void measure_epoch_terms(
    const Network* net, SecantPack* w, Pack eta, double lam, double radius, Py_ssize_t stride,
    SecantPack* work, EpochTerms* terms,
) noexcept nogil:
    """`work` comes in at 0. Every sample is visited after each `stride` updates, and at the epoch's end."""
    cdef SecantPack* gradient = work
    cdef SecantPack* sums = gradient + net.size
    cdef SecantPack* units = sums + net.size
    cdef Pack zero = <Pack>0.0, one = <Pack>1.0
    cdef Pack rate = sample_rate(net, <Pack>lam), growth = one + rate
    # M_j of (5.14)–(5.16) is ceiling + pushes · C₄.
    cdef Pack ceiling = <Pack>radius, pushes = zero
    # The bracket of (5.8), and its sum of ‖r_ik‖ over η.
    cdef Pack hidden_reach = zero, hidden_deviation = zero
    cdef Pack distance = zero, hidden_planned, deviation, length, largest, whole
    cdef SecantPack secant_rate = <SecantPack>0.0
    cdef Squares block
    cdef Py_ssize_t outer = net.hidden + net.bias, done, unit, first, count, i, j
    secant_rate.value = rate
    for i in range(<Py_ssize_t>(sizeof(EpochTerms) // sizeof(Pack))):
        (<Pack*>terms)[i] = zero
    terms.outer_norm = root(squares_of(w, outer).start)
    terms.weight_norm = root(squares_of(w, net.size).start)

    for done in range(1, net.samples + 1):
        visit_sample(net, w, sample_at(net, done - 1), hidden_reach, units, gradient, terms)
        largest = zero
        for unit in range(net.hidden):
            keep_larger(&largest, squares_of(gradient + unit_offset(net, unit), net.width).now)
        keep_larger(&terms.hidden_push, root(largest) - UNDERFLOW)
        add_penalty(net, w, secant_rate, gradient)

        hidden_planned = deviation = largest = zero
        # The output layer is block −1.
        for unit in range(-1, net.hidden):
            first = 0 if unit < 0 else unit_offset(net, unit)
            count = outer if unit < 0 else net.width
            block = squares_of(gradient + first, count)
            length = root(block.change)
            deviation = deviation + block.change
            terms.deviation = terms.deviation + length
            terms.planned = terms.planned + root(block.start)
            terms.travel = terms.travel + root(block.now)
            for i in range(first, first + count):
                sums[i] = sums[i] + gradient[i]
                w[i].change = -eta * (sums[i].value + sums[i].change)
                gradient[i] = <SecantPack>0.0
            if unit >= 0:
                hidden_deviation = hidden_deviation + length
                length = root(squares_of(sums + first, count).start)
                hidden_planned = hidden_planned + (length + <Pack>UNDERFLOW)
                keep_larger(&largest, squares_of(w + first, count - net.free_bias).now)
        hidden_reach = eta * (hidden_planned + hidden_deviation)
        keep_larger(&terms.sample_curvature, share(root(deviation), distance))

        ceiling = ceiling * growth
        pushes = mad(pushes, growth, one)
        keep_larger(&terms.unit_norm, root(largest))
        keep_larger(&terms.needed_push, (root(largest) - ceiling) / pushes)
        keep_larger(&terms.outer_norm, root(squares_of(w, outer).now))
        block = squares_of(w, net.size)
        keep_larger(&terms.weight_norm, root(block.now))
        distance = root(block.change)

        if done == net.samples:
            for j in range(net.samples):
                visit_sample(net, w, j, hidden_reach, units, <SecantPack*>NULL, terms)
        elif done % stride == 0:
            for j in range(net.samples):
                visit_sample(net, w, j, hidden_reach, units, gradient, terms)
            add_penalty(net, w, <SecantPack>(2 * lam), gradient)
            whole = root(squares_of(gradient, net.size).change)
            keep_larger(&terms.gradient_change, whole - UNDERFLOW)
            keep_larger(&terms.curvature, share(whole, distance))
            clear(gradient, net.size)
        if stopped(net):
            return
