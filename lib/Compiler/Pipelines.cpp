#include "tile/Compiler/Pipelines.h"

#include "tile/Conversion/Passes.h"
#include "tile/Conversion/ToTilePasses.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::tilec {

static void addCleanup(OpPassManager &pm) {
  // These upstream patterns change results.
  std::vector<std::string> unsound = {
      // They lose the wrap of a cast through a narrow type.
      "(anonymous namespace)::IndexCastOfIndexCast",
      "(anonymous namespace)::IndexCastUIOfIndexCastUI",
      // They round once where the kernel rounds twice.
      "(anonymous namespace)::TruncFSIToFPToSIToFP",
      "(anonymous namespace)::TruncFUIToFPToUIToFP",
      // It mixes up the values of a loop that forwards one result of a branch twice.
      "(anonymous namespace)::WhileMoveIfDown",
  };
  // Simplifying regions is a third of this pass's time, and structured control flow gains nothing.
  GreedyRewriteConfig config;
  config.setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  pm.addPass(createCanonicalizerPass(config, unsound));
  pm.addPass(createCSEPass());
}

void buildBindParamsPipeline(OpPassManager &pm, const PipelineOptions &options) {
  pm.addPass(createValuesToBuffersPass());
  pm.addPass(createExpandCopiesPass());
  pm.addPass(createBindParamsPass({llvm::to_vector(options.params)}));
  addCleanup(pm);
}

void buildSpecializePipeline(OpPassManager &pm, const PipelineOptions &options) {
  buildBindParamsPipeline(pm, options);
  pm.addPass(createAskFactsPass());
  pm.addPass(createBindFactsPass({options.facts}));
  pm.addPass(createFuseBlocksPass({options.arch, options.schedule}));
  pm.addPass(createFuseLoopsPass());
  addCleanup(pm);
  pm.addPass(createTrimTilesPass());
  pm.addPass(createSplitTransposesPass());
  pm.addPass(createPlanPass({options.arch, options.schedule}));
  pm.addPass(createPlaceOperandsPass({options.arch}));
  pm.addPass(createChunkReductionsPass());
  pm.addPass(createNarrowFragmentsPass({options.arch}));
  pm.addPass(createAlignWindowsPass());
  pm.addPass(createInferLayoutsPass());
  pm.addPass(createStageResultsPass({options.arch}));
  pm.addPass(createPipelineLoopsPass({options.arch, options.schedule}));
  pm.addPass(createAllocateSharedPass({options.arch}));
  pm.addPass(createMergeBlocksPass());
  addCleanup(pm);
}

void buildMaskTailsPipeline(OpPassManager &pm) {
  pm.addPass(createValuesToBuffersPass());
  pm.addPass(createExpandCopiesPass());
  pm.addPass(createInsertGuardsPass());
  pm.addPass(createDropGuardsPass());
  addCleanup(pm);
  pm.addPass(createSplitTailsPass());
  // The tests of full tiles are built with no thought for what is already known.
  pm.addPass(createDropGuardsPass());
  addCleanup(pm);
}

void buildDistributePipeline(OpPassManager &pm) {
  pm.addPass(createPlaceBarriersPass());
  pm.addPass(createChunkLoopsPass());
  buildMaskTailsPipeline(pm);
  pm.addPass(createAssignLayoutsPass());
  pm.addPass(createChooseSwizzlesPass());
  pm.addPass(createVectorizePass());
  pm.addPass(createApplySwizzlesPass());
  addCleanup(pm);
  pm.addPass(createNarrowDivisionsPass());
}

static void buildPlannedToGPUPipeline(OpPassManager &pm) {
  buildDistributePipeline(pm);
  pm.addPass(createConvertTileToGPUPass());
  pm.addPass(createLowerDebugPass());
  pm.addPass(createLowerAtomicsPass());
  pm.addPass(createLowerPointersPass());
  // Masked lanes compute too, so no arithmetic may be left undefined.
  pm.addNestedPass<gpu::GPUModuleOp>(createDefineArithmeticPass());
  addCleanup(pm);
}

void buildTileToGPUPipeline(OpPassManager &pm, const PipelineOptions &options) {
  buildSpecializePipeline(pm, options);
  buildPlannedToGPUPipeline(pm);
}

void buildTileToNVVMPipeline(OpPassManager &pm, const PipelineOptions &options) {
  buildSpecializePipeline(pm, options);
  buildPlannedToNVVMPipeline(pm, options);
}

void buildPlannedToNVVMPipeline(OpPassManager &pm, const PipelineOptions &options) {
  buildPlannedToGPUPipeline(pm);
  pm.addNestedPass<gpu::GPUModuleOp>(createLowerMathPass());
  pm.addPass(createConvertKernelsToNVVMPass({options.arch}));
}

void buildTileToCPUPipeline(OpPassManager &pm, const PipelineOptions &options) {
  buildBindParamsPipeline(pm, options);
  if (!options.facts.empty()) {
    pm.addPass(createAskFactsPass());
    pm.addPass(createBindFactsPass({options.facts}));
  }
  if (options.optimize)
    pm.addPass(createFuseLoopsPass());
  pm.addPass(createExpandCollectivesPass());
  pm.addPass(createExpandGemmsPass());
  if (options.optimize) {
    buildMaskTailsPipeline(pm);
  } else {
    pm.addPass(createInsertGuardsPass({/*prove=*/false}));
  }
  pm.addPass(createConvertTileToLoopsPass());
  pm.addPass(createLowerDebugPass());
  pm.addPass(createLowerAtomicsPass());
  pm.addPass(createLowerPointersPass());
  pm.addPass(createDefineArithmeticPass());
  pm.addPass(createLowerMathPass());
  pm.addPass(createConvertLoopsToLLVMPass());
}

void registerTileDialects(DialectRegistry &registry) {
  registry.insert<TileDialect, arith::ArithDialect, cf::ControlFlowDialect, func::FuncDialect,
                  gpu::GPUDialect, LLVM::LLVMDialect, math::MathDialect, memref::MemRefDialect,
                  NVVM::NVVMDialect, scf::SCFDialect, ub::UBDialect, vector::VectorDialect>();
}

void registerTilePasses() {
  registerTileTransformsPasses();
  registerTileConversionPasses();
  registerToTilePasses();
  using WithOptions = PassPipelineRegistration<PipelineOptions>;
  WithOptions("tile-specialize", "Bind parameters and facts, then choose threads and grid",
              buildSpecializePipeline);
  PassPipelineRegistration<>("tile-mask-tails",
                             "Insert guards, drop those that are proved, and split the rest",
                             buildMaskTailsPipeline);
  PassPipelineRegistration<>("tile-distribute", "Turn planned kernels into each thread's own code",
                             buildDistributePipeline);
  WithOptions("tile-to-gpu", "Lower tile kernels to gpu.func", buildTileToGPUPipeline);
  WithOptions("tile-to-nvvm", "Lower tile kernels to the llvm and nvvm dialects",
              buildTileToNVVMPipeline);
  WithOptions("tile-to-cpu", "Lower tile kernels to the llvm dialect for this machine's CPU",
              buildTileToCPUPipeline);
}

} // namespace mlir::tilec
