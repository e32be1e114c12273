# Needs: support/problem
#
# The passage of arrays from Python. The caller keeps them alive.
#
# Typed memoryviews would make the same checks, and double the time of a build.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint64_t
from libc.string cimport strchr, strspn

cdef extern from *:
    """
    #define NATIVE_ORDERS (PY_LITTLE_ENDIAN ? "@^=<" : "@^=>")
    """
    # The marks that may come before a type's code in a buffer's format.
    const char* NATIVE_ORDERS


cdef void* checked_data(array, Py_ssize_t count, const char* codes, str dtype, int flags) except? NULL:
    """The data of a C-ordered array of at least `count` 8-byte items, whose type has one of the `codes`."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | flags)
    cdef void* data = view.buf
    cdef const char* code = view.format + strspn(view.format, NATIVE_ORDERS)
    cdef bint suits = view.itemsize == 8 and strchr(codes, code[0]) != NULL
    cdef Py_ssize_t length = view.len // 8
    PyBuffer_Release(&view)
    if not suits:
        raise TypeError(f"a kernel needs {dtype} values, and was given {getattr(array, 'dtype', type(array))}")
    if length < count:
        raise ValueError(f"a kernel needs {count} values, and was given {length}")
    return data


cdef const double* doubles(array, Py_ssize_t count) except? NULL:
    return <const double*>checked_data(array, count, "d", "float64", 0)


cdef double* writable(array, Py_ssize_t count) except? NULL:
    return <double*>checked_data(array, count, "d", "float64", PyBUF_WRITABLE)


cdef double* writable_or_null(array, Py_ssize_t count) except? NULL:
    if array is None:
        return NULL
    return writable(array, count)


cdef const uint64_t* integers(array, Py_ssize_t count) except? NULL:
    return <const uint64_t*>checked_data(array, count, "lqLQ", "int64", 0)


cdef Network unpack(network, stop) except *:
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
