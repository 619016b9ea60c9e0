// Powers and roots.

#ifndef TILE_TARGET_MATH_POWER_H
#define TILE_TARGET_MATH_POWER_H

#include "Exponential.h"
#include "Logarithm.h"
#include "Rounding.h"

namespace tile::math {

/// a^y for an a that is not negative. It is long, so the uses in a kernel share one copy.
template <typename T>
[[gnu::noinline, gnu::const]] T powMagnitude(T a, T yHigh, T yLow) {
  if (a == 1 || yHigh == 0)
    return 1;
  if (isNaN(a) || isNaN(yHigh))
    return kNaN<T>;
  T limit = (a > 1) == (yHigh > 0) ? kInfinity<T> : 0;
  if (a == 0 || a == kInfinity<T>)
    return limit;
  Pair<T> exponent = multiply(logPair(a), Pair<T>{yHigh, yLow});
  if (clampExpArgument(exponent.high) != exponent.high)
    return limit;
  ExpParts<T> e = expParts(exponent);
  return scale(e.significand().high, e.exponent);
}

/// Squares and cubes are products, so that a constant exponent leaves nothing else behind.
template <typename T>
TILE_INLINE T pow(T x, T y) {
  if (y == 2)
    return x * x;
  if (y == 3)
    return x * x * x;
  T magnitude = powMagnitude(abs(x), y, T(0));
  if (roundHalfEven(y) != y)
    return x < 0 && isFinite(x) ? kNaN<T> : magnitude;
  bool odd = roundHalfEven(y / 2) != y / 2;
  return odd ? copySign(magnitude, x) : magnitude;
}

/// `pow` for the CPU's vectors. Behind that one's branches, LLVM takes the long path for a rare
/// one, and keeps the loop scalar.
template <typename T>
TILE_INLINE T powWithoutBranches(T x, T y) {
  T a = abs(x);
  Pair<T> exponent = multiply(logPair(a), Pair<T>{y, 0});
  ExpParts<T> e = expParts(exponent);
  T result = scale(e.significand().high, e.exponent);
  T limit = (a > 1) == (y > 0) ? kInfinity<T> : 0;
  result = clampExpArgument(exponent.high) != exponent.high ? limit : result;
  result = a == 0 || a == kInfinity<T> ? limit : result;
  result = isNaN(a) || isNaN(y) ? kNaN<T> : result;
  result = a == 1 || y == 0 ? 1 : result;
  T ofFraction = x < 0 && isFinite(x) ? kNaN<T> : result;
  T ofWhole = roundHalfEven(y / 2) != y / 2 ? copySign(result, x) : result;
  result = roundHalfEven(y) != y ? ofFraction : ofWhole;
  result = y == 3 ? x * x * x : result;
  return y == 2 ? x * x : result;
}

template <typename T>
TILE_INLINE T powi(T x, Int64 n) {
  if (n == 2 || n == 3)
    return pow(x, T(n));
  // Both halves convert exactly, for any n that does not overflow or underflow the result.
  Int64 lowBits = n & 1023;
  Pair<T> y = addOrdered(T(n - lowBits), T(lowBits));
  T magnitude = powMagnitude(abs(x), y.high, y.low);
  return (n & 1) != 0 ? copySign(magnitude, x) : magnitude;
}

/// Wraps. A negative exponent gives 1 / base^-n as integer division does.
template <typename Unsigned, typename Signed>
TILE_INLINE Signed integerPower(Signed base, Signed n) {
  if (n < 0 && base != 1 && base != -1)
    return 0;
  Unsigned result = 1;
  Unsigned square = base;
  for (Unsigned rest = n < 0 ? n & 1 : n; rest != 0; rest >>= 1, square *= square)
    result *= (rest & 1) != 0 ? square : 1;
  return static_cast<Signed>(result);
}

template <typename T>
TILE_INLINE T rsqrt(T x) {
  return 1 / sqrt(x);
}

/// One step of Newton's method for y^3 = m.
template <typename T>
TILE_INLINE T refineCbrt(T y, T m) {
  Pair<T> square = multiply(y, y);
  return y - (fma(square.low, y, fma(square.high, y, -m)) / (3 * square.high));
}

template <typename T>
TILE_INLINE T cbrt(T x) {
  auto [significand, exponent] = decompose(abs(x));
  int third = ((exponent + (3 * kBias<T>)) / 3) - kBias<T>; // Rounded down.
  T m = significand * powerOfTwo<T>(exponent - (3 * third));
  T y = refineCbrt(refineCbrt(polynomial(m, Constants<T>::kCbrt), m), m);
  if constexpr (!kIsFloat<T>)
    y = refineCbrt(y, m);
  return x != 0 && isFinite(x) ? copySign(y * powerOfTwo<T>(third), x) : x;
}

} // namespace tile::math

#endif
