// Turns each distributed kernel into a gpu.func, and each tile.launch into host code that
// evaluates the kernel's prologue and then launches it.

#include "Group.h"
#include "tile/Conversion/Passes.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Runtime/TensorMap.h"
#include "tile/Transforms/Lowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_CONVERTTILETOGPUPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

LogicalResult lowerGroup(RewriterBase &rewriter, GroupOp group) {
  if (failed(lowerBuffers(rewriter, group)))
    return failure();
  lowerPipelines(group);
  if (failed(lowerCooperation(rewriter, group)))
    return failure();

  ImplicitLocOpBuilder builder(group.getLoc(), group);
  Value thread = gpu::ThreadIdOp::create(builder, gpu::Dimension::x);
  Value index = arith::ConstantIndexOp::create(builder, 0);
  if (group.getCount() > 1) {
    Value size = arith::ConstantIndexOp::create(builder, static_cast<int64_t>(group.getSize()));
    index = arith::DivUIOp::create(builder, thread, size);
    thread = arith::RemUIOp::create(builder, thread, size);
  }
  group.walk([&](ThreadIdOp op) { rewriter.replaceOp(op, thread); });
  group.walk([&](GuardOp guard) { lowerGuard(rewriter, guard); });
  dissolve(rewriter, group, group, index);
  return success();
}

/// Each map becomes one more parameter, which the copy engine reads where the launch put it.
void passTensorMaps(RewriterBase &rewriter, KernelOp kernel) {
  Type bytes = LLVM::LLVMArrayType::get(rewriter.getI8Type(), sizeof(::tile::TensorMap));
  DictionaryAttr attributes =
      rewriter.getDictionaryAttr({{LLVM::LLVMDialect::getByValAttrName(), TypeAttr::get(bytes)},
                                  {LLVM::LLVMDialect::getAlignAttrName(),
                                   rewriter.getI64IntegerAttr(alignof(::tile::TensorMap))}});
  for (auto map : llvm::make_early_inc_range(kernel.getOps<TensorMapOp>())) {
    (void)kernel.insertArgument(kernel.getNumArguments(), rewriter.getType<LLVM::LLVMPointerType>(),
                                attributes, map.getLoc());
    map->replaceAllUsesWith(kernel.getArguments().take_back());
    rewriter.eraseOp(map);
  }
}

LogicalResult lowerKernel(RewriterBase &rewriter, KernelOp kernel, gpu::GPUModuleOp kernels) {
  GridOp grid = kernel.getGrid();
  GroupOp group = getGroup(kernel);
  auto threads = static_cast<int32_t>(getConstantIntValue(grid.getThreads()).value_or(0));
  unsigned firstMap = kernel.getNumArguments();
  bool isPaired = false;
  std::optional<uint64_t> blocks;
  for (ProducerOp producer : group.getOps<ProducerOp>())
    std::tie(isPaired, blocks) = std::pair(producer.getPaired(), producer.getBlocks());
  passTensorMaps(rewriter, kernel);
  if (failed(lowerGroup(rewriter, group)))
    return failure();

  rewriter.setInsertionPoint(grid);
  SmallVector<Value> block;
  for (uint32_t axis = 0; axis < grid.getExtents().size(); ++axis)
    block.push_back(gpu::BlockIdOp::create(rewriter, grid.getLoc(), gpu::Dimension(axis)));
  dissolve(rewriter, grid, grid, block);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(kernel.getBody().front())))
    if (isa<RequireOp, ExpectOp, UnaliasedOp>(op))
      rewriter.eraseOp(&op);

  rewriter.setInsertionPointToEnd(kernels.getBody());
  auto function =
      gpu::GPUFuncOp::create(rewriter, kernel.getLoc(), kernel.getName(), kernel.getFunctionType());
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), rewriter.getUnitAttr());
  function.setKnownBlockSizeAttr(rewriter.getDenseI32ArrayAttr({threads, 1, 1}));
  if (isPaired)
    function->setAttr(NVVM::NVVMDialect::getClusterDimAttrName(),
                      rewriter.getDenseI32ArrayAttr({2, 1, 1}));
  for (unsigned index = firstMap; index < kernel.getNumArguments(); ++index)
    function.setArgAttrs(index, kernel.getArgAttrDict(index));
  function.getBody().takeBody(kernel.getBody());
  rewriter.setInsertionPointToEnd(&function.front());
  gpu::ReturnOp::create(rewriter, kernel.getLoc());
  // ptxas cannot see that stages in shared memory already limit the blocks of a multiprocessor,
  // and would spill to make room for more.
  if (blocks || function.walk([](MmaOp) { return WalkResult::interrupt(); }).wasInterrupted())
    function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                      rewriter.getI32IntegerAttr(static_cast<int32_t>(blocks.value_or(1))));
  // The launch has made it the grid's extent, and counts on that many blocks fitting.
  for (auto resident : llvm::make_early_inc_range(function.getOps<ResidentBlocksOp>())) {
    function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                      rewriter.getI32IntegerAttr(static_cast<int32_t>(resident.getEach())));
    rewriter.setInsertionPoint(resident);
    rewriter.replaceOpWithNewOp<gpu::GridDimOp>(resident, gpu::Dimension::x);
  }
  rewriter.eraseOp(kernel);
  return success();
}

