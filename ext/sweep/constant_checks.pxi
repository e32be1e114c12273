# Needs: numbers, numbers/functions/activation, support/problem, formulas/updates, formulas/vectors,
#   measure/step_constants, sweep/summary
#
# The largest C_m or γ_n of a sweep's runs, and the first step that fails the condition on the step size.
#
# The accurate constant costs about three steps. The difference form, or on short batch steps the slope form, is nearly
# free and good to a known width, so this estimate rules out the steps that cannot matter. Every accurate value audits
# its estimate, and after one miss the pack is done again with no estimates.

from libc.math cimport NAN

cdef extern from *:
    """
    #define ESTIMATE_WIDTH 0x1p-40
    #define AUDIT_SHARE 0x1p-7
    #define WIDEST_AUDITED 1e30
    #define SHARP_ENOUGH 1e-3
    """
    # The width, as a share of the terms that cancel; the share of the width that an estimate may be off by.
    const double ESTIMATE_WIDTH, AUDIT_SHARE, WIDEST_AUDITED
    # No narrower width is worth sharpening.
    const double SHARP_ENOUGH

cdef enum:
    AUDIT_PERIOD = 32
    CHECKPOINTS = 32


cdef void measure_accurately(const Network* network, Summary* summary, Entry* start) noexcept nogil:
    """The constant of the step from `start`, and for an epoch all that `measure_epoch` gives as well."""
    cdef Network net = network[0]
    cdef SecantPack* w = <SecantPack*>summary.rich_work
    cdef SecantPack* result = w + net.size
    cdef SecantPack eta = <SecantPack>0.0, lam = <SecantPack>0.0
    cdef Py_ssize_t i
    for i in range(net.size):
        w[i].value, w[i].change, w[i].remainder = start.weights[i], start.gradient[i] * -start.step_size, lam.value
    if summary.online:
        eta.value, lam.value = start.step_size, summary.lam
        online_constant(&net, w, eta, lam, result + 3, result)
        start.allowed, start.moves = result[1].value, result[2].value
    else:
        batch_constant(&net, w, result + 3, result)
    start.constant, start.accurate = result.value, True


cdef inline void admit(Summary* summary, Pack flag, Pack constant, Pack estimate, Pack width) noexcept nogil:
    """Count an accurate constant towards the largest, and audit its estimate."""
    cdef Pack audited = above(<Pack>WIDEST_AUDITED, width, flag)
    raise_to(summary.found + <int>CONSTANT, flag, constant)
    if summary.estimating and anywhere(audited - above(width * AUDIT_SHARE, magnitude(constant - estimate), audited)):
        summary.misled = True


cdef void set_slope_widths(const Network* net, Summary* summary) noexcept nogil:
    """From the sizes that F's third and second derivatives have where the weights are about 1."""
    cdef double steepest = max(1.0, steepness(&net.activation)) * max(1.0, steepness(&net.output)), reach
    cdef Py_ssize_t j
    summary.bending = summary.blurring = 0
    for j in range(net.samples):
        reach = steepest * steepest * (sum_of_squares(<double*>net.inputs + j * net.width, net.width) + net.hidden + 1)
        summary.bending += reach * root(reach)
        summary.blurring += reach * ESTIMATE_WIDTH


cdef inline void sharpen(
    const Network* net, Summary* summary, Entry* last, Entry* here, Pack scale, Pack* estimate, Pack* width
) noexcept nogil:
    """Take the slope form (∇F′ − ∇F)·Δw / (2‖Δw‖²) of C_m where its width is the smaller one.

    Its rounding grows like 1/‖Δw‖, where the difference form's grows like 1/‖Δw‖².
    """
    cdef Pack turn = <Pack>0.0
    cdef Py_ssize_t i
    for i in range(net.size):
        turn = mad(last.gradient[i] - here.gradient[i], last.gradient[i], turn)
    cdef Pack penalty = summary.lam * summary.eta * penalised_part(net, last.gradient, last.gradient_square)
    cdef Pack size = last.weight_square + last.error + <Pack>1.0
    cdef Pack narrow = size * root(last.moves) * mad(scale, summary.blurring, <Pack>summary.bending)
    keep(estimate, width[0] - narrow, (turn * 0.5 - penalty) * summary.eta * scale)
    keep(width, width[0] - narrow, narrow)


