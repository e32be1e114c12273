# A problem as the kernels see it, and the passage of arrays from Python, which has validated them.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer

cdef enum ActivationKind:
    LOGISTIC
    TANH
    IDENTITY

cdef struct Activation:
    ActivationKind kind
    double slope

cdef struct Network:
    const double* inputs    # samples × width, with the bias column
    const double* targets
    Py_ssize_t samples
    Py_ssize_t width
    Py_ssize_t hidden       # 0 for the recurrent neuron
    Py_ssize_t size
    Py_ssize_t segment      # sums over samples are taken in segments of this length
    Py_ssize_t bias         # 1 or 0
    Py_ssize_t free_bias    # 1 where there is a bias and the penalty leaves it out
    Activation activation
    Activation output
    const volatile double* stop   # another thread sets this to abandon the work


cdef inline double* doubles(array, Py_ssize_t count) except? NULL:
    """The data of a C-ordered float64 array with at least `count` elements, or NULL for None.

    The caller keeps the array alive. Typed memoryviews would double the time of a build.
    """
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef double* data = <double*>view.buf
    cdef bint fits = view.itemsize == sizeof(double) and view.len // view.itemsize >= count
    PyBuffer_Release(&view)
    if not fits:
        raise ValueError(f"a kernel needs {count} float64 values")
    return data


cdef inline Network unpack(network, stop) except *:
    """`network` is a pgdverify.kernels.network.Network, and `stop` an array of one double."""
    cdef Network net
    net.samples, net.width = network.inputs.shape
    net.inputs = doubles(network.inputs, net.samples * net.width)
    net.targets = doubles(network.targets, net.samples)
    net.hidden = network.hidden
    net.size = network.size
    net.segment = network.segment
    net.bias = network.bias
    net.free_bias = network.free_bias
    net.activation.kind, net.activation.slope = network.activation
    net.output.kind, net.output.slope = network.output
    net.stop = doubles(stop, 1)
    return net


cdef inline bint stopped(const Network* net) noexcept nogil:
    return net.stop[0] != 0


cdef inline Py_ssize_t blocks(Py_ssize_t count, Py_ssize_t length) noexcept nogil:
    """How many blocks of `length` hold `count` things."""
    return (count + length - 1) // length
