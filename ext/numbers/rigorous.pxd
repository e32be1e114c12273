# The number types of proofs. Each holds BOXES independent numbers, one a SIMD lane.

cdef extern from "numbers/dual.h" namespace "rigorous" nogil:
    enum:
        BOXES

    bint arithmetic_is_standard()

    cdef cppclass Plain:
        Plain operator+(Plain)
        Plain operator*(Plain)
        double at(int lane)

    cdef cppclass Interval:
        Interval operator-()
        Interval operator+(Interval)
        Interval operator-(Interval)
        Interval operator*(Interval)
        Interval operator-(double)
        Interval operator*(double)
        void set(int lane, double lower, double upper)
        double lower(int lane)
        double upper(int lane)

    cdef cppclass Dual:
        Interval value, slope
        Dual operator+(Dual)
        Dual operator*(Dual)
        Dual operator-(double)
        Dual operator*(double)

    cdef cppclass Ranges:
        Interval value, first, second

    Interval mad(Interval a, Interval b, Interval c)
    Interval mad(Interval a, double b, Interval c)
    Dual mad(Dual a, Dual b, Dual c)
    Dual mad(Dual a, double b, Dual c)

    Interval either_way(double radius)
    Interval square(Interval x)
    Interval reciprocal(Interval x)
    Ranges logistic(Interval x)
    Plain midpoint(Interval x)
    Plain radius(Interval x)
    Plain largest "rigorous::magnitude" (Interval x)
