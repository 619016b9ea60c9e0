#include "tile/Analysis/Accesses.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {

/// A thread unrolls at most this many iterations, and about this many instructions.
constexpr int64_t kMaxUnrolledIterations = 16;
constexpr int64_t kMaxUnrolledCost = 2048;
constexpr int64_t kMathFunctionCost = 24;

std::optional<Access> Access::of(Operation *op) {
  if (auto load = dyn_cast<memref::LoadOp>(op))
    return Access{op, load.getMemref(), load.getIndices()};
  if (auto store = dyn_cast<memref::StoreOp>(op))
    return Access{op, store.getMemref(), store.getIndices()};
  if (auto load = dyn_cast<LoadOp>(op))
    return Access{op, load.getPointer(), {}};
  if (auto store = dyn_cast<StoreOp>(op))
    return Access{op, store.getPointer(), {}};
  if (auto atomic = dyn_cast<AtomicOp>(op))
    return Access{op, atomic.getMemory(), atomic.getIndices()};
  return std::nullopt;
}

SmallVector<Access> collectAccesses(Operation *root) {
  SmallVector<Access> accesses;
  root->walk([&](Operation *op) {
    if (std::optional<Access> access = Access::of(op))
      accesses.push_back(*access);
  });
  return accesses;
}

SmallVector<ParallelOp> collectBlockWideLoops(Operation *root) {
  SmallVector<ParallelOp> loops;
  root->walk<WalkOrder::PreOrder>([&](ParallelOp loop) {
    loops.push_back(loop);
    return WalkResult::skip();
  });
  return loops;
}

RotateOp findRotation(ParallelOp loop, unsigned axis) {
  for (Operation *user : loop.getIndices()[axis].getUsers())
    if (auto rotation = dyn_cast<RotateOp>(user);
        rotation && rotation.getIndex() == loop.getIndices()[axis])
      return rotation;
  return nullptr;
}

std::optional<unsigned> findSteppedAxis(const Access &access, LaneAnalysis &lanes) {
  if (access.isToLocal())
    return std::nullopt;
  if (access.isRaw())
    return lanes.get(access.memory).step == 1 ? std::optional(0u) : std::nullopt;
  std::optional<unsigned> stepped;
  for (auto [axis, index] : llvm::enumerate(access.indices)) {
    LanePattern pattern = lanes.get(index);
    if (pattern.isUniform())
      continue;
    if (pattern.step != 1 || stepped)
      return std::nullopt;
    stepped = axis;
  }
  return stepped;
}

std::optional<unsigned> findContiguousAxis(const Access &access, LaneAnalysis &lanes) {
  std::optional<unsigned> axis = findSteppedAxis(access, lanes);
  if (axis &&
      (access.isRaw() || lanes.getFacts().provesEqual({access.memory, Quantity::Stride, *axis}, 1)))
    return axis;
  return std::nullopt;
}

bool isAligned(const Access &access, unsigned contiguousAxis, LaneAnalysis &lanes) {
  int64_t width = lanes.getWidth();
  LanePattern stepped = lanes.get(access.isRaw() ? access.memory : access.indices[contiguousAxis]);
  if (access.isRaw() || stepped.mayWrap)
    return !stepped.mayWrap && stepped.divisor >= width * access.getElementBytes();
  if (lanes.getDivisor({access.memory, Quantity::Address}) < width * access.getElementBytes() ||
      lanes.getDivisor({access.memory, Quantity::Offset}) < width)
    return false;
  for (unsigned axis = 0; axis < access.indices.size(); ++axis) {
    int64_t stride =
        axis == contiguousAxis ? 1 : lanes.getDivisor({access.memory, Quantity::Stride, axis});
    if (lanes.get(access.indices[axis]).divisor * stride < width)
      return false;
  }
  return true;
}

StringRef findVectorObstacle(const Access &access, LaneAnalysis &lanes, Masks masks) {
  if (access.isAtomic())
    return "it is atomic";
  if (access.getElementType().isInteger(1) || access.getElementType().isIndex())
    return "its elements have no vector form in memory";
  if (lanes.getWidth() * access.getElementBytes() > kVectorBytes)
    return "its elements are too wide for the loop's vector";
  std::optional<unsigned> axis = findContiguousAxis(access, lanes);
  if (!axis)
    return "neighbouring iterations are not proved adjacent in memory";
  if (!isAligned(access, *axis, lanes))
    return "its address is not proved aligned";

  auto isUniform = [&](Value value) { return lanes.get(value).isUniform(); };
  for (Operation *op = access.op->getParentOp(); op != lanes.getLoop(); op = op->getParentOp()) {
    if (Value condition = getBranchCondition(op)) {
      if (masks == Masks::Respected && !isUniform(condition))
        return "its mask may differ within a vector";
    } else if (isa<scf::WhileOp>(op) ||
               !llvm::all_of(isa<scf::ForOp>(op) ? op->getOperands().take_front(3)
                                                 : op->getOperands(),
                             isUniform)) {
      return "the loop around it may differ between iterations";
    }
  }
  return "";
}

