"""The online gradient method with a penalty, on the feed-forward network."""

include "floating.pxi"
include "updates.pxi"
include "history.pxi"
include "unit_lanes.pxi"


def train_packed(network, job, stop):
    """Train the job's runs side by side in lanes."""
    train_packs(network, job, stop, True)


def step_sizes(double eta, double beta, epochs):
    """Replace each epoch number in the flat array `epochs` with its η_n."""
    cdef Py_ssize_t count = len(epochs), i
    cdef double* values = doubles(epochs, count)
    for i in range(count):
        values[i] = epoch_step_size(eta, beta, values[i])


def follow(network, path, Py_ssize_t first, double eta, double beta, double lam, stop):
    """Fill each later row of `path` with one more epoch, from row 0, which stands at entry `first`.

    One run's updates form a single chain, so E and ∇E are left to a pass that takes many epochs at once.
    """
    cdef Network net = unpack(network, stop)
    cdef Py_ssize_t entries = len(path)
    cdef double* rows = doubles(path, entries * net.size)
    cdef Scratch scratch = Scratch()
    cdef void* work = scratch.take(padded_units(&net) * (net.width + 3), sizeof(double))
    with nogil:
        if fills_packs(&net):
            follow_units(&net, rows, entries, first, eta, beta, lam, <Pack*>work)
        else:
            follow_units(&net, rows, entries, first, eta, beta, lam, <Vector*>work)


cdef void follow_units(
    const Network* network, double* path, Py_ssize_t entries, Py_ssize_t first, double eta, double beta,
    double lam, units* spread,
) noexcept nogil:
    """`online_epoch` with the hidden units in lanes, and each update fused with the next sample's forward pass."""
    cdef Network net = network[0]
    cdef Py_ssize_t count = unit_blocks(&net, spread), entry, position, turn, block, j, a
    cdef units* hidden = spread + count * (net.width + 1)
    cdef units* derivatives = hidden + count
    cdef units* unit
    cdef units total, rate, signals, delta
    cdef const double* x
    cdef const double* upcoming = net.inputs + sample_at(&net, 0) * net.width
    cdef double bias = output_bias(&net, path), step, decay, derivative, residual, signal

    spread_units(&net, path, spread)
    for block in range(count):
        total = <units>0.0
        for a in range(net.width):
            total = mad(spread[count + block * net.width + a], upcoming[a], total)
        hidden[block] = activate(&net.activation, total, derivatives + block)

    for entry in range(1, entries):
        step = -epoch_step_size(eta, beta, first + entry - 1)
        decay = step * sample_rate(&net, lam)
        rate = <units>decay
        for position in range(net.samples):
            j = sample_at(&net, position)
            x = upcoming
            upcoming = net.inputs + sample_at(&net, position + 1 if position + 1 < net.samples else 0) * net.width
            signal = output_sum(&net, <double*>spread, bias, <double*>hidden)
            residual = activate(&net.output, signal, &derivative) - net.targets[j]
            signal = residual * derivative * step
            signals = <units>signal
            if net.bias:
                bias = (bias if net.free_bias else penalised(bias, decay, bias)) + signal
            for turn in range(count):
                # Going back and forth reuses the weights that are still in the first-level cache.
                block = count - 1 - turn if position & 1 else turn
                delta = hidden_signal(signals, spread[block], derivatives[block])
                spread[block] = mad(signals, hidden[block], penalised(spread[block], rate, spread[block]))
                unit = spread + count + block * net.width
                total = update_unit(&net, unit, delta, rate, x, upcoming)
                hidden[block] = activate(&net.activation, total, derivatives + block)
            if stopped(&net):
                return
        collect_units(&net, spread, bias, path + entry * net.size)


cdef inline units update_unit(
    const Network* net, units* unit, units delta, units rate, const double* x, const double* upcoming
) noexcept nogil:
    """Update a block's input weights for sample `x`, and return their sum over the upcoming sample."""
    cdef units total = <units>0.0, weight
    cdef Py_ssize_t decayed = net.width - net.free_bias, a
    for a in range(decayed):
        weight = mad(delta, x[a], penalised(unit[a], rate, unit[a]))
        unit[a] = weight
        total = mad(weight, upcoming[a], total)
    if net.free_bias:
        weight = mad(delta, x[decayed], unit[decayed])
        unit[decayed] = weight
        total = mad(weight, upcoming[decayed], total)
    return total
