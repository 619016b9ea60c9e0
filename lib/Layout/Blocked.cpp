// The layouts that suit plain accesses to memory.

#include "tile/Layout/Layout.h"

#include <algorithm>
#include <bit>

namespace tile {
namespace {

/// Fewer neighbours than this along the fastest axis would waste parts of each cache line.
constexpr int64_t kFewestNeighbours = 8;
/// How many sets of lanes may have to exchange values through memory.
constexpr int64_t kMostLaneSets = 32;

int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// Gives each axis in turn the threads that `take(runs, threads left)` asks for.
template <typename Take>
Layout spread(Layout::Shape shape, std::span<const int> order, int64_t width, int64_t threads,
              Take take) {
  std::vector<Digit> registerDigits = {{order[0], width, 1}};
  std::vector<Digit> threadDigits;
  for (int axis : order) {
    int64_t run = axis == order[0] ? width : 1;
    int64_t along = take(axis, ceilDiv(shape[axis], run), threads);
    threadDigits.push_back({axis, along, run});
    registerDigits.push_back({axis, ceilDiv(shape[axis], along * run), along * run});
    threads /= along;
  }
  return {registerDigits, threadDigits};
}

/// A row that does not divide the threads leaves many idle; shorter pieces of it may fit better.
/// `build` takes the most threads that the fastest axis may have.
template <typename Build>
Layout findTightest(int64_t runs, int64_t threads, Build build) {
  Layout best = build(threads);
  for (int64_t most = std::min(threads, runs) * 2 / 3; most >= kFewestNeighbours; --most) {
    if (threads % most != 0)
      continue;
    Layout candidate = build(most);
    if (candidate.getNumRegisters() < best.getNumRegisters())
      best = std::move(candidate);
  }
  return best;
}

} // namespace

Layout Layout::blocked(Shape shape, std::span<const int> order, int64_t width, int64_t threads) {
  return findTightest(ceilDiv(shape[order[0]], width), threads, [&](int64_t neighbours) {
    return spread(shape, order, width, threads, [&](int axis, int64_t runs, int64_t left) {
      return std::min(runs, axis == order[0] ? neighbours : left);
    });
  });
}

Layout Layout::blockedForLanes(Shape shape, std::span<const int> order, int64_t width,
                               int64_t threads, int64_t lanes) {
  threads = std::min(threads, lanes * kMostLaneSets);
  return findTightest(ceilDiv(shape[order[0]], width), threads, [&](int64_t neighbours) {
    int64_t lanesLeft = lanes;
    return spread(shape, order, width, threads, [&](int axis, int64_t runs, int64_t left) {
      int64_t most = axis == order[0] ? neighbours : left;
      // An axis takes a power of two of the lanes, or whole sets of all that are left.
      int64_t along = runs >= lanesLeft && most >= lanesLeft
                          ? std::min(ceilDiv(runs, lanesLeft), most / lanesLeft) * lanesLeft
                          : static_cast<int64_t>(std::min(std::bit_ceil<uint64_t>(runs),
                                                          std::bit_floor<uint64_t>(most)));
      lanesLeft = std::max<int64_t>(lanesLeft / along, 1);
      return along;
    });
  });
}

} // namespace tile
