// Seeded shapes and layouts, and the slow but plain ways to ask about them.

#ifndef TILE_TEST_UNIT_LAYOUT_RANDOMLAYOUTS_H
#define TILE_TEST_UNIT_LAYOUT_RANDOMLAYOUTS_H

#include "tile/Layout/Layout.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>

namespace tile::test {

using Shape = std::vector<int64_t>;

inline int64_t countElements(const Shape &shape) {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

inline bool isInside(const Shape &place, const Shape &shape) {
  return std::ranges::equal(place, shape, std::less<>());
}

/// An element's number in the row-major order.
inline int64_t flatten(const Shape &place, const Shape &shape) {
  int64_t number = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    number = number * shape[axis] + place[axis];
  return number;
}

inline Shape unflatten(int64_t number, const Shape &shape) {
  Shape place(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; number /= shape[axis])
    place[axis] = number % shape[axis];
  return place;
}

inline Shape locate(const Layout &layout, Holder holder, const Shape &shape) {
  return layout.locate(holder.reg, holder.thread, static_cast<int>(shape.size()));
}

/// Every register of so many threads, thread by thread.
inline std::vector<Holder> listHolders(const Layout &layout, int64_t threads) {
  std::vector<Holder> holders;
  for (int64_t thread = 0; thread < threads; ++thread)
    for (int64_t reg = 0; reg < layout.getNumRegisters(); ++reg)
      holders.push_back({reg, thread});
  return holders;
}

struct Tile {
  Shape shape;
  Layout layout;
  int64_t threads;
};

class Generator {
public:
  explicit Generator(unsigned seed) : random(seed) {}

  int64_t upTo(int64_t most) { return static_cast<int64_t>(random() % most) + 1; }
  bool flip() { return upTo(2) == 1; }
  int64_t powerOfTwoUpTo(int64_t exponent) { return int64_t{1} << (upTo(exponent + 1) - 1); }
  template <typename Range>
  void shuffle(Range &range) {
    std::ranges::shuffle(range, random);
  }

  Shape makeShape() {
    Shape shape(upTo(3));
    int64_t most = std::array{700, 40, 10}[shape.size() - 1];
    std::ranges::generate(shape, [&] { return upTo(most); });
    return shape;
  }

  std::vector<int> makeOrder(size_t rank) {
    std::vector<int> order(rank);
    std::iota(order.begin(), order.end(), 0);
    shuffle(order);
    return order;
  }

  /// Digits of any sizes in any order, with copies, spare threads and, if asked for, padding.
  Tile makeTile(bool mayPad) {
    Shape shape(upTo(3), 1);
    std::vector<Digit> registers, threads;
    for (int64_t count = upTo(5); count > 0; --count) {
      auto axis = static_cast<int>(upTo(std::ssize(shape)) - 1);
      int64_t size = flip() ? powerOfTwoUpTo(2) : upTo(6);
      (flip() ? registers : threads).push_back({axis, size, shape[axis]});
      shape[axis] *= size;
    }
    if (flip())
      threads.push_back(Digit::copies(upTo(4)));
    shuffle(registers);
    shuffle(threads);
    for (int64_t &extent : shape)
      extent = mayPad && flip() ? upTo(extent) : extent;
    Layout layout(registers, threads);
    return {shape, layout, layout.getNumThreads() + (flip() ? 0 : upTo(8))};
  }

private:
  std::mt19937 random;
};

} // namespace tile::test

#endif
