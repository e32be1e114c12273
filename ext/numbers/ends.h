// The ends of intervals, and comparisons across lanes, for searches that subdivide boxes.
#pragma once
#include "interval.h"

namespace rigorous {

RIGOROUS_INLINE Plain operator-(const Plain& a, const Plain& b) { return Plain(a.value - b.value); }
RIGOROUS_INLINE Plain operator/(const Plain& a, const Plain& b) { return Plain(a.value / b.value); }

RIGOROUS_INLINE Interval exactly(const Plain& x) { return {x.value, x.value}; }
RIGOROUS_INLINE Interval plus_or_minus(const Plain& x) { return {-x.value, x.value}; }
RIGOROUS_INLINE Interval upper_end(const Interval& x) { return {x.hi, x.hi}; }

// `lesser` and `greater` drop a NaN in their first argument, which the product with 0 puts back.
RIGOROUS_INLINE Interval hull(const Interval& a, const Interval& b) {
  return {lesser(a.lo, b.lo) + a.lo * 0.0, greater(a.hi, b.hi) + a.hi * 0.0};
}

// From 0 to the root of the upper end. IEEE 754 rounds square roots correctly.
RIGOROUS_INLINE Interval up_to_root(const Interval& x) {
  Doubles upper;
  for (int lane = 0; lane < BOXES; lane++) upper[lane] = __builtin_sqrt(x.hi[lane]);
  return {Doubles{}, up(upper)};
}

// Bit k is set where lane k is certainly above 0.
RIGOROUS_INLINE unsigned positive(const Interval& x) {
  const Bits certain = (Bits)((x.lo > 0) & (x.lo < INF));
  unsigned lanes = 0;
  for (int lane = 0; lane < BOXES; lane++) lanes |= certain[lane] & (1u << lane);
  return lanes;
}

// `yes` in the lanes whose bit is set, and `no` in the others.
RIGOROUS_INLINE Interval choose(unsigned lanes, const Interval& yes, const Interval& no) {
  Bits bit;
  for (int lane = 0; lane < BOXES; lane++) bit[lane] = 1u << lane;
  const auto set = (bit & lanes) != 0;
  return {set ? yes.lo : no.lo, set ? yes.hi : no.hi};
}

}  // namespace rigorous
