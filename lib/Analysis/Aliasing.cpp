#include "tile/Analysis/Aliasing.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Analysis/Accesses.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::tilec {

/// The array whose own address `op` makes a pointer of, if it does.
static Value getPointedArray(Operation *op) {
  auto integer =
      isa<CastPointerOp>(op) ? op->getOperand(0).getDefiningOp<arith::IndexCastOp>() : nullptr;
  auto address =
      integer ? integer.getIn().getDefiningOp<memref::ExtractAlignedPointerAsIndexOp>() : nullptr;
  return address ? address.getSource() : Value();
}

/// The values that `value` may be, give or take an offset. None if it does not come from others.
static SmallVector<Value, 2> getSources(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *op = argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  unsigned number = argument ? argument.getArgNumber() : cast<OpResult>(value).getResultNumber();
  auto yielded = [&](unsigned region, unsigned operand) {
    return op->getRegion(region).front().back().getOperand(operand);
  };
  if (Value array = getPointedArray(op))
    return {array};
  if (isa<OffsetOp, CastPointerOp, BroadcastOp, ReshapeOp, PermuteOp, TakeOp>(op))
    return {op->getOperand(0)};
  if (isa<arith::SelectOp>(op))
    return {op->getOperand(1), op->getOperand(2)};
  if (auto guard = dyn_cast<GuardOp>(op))
    return {yielded(0, number), guard.getFills()[number]};
  if (isa<scf::IfOp>(op))
    return {yielded(0, number), yielded(1, number)};
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    number -= argument ? 1 : 0;
    return {loop.getInitArgs()[number], yielded(0, number)};
  }
  if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    if (argument && argument.getOwner() == loop.getBeforeBody())
      return {loop.getInits()[number], yielded(1, number)};
    return {loop.getConditionOp().getArgs()[number]};
  }
  return {};
}

SmallVector<Value, 2> getRoots(Value memory) {
  SmallVector<Value, 2> roots;
  llvm::SmallSetVector<Value, 8> seen;
  seen.insert(memory);
  for (size_t next = 0; next < seen.size(); ++next) {
    Value value = seen[next];
    if (!isa<MemRefType>(value.getType()) && !isa<PointerType>(getElementTypeOrSelf(value)))
      return {};
    auto argument = dyn_cast<BlockArgument>(value);
    if (argument ? argument.getOwner()->isEntryBlock() &&
                       isa<FunctionOpInterface>(argument.getOwner()->getParentOp())
                 : isa<AllocOp>(value.getDefiningOp())) {
      roots.push_back(value);
      continue;
    }
    SmallVector<Value, 2> sources = getSources(value);
    if (sources.empty())
      return {};
    seen.insert_range(sources);
  }
  return roots;
}

Footprint Footprint::of(Operation *root) {
  Footprint footprint;
  root->walk([&](MemoryEffectOpInterface op) {
    if (std::optional<Access> access = Access::of(op))
      return footprint.add(*access);
    SmallVector<MemoryEffects::EffectInstance> effects;
    op.getEffects(effects);
    for (const MemoryEffects::EffectInstance &effect : effects)
      if (effect.getValue() && isa<MemoryEffects::Read, MemoryEffects::Write>(effect.getEffect()))
        footprint.add(effect.getValue(), isa<MemoryEffects::Write>(effect.getEffect()));
  });
  return footprint;
}

void Footprint::add(Value memory, bool isWrite) {
  SmallVector<Value, 2> found = getRoots(memory);
  if (found.empty())
    found.emplace_back();
  for (Value root : found)
    roots[root] |= isWrite;
}

void Footprint::add(const Access &access) {
  add(access.memory, access.isStore());
  auto atomic = dyn_cast<AtomicOp>(access.op);
  if (!atomic)
    return;
  // Kernels also wait for their inputs by spinning on a volatile flag, so no load may pass that.
  bool maySpin = !atomic->use_empty() && atomic->getParentOfType<scf::WhileOp>();
  if (maySpin || atomic.getOrder() != MemoryOrder::Relaxed)
    roots[Value()] = true;
}

void Footprint::add(const Footprint &other) {
  for (auto [root, isWrite] : other.roots)
    roots[root] |= isWrite;
}

bool Footprint::writes() const { return llvm::is_contained(llvm::make_second_range(roots), true); }

static bool isUnaliased(Value argument) {
  return llvm::any_of(argument.getUsers(), [](Operation *user) {
    return isa<UnaliasedOp>(user) && llvm::any_of(user->getUsers(), llvm::IsaPred<RequireOp>);
  });
}

static bool sharesStorage(AllocOp a, AllocOp b) {
  if (!a.getOffsetAttr() || !b.getOffsetAttr())
    return false;
  int64_t gap = b.getOffsetAttr().getInt() - a.getOffsetAttr().getInt();
  return gap < getBufferBytes(a) && -gap < getBufferBytes(b);
}

static bool mayAlias(Value a, Value b) {
  if (a == b)
    return true;
  if (isa_and_present<OpResult>(a) && isa_and_present<OpResult>(b))
    return sharesStorage(a.getDefiningOp<AllocOp>(), b.getDefiningOp<AllocOp>());
  if (isa_and_present<OpResult>(a) || isa_and_present<OpResult>(b))
    return false;
  return !a || !b || !(isUnaliased(a) || isUnaliased(b));
}

bool Footprint::conflictsWith(const Footprint &other) const {
  for (auto [a, writesA] : roots)
    for (auto [b, writesB] : other.roots)
      if ((writesA || writesB) && mayAlias(a, b))
        return true;
  return false;
}

bool readsConstant(Operation *op) {
  std::optional<Access> load = Access::of(op);
  auto grid = op->getParentOfType<GridOp>();
  return load && !load->isStore() && !load->getBuffer() && grid &&
         !op->getParentOfType<ParallelOp>() &&
         !Footprint::of(op).conflictsWith(Footprint::of(grid));
}

} // namespace mlir::tilec
