// The pipelines, each also registered by name. Every stage leaves alone what has already been
// through it, so a pipeline takes IR from any earlier stage.

#ifndef TILE_COMPILER_PIPELINES_H
#define TILE_COMPILER_PIPELINES_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassOptions.h"

namespace mlir::tilec {

struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  ListOption<std::string> params{*this, "params",
                                 llvm::cl::desc("Compile-time parameters, each as NAME=VALUE")};
  Option<std::string> arch{*this, "arch", llvm::cl::desc("The GPU architecture"),
                           llvm::cl::init("sm_90a")};
  Option<std::string> schedule{*this, "schedule", llvm::cl::desc("auto or exact"),
                               llvm::cl::init("auto")};
  Option<std::string> facts{*this, "facts", llvm::cl::desc("A 1 or 0 for each tile.expect")};
  Option<bool> optimize{*this, "optimize",
                        llvm::cl::desc("On the CPU, drop guards and split tails"),
                        llvm::cl::init(true)};
};

/// Turns values into buffers, and binds parameters and folds them in. The kernels stay logical.
void buildBindParamsPipeline(OpPassManager &pm, const PipelineOptions &options);

/// `--tile-specialize`: binds parameters and facts, then plans threads and grid.
void buildSpecializePipeline(OpPassManager &pm, const PipelineOptions &options);

/// `--tile-mask-tails`: inserts guards, drops those that are proved, and splits the rest.
void buildMaskTailsPipeline(OpPassManager &pm);

/// From planned kernels to each thread's own code, still in the `tile` dialect.
void buildDistributePipeline(OpPassManager &pm);

/// `--tile-to-gpu`: all of the above, then on to `gpu.func`.
void buildTileToGPUPipeline(OpPassManager &pm, const PipelineOptions &options);

/// `--tile-to-nvvm`: on to the `llvm` and `nvvm` dialects.
void buildTileToNVVMPipeline(OpPassManager &pm, const PipelineOptions &options);

/// The part of that which follows specialization.
void buildPlannedToNVVMPipeline(OpPassManager &pm, const PipelineOptions &options);

/// `--tile-to-cpu`: from logical kernels to the `llvm` dialect for the host.
void buildTileToCPUPipeline(OpPassManager &pm, const PipelineOptions &options);

/// Adds the dialects that the pipelines read and write.
void registerTileDialects(DialectRegistry &registry);

/// Registers every tile pass and pipeline by name.
void registerTilePasses();

} // namespace mlir::tilec

#endif
