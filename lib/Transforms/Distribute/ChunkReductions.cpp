// A large tile that is only reduced need not be held whole.
//
//     tile.parallel (%i) in (16384) { %x[%i] = body(%i) }
//     tile.reduce %x
//
// becomes
//
//     tile.parallel (%i) in (4096) { %x[%i] = identity }
//     scf.for %start = 0 to 16384 step 4096 {
//       tile.parallel (%i) in (4096) { %x[%i] = combine(%x[%i], body(%start + %i)) }
//     }
//     tile.reduce %x

#include "../IndexBuilder.h"
#include "tile/Analysis/Fragments.h"
#include "tile/Analysis/Identities.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Remarks.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_CHUNKREDUCTIONSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// A thread with more elements than this takes so many registers that few threads fit an SM.
constexpr int64_t kLargestWholeShare = 32;
constexpr int64_t kChunkShare = 16;
/// Chunks are added up one after another, so rounding errors grow with their number.
constexpr int64_t kMostChunks = 64;

/// The identity of a combiner of one op. Null if there is none, and for a product.
TypedAttr findStart(const Collective &reduction) {
  Operation *op = findLoneOp(reduction);
  if (!op)
    return nullptr;
  Type type = op->getResult(0).getType();
  // In a narrow float, a serial sum would round far worse than a tree.
  if (isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32)
    return nullptr;
  return isa<arith::MulFOp, arith::MulIOp>(op) ? nullptr : findIdentity(op);
}

/// A fragment that one store fills and one reduction reads.
struct Stream {
  AllocOp fragment;
  memref::StoreOp store;
  Collective reduction;
  TypedAttr identity;

  static std::optional<Stream> find(AllocOp fragment, ParallelOp loop) {
    memref::StoreOp store;
    std::optional<Collective> reduction;
    for (Operation *user : fragment->getUsers())
      if (auto plain = dyn_cast<memref::StoreOp>(user))
        store = plain;
      else
        reduction = Collective::of(user);
    if (!fragment.getResult().hasNUses(2) || fragment.getLayout() || !store ||
        store->getParentOp() != loop || !llvm::equal(store.getIndices(), loop.getIndices()) ||
        !llvm::equal(fragment.getType().getShape(), loop.getShape()))
      return std::nullopt;
    if (!reduction || !reduction->isCommutative() ||
        reduction->sources.front() != fragment.getResult())
      return std::nullopt;
    TypedAttr identity = findStart(*reduction);
    return identity ? std::optional(Stream{fragment, store, *reduction, identity}) : std::nullopt;
  }
};

void cut(ParallelOp loop, MutableArrayRef<Stream> streams, unsigned axis, int64_t chunk) {
  IndexBuilder builder(loop);
  SmallVector<int64_t> shape = loop.getShape();
  Value size = builder.constant(chunk);
  auto serial = scf::ForOp::create(builder, builder.constant(0), loop.getExtents()[axis], size);
  loop->moveBefore(serial.getBody()->getTerminator());
  loop.getExtentsMutable()[axis].assign(size);
  shape[axis] = chunk;

  builder.setInsertionPointToStart(loop.getBody());
  Value index = loop.getIndices()[axis], whole = builder.add(serial.getInductionVar(), index);
  index.replaceAllUsesExcept(whole, whole.getDefiningOp());

  builder.setInsertionPoint(serial);
  ParallelOp start = builder.enterLoop(shape);
  for (Stream &stream : streams) {
    stream.fragment.getResult().setType(stream.fragment.getType().clone(shape));
    builder.setInsertionPoint(start.getBody()->getTerminator());
    memref::StoreOp::create(builder, arith::ConstantOp::create(builder, stream.identity),
                            stream.fragment, start.getIndices());
    builder.setInsertionPoint(stream.store);
    Value held = memref::LoadOp::create(builder, stream.fragment, loop.getIndices());
    stream.store.getValueMutable().assign(
        stream.reduction.combine(builder, held, stream.store.getValue()).front());
    stream.store.getIndicesMutable().assign(loop.getIndices());
  }
}

void chunkReductions(ParallelOp loop, int64_t threads) {
  SmallVector<int64_t> shape = loop.getShape();
  if (loop.getLayout() || ShapedType::isDynamicShape(shape) ||
      countElements(shape) <= threads * kLargestWholeShare)
    return;
  SmallVector<Stream> streams;
  for (AllocOp fragment : collectFragments(loop)) {
    std::optional<Stream> stream = Stream::find(fragment, loop);
    if (!stream)
      return;
    streams.push_back(*stream);
  }
  if (streams.empty())
    return;
  int64_t axis = *llvm::max_element(streams.front().reduction.axes,
                                    [&](int64_t a, int64_t b) { return shape[a] < shape[b]; });
  if (llvm::any_of(streams, [&](Stream &stream) {
        return !llvm::is_contained(stream.reduction.axes, axis);
      }))
    return;

  // A chunk stays a whole number of the widest vectors.
  int64_t chunks = 1;
  while (countElements(shape) > chunks * threads * kChunkShare && chunks < kMostChunks &&
         shape[axis] % (2 * chunks * kVectorBytes) == 0)
    chunks *= 2;
  if (chunks == 1)
    return;
  remark::passed(streams.front().reduction.op->getLoc(),
                 remark::RemarkOpts::name("reduction").category("tile"))
      << remark::add("this tile is only reduced, so it is computed in {0} chunks", chunks);
  cut(loop, streams, axis, shape[axis] / chunks);
}

struct ChunkReductionsPass : impl::ChunkReductionsPassBase<ChunkReductionsPass> {
  void runOnOperation() override {
    getOperation().walk([](GroupOp group) {
      for (ParallelOp loop : collectBlockWideLoops(group))
        chunkReductions(loop, static_cast<int64_t>(group.getSize()));
    });
  }
};

} // namespace
} // namespace mlir::tilec
