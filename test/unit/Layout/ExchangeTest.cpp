// Runs plans on symbolic data: a partial result is the list of the elements folded into it.

#include "tile/Layout/Exchange.h"

#include "RandomLayouts.h"

#include <gtest/gtest.h>

#include <bit>
#include <map>

using namespace tile;
using namespace tile::test;

namespace {

using Elements = std::vector<int64_t>;
/// A thread's, by the first register that each stands for.
using Partials = std::map<int64_t, Elements>;

void append(Elements &to, const Elements &from) { to.insert(to.end(), from.begin(), from.end()); }

class Machine {
public:
  Machine(const Tile &tile, int64_t lanes) : lanes(lanes), threads(tile.threads) {
    for (Holder holder : listHolders(tile.layout, tile.threads)) {
      Elements &held = threads[holder.thread][holder.reg];
      if (Shape place = locate(tile.layout, holder, tile.shape); isInside(place, tile.shape))
        held = {flatten(place, tile.shape)};
    }
  }

  void run(const ExchangeStep &step, int64_t scratchElements) {
    if (step.medium == ExchangeStep::Memory)
      publish(step, scratchElements);
    std::vector<Partials> folded(threads.size());
    for (int64_t thread = 0; thread < std::ssize(threads); ++thread)
      for (int64_t position = 0; const auto &[reg, held] : threads[thread]) {
        if (step.medium == ExchangeStep::Registers) {
          append(folded[thread][reg - reg / step.place % step.digit.size * step.place], held);
        } else if (step.medium == ExchangeStep::Lanes) {
          ASSERT_TRUE(step.digit.size == 2 && step.place < lanes &&
                      std::has_single_bit<uint64_t>(step.place));
          append(folded[thread][reg], threads[thread & ~step.place].at(reg));
          append(folded[thread][reg], threads[thread | step.place].at(reg));
        } else {
          int64_t row = step.stored.locate(position++, thread, 2).front();
          for (int64_t column = 0; column < step.digit.size; ++column)
            append(folded[thread][reg], scratch.at(step.start + row * step.digit.size + column));
        }
      }
    threads = std::move(folded);
  }

  const Partials &getPartials(int64_t thread) const { return threads[thread]; }

private:
  /// Owners store. No place is written twice, even by two steps, since no barrier would part them.
  void publish(const ExchangeStep &step, int64_t scratchElements) {
    ASSERT_TRUE(step.stored.covers(step.storedShape));
    ASSERT_EQ(step.stored.getNumRegisters(), std::ssize(threads.front()));
    for (int64_t thread = 0; thread < std::ssize(threads); ++thread)
      for (int64_t position = 0; const auto &[reg, held] : threads[thread]) {
        Shape place = step.stored.locate(position++, thread, 2);
        int64_t address = step.start + flatten(place, step.storedShape);
        ASSERT_TRUE(isInside(place, step.storedShape) && address < scratchElements);
        if (step.stored.findOwner(place).thread == thread)
          ASSERT_TRUE(scratch.emplace(address, held).second);
        ASSERT_EQ(scratch.at(address), held);
      }
  }

  int64_t lanes;
  std::vector<Partials> threads;
  std::map<int64_t, Elements> scratch;
};

/// Reduces some of the axes, and counts the steps through each medium.
void checkReduction(const Tile &tile, Generator &generator, std::array<int, 3> &counts) {
  Shape axes;
  std::vector<int> kept;
  int64_t chosen = generator.upTo((1 << tile.shape.size()) - 1);
  for (int axis = 0; axis < std::ssize(tile.shape); ++axis)
    chosen >> axis & 1 ? axes.push_back(axis) : kept.push_back(axis);
  bool isCommutative = generator.flip();
  int64_t lanes = std::gcd<int64_t>(tile.threads, 32);
  Exchange exchange = Exchange::plan(tile.layout, axes, isCommutative, lanes);
  Machine machine(tile, lanes);
  for (const ExchangeStep &step : exchange.steps) {
    ++counts[step.medium];
    ASSERT_NO_FATAL_FAILURE(machine.run(step, exchange.scratchElements));
  }

  std::map<Shape, Elements> expected;
  for (int64_t number = 0; number < countElements(tile.shape); ++number) {
    Shape place = unflatten(number, tile.shape), result;
    for (int axis : kept)
      result.push_back(place[axis]);
    expected[result].push_back(number);
  }
  Layout results = tile.layout.project(kept);
  for (int64_t thread = 0; thread < tile.threads; ++thread) {
    ASSERT_EQ(std::ssize(machine.getPartials(thread)), results.getNumRegisters());
    for (int64_t reg = 0; auto [first, folded] : machine.getPartials(thread)) {
      if (isCommutative)
        std::ranges::sort(folded);
      ASSERT_EQ(folded, expected[results.locate(reg++, thread, static_cast<int>(kept.size()))]);
    }
  }
}

TEST(Exchange, FoldsEachElementOnceAndInOrderForAnyLayout) {
  Generator generator(1);
  std::array<int, 3> counts = {};
  for (int trial = 0; trial < 2000; ++trial) {
    Tile tile = generator.makeTile(/*mayPad=*/true);
    ASSERT_NO_FATAL_FAILURE(checkReduction(tile, generator, counts)) << trial;
  }
  EXPECT_GT(std::ranges::min(counts), 200);
}

TEST(Exchange, FoldsEachElementOnceAndInOrderForBlockedLayouts) {
  Generator generator(2);
  std::array<int, 3> counts = {};
  for (int trial = 0; trial < 300; ++trial) {
    Shape shape = generator.makeShape();
    int64_t lanes = generator.powerOfTwoUpTo(5), threads = lanes * generator.upTo(6);
    Layout layout = Layout::blockedForLanes(shape, generator.makeOrder(shape.size()),
                                            generator.powerOfTwoUpTo(3), threads, lanes);
    ASSERT_NO_FATAL_FAILURE(checkReduction({shape, layout, threads}, generator, counts)) << trial;
  }
  EXPECT_GT(std::ranges::min(counts), 50);
}

TEST(Exchange, ACommutativeRowGoesThroughMemoryOnceAWarp) {
  Layout layout = Layout::blockedForLanes(Shape{4096}, std::vector{0}, 8, 256, 32);
  Exchange exchange = Exchange::plan(layout, Shape{0}, /*isCommutative=*/true, 32);
  EXPECT_EQ(std::ranges::count(exchange.steps, ExchangeStep::Lanes, &ExchangeStep::medium), 5);
  EXPECT_EQ(exchange.steps.back().storedShape, (Shape{1, 8}));
}

} // namespace
