// From a module to LLVM IR and PTX. Each function consumes the module's contents, and on failure
// has emitted a diagnostic.

#ifndef TILE_COMPILER_CODEGEN_H
#define TILE_COMPILER_CODEGEN_H

#include "mlir/IR/BuiltinOps.h"
#include "tile/Compiler/Pipelines.h"
#include "tile/Runtime/Plan.h"
#include "tile/Target/Architecture.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <string>

namespace mlir::tilec {

/// Optimized LLVM IR, with the context that owns it.
struct LLVMCode {
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;

  std::string str() const;
};

/// Runs the passes that `build` adds.
LogicalResult runPasses(ModuleOp module, function_ref<void(OpPassManager &)> build);

/// Takes IR from any stage of the GPU path after specialization. Host functions are dropped.
FailureOr<LLVMCode> lowerForGPU(ModuleOp module, const PipelineOptions &options,
                                const ::tile::Architecture &arch);

/// `cpu` is as in `HostOptions`.
FailureOr<LLVMCode> lowerForCPU(ModuleOp module, const PipelineOptions &options,
                                StringRef cpu = {});

/// The PTX of `lowerForGPU`'s result, under comments that tell how `plans` launch it.
llvm::Expected<std::string> emitDescribedPTX(LLVMCode code, const ::tile::Architecture &arch,
                                             ArrayRef<::tile::Plan> plans);

/// Emits an error from below MLIR as a diagnostic: at its own place, or else at the module.
LogicalResult reportError(llvm::Error error, ModuleOp module);

} // namespace mlir::tilec

#endif
