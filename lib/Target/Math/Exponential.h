// Exponentials and hyperbolic functions. Each writes its argument as k log(2) + r with a small r.

#ifndef TILE_TARGET_MATH_EXPONENTIAL_H
#define TILE_TARGET_MATH_EXPONENTIAL_H

#include "Constants.h"
#include "Pair.h"

namespace tile::math {

/// Past these, 2^x rounds to zero, and even half of it overflows.
template <typename T>
constexpr T kExp2Lowest = -(kBias<T> + kFractionBits<T> + 2);
template <typename T>
constexpr T kExp2Highest = kBias<T> + 3;

template <typename T>
TILE_INLINE T clampExpArgument(T x) {
  constexpr T kLn2 = Constants<T>::kLn2[0];
  return atMost(atLeast(x, kExp2Lowest<T> * kLn2), kExp2Highest<T> * kLn2);
}

/// 2^r for |r| up to 1/2.
template <typename T>
TILE_INLINE T exp2Reduced(T r) {
  return fma(polynomial(r, Constants<T>::kExp2), r, T(1));
}

/// 2^(a b), which must be a normal number.
template <typename T>
TILE_INLINE T exp2Normal(T a, T b = 1) {
  Whole<T> k = roundProduct(a, b);
  return exp2Reduced(fma(a, b, -k.value)) * powerOfTwo<T>(k.integer);
}

/// On Intel's CPUs, a product that underflows takes a hundred cycles, and the masked elements of a
/// softmax would all have one. `SkipsUnderflow` gives their zeros without it.
template <typename T, bool SkipsUnderflow = false>
TILE_INLINE T exp2(T x) {
  bool isZero = SkipsUnderflow && x < kExp2Lowest<T>;
  x = atMost(atLeast(x, kExp2Lowest<T>), kExp2Highest<T>);
  Whole<T> k = roundProduct(x, T(1));
  T significand = exp2Reduced(x - k.value);
  return scale(isZero ? 0 : significand, k.integer);
}

template <typename T, bool SkipsUnderflow = false>
TILE_INLINE T exp(T x) {
  using C = Constants<T>;
  bool isZero = SkipsUnderflow && x < kExp2Lowest<T> * C::kLn2[0];
  x = clampExpArgument(x);
  Whole<T> k = roundProduct(x, C::kLog2E[0]);
  T r = fma(k.value, -C::kLn2[1], fma(k.value, -C::kLn2[0], x));
  T significand = fma(fma(polynomial(r, C::kExp), r, T(1)), r, T(1));
  return scale(isZero ? 0 : significand, k.integer);
}

/// (1 + head + tail) 2^exponent: an exponential before its last rounding.
template <typename T>
struct ExpParts {
  T head;
  T tail;
  int exponent;

  TILE_INLINE Pair<T> significand() const {
    Pair<T> sum = addOrdered(T(1), head);
    return addOrdered(sum.high, sum.low + tail);
  }
};

/// e^x, for an x that is within reach of `scale`.
template <typename T>
TILE_INLINE ExpParts<T> expParts(Pair<T> x) {
  using C = Constants<T>;
  Whole<T> k = roundProduct(x.high, C::kLog2E[0]);
  T head = fma(k.value, -C::kLn2[0], x.high); // Exact.
  T low = fma(k.value, -C::kLn2[1], x.low);
  T r = head + low;
  return {head, fma(r * r, polynomial(r, C::kExpm1), low), k.integer};
}

template <typename T>
TILE_INLINE T expm1(T x) {
  constexpr T kSaturated = -kFractionBits<T>;
  ExpParts<T> e = expParts<T>({clampExpArgument(atLeast(x, kSaturated)), 0});
  // (1 + head + tail - 2^-k) 2^k. Where 2^-k is too small to matter, it need only stay normal.
  T unit = powerOfTwo<T>(e.exponent < kBias<T> ? -e.exponent : 1 - kBias<T>);
  Pair<T> offset = add(T(1), -unit);
  Pair<T> sum = addOrdered(offset.high, e.head);
  return copySign(scale(sum.high + (sum.low + offset.low + e.tail), e.exponent), x);
}

/// e^x / 2, which is finite a little further than e^x.
template <typename T>
TILE_INLINE T halfExp(T x) {
  ExpParts<T> e = expParts<T>({clampExpArgument(x), 0});
  return scale(e.significand().high, e.exponent - 1);
}

template <typename T>
TILE_INLINE T sinh(T x) {
  T a = abs(x);
  T z = a * a;
  T small = fma(a * z, polynomial(z, Constants<T>::kSinh), a);
  T half = halfExp(a);
  return copySign(a < 1 ? small : half - (T(0.25) / half), x);
}

template <typename T>
TILE_INLINE T cosh(T x) {
  T half = halfExp(abs(x));
  return half + (T(0.25) / half);
}

/// A polynomial stands in for the division, which would take a GPU more steps and a branch.
template <typename T>
TILE_INLINE T tanh(T x) {
  using C = Constants<T>;
  T a = atMost(abs(x), T(20));
  T z = a * a;
  T small = fma(a * z, polynomial(z, C::kTanh), a);
  T t = exp2Normal(a, -2 * C::kLog2E[0]);
  T large = fma(t, polynomial(t, C::kTanhLarge), T(1));
  return copySign(a < T(0.625) ? small : large, x);
}

} // namespace tile::math

#endif