/// The address of an array's first byte, and of the one after its last. An empty one ends at 0.
std::pair<Value, Value> getSpan(ImplicitLocOpBuilder &builder, Value array) {
  auto layout = memref::ExtractStridedMetadataOp::create(builder, array);
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value one = arith::ConstantIndexOp::create(builder, 1);
  Value elements = one, isEmpty = arith::ConstantIntOp::create(builder, 0, 1);
  for (auto [size, stride] : llvm::zip(layout.getSizes(), layout.getStrides())) {
    Value last = arith::SubIOp::create(builder, size, one);
    elements =
        arith::AddIOp::create(builder, elements, arith::MulIOp::create(builder, last, stride));
    isEmpty = arith::OrIOp::create(
        builder, isEmpty, arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, size, zero));
  }
  Value bytes =
      arith::ConstantIndexOp::create(builder, getElementBytes(getStoredType(array.getType())));
  auto advance = [&](Value address, Value count) -> Value {
    return arith::AddIOp::create(builder, address, arith::MulIOp::create(builder, count, bytes));
  };
  Value start =
      advance(memref::ExtractAlignedPointerAsIndexOp::create(builder, array), layout.getOffset());
  return {start, arith::SelectOp::create(builder, isEmpty, zero, advance(start, elements))};
}

/// A pointer does not tell its array's span, so whoever passes one answers for it.
Value testUnaliased(ImplicitLocOpBuilder &builder, UnaliasedOp op, ValueRange arguments) {
  Value alone = arith::ConstantIntOp::create(builder, 1, 1);
  unsigned number = cast<BlockArgument>(op.getArgument()).getArgNumber();
  if (!isa<MemRefType>(arguments[number].getType()))
    return alone;
  auto [start, end] = getSpan(builder, arguments[number]);
  for (auto [position, other] : llvm::enumerate(arguments)) {
    if (position == number || !isa<MemRefType>(other.getType()))
      continue;
    auto [otherStart, otherEnd] = getSpan(builder, other);
    Value before = arith::CmpIOp::create(builder, arith::CmpIPredicate::ule, end, otherStart);
    Value after = arith::CmpIOp::create(builder, arith::CmpIPredicate::ule, otherEnd, start);
    alone = arith::AndIOp::create(builder, alone, arith::OrIOp::create(builder, before, after));
  }
  return alone;
}

