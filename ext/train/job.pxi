# Needs: numbers, support/arguments, support/lanes, support/problem, formulas/objective, formulas/penalty,
#   formulas/vectors
#
# A job of runs: how they come into lanes, and what they record at each entry.

cdef extern from * nogil:
    void prefetch "__builtin_prefetch" (const void* address)

cdef enum Quantity:
    ERROR
    GRADIENT_NORM
    WEIGHT_NORM
    DATA_ERROR
    QUANTITIES

cdef enum:
    # Entries wait in lanes until this many can be written along each run's row.
    BUFFERED = 8
    BUFFER_NUMBERS = BUFFERED * <int>QUANTITIES

cdef struct Job:
    double* weights       # runs × size, advanced in place; only read if there are no steps
    double* gradients     # runs × size, receives ∇E at a batch run's last entry; or NULL
    double* path          # entries × size, receives a lone run's weights; or NULL
    const double* eta
    const double* lam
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
    if task.steps:
        task.weights = writable(job.weights, task.runs * net.size)
    else:
        task.weights = <double*>doubles(job.weights, task.runs * net.size)
    task.gradients = writable_or_null(job.gradients, task.runs * net.size)
    task.path = writable_or_null(job.path, task.entries * net.size)
    task.eta = doubles(job.eta, task.runs)
    task.lam = doubles(job.lam, task.runs)
    task.length = job.history[ERROR].shape[1]
    if task.first + task.entries > task.length:
        raise ValueError("the history is too short for these entries")
    for quantity in range(<int>QUANTITIES):
        task.history[quantity] = writable_or_null(job.history[quantity], task.runs * task.length)
    return task


cdef inline void load_runs(
    const Network* net, const Job* job, Py_ssize_t run, floating* w, floating* eta, floating* lam
) noexcept nogil:
    """Put the runs from `run` on into lanes."""
    gather(w, 1, job.weights + run * net.size, net.size, job.runs - run, net.size)
    gather(eta, 1, job.eta + run, 1, job.runs - run, 1)
    gather(lam, 1, job.lam + run, 1, job.runs - run, 1)


cdef void store_runs(
    const Network* net, const Job* job, Py_ssize_t run, floating* w, floating* gradient
) noexcept nogil:
    if job.steps:
        scatter(w, 1, job.weights + run * net.size, net.size, job.runs - run, net.size)
    if job.gradients != NULL:
        scatter(gradient, 1, job.gradients + run * net.size, net.size, job.runs - run, net.size)


cdef inline void record(
    const Network* net, const Job* job, Py_ssize_t run, size_t entry, floating* w, floating lam,
    floating squares, floating* gradient, floating* buffer,
) noexcept nogil:
    """Complete `gradient` with the penalty, and record each Quantity by way of BUFFER_NUMBERS in `buffer`."""
    cdef floating* slot = buffer + entry % BUFFERED
    cdef floating penalty = add_penalty(net, w, lam * 2.0, gradient)
    slot[<int>ERROR * BUFFERED] = error_from(squares, lam, penalty)
    slot[<int>DATA_ERROR * BUFFERED] = squares * 0.5
    cdef floating weight_square = penalty
    if not penalty_is_squared_norm(net):
        weight_square = sum_of_squares(w, net.size)
    slot[<int>WEIGHT_NORM * BUFFERED] = root(weight_square)
    slot[<int>GRADIENT_NORM * BUFFERED] = root(sum_of_squares(gradient, net.size))
    if floating is Pack:
        prefetch_rows(job, run, entry)
    if (entry + 1) % BUFFERED == 0 or entry + 1 == job.entries:
        write_entries(job, run, entry - entry % BUFFERED, entry % BUFFERED + 1, buffer)


cdef inline void prefetch_rows(const Job* job, Py_ssize_t run, size_t entry) noexcept nogil:
    """Fetch a share of the cache lines that a pack's next writes need, while the arithmetic goes on."""
    cdef Py_ssize_t share = PACK_LANES // BUFFERED, slot = entry % BUFFERED, quantity, lane
    cdef Py_ssize_t place = (run + slot * share) * job.length + job.first + entry - slot + 2 * BUFFERED - 1
    for quantity in range(<int>QUANTITIES):
        if job.history[quantity] != NULL:
            for lane in range(share):
                prefetch(job.history[quantity] + place + lane * job.length)


cdef void write_entries(
    const Job* job, Py_ssize_t run, Py_ssize_t entry, Py_ssize_t count, floating* buffer
) noexcept nogil:
    cdef Py_ssize_t quantity
    for quantity in range(<int>QUANTITIES):
        if job.history[quantity] != NULL:
            scatter(
                buffer + quantity * BUFFERED, 1, job.history[quantity] + run * job.length + job.first + entry,
                job.length, job.runs - run, count,
            )
