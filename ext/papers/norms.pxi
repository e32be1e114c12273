# Needs: numbers
#
# Norms of Secant vectors, and their ratios and maxima, for both papers' lemmas.

cdef extern from *:
    """
    #define UNDERFLOW 1e-150
    """
    # A norm can lose this much, since its squares underflow.
    const double UNDERFLOW

# The squared norms of some numbers at the epoch's start, of their change, and of them now.
cdef struct Squares:
    Pack start
    Pack change
    Pack now


cdef inline Squares squares_of(SecantPack* numbers, Py_ssize_t count) noexcept nogil:
    cdef Squares total
    cdef Pack now
    cdef Py_ssize_t i
    total.start = total.change = total.now = <Pack>0.0
    for i in range(count):
        now = numbers[i].value + numbers[i].change
        total.start = mad(numbers[i].value, numbers[i].value, total.start)
        total.change = mad(numbers[i].change, numbers[i].change, total.change)
        total.now = mad(now, now, total.now)
    return total


cdef inline void keep_larger(Pack* largest, Pack value) noexcept nogil:
    largest[0] = where_positive(value - largest[0], value, largest[0])


cdef inline Pack share(Pack part, Pack whole) noexcept nogil:
    """part / whole, which underflow can only lower."""
    return (part - UNDERFLOW) / (whole + <Pack>UNDERFLOW)
