# The formulas over Rounded numbers. `floating` is the type of their parts.

from numbers.arithmetic cimport *
from support.problem cimport *

ctypedef fused floating:
    double
    Pack

ctypedef fused rounded:
    RoundedDouble
    RoundedPack

ctypedef fused real:
    RoundedDouble
    RoundedPack

ctypedef fused datum:
    double

include "numbers/functions/activation.pxi"
include "numbers/functions/activation_rounded.pxi"


cdef inline real activate(const Activation* g, real x, real* derivative) noexcept nogil:
    return activate_rounded(g, x, derivative)


include "support/arguments.pxi"
include "support/scratch.pxi"
include "support/lanes.pxi"
include "formulas/vectors.pxi"
include "formulas/penalty.pxi"
include "formulas/models/feedforward.pxi"
include "formulas/models/recurrent.pxi"
include "formulas/objective.pxi"
