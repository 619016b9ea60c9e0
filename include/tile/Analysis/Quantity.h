#ifndef TILE_ANALYSIS_QUANTITY_H
#define TILE_ANALYSIS_QUANTITY_H

#include "mlir/IR/Builders.h"

#include <optional>

namespace mlir::tilec {

/// An integer that the index analysis can speak of: an SSA value, or a number in a memref's
/// description, whether or not some op reads it.
struct Quantity {
  enum Kind : uint8_t { Itself, Extent, Stride, Offset, Address };

  Value value;
  Kind kind = Itself;
  unsigned axis = 0;

  /// Sees through the ops that read a memref's description.
  static Quantity of(Value value);

  /// The value, where a constant op or the memref's type gives it.
  std::optional<int64_t> getConstant() const;

  /// Whether it is a kernel's scalar argument or part of a memref's description.
  bool isKnownAtLaunch() const;

  /// Builds the ops that read it.
  Value materialize(OpBuilder &builder, Location loc) const;

  /// What messages call memory, or a quantity that is known at launch, such as "stride 0 of A".
  std::string describe() const;

  bool operator==(const Quantity &) const = default;
};

} // namespace mlir::tilec

#endif
