// An interval with its derivative in one direction. Run through a gradient's formula, it encloses ∇²E·d.
#pragma once
#include "interval.h"

namespace rigorous {

struct Dual {
  Interval value, slope;
  Dual() = default;
  RIGOROUS_INLINE explicit Dual(double x) : value(x), slope(0.0) {}
  RIGOROUS_INLINE Dual(const Interval& x, const Interval& dx) : value(x), slope(dx) {}
};

// Inlining these would double the time of a build and gain little: each is some dozens of instructions.
#define DUAL_CALL inline __attribute__((noinline))

DUAL_CALL Dual operator+(const Dual& a, const Dual& b) { return {a.value + b.value, a.slope + b.slope}; }
DUAL_CALL Dual operator-(const Dual& a, double b) { return {a.value - b, a.slope}; }
DUAL_CALL Dual operator*(const Dual& a, double b) { return {a.value * b, a.slope * b}; }

DUAL_CALL Dual operator*(const Dual& a, const Dual& b) {
  return {a.value * b.value, a.slope * b.value + a.value * b.slope};
}

DUAL_CALL Dual mad(const Dual& a, double b, const Dual& c) {
  return {mad(a.value, b, c.value), mad(a.slope, b, c.slope)};
}

DUAL_CALL Dual mad(const Dual& a, const Dual& b, const Dual& c) {
  return {mad(a.value, b.value, c.value), a.slope * b.value + a.value * b.slope + c.slope};
}

}  // namespace rigorous
