# The two methods' steps. The including module defines `floating` and includes objective.pxi.

cdef inline void batch_step(const Network* net, floating* w, floating* gradient, floating eta) noexcept nogil:
    """(6) and (7) of Ding and Wang."""
    cdef Py_ssize_t i
    for i in range(net.size):
        w[i] = mad(-eta, gradient[i], w[i])


cdef inline floating epoch_step_size(floating eta, floating beta, double epoch) noexcept nogil:
    """(2.5) of Shao, Wu and Liu, in a closed form that gives η₀ exactly."""
    return eta / mad(eta * beta, epoch, <floating>1.0)


cdef inline floating sample_rate(const Network* net, floating lam) noexcept nogil:
    """2λ/J: each sample's share of the penalty's gradient in (2.4)."""
    return lam * (2.0 / net.samples)


cdef inline Py_ssize_t sample_at(const Network* net, Py_ssize_t position) noexcept nogil:
    """The sample that an epoch presents at this position: the paper's order is fixed."""
    return position


cdef inline void online_epoch(
    const Network* net, floating* w, floating eta, floating lam, floating* units
) noexcept nogil:
    """(2.4) for each sample in turn, with both layers updated from the same weights."""
    cdef floating decay = -eta * sample_rate(net, lam), signal
    cdef Py_ssize_t position, j
    for position in range(net.samples):
        j = sample_at(net, position)
        feedforward_forward(net, w, j, units, &signal)
        feedforward_backward(net, w, j, units, signal * -eta, w, &decay)
        if stopped(net):
            return
