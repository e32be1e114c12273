# Needs: numbers, support/lanes, support/problem, formulas/models/feedforward
#
# One feed-forward run with its hidden units in lanes. Each sum keeps the order of feedforward.pxi,
# so the bits are the same.
#
# The weights lie in blocks of `simd`: the output weights; then, block after block, one number for each input.

cdef inline bint fills_packs(const Network* net) noexcept nogil:
    return net.hidden > PACK_LANES // 2 and net.hidden >= CHAINS


cdef inline Py_ssize_t unit_blocks(const Network* net, simd* like) noexcept nogil:
    return blocks(net.hidden, lanes_of(like))


cdef inline Py_ssize_t padded_units(const Network* net) noexcept nogil:
    """Enough doubles for one number a hidden unit, in whole blocks of either type."""
    return blocks(net.hidden, PACK_LANES) * PACK_LANES


cdef inline double spread_output_sum(const Network* net, simd* spread, double bias, simd* hidden) noexcept nogil:
    """`output_sum`, with its chains in lanes where they are long enough to repay leaving them."""
    cdef Vector chain[CHAINS]
    if simd is Vector:
        return output_sum(net, <double*>spread, bias, <double*>hidden)
    else:
        fill_chains(net, <Vector*>spread, <Vector*>hidden, &chain[0], <int>CHAINS // VECTOR_LANES)
        return with_last_units(net, <double*>spread, bias + joined(<double*>&chain[0]), <double*>hidden)


cdef inline void spread_units(const Network* net, double* w, simd* spread) noexcept nogil:
    cdef Py_ssize_t count = unit_blocks(net, spread), block, unit
    for block in range(count):
        unit = block * lanes_of(spread)
        gather(spread + block, 1, w + unit, 1, net.hidden - unit, 1)
        gather(
            spread + count + block * net.width, 1, w + unit_offset(net, unit), net.width, net.hidden - unit,
            net.width,
        )


cdef inline void collect_units(const Network* net, simd* spread, double bias, double* w) noexcept nogil:
    cdef Py_ssize_t count = unit_blocks(net, spread), block, unit
    for block in range(count):
        unit = block * lanes_of(spread)
        scatter(spread + block, 1, w + unit, 1, net.hidden - unit, 1)
        scatter(
            spread + count + block * net.width, 1, w + unit_offset(net, unit), net.width, net.hidden - unit,
            net.width,
        )
    if net.bias:
        w[net.hidden] = bias
