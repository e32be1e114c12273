# Needs: numbers, support/arguments, support/problem, support/scratch, formulas/objective, formulas/updates,
#   train/job, train/tuned/sequence_lanes, train/tuned/tiles, step_packs from the module
#
# Training runs side by side in lanes. `step_packs` is the method.

cdef enum:
    # Larger networks have latency to spare, and need the first-level cache for one pack.
    MOST_WEIGHTS_TOGETHER = 64

# Up to MOST_TOGETHER packs of runs, whose arrays lie one after another.
cdef struct Packs:
    Py_ssize_t count
    Pack* weights
    Pack* gradients
    Pack* etas
    Pack* lams
    Pack* buffers
    Pack* work


def train_packed(network, task, stop):
    """Train the job's runs side by side in lanes."""
    cdef Network net = unpack(network, stop)
    cdef Job job = unpack_job(task, &net)
    cdef Py_ssize_t together = MOST_TOGETHER if net.size <= MOST_WEIGHTS_TOGETHER else 1, run = 0
    cdef Py_ssize_t room = pack_workspace(&net) if net.hidden else together * workspace(&net, True)
    cdef Scratch scratch = Scratch()
    cdef Packs packs
    packs.weights = <Pack*>scratch.take(together * net.size, sizeof(Pack))
    packs.gradients = <Pack*>scratch.take(together * net.size, sizeof(Pack))
    packs.etas = <Pack*>scratch.take(together, sizeof(Pack))
    packs.lams = <Pack*>scratch.take(together, sizeof(Pack))
    packs.buffers = <Pack*>scratch.take(together * BUFFER_NUMBERS, sizeof(Pack))
    packs.work = <Pack*>scratch.take(room, sizeof(Pack))
    with nogil:
        while run < job.runs and not stopped(&net):
            packs.count = min(together, blocks(job.runs - run, PACK_LANES))
            train_packs(&net, &job, run, packs)
            run += packs.count * PACK_LANES


cdef void train_packs(const Network* network, const Job* job, Py_ssize_t first_run, Packs packs) noexcept nogil:
    cdef Network net = network[0]
    cdef Pack squares[MOST_TOGETHER]
    cdef Pack* w
    cdef Pack* gradient
    cdef Py_ssize_t entry, pack
    for pack in range(packs.count):
        w = packs.weights + pack * net.size
        load_runs(&net, job, first_run + pack * PACK_LANES, w, packs.etas + pack, packs.lams + pack)
    for entry in range(job.entries):
        if not net.hidden:
            sequence_squares(network, packs.count, packs.weights, &squares[0], packs.gradients, packs.work)
        for pack in range(packs.count):
            w, gradient = packs.weights + pack * net.size, packs.gradients + pack * net.size
            if net.hidden:
                squares[pack] = pack_squares(network, w, gradient, packs.work)
            record(
                &net, job, first_run + pack * PACK_LANES, entry, w, packs.lams[pack], squares[pack], gradient,
                packs.buffers + pack * BUFFER_NUMBERS,
            )
        if entry == job.steps or stopped(&net):
            break
        step_packs(network, job, entry, &packs)
    for pack in range(packs.count):
        w, gradient = packs.weights + pack * net.size, packs.gradients + pack * net.size
        store_runs(network, job, first_run + pack * PACK_LANES, w, gradient)
