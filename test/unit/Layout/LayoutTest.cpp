#include "RandomLayouts.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

using namespace tile;
using namespace tile::test;

namespace {

constexpr int kTrials = 500;

/// Whether the first threads hold each element exactly once.
bool holdsEachOnce(const Layout &layout, const Shape &shape) {
  std::vector<int> counts(countElements(shape));
  for (Holder holder : listHolders(layout, layout.getNumThreads()))
    if (Shape place = locate(layout, holder, shape); isInside(place, shape))
      ++counts[flatten(place, shape)];
  return std::ranges::count(counts, 1) == std::ssize(counts);
}

TEST(Layout, LocatesByDigits) {
  Layout layout({{1, 4, 1}, {0, 2, 1}}, {{1, 3, 4}});
  EXPECT_EQ(layout.locate(6, 2, 2), (Shape{1, 10}));
  EXPECT_EQ(layout.getVector(), (Digit{1, 4, 1}));
  EXPECT_TRUE(layout.covers(Shape{2, 11}));
  EXPECT_FALSE(layout.covers(Shape{2, 13}));
  EXPECT_FALSE(layout.covers(Shape{2}));
}

TEST(Layout, RejectsGapsOverlapsAndOverflow) {
  EXPECT_FALSE(Layout({{0, 2, 1}}, {{0, 4, 4}}).covers(Shape{8}));
  EXPECT_FALSE(Layout({{0, 4, 1}}, {{0, 4, 2}}).covers(Shape{8}));
  EXPECT_FALSE(Layout({{0, INT64_MAX, 1}}, {{0, 4, INT64_MAX}}).covers(Shape{8}));
}

TEST(Layout, ShortensRowsThatWouldIdleThreads) {
  Layout layout = Layout::blocked(Shape{16, 65}, std::vector{1, 0}, 1, 128);
  EXPECT_EQ(layout.getNumThreads(), 128);
  EXPECT_EQ(layout.getNumRegisters(), 9);
}

TEST(Layout, TheOwnerIsTheFirstHolder) {
  Generator generator(1);
  for (int trial = 0; trial < kTrials; ++trial) {
    SCOPED_TRACE(trial);
    auto [shape, layout, threads] = generator.makeTile(/*mayPad=*/true);
    ASSERT_TRUE(layout.covers(shape));
    std::map<Shape, Holder> first;
    bool hasCopies = false;
    for (Holder holder : listHolders(layout, threads))
      hasCopies |= !first.emplace(locate(layout, holder, shape), holder).second;
    ASSERT_EQ(layout.hasCopies(threads), hasCopies);
    for (int64_t number = 0; number < countElements(shape); ++number)
      ASSERT_EQ(layout.findOwner(unflatten(number, shape)), first.at(unflatten(number, shape)));
  }
}

TEST(Layout, WhatCoversHoldsEachElementOnce) {
  Generator generator(2);
  int covering = 0;
  for (int trial = 0; trial < 4 * kTrials; ++trial) {
    auto makeDigit = [&] {
      return Digit{generator.flip(), generator.upTo(4), generator.flip() ? 1 : generator.upTo(4)};
    };
    Layout layout({makeDigit()}, {makeDigit(), makeDigit()});
    Shape shape = {generator.upTo(3), generator.upTo(3)};
    covering += layout.covers(shape);
    ASSERT_TRUE(!layout.covers(shape) || holdsEachOnce(layout, shape)) << trial;
  }
  EXPECT_GT(covering, 50);
}

TEST(Layout, SplittingADigitChangesNothing) {
  Generator generator(3);
  auto split = [&](std::span<const Digit> digits) {
    std::vector<Digit> parts;
    for (const Digit &digit : digits) {
      int64_t low = std::gcd(digit.size, generator.upTo(6));
      parts.push_back({digit.axis, low, digit.stride});
      parts.push_back({0, 1, generator.upTo(9)});
      parts.push_back({digit.axis, digit.size / low, digit.stride * low});
    }
    return parts;
  };
  for (int trial = 0; trial < kTrials; ++trial) {
    Layout layout = generator.makeTile(/*mayPad=*/false).layout;
    std::vector<Digit> threads = split(layout.getThreadDigits());
    threads.push_back(Digit::copies(generator.upTo(3)));
    ASSERT_EQ(Layout(split(layout.getRegisterDigits()), threads), layout) << trial;
  }
}

TEST(Layout, AProjectionHoldsTheSameElementsInTheSameOrder) {
  Generator generator(4);
  for (int trial = 0; trial < kTrials; ++trial) {
    SCOPED_TRACE(trial);
    auto [shape, layout, threads] = generator.makeTile(/*mayPad=*/true);
    std::vector<int> axes = generator.makeOrder(shape.size());
    axes.resize(generator.upTo(std::ssize(axes) + 1) - 1);
    axes.resize(axes.size() + generator.flip(), kNoAxis);
    generator.shuffle(axes);
    auto pick = [&](const Shape &from, int64_t ifNew) {
      Shape picked;
      for (int axis : axes)
        picked.push_back(axis == kNoAxis ? ifNew : from[axis]);
      return picked;
    };
    Layout projected = layout.project(axes);
    ASSERT_TRUE(projected.covers(pick(shape, 1)));
    for (int64_t thread = 0; thread < threads; ++thread) {
      std::set<Shape> seen;
      for (int64_t reg = 0; reg < layout.getNumRegisters(); ++reg)
        if (Shape place = pick(locate(layout, {reg, thread}, shape), 0); seen.insert(place).second)
          ASSERT_EQ(locate(projected, {std::ssize(seen) - 1, thread}, place), place);
      ASSERT_EQ(std::ssize(seen), projected.getNumRegisters());
    }
  }
}

TEST(Layout, AReshapeMovesNoElement) {
  Generator generator(5);
  int reshapes = 0;
  for (int trial = 0; trial < 2 * kTrials; ++trial) {
    SCOPED_TRACE(trial);
    auto [from, layout, threads] = generator.makeTile(/*mayPad=*/generator.flip());
    Shape to = {countElements(from)};
    for (int64_t cuts = generator.upTo(3); cuts > 0; --cuts) {
      to.push_back(std::gcd(to.front(), generator.upTo(24)));
      to.front() /= to.back();
    }
    std::optional<Layout> reshaped = layout.reshape(from, to);
    if (!reshaped)
      continue;
    ++reshapes;
    ASSERT_TRUE(reshaped->covers(to));
    for (Holder holder : listHolders(layout, threads))
      ASSERT_EQ(locate(*reshaped, holder, to),
                unflatten(flatten(locate(layout, holder, from), from), to));
    ASSERT_EQ(reshaped->reshape(to, from), layout);
  }
  EXPECT_GT(reshapes, kTrials);
}

TEST(Layout, PowersOfTwoAlwaysReshape) {
  Generator generator(6);
  for (int trial = 0; trial < kTrials; ++trial) {
    Shape from = {generator.powerOfTwoUpTo(6), 8 * generator.powerOfTwoUpTo(4)};
    Layout layout = Layout::blocked(from, std::vector{1, 0}, generator.powerOfTwoUpTo(3),
                                    generator.powerOfTwoUpTo(8));
    int64_t rows = std::gcd(countElements(from), generator.powerOfTwoUpTo(10));
    ASSERT_TRUE(layout.reshape(from, Shape{rows, 1, countElements(from) / rows})) << trial;
  }
}

TEST(Layout, BlockedHoldsEachElementOnceInRuns) {
  Generator generator(7);
  for (int trial = 0; trial < 2 * kTrials; ++trial) {
    SCOPED_TRACE(trial);
    Shape shape = generator.makeShape();
    std::vector<int> order = generator.makeOrder(shape.size());
    int64_t width = generator.powerOfTwoUpTo(3), lanes = generator.powerOfTwoUpTo(5);
    int64_t threads = lanes * generator.upTo(160 / lanes);
    Layout layout = trial % 2 ? Layout::blocked(shape, order, width, threads)
                              : Layout::blockedForLanes(shape, order, width, threads, lanes);
    ASSERT_TRUE(layout.covers(shape));
    ASSERT_LE(layout.getNumThreads(), threads);
    ASSERT_TRUE(holdsEachOnce(layout, shape));
    Shape next(shape.size());
    next[order[0]] = width - 1;
    ASSERT_EQ(locate(layout, {width - 1, 0}, shape), next);
    next[order[0]] = width;
    if (shape[order[0]] > width && threads > 1)
      ASSERT_EQ(locate(layout, {0, 1}, shape), next);
  }
}

TEST(Layout, BlockedForLanesGivesEachAxisWholeBitsOfALane) {
  Generator generator(8);
  for (int trial = 0; trial < 4 * kTrials; ++trial) {
    Shape shape = generator.makeShape();
    int64_t lanes = generator.powerOfTwoUpTo(5), place = 1;
    Layout layout =
        Layout::blockedForLanes(shape, generator.makeOrder(shape.size()),
                                generator.powerOfTwoUpTo(3), lanes * generator.upTo(32), lanes);
    for (const Digit &digit : layout.getThreadDigits()) {
      place *= digit.size;
      ASSERT_TRUE(lanes % place == 0 || place % lanes == 0) << trial;
    }
  }
}

} // namespace
