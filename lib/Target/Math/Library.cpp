// The math library's symbols. This file is compiled to bitcode and embedded; MathLibrary.cpp links
// it into kernels. It includes no system header, and is built with no contraction of a b + c.

#include "ErrorFunction.h"
#include "Exponential.h"
#include "Logarithm.h"
#include "Power.h"
#include "Product.h"
#include "Rounding.h"
#include "SoftwareFMA.h"
#include "Trigonometric.h"

// Short functions are always inlined. For the others, a GPU's optimizer decides, and
// VectorMath.cpp does for the CPU.
#define SHORT [[gnu::always_inline]]
#define LONG

#define EXPORT(identifier, symbol, size, Result, parameters, ...)                                  \
  Result identifier parameters asm("tile.math." symbol);                                           \
  size Result identifier parameters { return tile::math::__VA_ARGS__; }

#define DEFINE(size, name, suffix, Result, parameters, ...)                                        \
  EXPORT(name##_##suffix, #name "." #suffix, size, Result, parameters, __VA_ARGS__)

#define UNARY(name, function, size32, size64)                                                      \
  DEFINE(size32, name, f32, float, (float x), function(x))                                         \
  DEFINE(size64, name, f64, double, (double x), function(x))

#define BINARY(name, function, size)                                                               \
  DEFINE(size, name, f32, float, (float x, float y), function(x, y))                               \
  DEFINE(size, name, f64, double, (double x, double y), function(x, y))

using tile::math::Int64;
using tile::math::UInt64;

// Each is named after its op in the math or arith dialect.
UNARY(exp, exp, SHORT, SHORT)
UNARY(exp2, exp2, SHORT, SHORT)
UNARY(expm1, expm1, SHORT, LONG)
UNARY(log, log, SHORT, SHORT)
UNARY(log2, log2, SHORT, SHORT)
UNARY(log10, log10, LONG, LONG)
UNARY(log1p, log1p, SHORT, LONG)
UNARY(sin, sin, LONG, LONG)
UNARY(cos, cos, LONG, LONG)
UNARY(tan, tan, LONG, LONG)
UNARY(asin, asin, SHORT, LONG)
UNARY(acos, acos, SHORT, LONG)
UNARY(atan, atan, SHORT, LONG)
UNARY(sinh, sinh, LONG, LONG)
UNARY(cosh, cosh, LONG, LONG)
UNARY(tanh, tanh, SHORT, LONG)
UNARY(asinh, asinh, LONG, LONG)
UNARY(acosh, acosh, LONG, LONG)
UNARY(atanh, atanh, LONG, LONG)
UNARY(erf, erf, SHORT, LONG)
UNARY(erfc, erfc, LONG, LONG)
UNARY(cbrt, cbrt, LONG, LONG)
UNARY(rsqrt, rsqrt, SHORT, SHORT)
UNARY(round, roundHalfAway, SHORT, SHORT)
BINARY(atan2, atan2, LONG)
BINARY(powf, pow, SHORT)
BINARY(remf, fmod, LONG)
DEFINE(SHORT, fpowi, f32, float, (float x, Int64 n), powi(x, n))
DEFINE(SHORT, fpowi, f64, double, (double x, Int64 n), powi(x, n))
DEFINE(SHORT, ipowi, i32, int, (int x, int n), integerPower<unsigned>(x, n))
DEFINE(SHORT, ipowi, i64, Int64, (Int64 x, Int64 n), integerPower<UInt64>(x, n))

// A CPU that vectorizes takes each of these in place of the function without `.host`.
#define UNARY_ON_HOST(name, suffix, T, ...)                                                        \
  EXPORT(name##_##suffix##_host, #name "." #suffix ".host", SHORT, T, (T x), __VA_ARGS__(x))
#define EXPONENTIAL(name, suffix, T)                                                               \
  UNARY_ON_HOST(name, suffix, T, name<T, /*SkipsUnderflow=*/true>)
#define OF_ANGLE(name, suffix, T)                                                                  \
  UNARY_ON_HOST(                                                                                   \
      name, suffix, T,                                                                             \
      withHugeAnglesApart<tile::math::name<T, /*MayBeHuge=*/false>, tile::math::name<T>>)
#define ON_HOST(suffix, T)                                                                         \
  EXPONENTIAL(exp, suffix, T)                                                                      \
  EXPONENTIAL(exp2, suffix, T)                                                                     \
  OF_ANGLE(sin, suffix, T)                                                                         \
  OF_ANGLE(cos, suffix, T)                                                                         \
  OF_ANGLE(tan, suffix, T)                                                                         \
  EXPORT(powf_##suffix##_host, "powf." #suffix ".host", SHORT, T, (T x, T y),                      \
         powWithoutBranches(x, y))

ON_HOST(f32, float)
ON_HOST(f64, double)

// A matrix comes as MLIR passes a memref: two pointers, an offset, its sizes and its strides.
#define MATRIX(elements, rows, columns)                                                            \
  float *, float *elements, Int64, Int64 rows, Int64 columns, Int64, Int64
#define PRODUCT(suffix, ...)                                                                       \
  DEFINE([[gnu::noinline]], product, suffix, void,                                                 \
         (MATRIX(a, m, k), MATRIX(b, , n), MATRIX(c, , )),                                         \
         addProduct<__VA_ARGS__>({a, b, c, m, n, k}))

// MathLibrary.cpp picks the one for the host's vectors.
PRODUCT(avx512, 4, 16, true)
PRODUCT(fma, 2, 8, true)
PRODUCT(sse, 2, 4, false)

// Each of these stands in for the LLVM intrinsic of its name, on a host with no such instruction.
UNARY(floor, floor, SHORT, SHORT)
UNARY(ceil, ceil, SHORT, SHORT)
UNARY(trunc, trunc, SHORT, SHORT)
UNARY(roundeven, roundHalfEven, SHORT, SHORT)
DEFINE(LONG, fma, f32, float, (float a, float b, float c), softwareFMA(a, b, c))
DEFINE(LONG, fma, f64, double, (double a, double b, double c), softwareFMA(a, b, c))
