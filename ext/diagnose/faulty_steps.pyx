"""Steps of rules that resemble the papers' own, by which a faulty training loop is diagnosed.

`rule` is a pgdverify.claims.diagnosis.rules.Rule. Each row of `weights` takes one step, in place.
"""

from libc.stdint cimport uint64_t

include "numbers/sets/floating.pxi"
include "formulas/updates.pxi"

cdef enum Slip:
    NO_SLIP
    NO_HIDDEN_DERIVATIVE
    NO_OUTPUT_DERIVATIVE
    OUTPUT_LAYER_FIRST

cdef struct Update:
    const double* scales   # of the data gradient, one a weight
    const double* rates    # of the decay
    const double* offsets
    double* velocity
    double momentum
    bint nesterov
    bint velocity_has_eta
    bint decay_outside
    bint decay_without_eta


cdef inline Update unpack_update(rule, terms, velocity, Py_ssize_t size) except *:
    cdef Update how
    how.scales = doubles(terms, 3 * size)
    how.rates = how.scales + size
    how.offsets = how.rates + size
    how.velocity = writable(velocity, size)
    how.momentum = rule.momentum
    how.nesterov = rule.nesterov
    how.velocity_has_eta = rule.velocity_has_eta
    how.decay_without_eta = rule.decay_without_eta
    how.decay_outside = rule.decay_outside or rule.decay_without_eta
    return how


cdef inline void update(
    Update how, double* w, const double* gradient, double eta, Py_ssize_t first, Py_ssize_t end
) noexcept nogil:
    cdef double early = eta if how.velocity_has_eta else 1.0, late = 1.0 if how.velocity_has_eta else eta
    cdef double inside = not how.decay_outside
    cdef double outside = 1.0 if how.decay_without_eta else eta * how.decay_outside
    cdef double decay, direction
    cdef Py_ssize_t i
    for i in range(first, end):
        decay = how.rates[i] * half_slope(w[i])
        direction = early * (how.scales[i] * gradient[i] + how.offsets[i] + inside * decay)
        if how.momentum != 0:
            how.velocity[i] = how.momentum * how.velocity[i] + direction
            direction = direction + how.momentum * how.velocity[i] if how.nesterov else how.velocity[i]
        w[i] = w[i] - (late * direction + outside * decay)


cdef inline double forward(
    const Network* net, double* w, Py_ssize_t j, double* units, int slip
) noexcept nogil:
    """Sample j's signal, with `units` ready for the backward pass."""
    cdef double signal
    cdef double residual = feedforward_forward(net, w, j, units, &signal)
    cdef Py_ssize_t i
    if slip == NO_HIDDEN_DERIVATIVE:
        for i in range(net.hidden):
            units[net.hidden + i] = 1.0
    return residual if slip == NO_OUTPUT_DERIVATIVE else signal


def batch_steps(rule, terms, weights, gradients, step_sizes, velocity):
    """`gradients` are those of the data error. The velocity passes from each row to the next."""
    cdef Py_ssize_t count = len(weights), size = len(velocity), row
    cdef Update how = unpack_update(rule, terms, velocity, size)
    cdef double* w = writable(weights, count * size)
    cdef const double* gradient = doubles(gradients, count * size)
    cdef const double* eta = doubles(step_sizes, count)
    for row in range(count):
        update(how, w + row * size, gradient + row * size, eta[row], 0, size)


def epochs(network, rule, terms, weights, step_sizes, velocity, double noise, uint64_t seed, stop):
    """Between two samples, each weight is moved up or down by the share `noise` of itself."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t count = len(weights), row, j, i
    cdef Update how = unpack_update(rule, terms, velocity, net.size)
    cdef double* rows = writable(weights, count * net.size)
    cdef const double* first_eta = doubles(step_sizes, count)
    cdef double growth = rule.beta if rule.per_sample else 0.0, eta, signal
    cdef int slip = rule.slip
    cdef Py_ssize_t ahead = unit_offset(&net, 0) if slip == OUTPUT_LAYER_FIRST else 0
    cdef Scratch scratch = Scratch()
    cdef double* gradient = <double*>scratch.take(net.size + 2 * net.hidden, sizeof(double))
    cdef double* units = gradient + net.size
    cdef double* w
    with nogil:
        for row in range(count):
            w = rows + row * net.size
            for j in range(net.samples):
                if j and noise != 0:
                    for i in range(net.size):
                        # Knuth's MMIX generator.
                        seed = seed * 6364136223846793005ULL + 1442695040888963407ULL
                        w[i] = w[i] + w[i] * noise * (2.0 * (seed >> 63) - 1.0)
                eta = epoch_step_size(first_eta[row], growth, j)
                signal = forward(&net, w, j, units, slip)
                if ahead:
                    clear(gradient, net.size)
                    feedforward_backward(&net, w, j, 1, units, &signal, gradient)
                    update(how, w, gradient, eta, 0, ahead)
                clear(gradient, net.size)
                feedforward_backward(&net, w, j, 1, units, &signal, gradient)
                update(how, w, gradient, eta, ahead, net.size)
                if stopped(&net):
                    break


def data_gradients(network, rule, states, results, stop):
    """What the rule takes for ∇F at each state, added to `results`."""
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t count = len(states), row, j
    cdef double* rows = <double*>doubles(states, count * net.size)
    cdef double* out = writable(results, count * net.size)
    cdef double feedback = rule.feedback, state, weight
    cdef int slip = rule.slip
    cdef Scratch scratch = Scratch()
    cdef double* work = <double*>scratch.take(workspace(&net, True), sizeof(double))
    cdef double* inputs = <double*>net.inputs
    cdef double* targets = <double*>net.targets
    cdef double* gradient
    cdef double* w
    with nogil:
        for row in range(count):
            w, gradient = rows + row * net.size, out + row * net.size
            if stopped(&net):
                break
            if net.hidden:
                for j in range(net.samples):
                    state = forward(&net, w, j, work, slip)
                    feedforward_backward(&net, w, j, 1, work, &state, gradient)
            else:
                state, weight = 0.0, feedback * w[0]
                recurrent_forward(&net, w, inputs, targets, net.samples, &state, work, 1)
                # The backward pass reads no weight but the feedback.
                recurrent_backward(&net, &weight, inputs, targets, net.samples, <double>0.0, work, 1, gradient)
