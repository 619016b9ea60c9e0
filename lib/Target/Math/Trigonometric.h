// Trigonometric functions and their inverses.

#ifndef TILE_TARGET_MATH_TRIGONOMETRIC_H
#define TILE_TARGET_MATH_TRIGONOMETRIC_H

#include "Constants.h"
#include "Pair.h"

namespace tile::math {

/// quadrant pi/2 + rest, modulo 2 pi, with |rest| up to about pi/4.
template <typename T>
struct Angle {
  Pair<T> rest;
  unsigned quadrant;
};

/// Reduces a finite a of 2^16 or more, by Payne and Hanek's method: of the bits of 2/pi, earlier
/// ones add only whole turns and later ones too little, so a window of 192 serves. The quadrant
/// comes back in the last two bits of `low`, since a larger result would go through memory.
[[gnu::noinline, gnu::const]] inline Pair<double> reduceHugeAngle(double a) {
  UInt64 significand = (toBits(a) & kFractionMask<double>) | (kFractionMask<double> + 1);
  int exponent = static_cast<int>(toBits(a) >> 52) - kBias<double> - 52;
  unsigned start = exponent + 62;
  auto window = [&](unsigned i) -> UInt128 {
    const UInt64 *words = &kTwoOverPiBits[(start / 64) + i];
    return (words[0] << (start % 64)) | (words[1] >> 1 >> (63 - (start % 64)));
  };
  // a 2/pi modulo 4, with 126 bits after the point.
  UInt128 turns = ((significand * window(0)) << 64) + (significand * window(1)) +
                  ((significand * window(2)) >> 64);
  auto quadrant = static_cast<UInt64>((turns + (UInt128{1} << 125)) >> 126);

  // The signed distance from that quadrant, in pieces that convert exactly.
  auto upper = static_cast<Int64>(turns >> 62);
  auto lower = static_cast<UInt64>(turns << 2);
  Pair<double> sum = add(static_cast<double>(upper >> 11) * 0x1p-53,
                         static_cast<double>(((upper & 0x7ff) << 42) | (lower >> 22)) * 0x1p-106);
  sum = add(sum.high, sum.low + (static_cast<double>(lower & 0x3fffff) * 0x1p-128));
  Pair<double> rest = multiply(sum, toPair(Constants<double>::kHalfPi));
  return {rest.high, fromBits<double>((toBits(rest.low) & ~UInt64{3}) | quadrant)};
}

template <typename T>
TILE_INLINE bool isHugeAngle(T a) {
  return a >= powerOfTwo<T>(kIsFloat<T> ? 16 : 30) && a < kInfinity<T>;
}

/// Reduces an a that is not negative. An infinity gives NaN.
template <bool MayBeHuge, typename T>
TILE_INLINE Angle<T> reduceAngle(T a) {
  using C = Constants<T>;
  if (MayBeHuge && isHugeAngle(a)) [[unlikely]] {
    Pair<double> rest = reduceHugeAngle(a);
    auto high = static_cast<T>(rest.high);
    return {{high, static_cast<T>((rest.high - high) + rest.low)},
            static_cast<unsigned>(toBits(rest.low))};
  }
  Whole<T> k = roundProduct(a, C::kTwoOverPi[0]);
  T first = fma(k.value, -C::kHalfPi[0], a); // Exact.
  Pair<T> rest = addOrdered(first, multiply(k.value, -C::kHalfPi[1]));
  rest.low = fma(k.value, -C::kHalfPi[2], rest.low);
  return {rest, static_cast<unsigned>(k.integer)};
}

/// The sine of a reduced angle plus `quadrant` right angles, without its sign from those.
template <typename T>
TILE_INLINE Pair<T> sineInQuadrant(Pair<T> r, unsigned quadrant) {
  using C = Constants<T>;
  T z = r.high * r.high;
  T sineTail = fma(r.high * z, polynomial(z, C::kSin), r.low);
  T cosineTail = fma(z, fma(z, polynomial(z, C::kCos), T(-0.5)), -r.high * r.low);
  bool odd = (quadrant & 1) != 0;
  return addOrdered(odd ? 1 : r.high, odd ? cosineTail : sineTail);
}

template <typename T, bool MayBeHuge = true>
TILE_INLINE T sin(T x) {
  auto [rest, quadrant] = reduceAngle<MayBeHuge>(abs(x));
  T result = sineInQuadrant(rest, quadrant).high;
  return ((quadrant & 2) != 0) != hasSignBit(x) ? -result : result;
}

template <typename T, bool MayBeHuge = true>
TILE_INLINE T cos(T x) {
  auto [rest, quadrant] = reduceAngle<MayBeHuge>(abs(x));
  T result = sineInQuadrant(rest, quadrant + 1).high;
  return ((quadrant + 1) & 2) != 0 ? -result : result;
}

template <typename T, bool MayBeHuge = true>
TILE_INLINE T tan(T x) {
  auto [rest, quadrant] = reduceAngle<MayBeHuge>(abs(x));
  T result = divide(sineInQuadrant(rest, quadrant), sineInQuadrant(rest, quadrant + 1)).round();
  return ((quadrant & 1) != 0) != hasSignBit(x) ? -result : result;
}

template <auto Function, typename T>
[[gnu::cold, gnu::const, gnu::noinline]] T callRarely(T x) {
  return Function(x);
}

/// `General`, in a form for the CPU's vectors: all lanes run the straight code of `Usual`, and then
/// any with a huge angle is computed anew. See VectorMath.h.
template <auto Usual, auto General, typename T>
TILE_INLINE T withHugeAnglesApart(T x) {
  T usual = Usual(x);
  return isHugeAngle(abs(x)) ? callRarely<General>(x) : usual;
}

/// rightAngles pi/2 + factor angle, where both multipliers are 0, 1 or 2 in size.
template <typename T>
TILE_INLINE T turn(T rightAngles, T factor, Pair<T> angle) {
  using C = Constants<T>;
  Pair<T> head = addOrdered(rightAngles * C::kHalfPi[0], factor * angle.high);
  return head.high + fma(factor, angle.low, fma(rightAngles, C::kHalfPi[1], head.low));
}

/// asin(a) for a in [0, 1/2], and above that acos(a) / 2, which is asin(sqrt((1 - a) / 2)).
template <typename T>
TILE_INLINE Pair<T> asinReduced(T a) {
  bool small = a <= T(0.5);
  T z = small ? a * a : fma(a, T(-0.5), T(0.5));
  T s = small ? a : sqrt(z);
  return {s, s * z * polynomial(z, Constants<T>::kAsin)};
}

template <typename T>
TILE_INLINE T asin(T x) {
  bool small = abs(x) <= T(0.5);
  return copySign(turn<T>(small ? 0 : 1, small ? 1 : -2, asinReduced(abs(x))), x);
}

template <typename T>
TILE_INLINE T acos(T x) {
  bool small = abs(x) <= T(0.5);
  T sign = copySign(T(1), x);
  return turn(small ? 1 : 1 - sign, small ? -sign : 2 * sign, asinReduced(abs(x)));
}

/// atan(t) for t in [0, 1].
template <typename T>
TILE_INLINE Pair<T> atanReduced(T t) {
  T z = t * t;
  return {t, t * z * polynomial(z, Constants<T>::kAtan)};
}

template <typename T>
TILE_INLINE T atan(T x) {
  T a = abs(x);
  bool steep = a > 1;
  return copySign(turn<T>(steep ? 1 : 0, steep ? -1 : 1, atanReduced(steep ? 1 / a : a)), x);
}

template <typename T>
TILE_INLINE T atan2(T y, T x) {
  T rise = abs(y);
  T run = abs(x);
  bool steep = rise > run;
  T t = (steep ? run : rise) / (steep ? rise : run);
  if (rise == run) // Two zeros or two infinities have no quotient.
    t = rise == 0 ? 0 : 1;
  T sign = copySign(T(1), x);
  return copySign(turn(steep ? 1 : 1 - sign, steep ? -sign : sign, atanReduced(t)), y);
}

} // namespace tile::math

#endif
