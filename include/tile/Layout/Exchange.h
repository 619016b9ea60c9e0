// How the elements along some axes of a layout come together, for a reduction or a scan.
//
// Each step folds one digit, or a part of one. Afterwards all that differed only in that digit hold
// the same partial result.

#ifndef TILE_LAYOUT_EXCHANGE_H
#define TILE_LAYOUT_EXCHANGE_H

#include "tile/Layout/Layout.h"

namespace tile {

struct ExchangeStep {
  enum Medium : uint8_t { Registers, Lanes, Memory };

  Medium medium;
  /// Of size 2 between lanes.
  Digit digit;
  /// What a step of the digit adds to the register's or the thread's number.
  int64_t place;
  /// A step through memory stores its partial results as a matrix, at `start` in the scratch
  /// buffer. A row holds those that it folds into one. This says who holds which.
  Layout stored = {};
  std::vector<int64_t> storedShape = {};
  int64_t start = 0;
};

struct Exchange {
  std::vector<ExchangeStep> steps;
  /// The elements of memory that the steps need, for each operand.
  int64_t scratchElements = 0;

  /// Aligned sets of `lanes` threads can shuffle. Unless the combiner is commutative, the steps
  /// only ever join neighbouring ranges of the row-major order.
  static Exchange plan(const Layout &layout, std::span<const int64_t> axes, bool isCommutative,
                       int64_t lanes);
};

} // namespace tile

#endif
