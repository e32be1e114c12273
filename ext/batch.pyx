"""Batch gradient descent with a penalty, on either model. With no steps, it evaluates E and ∇E."""

include "floating.pxi"
include "updates.pxi"
include "tiles.pxi"
include "history.pxi"
include "unit_lanes.pxi"
include "unit_gradient.pxi"
include "time_lanes.pxi"

LANES = PACK_LANES

cdef enum Layout:
    SAMPLE_BY_SAMPLE
    TIME_IN_LANES
    TILES

cdef enum:
    # Up to this width, a recurrent neuron's loops are unrolled and its gradient stays in registers.
    SMALL_WIDTH = 8


def train_packed(network, task, stop):
    """Train the job's runs side by side in lanes."""
    cdef Network net = unpack(network, stop)
    cdef Job job = unpack_job(task, &net)
    cdef Scratch scratch = Scratch()
    cdef Pack* w = <Pack*>scratch.take(2 * net.size, sizeof(Pack))
    cdef void* work = scratch.take(pack_workspace(&net) if net.hidden else workspace(&net, True), sizeof(Pack))
    with nogil:
        train_all(&net, &job, w, TILES if net.hidden else SAMPLE_BY_SAMPLE, work)


def train_each(network, task, stop):
    """Train the job's runs one after another, each with the lanes to itself."""
    cdef Network net = unpack(network, stop)
    cdef Job job = unpack_job(task, &net)
    cdef Scratch scratch = Scratch()
    cdef double* w = <double*>scratch.take(2 * net.size, sizeof(double))
    cdef Layout layout
    cdef void* work
    cdef Timeline line
    if net.hidden:
        layout, work = TILES, scratch.take(unit_gradient_workspace(&net), sizeof(double))
    elif network.timeline is not None:
        line = prepare_timeline(&net, network, scratch)
        layout, work = TIME_IN_LANES, &line
    else:
        layout, work = SAMPLE_BY_SAMPLE, scratch.take(workspace(&net, True), sizeof(double))
    with nogil:
        train_all(&net, &job, w, layout, work)


cdef void train_all(const Network* net, const Job* job, datum* w, Layout layout, void* work) noexcept nogil:
    """`w` has room for the weights and the gradient."""
    cdef bint small = layout == SAMPLE_BY_SAMPLE and net.samples <= net.segment and net.width <= SMALL_WIDTH
    cdef Py_ssize_t run = 0
    cdef datum eta, lam
    while run < job.runs and not stopped(net):
        load_runs(net, job, run, w, &eta, &lam)
        if small:
            descend_small(net, job, run, w, &eta, &lam, work)
        else:
            descend(net, job, run, w, w + net.size, eta, lam, layout, work)
        store_runs(net, job, run, w, w + net.size)
        run += lanes_of(w)


cdef inline datum squares_in_layout(
    const Network* net, datum* w, datum* gradient, Layout layout, void* work
) noexcept nogil:
    if layout == SAMPLE_BY_SAMPLE:
        return recurrent_squares(net, w, gradient, <datum*>work)
    if datum is Pack:
        return pack_squares(net, w, gradient, <Pack*>work)
    else:
        if layout == TIME_IN_LANES:
            return timeline_squares(net, <Timeline*>work, w, gradient)
        if fills_packs(net):
            return unit_squares(net, w, gradient, <Pack*>work)
        return unit_squares(net, w, gradient, <Vector*>work)


cdef inline void descend(
    const Network* net, const Job* job, Py_ssize_t run, datum* w, datum* gradient, datum eta, datum lam,
    Layout layout, void* work,
) noexcept nogil:
    cdef datum buffer[BUFFER_NUMBERS]
    cdef datum squares
    cdef Py_ssize_t entry, i
    for entry in range(job.entries):
        squares = squares_in_layout(net, w, gradient, layout, work)
        record(net, job, run, entry, w, lam, squares, gradient, &buffer[0])
        if datum is double:
            if job.path != NULL:
                for i in range(net.size):
                    job.path[entry * net.size + i] = w[i]
        if entry == job.steps or stopped(net):
            break
        batch_step(net, w, gradient, eta)


cdef inline void descend_at_width(
    const Network* network, const Job* job, Py_ssize_t run, datum* state, datum* eta, datum* lam, void* work,
    Py_ssize_t width,
) noexcept nogil:
    """`descend` where the compiler knows the width, and that there is one segment."""
    cdef Network net = network[0]
    cdef datum w[SMALL_WIDTH + 1]
    cdef datum gradient[SMALL_WIDTH + 1]
    cdef Py_ssize_t i
    net.width, net.size, net.hidden, net.segment = width, width + 1, 0, net.samples
    for i in range(net.size):
        w[i] = state[i]
    descend(&net, job, run, &w[0], &gradient[0], eta[0], lam[0], SAMPLE_BY_SAMPLE, work)
    for i in range(net.size):
        state[i] = w[i]
        state[net.size + i] = gradient[i]


cdef void descend_small(
    const Network* net, const Job* job, Py_ssize_t run, datum* state, datum* eta, datum* lam, void* work
) noexcept nogil:
    if net.width == 1:
        descend_at_width(net, job, run, state, eta, lam, work, 1)
    elif net.width == 2:
        descend_at_width(net, job, run, state, eta, lam, work, 2)
    elif net.width == 3:
        descend_at_width(net, job, run, state, eta, lam, work, 3)
    elif net.width == 4:
        descend_at_width(net, job, run, state, eta, lam, work, 4)
    elif net.width == 5:
        descend_at_width(net, job, run, state, eta, lam, work, 5)
    elif net.width == 6:
        descend_at_width(net, job, run, state, eta, lam, work, 6)
    elif net.width == 7:
        descend_at_width(net, job, run, state, eta, lam, work, 7)
    else:
        descend_at_width(net, job, run, state, eta, lam, work, SMALL_WIDTH)
