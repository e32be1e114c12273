# What a run records at each entry, and the loop that trains a pack of runs side by side.

cdef enum Quantity:
    ERROR
    GRADIENT_NORM
    WEIGHT_NORM
    DATA_ERROR
    QUANTITIES

cdef enum:
    # Entries wait in lanes until this many can be written along each run's row.
    BUFFERED = 32

cdef struct Job:
    double* weights       # runs × size, advanced in place
    double* gradients     # runs × size, receives ∇E at the last entry; or NULL
    double* path          # entries × size, receives a lone run's weights; or NULL
    double* eta
    double* lam
    double beta
    double* history[<int>QUANTITIES]   # runs × length each; or NULL
    Py_ssize_t runs
    Py_ssize_t length
    Py_ssize_t first      # the entry that `weights` stands at
    Py_ssize_t entries    # how many to record
    Py_ssize_t steps      # how many to take: `entries`, or one fewer at the end of a run


cdef Job unpack_job(job, const Network* net) except *:
    """`job` is a pgdverify.kernels.jobs.Job."""
    cdef Job task
    cdef Py_ssize_t quantity
    task.runs = len(job.weights)
    task.first, task.entries, task.steps, task.beta = job.first, job.entries, job.steps, job.beta
    task.weights = doubles(job.weights, task.runs * net.size)
    task.gradients = doubles(job.gradients, task.runs * net.size)
    task.path = doubles(job.path, task.entries * net.size)
    task.eta = doubles(job.eta, task.runs)
    task.lam = doubles(job.lam, task.runs)
    task.length = job.history[ERROR].shape[1]
    if task.first + task.entries > task.length:
        raise ValueError("the history is too short for these entries")
    for quantity in range(<int>QUANTITIES):
        task.history[quantity] = doubles(job.history[quantity], task.runs * task.length)
    return task


cdef inline void record(
    const Network* net, floating* w, floating lam, floating squares, floating* gradient,
    floating* entry, Py_ssize_t spacing,
) noexcept nogil:
    """Complete `gradient` with the penalty, and write each Quantity, `spacing` apart."""
    entry[<int>ERROR * spacing] = total_error(net, w, lam, squares, gradient)
    entry[<int>GRADIENT_NORM * spacing] = root(sum_of_squares(gradient, net.size))
    entry[<int>WEIGHT_NORM * spacing] = root(sum_of_squares(w, net.size))
    entry[<int>DATA_ERROR * spacing] = squares * 0.5


cdef inline void write_entries(
    const Job* job, floating* buffer, Py_ssize_t spacing, Py_ssize_t run, Py_ssize_t entry, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t quantity
    for quantity in range(<int>QUANTITIES):
        if job.history[quantity] != NULL:
            scatter(
                buffer + quantity * spacing, 1, job.history[quantity] + run * job.length + job.first + entry,
                job.length, job.runs - run, count,
            )


cdef inline int train_packs(network, task, stop, bint online) except -1:
    cdef Network net = unpack(network, stop)
    cdef Job job = unpack_job(task, &net)
    cdef Scratch scratch = Scratch()
    cdef Pack* w = <Pack*>scratch.take(2 * net.size + workspace(&net, True), sizeof(Pack))
    cdef Pack* gradient = w + net.size
    cdef Pack* work = gradient + net.size
    cdef Pack* buffer = <Pack*>scratch.take(<int>QUANTITIES * BUFFERED, sizeof(Pack))
    cdef Pack eta, lam, squares, beta = <Pack>job.beta
    cdef Py_ssize_t pack, run, entry, slot
    with nogil:
        for pack in range(blocks(job.runs, PACK_LANES)):
            run = pack * PACK_LANES
            gather(w, 1, job.weights + run * net.size, net.size, job.runs - run, net.size)
            gather(buffer, 1, job.eta + run, 1, job.runs - run, 1)
            gather(buffer + 1, 1, job.lam + run, 1, job.runs - run, 1)
            eta, lam = buffer[0], buffer[1]
            for entry in range(job.entries):
                if online:
                    squares = feedforward_squares(&net, w, gradient, work)
                else:
                    squares = squared_error(&net, w, gradient, work)
                slot = entry % BUFFERED
                record(&net, w, lam, squares, gradient, buffer + slot, BUFFERED)
                if slot == BUFFERED - 1 or entry == job.entries - 1:
                    write_entries(&job, buffer, BUFFERED, run, entry - slot, slot + 1)
                if entry == job.steps or stopped(&net):
                    break
                if online:
                    online_epoch(&net, w, epoch_step_size(eta, beta, job.first + entry), lam, work)
                else:
                    batch_step(&net, w, gradient, eta)
            if job.steps:
                scatter(w, 1, job.weights + run * net.size, net.size, job.runs - run, net.size)
            if job.gradients != NULL:
                scatter(gradient, 1, job.gradients + run * net.size, net.size, job.runs - run, net.size)
    return 0
