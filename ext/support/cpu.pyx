"""Which instruction sets this processor and its operating system can run."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define CPU_HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define CPU_HAS(feature) 0
    #endif
    #define HAS_AVX2 (CPU_HAS("avx2") && CPU_HAS("fma"))
    #define HAS_AVX512 (HAS_AVX2 && CPU_HAS("avx512f") && CPU_HAS("avx512dq") && CPU_HAS("avx512vl"))
    """
    bint HAS_AVX2, HAS_AVX512


def instruction_sets():
    """Their names, fastest first."""
    return ["avx512"] * HAS_AVX512 + ["avx2"] * HAS_AVX2 + ["portable"]
