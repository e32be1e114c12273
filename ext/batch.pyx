"""Batch gradient descent with a penalty, on either model. With no steps, it evaluates E and ∇E."""

from libc.string cimport memcpy

include "floating.pxi"
include "updates.pxi"
include "history.pxi"
include "unit_lanes.pxi"
include "unit_gradient.pxi"
include "time_lanes.pxi"

LANES = PACK_LANES

cdef enum Layout:
    SCALARS
    TIME_IN_LANES
    UNITS_IN_LANES

cdef enum:
    # Up to this width, a lone recurrent run keeps its weights in registers.
    SMALL_WIDTH = 8


def train_packed(network, job, stop):
    """Train the job's runs side by side in lanes."""
    train_packs(network, job, stop, False)


def train_each(network, task, stop):
    """Train the job's runs one after another, each with the lanes to itself."""
    cdef Network net = unpack(network, stop)
    cdef Job job = unpack_job(task, &net)
    cdef Scratch scratch = Scratch()
    cdef double* gradient = <double*>scratch.take(net.size, sizeof(double))
    cdef Layout layout
    cdef void* work
    cdef Timeline line
    cdef Py_ssize_t run
    if net.hidden:
        layout, work = UNITS_IN_LANES, scratch.take(unit_gradient_workspace(&net), sizeof(double))
    elif network.timeline is not None:
        line = prepare_timeline(&net, network, scratch)
        layout, work = TIME_IN_LANES, &line
    else:
        layout, work = SCALARS, scratch.take(workspace(&net, True), sizeof(double))
    with nogil:
        for run in range(job.runs):
            if layout != SCALARS or not train_small(&net, &job, run, gradient, <double*>work):
                train_one(&net, &job, run, job.weights + run * net.size, gradient, layout, work)
            if job.gradients != NULL:
                memcpy(job.gradients + run * net.size, gradient, net.size * sizeof(double))


cdef inline void train_one(
    const Network* net, const Job* job, Py_ssize_t run, double* w, double* gradient, Layout layout, void* work
) noexcept nogil:
    cdef double values[<int>QUANTITIES]
    cdef double squares, eta = job.eta[run], lam = job.lam[run]
    cdef Py_ssize_t entry, i
    for entry in range(job.entries):
        if layout == SCALARS:
            squares = recurrent_squares(net, w, gradient, <double*>work)
        elif layout == TIME_IN_LANES:
            squares = timeline_squares(net, <Timeline*>work, w, gradient)
        elif fills_packs(net):
            squares = unit_squares(net, w, gradient, <Pack*>work)
        else:
            squares = unit_squares(net, w, gradient, <Vector*>work)
        record(net, w, lam, squares, gradient, &values[0], 1)
        write_entries(job, &values[0], 1, run, entry, 1)
        if job.path != NULL:
            for i in range(net.size):
                job.path[entry * net.size + i] = w[i]
        if entry == job.steps or stopped(net):
            break
        batch_step(net, w, gradient, eta)


cdef inline void train_at_width(
    const Network* network, const Job* job, Py_ssize_t run, double* last_gradient, double* work,
    Py_ssize_t width,
) noexcept nogil:
    """`train_one` where the compiler knows the width, and that there is one segment."""
    cdef Network net = network[0]
    cdef double w[SMALL_WIDTH + 1]
    cdef double gradient[SMALL_WIDTH + 1]
    cdef Py_ssize_t i
    net.width, net.size, net.hidden, net.segment = width, width + 1, 0, net.samples
    for i in range(net.size):
        w[i] = job.weights[run * net.size + i]
    train_one(&net, job, run, w, gradient, SCALARS, work)
    for i in range(net.size):
        job.weights[run * net.size + i] = w[i]
        last_gradient[i] = gradient[i]


cdef bint train_small(
    const Network* net, const Job* job, Py_ssize_t run, double* gradient, double* work
) noexcept nogil:
    """Train a recurrent run of any width up to SMALL_WIDTH; False if this is not one."""
    if net.samples > net.segment or net.width > SMALL_WIDTH:
        return False
    if net.width == 1:
        train_at_width(net, job, run, gradient, work, 1)
    elif net.width == 2:
        train_at_width(net, job, run, gradient, work, 2)
    elif net.width == 3:
        train_at_width(net, job, run, gradient, work, 3)
    elif net.width == 4:
        train_at_width(net, job, run, gradient, work, 4)
    elif net.width == 5:
        train_at_width(net, job, run, gradient, work, 5)
    elif net.width == 6:
        train_at_width(net, job, run, gradient, work, 6)
    elif net.width == 7:
        train_at_width(net, job, run, gradient, work, 7)
    else:
        train_at_width(net, job, run, gradient, work, SMALL_WIDTH)
    return True
