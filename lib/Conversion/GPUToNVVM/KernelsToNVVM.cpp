// gpu.module to llvm and nvvm, through upstream's patterns.

#include "../Scalars/Float8.h"
#include "../ToLLVM/ToLLVM.h"
#include "BufferScopes.h"
#include "LaunchOverlap.h"
#include "Prefetch.h"
#include "Products.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Conversion/Passes.h"
#include "tile/Target/Architecture.h"
#include "tile/Target/KernelSymbol.h"

namespace mlir::tilec {

#define GEN_PASS_DEF_CONVERTKERNELSTONVVMPASS
#include "tile/Conversion/Passes.h.inc"

using ::tile::Architecture;

static void giveKernelsSafeSymbols(ModuleOp module) {
  auto getSymbol = [&](StringAttr name) {
    return StringAttr::get(module.getContext(), ::tile::getKernelSymbol(name.getValue()));
  };
  SymbolTableCollection symbols;
  module.walk([&](gpu::LaunchFuncOp launch) {
    if (symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(launch, launch.getKernel()))
      launch.setKernelAttr(SymbolRefAttr::get(
          launch.getKernelModuleName(), FlatSymbolRefAttr::get(getSymbol(launch.getKernelName()))));
  });
  module.walk([&](gpu::GPUFuncOp function) {
    if (function.isKernel())
      function.setName(getSymbol(function.getNameAttr()));
  });
}

/// Upstream's patterns for the gpu dialect, less those that turn arithmetic into libdevice calls.
static RewritePatternSet getGPUPatterns(const LLVMTypeConverter &converter) {
  RewritePatternSet patterns(&converter.getContext());
  populateGpuToNVVMConversionPatterns(converter, patterns);
  llvm::erase_if(patterns.getNativePatterns(), [](const std::unique_ptr<RewritePattern> &pattern) {
    std::optional<OperationName> root = pattern->getRootKind();
    return root && llvm::is_contained({arith::ArithDialect::getDialectNamespace(),
                                       math::MathDialect::getDialectNamespace()},
                                      root->getDialectNamespace());
  });
  populateGpuGlobalIdPatterns(patterns);
  populateNVVMToLLVMConversionPatterns(patterns);
  populatePrefetchPatterns(converter, patterns);
  populateProductPatterns(converter, patterns);
  return patterns;
}

static LogicalResult lowerKernels(gpu::GPUModuleOp module) {
  LowerToLLVMOptions options(module.getContext());
  options.overrideIndexBitwidth(64);
  LLVMTypeConverter converter(module.getContext(), options);
  configureGpuToNVVMTypeConverter(converter);
  ConversionTarget target(*module.getContext());
  // Some ops have no intrinsic, and become inline PTX.
  target.addDynamicallyLegalDialect<NVVM::NVVMDialect>([](Operation *op) {
    auto ptx = dyn_cast<NVVM::BasicPtxBuilderInterface>(op);
    return !ptx || ptx.hasIntrinsic();
  });
  return lowerToLLVM(module, converter, target, getGPUPatterns(converter));
}

/// Upstream defines dynamic shared memory as an internal array of no bytes, which is static to PTX,
/// and which LLVM may assume that nothing accesses.
static void declareDynamicSharedMemory(gpu::GPUModuleOp module) {
  for (auto global : module.getOps<LLVM::GlobalOp>())
    if (auto array = dyn_cast<LLVM::LLVMArrayType>(global.getType());
        array && array.getNumElements() == 0 &&
        global.getAddrSpace() == static_cast<unsigned>(NVVM::NVVMMemorySpace::Shared)) {
      global.setLinkage(LLVM::Linkage::External);
      // The period of the swizzles that tensor cores and copy engines apply to whole addresses.
      global.setAlignment(1024);
    }
}

static bool isKernel(FunctionOpInterface function) {
  auto gpuFunction = dyn_cast<gpu::GPUFuncOp>(*function);
  return !function.isExternal() && ((gpuFunction && gpuFunction.isKernel()) ||
                                    function->hasAttr(NVVM::NVVMDialect::getKernelFuncAttrName()));
}

/// By kernel, the types of its last parameters that are passed by value, from the last one back.
using ValueParams = DenseMap<StringAttr, SmallVector<Attribute>>;

static ValueParams findValueParams(gpu::GPUModuleOp module) {
  ValueParams params;
  for (auto kernel : module.getOps<gpu::GPUFuncOp>())
    for (unsigned index : llvm::reverse(llvm::seq(kernel.getNumArguments()))) {
      Attribute type = kernel.getArgAttr(index, LLVM::LLVMDialect::getByValAttrName());
      if (!type)
        break;
      params[kernel.getNameAttr()].push_back(type);
    }
  return params;
}

/// Upstream's lowering drops `byval`. A tensor map is also a constant of the grid, since the copy
/// engine cannot read a thread's own copy.
static void restoreValueParams(LLVM::LLVMFuncOp function, const ValueParams &params) {
  unsigned index = function.getNumArguments();
  for (Attribute type : params.lookup(function.getNameAttr())) {
    function.setArgAttr(--index, LLVM::LLVMDialect::getByValAttrName(), type);
    function.setArgAttr(index, NVVM::NVVMDialect::getGridConstantAttrName(),
                        UnitAttr::get(function.getContext()));
  }
}

static LogicalResult convert(gpu::GPUModuleOp module, const Architecture &arch) {
  DenseSet<StringAttr> spread;
  for (auto kernel : llvm::make_filter_range(module.getOps<FunctionOpInterface>(), isKernel)) {
    if (needsEvenSpread(kernel))
      spread.insert(kernel.getNameAttr());
    if (arch.overlapsLaunches)
      waitForEarlierKernel(kernel);
    else
      removeLaunchOverlap(kernel);
    prefetchForLaterBlock(kernel, arch.getPrefetchBytes());
    if (arch.getPrefetchBytes() != 0)
      prefetchForLaterTrips(kernel);
  }
  lowerFloat8Conversions(module, arch.convertsFloat8());
  noteBuffersInLocations(module);
  ValueParams valueParams = findValueParams(module);
  if (failed(lowerKernels(module)))
    return failure();
  storeBoolsAsBytes(module);
  attachBufferScopes(module);
  declareDynamicSharedMemory(module);
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    restoreValueParams(function, valueParams);
    if (arch.overlapsLaunches && isKernel(function) && !spread.contains(function.getNameAttr()))
      releaseLaterKernel(function);
    attachLineTable(function);
  }
  // LLVM's default layout aligns an i64 to 4 bytes, which would split each access to one in two.
  module->setDiscardableAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                             StringAttr::get(module.getContext(), "e-i64:64"));
  auto target =
      NVVM::NVVMTargetAttr::get(module.getContext(), /*optLevel=*/2, "nvptx64-nvidia-cuda",
                                arch.name, "+ptx" + std::to_string(arch.ptxVersion));
  module.setTargetsAttr(ArrayAttr::get(module.getContext(), target));
  return success();
}

namespace {

struct ConvertKernelsToNVVM : impl::ConvertKernelsToNVVMPassBase<ConvertKernelsToNVVM> {
  using Base::Base;

  void runOnOperation() override {
    const Architecture *architecture = ::tile::findArchitecture(arch);
    if (!architecture) {
      emitError(getOperation().getLoc(), ::tile::describeUnknownArchitecture(arch));
      return signalPassFailure();
    }
    giveKernelsSafeSymbols(getOperation());
    for (auto module : getOperation().getOps<gpu::GPUModuleOp>())
      if (failed(convert(module, *architecture)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace mlir::tilec
