// A product owns the registers of its operand until it ends, so a trip that unpacks all of it must
// wait with the tensor cores idle. Two halves take no more registers, and need no such wait:
//
//     scf.for %k {
//       unpack %low;   tile.gemm %low ... async;   tile.wait_gemms 1
//       unpack %high;  tile.gemm %high ... async;  tile.wait_gemms 1
//     }

#include "Halves.h"

#include "../Gemm/Unpacking.h"
#include "Overlap.h"
#include "tile/Analysis/Fragments.h"

#include "mlir/IR/Remarks.h"

namespace mlir::tilec {

/// A shallower half would be mostly waits.
constexpr int64_t kLeastHalfDepth = 32;
/// With smaller rings, two blocks share a multiprocessor. Each then works while the other waits,
/// and halves would only add instructions.
constexpr int64_t kLeastRingBytes = 114 << 10;

/// The loop that fills the first operand just before the product, if it can be cut in two.
static std::optional<Unpacking> findUnpacking(GemmOp product) {
  AllocOp operand = Operand::a(product).getBuffer();
  Operation *before = product->getPrevNode();
  while (before && (isMemoryEffectFree(before) || isa<AllocOp>(before)))
    before = before->getPrevNode();
  auto loop = dyn_cast_if_present<ParallelOp>(before);
  if (!loop || !loop.getLayout() || !operand.getLayout() || loop.getExtents().size() != 2 ||
      !llvm::hasNItems(operand->getUses(), 2) || !overwrites(loop, operand))
    return std::nullopt;
  SmallVector<Access> accesses = collectAccesses(loop);
  auto store = dyn_cast<memref::StoreOp>(accesses.back().op);
  if (!store || store.getMemref() != operand.getResult() ||
      !llvm::all_of(loop.getIndices(),
                    [&](Value index) { return llvm::is_contained(store.getIndices(), index); }))
    return std::nullopt;
  Unpacking unpacking = {loop, store, Operand::a(product)};
  // Only whole fragments have layouts.
  for (const Access &access : ArrayRef(accesses).drop_back())
    if (access.isStore() || (access.isToFragment() &&
                             followsAxis(access.op->getResult(0), loop, unpacking.getDepthAxis())))
      return std::nullopt;
  if (loop.walk([](Operation *op) { return WalkResult(failure(isa<PrintOp, AssertOp>(op))); })
          .wasInterrupted())
    return std::nullopt;
  return unpacking;
}

/// Loads what is the same all along a row, such as its scale, once for both halves.
static void hoistLoadsOfRows(const Unpacking &whole) {
  ParallelOp loop = whole.loop;
  auto rowAxis = static_cast<int>(1 - whole.getDepthAxis());
  Value row = loop.getIndices()[rowAxis];
  int64_t rows = whole.operand.getExtent();
  auto layout = LayoutAttr::get(loop.getContext(),
                                loop.getLayoutAttr().getValue().project(std::array{rowAxis}));
  auto isOutside = [&](Value value) { return isDefinedOutside(value, loop); };
  auto isOfRow = [&](Value index) {
    return isArithmeticOn(index, [&](Value from) { return from == row || isOutside(from); });
  };
  for (auto load : llvm::to_vector(loop.getBody()->getOps<memref::LoadOp>())) {
    auto source = load.getMemref().getDefiningOp<AllocOp>();
    if (!source || source.getSpace() != Space::Shared || !llvm::all_of(load.getIndices(), isOfRow))
      continue;
    IndexBuilder builder(loop);
    builder.setLoc(load.getLoc());
    auto held = AllocOp::create(builder, MemRefType::get(rows, load.getType()), Space::Fragment);
    held.setLayoutAttr(layout);
    ParallelOp before = builder.enterLoop(rows);
    before.setLayoutAttr(layout);
    IRMapping copies;
    copies.map(row, before.getIndices().front());
    for (Value index : load.getIndices())
      builder.recompute(index, copies, isOutside);
    memref::StoreOp::create(builder, builder.clone(*load, copies)->getResult(0), held,
                            before.getIndices());
    load->setOperands({held, row});
  }
}

/// Builds the loop and the product for `depth` from `first` on.
static GemmOp buildPart(const Unpacking &whole, const Tiling &tiling, scf::ForOp serial,
                        int64_t first, int64_t depth) {
  GemmOp product = whole.operand.gemm;
  AllocOp given = whole.operand.getBuffer();
  IndexBuilder builder(serial);
  builder.setLoc(given.getLoc());
  auto own = AllocOp::create(builder, given.getType().clone({whole.operand.getExtent(), depth}),
                             Space::Fragment, given.getLabelAttr());

  builder.setInsertionPoint(product);
  unsigned axis = whole.getDepthAxis();
  Value extent = builder.constant(depth);
  IRMapping copies;
  copies.map(given.getResult(), own.getResult());
  auto loop = cast<ParallelOp>(builder.clone(*whole.loop, copies));
  loop->setOperand(axis, extent);
  auto store = cast<memref::StoreOp>(copies.lookup(&*whole.store));
  if (first != 0) {
    IndexBuilder inside(&loop.getBody()->front());
    Value index = loop.getIndices()[axis], moved = inside.add(index, first);
    index.replaceAllUsesExcept(moved, moved.getDefiningOp());
    store.getIndicesMutable()[1].set(index);
  }

  Operand b = Operand::b(product);
  Value zero = builder.constant(0);
  SmallVector<Value> origin = b.locate(builder, {zero}, {zero, first});
  auto part = cast<GemmOp>(builder.clone(*product, copies));
  part.setDepth(depth);
  part.getBOriginMutable().assign(origin);
  Unpacking{loop, store, Operand::a(part)}.keepInRegisters(tiling);
  return part;
}

GemmOp splitUnpackedProduct(const Pipeline &pipeline, int64_t stages) {
  scf::ForOp serial = pipeline.serial;
  SmallVector<GemmOp> products = collectWarpgroupProducts(serial.getBody());
  int64_t ringBytes = 0;
  for (const StagedCopy &copy : pipeline.copies)
    ringBytes += getBufferBytes(copy.buffer);
  // A stage is released a trip late.
  if (products.size() != 1 || pipeline.branch || stages < 3 || ringBytes < kLeastRingBytes)
    return nullptr;
  GemmOp product = products.front();
  int64_t half = product.getDepthAttr().getInt() / 2;
  std::optional<Unpacking> whole = findUnpacking(product);
  std::optional<Tiling> tiling = Tiling::of(product);
  auto isOperand = [&](StagedCopy copy) { return copy.buffer.getResult() == product.getB(); };
  auto isOtherUse = [&](Operation *user) { return user != product && serial->isAncestor(user); };
  bool hasOtherProducts =
      serial.walk([&](GemmOp other) { return WalkResult(success(other == product)); })
          .wasInterrupted();
  if (!whole || !tiling || half % kLeastHalfDepth != 0 || hasOtherProducts || product.getClears() ||
      llvm::none_of(pipeline.copies, isOperand) || !isDefinedOutside(product.getC(), serial) ||
      llvm::any_of(product.getC().getUsers(), isOtherUse))
    return nullptr;

  hoistLoadsOfRows(*whole);
  GemmOp low = buildPart(*whole, *tiling, serial, 0, half);
  buildPart(*whole, *tiling, serial, half, half).setAsync(true);
  IndexBuilder builder(product);
  WaitGemmsOp::create(builder, 1, ValueRange());
  remark::passed(product.getLoc(), remark::RemarkOpts::name("pipeline").category("tile"))
      << remark::add("each half of this product runs while the other's operand is unpacked");
  AllocOp given = whole->operand.getBuffer();
  product.erase();
  whole->loop.erase();
  given.erase();
  return low;
}

} // namespace mlir::tilec
