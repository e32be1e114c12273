# Needs: numbers, support/problem
#
# Enclosures of g, g′ and g″.

cdef Ranges activation_ranges(const Activation* g, Interval x) noexcept nogil:
    """g, g′ and g″ over x, each as tight as rounding allows."""
    cdef Ranges ranges
    if g.kind == IDENTITY:
        ranges.value = x
        ranges.first = <Interval>1.0
        ranges.second = <Interval>0.0
        return ranges
    # tanh x = 2σ(2x) − 1
    cdef double slope = g.slope if g.kind == LOGISTIC else 2.0
    if slope != 1:
        x = x * slope
    ranges = logistic(x)
    if slope != 1:
        ranges.first = ranges.first * slope
        ranges.second = ranges.second * slope * slope
    if g.kind == TANH:
        ranges.value = ranges.value * 2.0 - 1.0
        ranges.first = ranges.first * 2.0
        ranges.second = ranges.second * 2.0
    return ranges
