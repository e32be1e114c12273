# Needs: nothing
#
# The numbers of numpy.random.default_rng(seed).random(), for many seeds at once.
#
# NumPy takes 10 µs to set up each generator, which is longer than a checked run of 1,000 steps on a small problem.
# It promises that these streams (SeedSequence, then PCG64) never change, and the tests compare them.

from libc.stdint cimport uint32_t, uint64_t

cdef extern from *:
    ctypedef unsigned long long uint128 "unsigned __int128"

cdef enum:
    POOL_WORDS = 4


cdef inline uint32_t scrambled(uint32_t word, uint32_t* key, uint32_t multiplier) noexcept nogil:
    word ^= key[0]
    key[0] *= multiplier
    word *= key[0]
    return word ^ (word >> 16)


cdef inline void expand_seed(uint64_t seed, uint64_t* words) noexcept nogil:
    """The four words that SeedSequence(seed) gives a generator."""
    cdef uint32_t pool[POOL_WORDS]
    cdef uint32_t key = 0x43B0D7E5U, blend
    cdef int source, target
    for target in range(POOL_WORDS):
        pool[target] = scrambled(<uint32_t>seed, &key, 0x931E8875U)
        seed >>= 32
    for source in range(POOL_WORDS):
        for target in range(POOL_WORDS):
            if source != target:
                blend = 0xCA01F9DDU * pool[target] - 0x4973F715U * scrambled(pool[source], &key, 0x931E8875U)
                pool[target] = blend ^ (blend >> 16)
    key = 0x8B51F9DDU
    for target in range(4):
        words[target] = scrambled(pool[2 * target % POOL_WORDS], &key, 0x58F38DEDU)
        words[target] |= <uint64_t>scrambled(pool[(2 * target + 1) % POOL_WORDS], &key, 0x58F38DEDU) << 32


cdef void draw_uniform(uint64_t seed, double* values, Py_ssize_t count) noexcept nogil:
    cdef uint64_t words[4]
    expand_seed(seed, words)
    cdef uint128 multiplier = (<uint128>0x2360ED051FC65DA4ULL << 64) | 0x4385DF649FCCF645ULL
    cdef uint128 increment = (((<uint128>words[2] << 64) | words[3]) << 1) | 1
    cdef uint128 state = (increment + ((<uint128>words[0] << 64) | words[1])) * multiplier + increment
    cdef uint64_t bits, turn
    cdef Py_ssize_t i
    for i in range(count):
        state = state * multiplier + increment
        bits, turn = <uint64_t>(state >> 64) ^ <uint64_t>state, <uint64_t>(state >> 122)
        bits = (bits >> turn) | (bits << ((64 - turn) & 63))
        values[i] = (bits >> 11) / 9007199254740992.0
