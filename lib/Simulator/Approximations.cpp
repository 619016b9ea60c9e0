// The approximate instructions. Each model gives the nearest float to the exact result, which is
// within what PTX promises, and flushes subnormals where the hardware does.

#include "Hooks.h"

#include <array>
#include <cmath>

namespace tile::sim {

float flushSubnormal(float x) {
  return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
}

static double reciprocal(double x) { return 1 / x; }

static double reciprocalRoot(double x) { return 1 / std::sqrt(x); }

template <double (*Exact)(double)>
static float approximate(uint32_t /*site*/, float x) {
  return static_cast<float>(Exact(static_cast<double>(x)));
}

template <double (*Exact)(double)>
static float approximateFlushed(uint32_t site, float x) {
  return flushSubnormal(approximate<Exact>(site, flushSubnormal(x)));
}

template <double (*Exact)(double)>
static double approximateDouble(uint32_t /*site*/, double x) {
  return Exact(x);
}

static float divideFull(uint32_t /*site*/, float x, float y) { return x / y; }

/// It multiplies by a reciprocal, which is zero where it would be subnormal.
static float divideFast(uint32_t /*site*/, float x, float y) {
  return std::fabs(y) > 0x1p126F ? x * std::copysign(0.0F, y) : x / y;
}

template <float (*Divide)(uint32_t, float, float)>
static float divideFlushed(uint32_t site, float x, float y) {
  return flushSubnormal(Divide(site, flushSubnormal(x), flushSubnormal(y)));
}

llvm::ArrayRef<HostSymbol> getApproximationHooks() {
  static const std::array hooks = {
      HostSymbol::of("tile.sim.nvvm.ex2.approx.f32", &approximate<std::exp2>),
      HostSymbol::of("tile.sim.nvvm.ex2.approx.ftz.f32", &approximateFlushed<std::exp2>),
      HostSymbol::of("tile.sim.nvvm.lg2.approx.f", &approximate<std::log2>),
      HostSymbol::of("tile.sim.nvvm.lg2.approx.ftz.f", &approximateFlushed<std::log2>),
      HostSymbol::of("tile.sim.nvvm.rcp.approx.ftz.f", &approximateFlushed<reciprocal>),
      HostSymbol::of("tile.sim.nvvm.rsqrt.approx.f", &approximate<reciprocalRoot>),
      HostSymbol::of("tile.sim.nvvm.rsqrt.approx.ftz.f", &approximateFlushed<reciprocalRoot>),
      HostSymbol::of("tile.sim.nvvm.rsqrt.approx.d", &approximateDouble<reciprocalRoot>),
      HostSymbol::of("tile.sim.nvvm.sqrt.approx.f", &approximate<std::sqrt>),
      HostSymbol::of("tile.sim.nvvm.sqrt.approx.ftz.f", &approximateFlushed<std::sqrt>),
      HostSymbol::of("tile.sim.nvvm.sin.approx.f", &approximate<std::sin>),
      HostSymbol::of("tile.sim.nvvm.sin.approx.ftz.f", &approximateFlushed<std::sin>),
      HostSymbol::of("tile.sim.nvvm.cos.approx.f", &approximate<std::cos>),
      HostSymbol::of("tile.sim.nvvm.cos.approx.ftz.f", &approximateFlushed<std::cos>),
      HostSymbol::of("tile.sim.nvvm.div.full", &divideFull),
      HostSymbol::of("tile.sim.nvvm.div.full.ftz", &divideFlushed<divideFull>),
      HostSymbol::of("tile.sim.nvvm.div.approx.f", &divideFast),
      HostSymbol::of("tile.sim.nvvm.div.approx.ftz.f", &divideFlushed<divideFast>),
      // With the `afn` flag, each of these is one approximate instruction.
      HostSymbol::of("tile.sim.exp2.f32", &approximate<std::exp2>),
      HostSymbol::of("tile.sim.sin.f32", &approximate<std::sin>),
      HostSymbol::of("tile.sim.cos.f32", &approximate<std::cos>),
      HostSymbol::of("tile.sim.tanh.f32", &approximate<std::tanh>),
  };
  return hooks;
}

} // namespace tile::sim
