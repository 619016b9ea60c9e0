// Contiguous accesses that are not proved whole or aligned, as at the ends of a row. Each pack tests
// itself at run time:
//
//     %x = tile.guard %wide else %fills { one vector load }       for every pack
//     %y = tile.guard not %wide else %x { a load for each lane }  for every pack
//
// All wide loads are in flight before any lane is dealt with, and the test looks only at a pack's
// first and last lanes.

#include "LoopWidener.h"

namespace mlir::tile {

using Predicate = arith::CmpIPredicate;

/// How far back the lanes' own arithmetic is redone where it is needed.
constexpr unsigned kMostOpsRedone = 256;

bool LoopWidener::canTest(const Access &access) {
  std::optional<unsigned> axis = width > 2 ? findContiguousAxis(access, lanes) : std::nullopt;
  if (!axis || access.getElementType().isInteger(1) || access.getElementType().isIndex())
    return false;
  for (Operation *op = access.op->getParentOp(); op != loop; op = op->getParentOp())
    if (!getBranchCondition(op) && !isa<scf::ForOp>(op))
      return false;
  // Elsewhere most packs would fail the test.
  return isAligned(access, *axis, lanes) || loop.getTail() || findRotation(loop, layout.getVector().axis);
}

/// A value that steps evenly, modulo the range of its type, has not wrapped if its ends are in
/// order.
Value LoopWidener::testRising(Value original, bool isUnsigned, int64_t pack) {
  int64_t step = lanes.get(original).step.value_or(0);
  if (step == 0)
    return nullptr;
  if (!llvm::isIntN(getIntegerWidth(original.getType()), std::abs(step) * width))
    return builder.truth(false);
  Pack lanesOf = lookup(original, pack);
  Value first = getLane(lanesOf, 0), last = getLane(lanesOf, width - 1);
  return builder.compare(isUnsigned ? Predicate::ule : Predicate::sle, step > 0 ? first : last, step > 0 ? last : first);
}

/// Whether a value whose step is only a hint does step evenly. Null if it always does.
Value LoopWidener::testNoWrap(Value original, int64_t pack) {
  Value holds;
  llvm::SmallSetVector<Value, 8> doubtful;
  doubtful.insert(original);
  for (size_t next = 0; next < doubtful.size(); ++next) {
    Value value = doubtful[next];
    if (!lanes.get(value).mayWrap)
      continue;
    Operation *op = value.getDefiningOp();
    doubtful.insert_range(op->getOperands());
    Value last = op->getOperands().back();
    if (isa<RotateOp>(op))
      holds = builder.both(holds, testRising(value, /*isUnsigned=*/false, pack));
    else if (isa<OffsetOp, arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp>(op) && getIntegerWidth(last.getType()) < 64)
      holds = builder.both(holds, testRising(last, isa<arith::IndexCastUIOp, arith::ExtUIOp>(op), pack));
  }
  return holds;
}

Value LoopWidener::testAllLanes(Claim claim, int64_t pack) {
  Pack condition = lookup(claim.condition, pack);
  SmallVector<int64_t> deciding = llvm::to_vector(llvm::seq(isUniform(condition) ? 1 : width));
  Value holds;
  // Two values that step evenly cross at most once.
  if (std::optional<Comparison> comparison = getComparison(claim);
      comparison && !isUniform(condition) && comparison->predicate != Predicate::ne &&
      lanes.get(comparison->lhs).step && lanes.get(comparison->rhs).step) {
    deciding = {0, width - 1};
    for (Value side : {comparison->lhs, comparison->rhs})
      holds = builder.both(builder.both(holds, testNoWrap(side, pack)), testRising(side, comparison->isUnsigned(), pack));
  }
  for (int64_t lane : deciding)
    holds = builder.both(holds, claim.truth ? getLane(condition, lane) : builder.negate(getLane(condition, lane)));
  return holds;
}

Value LoopWidener::testVector(const Access &access, ArrayRef<Pack> operands, int64_t pack) {
  Value holds = builder.both(builder.truth(true), getLane(inside[pack], width - 1));
  if (hasVisibleEffect(access.op))
    holds = builder.both(holds, isOwner);
  for (Region *region = access.op->getParentRegion(); region != &loop.getRegion(); region = region->getParentRegion())
    if (Value condition = getBranchCondition(region->getParentOp()))
      for (Claim claim : getConjuncts({condition, region->getRegionNumber() == 0}))
        holds = builder.both(holds, testAllLanes(claim, pack));
  if (isAligned(access, findSteppedAxis(access, lanes).value_or(0), lanes))
    return holds;

  for (Value part : access.op->getOperands().take_back(access.indices.size() + 1))
    holds = builder.both(holds, testNoWrap(part, pack));
  auto first = llvm::map_to_vector(operands.take_back(access.indices.size() + 1), [&](const Pack &part) { return getLane(part, 0); });
  Value position = builder.getPosition(first.front(), ArrayRef(first).drop_front());
  return builder.both(holds, builder.equal(builder.rem(position, builder.constant(width)), 0));
}

/// The lanes' masks and addresses are computed again here, so that no other path pays for them.
LoopWidener::Pack LoopWidener::emitLeftovers(const Access &access, ArrayRef<Pack> operands, const Pack &mask, const Pack &fill) {
  IRMapping copies;
  unsigned redone = 0;
  auto isAvailable = [&](Value value) {
    Operation *op = value.getDefiningOp();
    return !op || !isa<IndexType, IntegerType, PointerType>(value.getType()) || op->getNumRegions() != 0 ||
           !isMemoryEffectFree(op) || op->getNumOperands() == 0 || ++redone > kMostOpsRedone;
  };
  auto redo = [&](Pack pack) {
    for (Value &value : pack)
      if (Value again = builder.recompute(value, copies, isAvailable))
        value = again;
    return pack;
  };
  Pack due = redo(mask), loaded = emitScalarAccesses(access, llvm::map_to_vector(operands, redo), due);
  if (fill.empty() || due.empty())
    return loaded;
  return mapLanes({due, loaded, fill}, [&](ArrayRef<Value> lane) { return builder.select(lane[0], lane[1], lane[2]); });
}

void LoopWidener::emitTestedAccess(const Access &access, const Packs &mask) {
  Operation *op = access.op;
  auto getOperands = [&](int64_t pack) {
    return llvm::map_to_vector(op->getOperands(), [&](Value value) { return lookup(value, pack); });
  };
  Packs wide;
  SmallVector<Value> tests;
  for (int64_t pack = 0; pack < numPacks; ++pack) {
    tests.push_back(testVector(access, getOperands(pack), pack));
    wide.push_back(emitVectorAccess(access, getOperands(pack), {tests.back()}));
  }

  // A guard that only yields this load gets its fills here too.
  auto guard = dyn_cast<GuardOp>(op->getParentOp());
  bool fills = guard && !access.isStore() && !getInvariant(guard.getCondition()) &&
               guard.getBody()->back().getOperands() == op->getResults();
  if (fills)
    filled.insert(guard);
  for (int64_t pack = 0; pack < numPacks; ++pack) {
    wide[pack] = GuardOp::create(builder, builder.negate(tests[pack]), wide[pack], [&] {
      Pack lanesOf = emitLeftovers(access, getOperands(pack), getDueMask(op, mask, pack),
                                   fills ? lookup(guard.getFills().front(), pack) : Pack());
      return access.isStore() ? SmallVector<Value>() : SmallVector<Value>{getVector(lanesOf)};
    }).getResults();
  }
  if (!access.isStore())
    values[op->getResult(0)] = std::move(wide);
}

} // namespace mlir::tile
