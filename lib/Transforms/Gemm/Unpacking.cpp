#include "Unpacking.h"

#include "../Pipeline/Pipeline.h"
#include "Orientation.h"
#include "tile/Analysis/Aliasing.h"
#include "tile/Analysis/ElementMap.h"
#include "tile/Analysis/Fragments.h"

#include "mlir/IR/Remarks.h"

namespace mlir::tilec {

/// The rows of an operand that one instruction takes from a warp.
constexpr int64_t kWarpRows = 2 * kMatrixRows;

/// What the operand and the sums may take, of one thread's registers and of a whole block's.
constexpr int64_t kMostThreadBytes = 192 * 4, kMostBlockBytes = 192 << 10;

bool followsAxis(Value value, ParallelOp loop, unsigned axis) {
  SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size(); ++next)
    if (Operation *op = reached[next].getDefiningOp(); op && loop->isAncestor(op))
      op->walk([&](Operation *inner) { reached.insert_range(inner->getOperands()); });
  return reached.contains(loop.getIndices()[axis]);
}

static bool readsMatrix(const Access &access, ParallelOp loop) {
  return !access.isStore() && followsAxis(access.op->getResult(0), loop, 0) &&
         followsAxis(access.op->getResult(0), loop, 1);
}

static bool isCode(Type element) {
  return element.isFloat(8) || (element.isInteger() && !element.isInteger(1));
}

/// The store that alone writes a buffer, if it fills all of it and nothing but `isReader` reads.
static memref::StoreOp findFill(AllocOp buffer, function_ref<bool(Operation *)> isReader) {
  auto others = llvm::filter_to_vector(buffer->getUsers(), std::not_fn(isReader));
  auto store = others.size() == 1 ? dyn_cast<memref::StoreOp>(others.front()) : nullptr;
  auto loop = store ? dyn_cast<ParallelOp>(store->getParentOp()) : nullptr;
  if (!loop || !loop.isBlockWide() || loop.getLayout() || buffer.getLayout() ||
      buffer.getOffset() || buffer.getSwizzle() || !overwrites(loop, buffer))
    return nullptr;
  return store;
}

/// The load that a fragment is a copy of.
static std::optional<Access> findOriginal(AllocOp fragment) {
  memref::StoreOp store = findFill(fragment, llvm::IsaPred<memref::LoadOp>);
  if (!store)
    return std::nullopt;
  if (auto load = store.getValue().getDefiningOp<memref::LoadOp>())
    if (Access access = {load, load.getMemref(), load.getIndices()}; access.isVisible())
      return access;
  return findCopiedLoad(store.getValue());
}

std::optional<Unpacking> Unpacking::of(Operand operand) {
  AllocOp buffer = operand.getBuffer();
  auto sizes = operand.orient(operand.getExtent(), operand.gemm.getDepthAttr().getInt());
  if (operand.getElementBytes() != 2 || buffer.getType().getShape() != ArrayRef(sizes) ||
      !llvm::all_of(operand.getOrigin(), [](Value start) { return isZeroInteger(start); }) ||
      !llvm::hasNItems(buffer->getUses(), 2))
    return std::nullopt;
  memref::StoreOp store = findFill(buffer, [&](Operation *user) { return user == operand.gemm; });
  auto loop = store ? cast<ParallelOp>(store->getParentOp()) : nullptr;
  if (!loop || loop->getBlock() != operand.gemm->getBlock() || loop.getExtents().size() != 2 ||
      !llvm::all_of(loop.getIndices(),
                    [&](Value index) { return llvm::is_contained(store.getIndices(), index); }))
    return std::nullopt;

  bool readsCodes = false;
  WalkResult walked = loop.getRegion().walk([&](Operation *op) {
    std::optional<Access> access = Access::of(op);
    if (!access)
      return WalkResult(success(isa<GuardOp, scf::IfOp>(op) ||
                                (op->getNumRegions() == 0 && isMemoryEffectFree(op))));
    if (!readsMatrix(*access, loop))
      return WalkResult(success(!access->isStore() || op == store));
    readsCodes |= isCode(access->getElementType());
    // A fragment that was computed is better left in the threads that have it.
    return WalkResult(success(!access->isToFragment() || findOriginal(access->getBuffer())));
  });
  if (walked.wasInterrupted() || !readsCodes)
    return std::nullopt;
  return Unpacking{loop, store, operand};
}

unsigned Unpacking::getDepthAxis() const {
  Value index = memref::StoreOp(store).getIndices()[operand.isAcross() ? 0 : 1];
  return cast<BlockArgument>(index).getArgNumber();
}