void lowerLaunch(LaunchOp launch, KernelOp kernel, gpu::GPUModuleOp kernels) {
  ImplicitLocOpBuilder builder(launch.getLoc(), launch);
  IRMapping onHost;
  onHost.map(kernel.getArguments(), launch.getArguments());
  for (Operation &op : kernel.getBody().front().without_terminator()) {
    if (auto unaliased = dyn_cast<UnaliasedOp>(op))
      onHost.map(unaliased.getResult(), testUnaliased(builder, unaliased, launch.getArguments()));
    else if (auto resident = dyn_cast<ResidentBlocksOp>(op))
      onHost.map(resident.getResult(), onHost.lookup(resident.getWanted()));
    else if (!isa<ExpectOp>(op))
      builder.clone(op, onHost);
  }
  Value sharedBytes;
  if (int64_t bytes = getSharedBytes(kernel))
    sharedBytes = arith::ConstantIntOp::create(builder, bytes, 32);

  GridOp grid = kernel.getGrid();
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value one = arith::ConstantIndexOp::create(builder, 1);
  Value hasBlocks = arith::ConstantIntOp::create(builder, 1, 1);
  std::array<Value, 3> extents = {one, one, one};
  for (auto [extent, original] : llvm::zip(extents, grid.getExtents())) {
    extent = onHost.lookup(original);
    hasBlocks = builder.createOrFold<arith::AndIOp>(
        arith::CmpIOp::create(builder, arith::CmpIPredicate::sgt, extent, zero), hasBlocks);
  }
  builder.setInsertionPointToStart(scf::IfOp::create(builder, hasBlocks).thenBlock());
  auto symbol = SymbolRefAttr::get(kernels.getNameAttr(), {launch.getKernelAttr()});
  gpu::LaunchFuncOp::create(builder, symbol, gpu::KernelDim3{extents[0], extents[1], extents[2]},
                            gpu::KernelDim3{onHost.lookup(grid.getThreads()), one, one},
                            sharedBytes, launch.getArguments());
  launch.erase();
}

struct ConvertTileToGPUPass : impl::ConvertTileToGPUPassBase<ConvertTileToGPUPass> {
  void runOnOperation() override {
    getOperation().walk([&](ModuleOp module) {
      if (failed(convert(module)))
        signalPassFailure();
    });
  }

  static LogicalResult convert(ModuleOp module) {
    auto tileKernels = llvm::to_vector(module.getOps<KernelOp>());
    if (tileKernels.empty())
      return success();
    for (KernelOp kernel : tileKernels)
      if (GroupOp group = getGroup(kernel); !group || !group.getDistributed())
        return kernel.emitOpError("is not distributed over threads yet; use --tile-to-gpu");

    IRRewriter rewriter(module.getContext());
    SymbolTable symbols(module);
    WalkResult launchable = module.walk([&](LaunchOp launch) -> WalkResult {
      if (symbols.lookup<KernelOp>(launch.getKernel()).getOps<TensorMapOp>().empty())
        return WalkResult::advance();
      return launch.emitOpError("needs tensor maps, which only a launch plan can pass; answer 0 to "
                                "the facts about them");
    });
    if (launchable.wasInterrupted())
      return failure();
    auto kernels = gpu::GPUModuleOp::create(rewriter, module.getLoc(), "kernels");
    symbols.insert(kernels, module.getBody()->begin());
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(), rewriter.getUnitAttr());

    module.walk([&](LaunchOp launch) {
      lowerLaunch(launch, symbols.lookup<KernelOp>(launch.getKernel()), kernels);
    });
    for (KernelOp kernel : tileKernels)
      if (failed(lowerKernel(rewriter, kernel, kernels)))
        return failure();
    module.walk([&](RequireOp require) {
      rewriter.setInsertionPoint(require);
      rewriter.replaceOpWithNewOp<cf::AssertOp>(require, require.getCondition(),
                                                require.getMessage());
    });
    return success();
  }
};

} // namespace
} // namespace mlir::tilec
