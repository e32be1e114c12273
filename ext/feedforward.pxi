# The p-q-1 network of Shao, Wu and Liu: one sample's output (2.1) and its share of the gradient (2.3).
#
# The including module defines the fused type `real` and
# `real activate(const Activation* g, real x, real* derivative)`.

cdef enum:
    # The output's sum runs in this many chains on every instruction set, so its bits do not depend on one.
    CHAINS = 8


cdef inline Py_ssize_t unit_offset(const Network* net, Py_ssize_t unit) noexcept nogil:
    """Where a hidden unit's weights start."""
    return net.hidden + net.bias + unit * net.width


cdef inline real output_sum(const Network* net, real* w, real bias, real* hidden) noexcept nogil:
    """w₀·G + bias."""
    cdef real chain[CHAINS]
    cdef real total = bias
    cdef Py_ssize_t whole = net.hidden // CHAINS, i, c
    if whole:
        for c in range(CHAINS):
            chain[c] = w[c] * hidden[c]
        for i in range(1, whole):
            for c in range(CHAINS):
                chain[c] = mad(w[i * CHAINS + c], hidden[i * CHAINS + c], chain[c])
        total = total + (
            ((chain[0] + chain[4]) + (chain[2] + chain[6])) + ((chain[1] + chain[5]) + (chain[3] + chain[7]))
        )
    for i in range(whole * CHAINS, net.hidden):
        total = mad(w[i], hidden[i], total)
    return total


cdef inline real output_bias(const Network* net, real* w) noexcept nogil:
    if net.bias:
        return w[net.hidden]
    return <real>0.0


cdef inline real hidden_signal(real signal, real output_weight, real derivative) noexcept nogil:
    """What reaches a hidden unit of the output's signal g_j′."""
    return signal * (output_weight * derivative)


cdef inline real unit_sum(const Network* net, real* unit, const double* x) noexcept nogil:
    cdef real total = unit[0] * x[0]
    cdef Py_ssize_t a
    for a in range(1, net.width):
        total = mad(unit[a], x[a], total)
    return total


cdef inline void activate_all(
    const Activation* g, real* values, real* derivatives, Py_ssize_t count
) noexcept nogil:
    """Replace each value with its g. A loop to themselves lets the processor overlap successive activations."""
    cdef real derivative
    cdef Py_ssize_t i
    for i in range(count):
        values[i] = activate(g, values[i], &derivative)
        derivatives[i] = derivative


cdef inline void hidden_layer(
    const Network* net, real* layer, Py_ssize_t count, Py_ssize_t j, real* outputs, real* derivatives
) noexcept nogil:
    """G and g′ at sample j, for `count` units whose weights lie one after another in `layer`."""
    cdef Py_ssize_t i
    for i in range(count):
        outputs[i] = unit_sum(net, layer + i * net.width, net.inputs + j * net.width)
    activate_all(&net.activation, outputs, derivatives, count)


cdef inline real output_residual(const Network* net, real total, Py_ssize_t j, real* signal) noexcept nogil:
    """Sample j's residual and its signal g_j′, from the output's sum."""
    cdef real derivative
    cdef real residual = activate(&net.output, total, &derivative) - net.targets[j]
    signal[0] = residual * derivative
    return residual


cdef inline real feedforward_forward(
    const Network* net, real* w, Py_ssize_t j, real* units, real* signal
) noexcept nogil:
    """Sample j's residual, and its signal g_j′. `units` receives the q hidden outputs, then their g′."""
    hidden_layer(net, w + unit_offset(net, 0), net.hidden, j, units, units + net.hidden)
    return output_residual(net, output_sum(net, w, output_bias(net, w), units), j, signal)


cdef inline void feedforward_backward(
    const Network* net, real* w, Py_ssize_t j, real* units, real signal, real* gradient
) noexcept nogil:
    """Add sample j's share to `gradient`, scaled as `signal` is."""
    cdef const double* x = net.inputs + j * net.width
    cdef Py_ssize_t i, a
    cdef real* unit
    cdef real delta
    for i in range(net.hidden):
        delta = hidden_signal(signal, w[i], units[net.hidden + i])
        gradient[i] = mad(signal, units[i], gradient[i])
        unit = gradient + unit_offset(net, i)
        for a in range(net.width):
            unit[a] = mad(delta, x[a], unit[a])
    if net.bias:
        gradient[net.hidden] = gradient[net.hidden] + signal
