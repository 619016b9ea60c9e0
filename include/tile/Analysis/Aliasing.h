// Which memory an op touches, and whether two places may be the same.

#ifndef TILE_ANALYSIS_ALIASING_H
#define TILE_ANALYSIS_ALIASING_H

#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

struct Access;

/// How the description of a fact about `tile.unaliased` ends.
constexpr llvm::StringLiteral kUnaliasedFact = " overlaps no other argument";

/// The kernel arguments or the buffer that a memref or a pointer comes from. Empty if that is not
/// known, as for a pointer made from an integer: it may then be anywhere in global memory.
SmallVector<Value, 2> getRoots(Value memory);

/// The memory that an op and the ops inside it touch, as roots. A null root is all global memory.
class Footprint {
public:
  static Footprint of(Operation *op);

  void add(Value memory, bool isWrite);
  /// An atomic that acquires or releases stands for all global memory, since it orders that.
  void add(const Access &access);
  void add(const Footprint &other);
  bool writes() const;

  /// Whether one of the two writes what the other may touch. Arguments may alias unless the
  /// kernel requires one of them to be `tile.unaliased`. Buffers alias if their storage does.
  bool conflictsWith(const Footprint &other) const;

private:
  /// Each root, and whether it is written.
  llvm::SmallDenseMap<Value, bool> roots;
};

/// Whether an op is a block's own load of a scalar, from an array that its kernel never writes.
bool readsConstant(Operation *op);

} // namespace mlir::tilec

#endif
