// What a match of a rectangle finds, and the steps that both kinds of match take.

#ifndef TILE_LIB_ANALYSIS_RECTANGLES_PARTS_H
#define TILE_LIB_ANALYSIS_RECTANGLES_PARTS_H

#include "Reader.h"
#include "tile/Analysis/Rectangles.h"

namespace mlir::tilec {

constexpr StringLiteral kIrregular = "its addresses do not form a rectangle";

struct Axis {
  /// In elements.
  Polynomial stride;
  /// The loop's axis that goes along it.
  std::optional<unsigned> index;
  /// The first coordinate, times `scale`. A pointer's is not known until its masks are.
  std::optional<Polynomial> start;
  int64_t scale = 1;
  /// The extent is the least of these.
  SmallVector<Polynomial, 0> bounds;
  /// Whether the loop masks negative coordinates, as a map does.
  bool masksNegatives = false;
  /// Whether the start may be too far outside for 32 bits.
  bool isClamped = false;
  /// Whether a negative start, which a store may not have, is moved to past the end.
  bool movesNegatives = false;

  Polynomial getIndex() const { return index ? Polynomial::symbol(*index) : 0; }
  Polynomial getPosition() const { return *start + getIndex(); }
  void addBound(const Polynomial &extent) {
    if (!llvm::is_contained(bounds, extent))
      bounds.push_back(extent);
  }
};

/// How pixels go along the width or the height. See `tile.tensor_map`.
struct Walk {
  int64_t step;
  Polynomial lower, upper, tap;
};

struct Rectangle::Parts {
  Parts(ParallelOp loop, scf::ForOp serial) : symbols(loop, serial), shape(loop.getShape()) {}

  /// `unit` is the elements in 16 bytes.
  bool hasAlignedRows(int64_t unit) const;
  LogicalResult addTests(ArrayRef<Polynomial> demands);

  /// It learns of values as they are asked for.
  mutable SymbolList symbols;
  SmallVector<int64_t> shape;
  Value source;
  SmallVector<Axis, 0> axes;
  /// Only patches have them.
  SmallVector<Walk, 0> walks;
  UniformTests tests;
  /// If set, the launch makes the tests for all blocks, as a part of this.
  RequireOp guess;
  bool needsRepacking = false;
};

RequireOp findMappableFact(Value source);

/// All that must hold for an access in `loop` to be made. Nothing if it is under more than guards.
std::optional<SmallVector<Claim>> collectMasks(const Access &access, ParallelOp loop);

} // namespace mlir::tilec

#endif
