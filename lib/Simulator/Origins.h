#ifndef TILE_LIB_SIMULATOR_ORIGINS_H
#define TILE_LIB_SIMULATOR_ORIGINS_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Instructions.h"

namespace tile::sim {

/// Traces the addresses of a kernel back to its parameters, also through integers, and through the
/// private and shared variables that hold those.
class Origins {
public:
  explicit Origins(const llvm::Function &function);

  /// The pointer parameters that addresses may derive from. Empty if one may come from elsewhere:
  /// from global memory, from an integer parameter or from a constant.
  llvm::SmallVector<unsigned, 2> find(llvm::ArrayRef<const llvm::Value *> starts) const;

private:
  using Values = llvm::SmallVector<const llvm::Value *, 4>;

  /// What a value may be, give or take an offset. Empty if that is not known.
  Values getSources(const llvm::Value *value) const;
  Values getStoredValues(const llvm::LoadInst &load) const;

  /// For each variable, the 64-bit integers and pointers that are stored to it.
  llvm::DenseMap<const llvm::Value *, Values> stored;
  /// The values that a pointer flows into, which tells the base of a sum from its offset.
  llvm::DenseSet<const llvm::Value *> addresses;
};

} // namespace tile::sim

#endif