static SmallVector<int> orderAxes(ParallelOp loop, ArrayRef<Access> accesses, IndexFacts &facts) {
  int rank = static_cast<int>(loop.getExtents().size());
  SmallVector<int> order, scores(rank);
  for (int axis = rank - 1; axis >= 0; --axis) {
    order.push_back(axis);
    LaneAnalysis lanes(loop, facts, axis, 2);
    // Scattered stores cost more than scattered loads, which the cache gathers, and both cost
    // far less in shared memory.
    for (const Access &access : accesses)
      if (rank > 1 && findContiguousAxis(access, lanes))
        scores[axis] += (access.isStore() ? 3 : 2) * (access.getBuffer() ? 1 : 8);
  }
  llvm::sort(order,
             [&](int a, int b) { return std::pair(scores[a], a) > std::pair(scores[b], b); });
  return order;
}

/// Whether a vector helps. One that leaves a contiguous store scalar does not: it would spread
/// the store of each warp over many cache lines.
static bool paysToVectorize(ArrayRef<Access> contiguous, LaneAnalysis lanes, Masks masks) {
  bool anyWide = false;
  for (const Access &access : contiguous) {
    bool wide = findVectorObstacle(access, lanes, masks).empty();
    if (!wide && access.isStore())
      return false;
    anyWide |= wide;
  }
  return anyWide;
}

LoopProfile LoopProfile::of(ParallelOp loop, Masks masks) {
  LoopProfile profile;
  int64_t cost = 0;
  loop.getRegion().walk([&](Operation *op) {
    cost += op->getName().getDialectNamespace() == "math" ? kMathFunctionCost : 1;
    profile.hasInnerLoop |= isa<scf::ForOp, scf::WhileOp, ParallelOp>(op);
  });
  profile.maxIterations = static_cast<int64_t>(llvm::bit_floor<uint64_t>(
      std::clamp<int64_t>(kMaxUnrolledCost / cost, 1, kMaxUnrolledIterations)));

  IndexFacts facts(loop, masks == Masks::Ignored ? IndexFacts::Expectations::Assumed
                                                 : IndexFacts::Expectations::Ignored);
  SmallVector<Access> accesses = collectAccesses(loop);
  // Registers suit any layout.
  if (llvm::any_of(accesses, std::mem_fn(&Access::isVisible)))
    llvm::erase_if(accesses, std::not_fn(std::mem_fn(&Access::isVisible)));
  profile.order = orderAxes(loop, accesses, facts);
  int axis = profile.order.front();

  LaneAnalysis pairs(loop, facts, axis, 2);
  SmallVector<Access> contiguous = llvm::filter_to_vector(accesses, [&](const Access &access) {
    return findContiguousAxis(access, pairs).has_value();
  });
  llvm::erase_if(contiguous, std::mem_fn(&Access::isToFragment));
  profile.hasContiguousStore = llvm::any_of(contiguous, std::mem_fn(&Access::isStore));
  for (const Access &access : contiguous)
    if (!access.getBuffer())
      profile.globalBytes = std::max(profile.globalBytes, access.getElementBytes());
  int64_t widest = 1, narrowest = kVectorBytes;
  for (const Access &access : contiguous.empty() ? accesses : contiguous) {
    widest = std::max(widest, access.getElementBytes());
    narrowest = std::min(narrowest, access.getElementBytes());
  }
  // The widest elements set the vector, so that every access of a warp is one run of memory.
  int64_t fullWidth = std::min(kVectorBytes / widest, profile.maxIterations);
  profile.idealIterations =
      std::min(fullWidth * (narrowest < widest ? 2 : 1), profile.maxIterations);

  // A rotation has aligned the windows, though nothing proves that.
  if (findRotation(loop, axis)) {
    profile.width = contiguous.empty() ? 1 : kVectorBytes / widest;
    return profile;
  }
  int64_t extent = loop.getShape()[axis];
  for (profile.width = fullWidth; profile.width > 1; profile.width /= 2)
    if ((ShapedType::isDynamic(extent) || extent % profile.width == 0) &&
        paysToVectorize(contiguous, LaneAnalysis(loop, facts, axis, profile.width), masks))
      break;
  return profile;
}

} // namespace mlir::tilec
