#include "tile/Layout/SharedLayout.h"

#include "RandomLayouts.h"

#include <gtest/gtest.h>

#include <set>

using namespace tile;
using namespace tile::test;

namespace {

TEST(SharedLayout, FitsOnlyWholePanelsAndInvertibleSwizzles) {
  EXPECT_TRUE((SharedLayout{12, 3, 3}.fits(Shape{5, 36})));
  EXPECT_FALSE((SharedLayout{8, 3, 3}.fits(Shape{5, 36})));
  EXPECT_FALSE((SharedLayout{12, 3, 3}.fits(Shape{36})));
  EXPECT_FALSE((SharedLayout{-12, 3, 3}.fits(Shape{5, 36})));
  EXPECT_FALSE((SharedLayout{0, 3, 2}.fits(Shape{36})));
  EXPECT_FALSE((SharedLayout{0, 4, 4}.fits(Shape{36})));
}

TEST(SharedLayout, ASwizzleIsLinearItsOwnInverseAndKeepsChunksInTheirLines) {
  Generator generator(1);
  for (int trial = 0; trial < 2000; ++trial) {
    SCOPED_TRACE(trial);
    auto bits = static_cast<int>(generator.upTo(4) - 1);
    SharedLayout layout = {0, bits, bits + static_cast<int>(generator.upTo(8) - 1)};
    int64_t a = generator.upTo(1 << 18), b = generator.upTo(1 << 18);
    ASSERT_EQ(layout.swizzle(layout.swizzle(a)), a);
    ASSERT_EQ(layout.swizzle(a ^ b), layout.swizzle(a) ^ layout.swizzle(b));
    ASSERT_EQ(layout.swizzle(a) / SharedLayout::kLineBytes, a / SharedLayout::kLineBytes);
    ASSERT_EQ(layout.swizzle(a) % SharedLayout::kChunkBytes, a % SharedLayout::kChunkBytes);
  }
}

TEST(SharedLayout, PanelsAreDense) {
  Generator generator(2);
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    Shape shape = generator.makeShape();
    int64_t bytes = generator.powerOfTwoUpTo(3), count = countElements(shape);
    SharedLayout layout = {shape.size() > 1 ? std::gcd(shape.back(), generator.upTo(12)) : 0};
    ASSERT_TRUE(layout.fits(shape));
    std::set<int64_t> offsets;
    for (int64_t number = 0; number < count; ++number) {
      Shape place = unflatten(number, shape);
      ASSERT_EQ(SharedLayout().locate(place, shape, bytes), number * bytes);
      offsets.insert(layout.locate(place, shape, bytes));
    }
    ASSERT_EQ(std::ssize(offsets), count);
    ASSERT_EQ(*offsets.begin(), 0);
    ASSERT_EQ(*offsets.rbegin(), (count - 1) * bytes);
  }
}

} // namespace
