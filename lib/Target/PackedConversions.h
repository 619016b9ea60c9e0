#ifndef TILE_LIB_TARGET_PACKEDCONVERSIONS_H
#define TILE_LIB_TARGET_PACKEDCONVERSIONS_H

#include "llvm/IR/PassManager.h"

namespace tile {

/// Converts vectors of small integers to 16-bit floats two lanes at a time, with the same results.
struct PackConversionsPass : llvm::PassInfoMixin<PackConversionsPass> {
  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &analyses);
};

/// Makes one instruction of each mask and exponent that the pass has applied in two. ptxas keeps
/// them apart, since both are constants. It is inline PTX, so it comes just before the back end.
void joinMasksAndExponents(llvm::Module &module);

} // namespace tile

#endif
