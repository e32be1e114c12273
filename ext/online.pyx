"""The online gradient method with a penalty, on the feed-forward network."""

include "floating.pxi"
include "updates.pxi"
include "tiles.pxi"
include "history.pxi"
include "unit_lanes.pxi"

cdef enum:
    # Larger networks have latency to spare, and need the first-level cache for one pack.
    MOST_WEIGHTS_TOGETHER = 64

# The arguments of `follow`.
cdef struct Course:
    double* path
    Py_ssize_t entries, first
    double eta, beta, lam


def train_packed(network, task, stop):
    """Train the job's runs side by side in lanes."""
    cdef Network net = unpack(network, stop)
    cdef Job job = unpack_job(task, &net)
    cdef Scratch scratch = Scratch()
    cdef Pack* w = <Pack*>scratch.take(MOST_TOGETHER * net.size, sizeof(Pack))
    cdef Pack* gradient = <Pack*>scratch.take(net.size, sizeof(Pack))
    cdef Pack* work = <Pack*>scratch.take(pack_workspace(&net), sizeof(Pack))
    cdef Pack* buffers = <Pack*>scratch.take(MOST_TOGETHER * BUFFER_NUMBERS, sizeof(Pack))
    cdef Py_ssize_t together = MOST_TOGETHER if net.size <= MOST_WEIGHTS_TOGETHER else 1, run = 0, count
    with nogil:
        while run < job.runs:
            count = min(together, blocks(job.runs - run, PACK_LANES))
            train_packs(&net, &job, run, count, w, gradient, work, buffers)
            run += count * PACK_LANES


cdef void train_packs(
    const Network* network, const Job* job, Py_ssize_t first_run, Py_ssize_t count, Pack* weights,
    Pack* gradient, Pack* work, Pack* buffers,
) noexcept nogil:
    cdef Network net = network[0]
    cdef Pack first_etas[MOST_TOGETHER]
    cdef Pack etas[MOST_TOGETHER]
    cdef Pack lams[MOST_TOGETHER]
    cdef Pack* w
    cdef Py_ssize_t entry, pack
    for pack in range(count):
        w = weights + pack * net.size
        load_runs(&net, job, first_run + pack * PACK_LANES, w, first_etas + pack, lams + pack)
    for entry in range(job.entries):
        for pack in range(count):
            w = weights + pack * net.size
            etas[pack] = epoch_step_size(first_etas[pack], <Pack>job.beta, job.first + entry)
            record(
                &net, job, first_run + pack * PACK_LANES, entry, w, lams[pack],
                pack_squares(network, w, gradient, work), gradient, buffers + pack * BUFFER_NUMBERS,
            )
        if entry == job.steps or stopped(&net):
            break
        pack_epochs(network, count, weights, etas, lams, work)
    for pack in range(count):
        store_runs(network, job, first_run + pack * PACK_LANES, weights + pack * net.size, <Pack*>NULL)


cdef void pack_epochs(
    const Network* network, Py_ssize_t count, Pack* weights, Pack* etas, Pack* lams, Pack* work
) noexcept nogil:
    cdef Network net = network[0]
    online_epochs(&net, count, weights, etas, lams, work)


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
    cdef Course course = Course(rows, entries, first, eta, beta, lam)
    with nogil:
        if net.hidden < VECTOR_LANES:
            follow_few_units(&net, &course, <Vector*>work)
        elif fills_packs(&net):
            follow_many_units(&net, &course, <Pack*>work)
        else:
            follow_many_units(&net, &course, <Vector*>work)


cdef void follow_few_units(const Network* network, const Course* course, Vector* spread) noexcept nogil:
    """The hidden outputs never leave their register, which shortens the chain from sample to sample."""
    cdef Network net = network[0]
    cdef Vector outputs, derivatives
    follow_units(&net, course[0], 1, spread, &outputs, &derivatives, True)


cdef void follow_many_units(const Network* network, const Course* course, units* spread) noexcept nogil:
    cdef Network net = network[0]
    cdef Py_ssize_t count = unit_blocks(&net, spread)
    cdef units* outputs = spread + count * (net.width + 1)
    follow_units(&net, course[0], count, spread, outputs, outputs + count, False)


cdef inline double short_output_sum(
    const Network* net, double* w, double total, double* outputs
) noexcept nogil:
    """`output_sum` of fewer units than CHAINS, in a loop that the compiler can unroll."""
    cdef Py_ssize_t i
    for i in range(VECTOR_LANES - 1):
        if i == net.hidden:
            break
        total = mad(w[i], outputs[i], total)
    return total


cdef inline void follow_units(
    const Network* net, Course course, Py_ssize_t count, units* spread, units* outputs, units* derivatives,
    bint few,
) noexcept nogil:
    """`online_epoch` again and again, with the hidden units in `count` blocks of lanes."""
    cdef Py_ssize_t entry, position, turn, block
    cdef units* layer = spread + count
    cdef units total, derivative
    cdef double bias = output_bias(net, course.path), step, decay, output_total, move

    spread_units(net, course.path, spread)
    hidden_layer(net, layer, count, sample_at(net, 0), outputs, derivatives)
    for entry in range(1, course.entries):
        step = -epoch_step_size(course.eta, course.beta, course.first + entry - 1)
        decay = step * sample_rate(net, course.lam)
        for position in range(net.samples):
            if few:
                output_total = short_output_sum(net, <double*>spread, bias, <double*>outputs)
            else:
                output_total = output_sum(net, <double*>spread, bias, <double*>outputs)
            output_residual(net, output_total, sample_at(net, position), &move)
            move = move * step
            if net.bias:
                bias = updated_bias(net, bias, move, decay)
            for turn in range(count):
                # Going back and forth reuses the weights that are still in the first-level cache.
                block = count - 1 - turn if position & 1 else turn
                total = update_unit(
                    net, spread + block, layer + block * net.width, outputs[block], derivatives[block],
                    <units>move, <units>decay, inputs_at(net, position), inputs_at(net, position + 1),
                )
                outputs[block] = activate(&net.activation, total, &derivative)
                derivatives[block] = derivative
            if stopped(net):
                return
        collect_units(net, spread, bias, course.path + entry * net.size)
