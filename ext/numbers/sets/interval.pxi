# The formulas over intervals.

from numbers.rigorous cimport *
from support.problem cimport *

ctypedef fused real:
    Interval
    Dual

ctypedef double datum

include "numbers/functions/activation_interval.pxi"


cdef inline real activate(const Activation* g, real x, real* derivative) noexcept nogil:
    cdef Ranges ranges
    if real is Interval:
        ranges = activation_ranges(g, x)
        derivative[0] = ranges.first
        return ranges.value
    else:
        ranges = activation_ranges(g, x.value)
        derivative.value = ranges.first
        derivative.slope = ranges.second * x.slope
        x.value = ranges.value
        x.slope = ranges.first * x.slope
        return x


include "support/arguments.pxi"
include "support/scratch.pxi"
include "formulas/vectors.pxi"
include "formulas/penalty.pxi"
include "formulas/models/feedforward.pxi"
include "formulas/models/recurrent.pxi"
include "formulas/objective.pxi"
