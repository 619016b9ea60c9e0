// The layouts that the hardware fixes can be written, and agree with the PTX ISA's formulas.

#include "RandomLayouts.h"
#include "tile/Layout/Exchange.h"
#include "tile/Layout/SharedLayout.h"

#include <gtest/gtest.h>

#include <set>

using namespace tile;
using namespace tile::test;

namespace {

/// The ISA's names: an element's number in the thread, the quad, the thread in it, and the warp.
struct Place {
  int64_t i, group, inGroup, warp;
};

void expectFormula(const Layout &layout, const Shape &shape, int64_t threads,
                   Shape (*formula)(Place)) {
  EXPECT_TRUE(layout.covers(shape));
  EXPECT_EQ(layout.getNumThreads(), threads);
  EXPECT_EQ(layout.getNumRegisters() * threads, countElements(shape));
  for (auto [reg, thread] : listHolders(layout, threads))
    ASSERT_EQ(locate(layout, {reg, thread}, shape),
              formula({reg, thread % 32 / 4, thread % 4, thread / 32}));
}

Layout makeAccumulator(int64_t columns, int64_t warps) {
  return {{{1, 2, 1}, {0, 2, 8}, {1, columns / 8, 8}}, {{1, 4, 2}, {0, 8, 1}, {0, warps, 16}}};
}

TEST(TensorCores, TheFragmentsOfM16N8K16) {
  expectFormula(makeAccumulator(16, 1), {16, 16}, 32, [](Place at) -> Shape {
    bool isUpper = at.i < 2 || (at.i >= 4 && at.i < 6);
    return {at.group + (isUpper ? 0 : 8), at.inGroup * 2 + (at.i & 1) + (at.i < 4 ? 0 : 8)};
  });
  expectFormula(Layout({{0, 2, 1}, {0, 2, 8}}, {{0, 4, 2}, {1, 8, 1}}), {16, 8}, 32,
                [](Place at) -> Shape {
                  return {at.inGroup * 2 + (at.i & 1) + (at.i < 2 ? 0 : 8), at.group};
                });
  expectFormula(makeAccumulator(8, 1), {16, 8}, 32, [](Place at) -> Shape {
    return {at.group + (at.i < 2 ? 0 : 8), at.inGroup * 2 + (at.i & 1)};
  });
}

TEST(TensorCores, TheAccumulatorsOfWgmma) {
  for (int64_t columns = 8; columns <= 256; columns += 8)
    expectFormula(makeAccumulator(columns, 4), {64, columns}, 128, [](Place at) -> Shape {
      return {16 * at.warp + at.group + 8 * (at.i / 2 % 2),
              2 * at.inGroup + at.i % 2 + 8 * (at.i / 4)};
    });
}

TEST(TensorCores, AnAccumulatorsRowsReduceWithinQuads) {
  Exchange exchange = Exchange::plan(makeAccumulator(128, 4), Shape{1}, /*isCommutative=*/true, 32);
  std::vector<int64_t> flips;
  for (const ExchangeStep &step : exchange.steps)
    if (step.medium == ExchangeStep::Lanes)
      flips.push_back(step.place);
  EXPECT_EQ(flips, (Shape{1, 2}));
  EXPECT_EQ(exchange.scratchElements, 0);
  EXPECT_EQ(makeAccumulator(128, 4).project(std::vector{0}),
            Layout({{0, 2, 8}}, {Digit::copies(4), {0, 8, 1}, {0, 4, 16}}));
}

TEST(TensorCores, TheSwizzlesOfTma) {
  for (int bits = 1; bits <= 3; ++bits)
    for (int64_t bytes : {1, 2, 4}) {
      // A box is as wide as the swizzle, and the boxes of a wider tile follow each other.
      int64_t width = 16 << bits;
      Shape shape = {24, 3 * width / bytes};
      SharedLayout layout = {width / bytes, bits, 3};
      ASSERT_TRUE(layout.fits(shape));
      auto find = [&](const Shape &at) { return layout.swizzle(layout.locate(at, shape, bytes)); };
      for (int64_t number = 0; number < countElements(shape); ++number) {
        Shape at = unflatten(number, shape);
        int64_t box = at[1] * bytes / width, inRow = at[1] * bytes % width;
        int64_t chunk = inRow / 16 ^ at[0] * width / 128 % (width / 16);
        ASSERT_EQ(find(at), (box * shape[0] + at[0]) * width + chunk * 16 + inRow % 16);
      }
      // So the eight rows that an ldmatrix reads lie in different banks.
      std::set<int64_t> chunks;
      for (int64_t row = 0; row < 8; ++row)
        chunks.insert(find({row, 0}) % 128 / 16);
      EXPECT_EQ(chunks.size(), 8);
    }
}

} // namespace
