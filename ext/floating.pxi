# The formulas in plain floating point: the preamble of the modules that train.

from arithmetic cimport *
from network cimport *

ctypedef fused floating:
    double
    Vector
    Pack

ctypedef fused real:
    double
    Vector
    Pack

ctypedef fused units:
    Vector
    Pack

ctypedef fused datum:
    double
    Pack

include "scratch.pxi"
include "activation.pxi"
include "lanes.pxi"


cdef inline real activate(const Activation* g, real x, real* derivative) noexcept nogil:
    return activate_floating(g, x, derivative)


include "objective.pxi"