/// Lets a loop read the shared buffer that a fragment is a copy of, if nothing has changed that.
static LogicalResult skipCopy(AllocOp fragment, const Access &original, ParallelOp reader) {
  ParallelOp copy = getBlockWideLoop(original.op);
  AllocOp source = original.getBuffer();
  auto isReadOrFill = [&](Operation *user) {
    return isa<memref::LoadOp>(user)
               ? reader->isAncestor(user)
               : isOwnElement({user, fragment, cast<memref::StoreOp>(user).getIndices()});
  };
  if (!copy || !source || source.getType() != fragment.getType() || !isOwnElement(original) ||
      copy->getBlock() != reader->getBlock() || !copy->isBeforeInBlock(reader) ||
      collectAccesses(copy).size() != 2 || !llvm::all_of(fragment->getUsers(), isReadOrFill))
    return failure();
  Footprint read = Footprint::of(original.op);
  for (Operation *op = copy; op != reader; op = op->getNextNode())
    if (read.conflictsWith(Footprint::of(op)))
      return failure();
  for (Operation *user : llvm::to_vector(fragment->getUsers()))
    if (isa<memref::StoreOp>(user))
      user->erase();
  if (isOpTriviallyDead(copy))
    copy.erase();
  fragment.replaceAllUsesWith(source.getResult());
  fragment.erase();
  return success();
}

/// Whether a warp would read a shared buffer of codes down its rows, and so in one bank.
static bool needsSwizzle(const Access &access, const Unpacking &unpacking) {
  constexpr int64_t kWordBytes = 4, kMostBoxColumns = 256;
  AllocOp buffer = access.getBuffer();
  if (buffer.getSpace() != Space::Shared || !isCode(access.getElementType()) ||
      access.indices.size() != 2 || !readsMatrix(access, unpacking.loop) ||
      getBufferBytes(buffer) < kMinSwizzledBytes ||
      !findFill(buffer, llvm::IsaPred<memref::LoadOp>))
    return false;
  // Where words are packed down the columns, a warp finds its codes in one row at a time.
  return access.getElementBytes() < kWordBytes ||
         buffer.getType().getDimSize(1) > kMostBoxColumns ||
         followsAxis(access.indices[0], unpacking.loop, 1 - unpacking.getDepthAxis());
}

void Unpacking::readFromShared() const {
  SetVector<AllocOp> matrices;
  for (const Access &access : collectAccesses(loop))
    if (access.getBuffer() && readsMatrix(access, loop))
      matrices.insert(access.getBuffer());
  for (AllocOp buffer : matrices)
    if (std::optional<Access> original =
            buffer.getSpace() == Space::Fragment ? findOriginal(buffer) : std::nullopt;
        original && failed(skipCopy(buffer, *original, loop)))
      buffer.setSpace(Space::Shared);
  stageLoads(*this);

  // The copy engine must know the swizzle before others are chosen.
  for (const Access &access : collectAccesses(loop))
    if (AllocOp buffer = access.getBuffer(); buffer && needsSwizzle(access, *this))
      buffer.setSwizzleAttr(getPanelSwizzle(
          access.getElementType(), buffer.getType().getDimSize(1) * access.getElementBytes()));
}

/// Computes the transpose of the result, from the operands in the other order.
static LogicalResult transposeProduct(GemmOp gemm) {
  auto sums = gemm.getC().getDefiningOp<AllocOp>();
  if (sums.getLayout() || sums.getOffset() || sums.getSwizzle() || gemm.getA() == gemm.getC() ||
      !llvm::all_of(sums->getUsers(),
                    [&](Operation *user) { return user == gemm || Access::of(user); }))
    return failure();
  auto [a, b] = Operand::both(gemm);
  Value first = gemm.getA();
  SmallVector<Value> origin = a.getOrigin();
  bool isAcross = a.isAcross();
  a.assign(gemm.getB(), b.getOrigin(), b.isAcross());
  b.assign(first, origin, isAcross);
  swapAxes(sums, {});
  remark::passed(gemm.getLoc(), remark::RemarkOpts::name("gemm").category("tile")) << remark::add(
      "this product is transposed, so that the operand that is unpacked is its first");
  return success();
}

bool Unpacking::makeFirstOperand(int64_t threads) {
  int64_t depth = operand.gemm.getDepthAttr().getInt();
  int64_t held = getBufferBytes(operand.getBuffer()) +
                 getBufferBytes(operand.gemm.getC().getDefiningOp<AllocOp>());
  if (held > std::min(kMostThreadBytes * threads, kMostBlockBytes) || threads % kWarpSize != 0 ||
      operand.getExtent() % (threads / kWarpSize * kWarpRows) != 0 || depth % kWarpRows != 0 ||
      (operand.axis == 1 && failed(transposeProduct(operand.gemm))))
    return false;
  operand = Operand::a(operand.gemm);
  if (operand.isAcross())
    swapAxes(operand.getBuffer(), operand);
  return true;
}

void Unpacking::keepInRegisters(const Tiling &tiling) const {
  ::tile::Layout layout = tiling.getOperandLayout(operand.gemm.getDepthAttr().getInt());
  AllocOp buffer = operand.getBuffer();
  buffer.setSpace(Space::Fragment);
  buffer.setLayoutAttr(LayoutAttr::get(buffer.getContext(), layout));
  int depthAxis = static_cast<int>(getDepthAxis());
  ParallelOp(loop).setLayoutAttr(
      LayoutAttr::get(buffer.getContext(), layout.project(std::array{1 - depthAxis, depthAxis})));
}

} // namespace mlir::tilec
