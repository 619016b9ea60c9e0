#include "tile/Compiler/CodeGen.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "tile/Runtime/PlanText.h"
#include "tile/Target/HostCode.h"
#include "tile/Target/PTX.h"
#include "tile/Target/SourceError.h"

using namespace mlir;
using namespace mlir::tilec;

std::string LLVMCode::str() const {
  std::string text;
  llvm::raw_string_ostream(text) << *module;
  return text;
}

LogicalResult mlir::tilec::runPasses(ModuleOp module, function_ref<void(OpPassManager &)> build) {
  PassManager passes(module.getContext());
  // tile-opt verifies after each pass. Here once is enough, and the rest is 6% of a compilation.
  passes.enableVerifier(false);
  build(passes);
  return failure(failed(passes.run(module)) || failed(verify(module)));
}

LogicalResult mlir::tilec::reportError(llvm::Error error, ModuleOp module) {
  if (!error)
    return success();
  llvm::handleAllErrors(
      std::move(error),
      [&](const ::tile::SourceError &located) {
        auto [file, line, column] = located.getLocation();
        emitError(file.empty() ? module.getLoc()
                               : FileLineColLoc::get(module.getContext(), file, line, column),
                  located.getCause());
      },
      [&](const llvm::ErrorInfoBase &other) { emitError(module.getLoc(), other.message()); });
  return failure();
}

static FailureOr<LLVMCode> translate(Operation *container) {
  LLVMCode code{std::make_unique<llvm::LLVMContext>()};
  code.module = translateModuleToLLVMIR(container, *code.context, "kernels");
  if (!code.module)
    return failure();
  return code;
}

static FailureOr<gpu::GPUModuleOp> findKernels(ModuleOp module) {
  auto found = llvm::to_vector(module.getOps<gpu::GPUModuleOp>());
  if (found.empty())
    return emitError(module.getLoc(), "there is no tile.kernel or gpu.module to compile");
  if (found.size() > 1)
    return (emitError(found[1].getLoc(), "the kernels must all be in one gpu.module"))
               .attachNote(found[0].getLoc())
           << "the first is here";
  return found.front();
}

FailureOr<LLVMCode> mlir::tilec::lowerForGPU(ModuleOp module, const PipelineOptions &options,
                                             const ::tile::Architecture &arch) {
  for (auto host : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    host.erase();
  if (failed(
          runPasses(module, [&](OpPassManager &pm) { buildPlannedToNVVMPipeline(pm, options); })))
    return failure();
  FailureOr<gpu::GPUModuleOp> kernels = findKernels(module);
  if (failed(kernels))
    return failure();
  FailureOr<LLVMCode> code = translate(*kernels);
  if (failed(code) || failed(reportError(::tile::optimizeForGPU(*code->module, arch), module)))
    return failure();
  return code;
}

FailureOr<LLVMCode> mlir::tilec::lowerForCPU(ModuleOp module, const PipelineOptions &options,
                                             StringRef cpu) {
  if (failed(runPasses(module, [&](OpPassManager &pm) { buildTileToCPUPipeline(pm, options); })))
    return failure();
  FailureOr<LLVMCode> code = translate(module);
  if (failed(code) ||
      failed(reportError(::tile::optimizeForHost(*code->module, {options.optimize, cpu.str()}),
                         module)))
    return failure();
  return code;
}

llvm::Expected<std::string> mlir::tilec::emitDescribedPTX(LLVMCode code,
                                                          const ::tile::Architecture &arch,
                                                          ArrayRef<::tile::Plan> plans) {
  llvm::Expected<std::string> ptx = ::tile::emitPTX(*code.module, arch);
  if (!ptx || plans.empty())
    return ptx;
  std::string comments;
  for (const ::tile::Plan &plan : plans)
    comments += ::tile::describeLaunches(plan);
  return comments +
         "// An array's params are its address twice, 0, its sizes, and its strides in elements,\n"
         "// 8 bytes each. Launch nothing if an axis of the grid is below 1.\n" +
         *ptx;
}
