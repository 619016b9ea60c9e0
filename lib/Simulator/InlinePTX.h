// Reads the inline PTX that has a model: the tensor cores' products.

#ifndef TILE_LIB_SIMULATOR_INLINEPTX_H
#define TILE_LIB_SIMULATOR_INLINEPTX_H

#include "Product.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/Instructions.h"

#include <optional>

namespace tile::sim {

struct InlineProduct {
  Product product;
  bool isOnWarpgroup = false;
  /// As the hook takes them. The results of the call are the new sums, in order.
  llvm::SmallVector<llvm::Value *> operands;
};

/// Nothing unless the text is one `mma.sync` or `wgmma`, with the registers that its form needs.
std::optional<InlineProduct> findProduct(const llvm::CallInst &call);

/// The results of an empty text, which only keeps LLVM from moving what defines or uses them.
std::optional<llvm::SmallVector<llvm::Value *>> findPinnedValues(const llvm::CallInst &call);

} // namespace tile::sim

#endif
