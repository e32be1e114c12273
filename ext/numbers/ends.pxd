# The ends of intervals, and comparisons across lanes, for searches that subdivide boxes.

from numbers.rigorous cimport Interval, Plain

cdef extern from "numbers/ends.h" namespace "rigorous" nogil:
    Plain minus "rigorous::operator-" (Plain a, Plain b)
    Plain over "rigorous::operator/" (Plain a, Plain b)
    Interval exactly(Plain x)
    Interval plus_or_minus(Plain x)
    Interval upper_end(Interval x)
    Interval hull(Interval a, Interval b)
    Interval up_to_root(Interval x)
    unsigned positive(Interval x)
    Interval choose(unsigned lanes, Interval yes, Interval no)