cdef inline void watch_constant(
    const Network* net, Summary* summary, Entry* last, Entry* here, Py_ssize_t step, Pack remainder, Pack noise
) noexcept nogil:
    cdef Candidate* candidate = &summary.candidate
    cdef Pack* unmet_step = summary.found + <int>UNMET_STEP
    cdef Pack one = <Pack>1.0, zero = <Pack>0.0, counts = here.alive, distance = zero, untested = zero
    cdef Py_ssize_t i
    if not summary.online:
        for i in range(net.size):
            distance = distance + magnitude(here.weights[i] - last.weights[i])
        counts = above(distance, zero, counts)
        untested = not_yet(unmet_step[0], counts)
        remainder = remainder - summary.lam * last.step_size * last.step_size * penalised_part(
            net, last.gradient, last.gradient_square
        )
    cdef Pack scale = one / last.moves
    cdef Pack estimate = remainder * scale, width = noise * scale
    if not summary.online and any_above(width, <Pack>SHARP_ENOUGH):
        sharpen(net, summary, last, here, scale, &estimate, &width)
    cdef Pack highest = estimate + width, reached = summary.found[<int>CONSTANT]
    raise_to(&reached, one, candidate.estimate - candidate.width)
    cdef Pack doubtful = counts - above(reached, highest, counts)
    cdef Pack leads = above(estimate - width, candidate.estimate + candidate.width, doubtful)
    if anywhere(leads):
        for i in range(net.size):
            keep(candidate.weights + i, leads, last.weights[i])
        keep(&candidate.step_size, leads, last.step_size)
        keep(&candidate.estimate, leads, estimate)
        keep(&candidate.width, leads, width)
    doubtful = doubtful - leads + untested - above(one, summary.eta * (highest + summary.lam), untested)
    summary.crowded = anywhere(doubtful if summary.estimating else counts)
    if not last.accurate and (summary.crowded or step % AUDIT_PERIOD == 0):
        measure_accurately(net, summary, last)
    if last.accurate:
        admit(summary, counts, last.constant, estimate, width)
        # η(C + λ) ≥ 1: the double before 1 turns that into a strict test.
        untested = above(summary.eta * (last.constant + summary.lam), <Pack>(1 - UNIT_ROUNDOFF), untested)
        keep(unmet_step, untested, <Pack><double>step)


cdef void measure_epoch(const Network* network, Summary* summary, Entry* here) noexcept nogil:
    """B_n and A_n/(η_n B_n), with the bits that `online_constant` gives them, for a fraction of its cost."""
    cdef Network net = network[0]
    cdef Pack* sums = summary.work + 2 * net.hidden
    cdef Pack eta = here.step_size
    cdef Pack squares = sum_slopes(&net, here.weights, eta, sample_rate(&net, summary.lam), summary.work, sums)
    here.moves = eta * eta * squares
    here.allowed = where_positive(
        here.moves - SMALLEST_SQUARES, eta * sum_of_squares(sums, net.size) / here.moves, <Pack>NAN
    )


cdef void take_epoch(const Network* network, Summary* summary, Pack* weights, Pack* step_size) noexcept nogil:
    cdef Network net = network[0]
    online_epoch(&net, weights, step_size[0], summary.lam, summary.work)


cdef void find_unmet_epoch(const Network* net, Summary* summary, Entry* here, Py_ssize_t stride) noexcept nogil:
    """(5.11) is judged with the largest γ, known only now, so each run retraces the stretch where it first fails."""
    cdef Pack* found = summary.found
    cdef Pack one = <Pack>1.0, first = <Pack>-1.0, fails
    cdef double* firsts = <double*>&first
    cdef double* etas = <double*>&summary.eta
    cdef double* betas = <double*>&summary.beta
    cdef double* step_sizes = <double*>&here.step_size
    cdef Py_ssize_t stretch, epoch, lane, i
    for stretch in range(blocks(summary.steps, stride)):
        lower_to(found + <int>LEAST_ALLOWED, one, summary.least_allowed[stretch])
        fails = above(found[<int>CONSTANT], summary.least_allowed[stretch], not_yet(first, one))
        keep(&first, fails, <Pack><double>(stretch * stride))
        for i in range(net.size):
            keep(here.weights + i, fails, summary.checkpoints[stretch * net.size + i])
    cdef Pack sought = one - not_yet(first, one)
    for epoch in range(stride):
        if not anywhere(sought) or stopped(net):
            return
        for lane in range(PACK_LANES):
            step_sizes[lane] = epoch_step_size(etas[lane], betas[lane], firsts[lane] + epoch)
        measure_epoch(net, summary, here)
        fails = above(found[<int>CONSTANT], here.allowed, sought)
        keep(found + <int>UNMET_STEP, fails, first + <Pack><double>epoch)
        sought = sought - fails
        take_epoch(net, summary, here.weights, &here.step_size)
