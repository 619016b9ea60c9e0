// The run-time tests of a tested access: whether a pack is whole, aligned or empty.

#include "TestedAccess.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

#include <map>
#include <numeric>

namespace mlir::tilec {

using Predicate = arith::CmpIPredicate;

constexpr int64_t kFewestPacksToSummarize = 3;

void LoopWidener::TestedAccess::findSpans() {
  RotateOp rotation = findRotation(widener.loop, axis);
  bool isLinear = findSteppedAxis(access, rows).has_value();
  std::map<::tile::Layout::Coordinates, SmallVector<int64_t>> byRow;
  for (int64_t pack = 0; pack < widener.numPacks; ++pack) {
    spans.push_back({pack, pack});
    ::tile::Layout::Coordinates place = widener.locate(pack);
    if (isLinear && !(rotation && std::cmp_less(place[axis], rotation.getWidth()))) {
      place[axis] = 0;
      byRow[place].push_back(pack);
    }
  }
  for (const auto &entry : byRow) {
    auto [first, last] =
        std::ranges::minmax(entry.second, {}, [&](int64_t pack) { return getOffset(pack); });
    for (int64_t pack : entry.second)
      spans[pack] = {first, last};
  }
}

Value LoopWidener::TestedAccess::testRising(Value original, bool isUnsigned, Span span) {
  int64_t step = getPattern(original, span).step.value_or(0);
  int64_t length = getOffset(span.last) - getOffset(span.first) + widener.width;
  if (step == 0)
    return nullptr;
  if (!llvm::isIntN(getIntegerWidth(original.getType()), std::abs(step) * length))
    return builder.truth(false);
  Value first = getLane(original, span.first, 0),
        last = getLane(original, span.last, widener.width - 1);
  return builder.compare(isUnsigned ? Predicate::ule : Predicate::sle, step > 0 ? first : last,
                         step > 0 ? last : first);
}

Value LoopWidener::TestedAccess::testNoWrap(Value original, Span span) {
  Value holds;
  llvm::SmallSetVector<Value, 8> doubtful;
  doubtful.insert(original);
  for (size_t next = 0; next < doubtful.size(); ++next) {
    Value value = doubtful[next];
    if (!getPattern(value, span).mayWrap)
      continue;
    Operation *op = value.getDefiningOp();
    doubtful.insert_range(op->getOperands());
    Value last = op->getOperands().back();
    if (auto rotation = dyn_cast<RotateOp>(op);
        rotation && std::cmp_less(getOffset(span.first), rotation.getWidth()))
      holds = builder.both(holds, testRising(value, /*isUnsigned=*/false, span));
    else if (isa<OffsetOp, arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp,
                 arith::ExtUIOp>(op) &&
             getIntegerWidth(last.getType()) < 64)
      holds = builder.both(holds,
                           testRising(last, isa<arith::IndexCastUIOp, arith::ExtUIOp>(op), span));
  }
  return holds;
}

auto LoopWidener::TestedAccess::findSlope(Claim claim, int64_t pack) -> std::optional<Slope> {
  if (isUniform(widener.lookup(claim.condition, pack)))
    return Slope{nullptr, 0};
  std::optional<Comparison> order = getComparison(claim);
  if (!order || order->predicate == Predicate::eq || order->predicate == Predicate::ne)
    return std::nullopt;
  for (Span span : {spans[pack], Span{pack, pack}}) {
    std::optional<int64_t> lower = getPattern(order->lhs, span).step,
                           upper = getPattern(order->rhs, span).step;
    if (!lower || !upper)
      continue;
    Value isEven;
    for (Value side : {order->lhs, order->rhs})
      isEven = builder.both(builder.both(isEven, testNoWrap(side, span)),
                            testRising(side, order->isUnsigned(), span));
    return Slope{isEven, *lower > *upper ? widener.width - 1 : 0};
  }
  return std::nullopt;
}

Value LoopWidener::TestedAccess::getTruth(Claim claim, int64_t pack, int64_t lane) {
  Value value = getLane(claim.condition, pack, lane);
  return claim.truth ? value : builder.negate(value);
}

Value LoopWidener::TestedAccess::testWhole(int64_t pack) {
  Value holds =
      hasVisibleEffect(access.op) && widener.isOwner ? widener.isOwner : builder.truth(true);
  if (!isProved)
    for (Value part : getPlace())
      holds = builder.both(holds, testNoWrap(part, spans[pack]));
  for (Claim claim : conditions) {
    if (std::optional<Slope> slope = findSlope(claim, pack))
      holds =
          builder.both(builder.both(holds, slope->isEven), getTruth(claim, pack, slope->hardest));
    else
      for (int64_t lane = 0; lane < widener.width; ++lane)
        holds = builder.both(holds, getTruth(claim, pack, lane));
  }
  return builder.both(holds, widener.getLane(widener.inside[pack], widener.width - 1));
}

Value LoopWidener::TestedAccess::testEmpty(int64_t pack) {
  Value inside = widener.getLane(widener.inside[pack], 0);
  Value isEmpty = inside ? builder.negate(inside) : builder.truth(false);
  for (Claim claim : conditions)
    if (std::optional<Slope> slope = findSlope(claim, pack)) {
      Value fails = builder.negate(getTruth(claim, pack, widener.width - 1 - slope->hardest));
      isEmpty = builder.either(isEmpty, builder.both(slope->isEven, fails));
    }
  return isEmpty;
}

Value LoopWidener::TestedAccess::testAligned(int64_t pack) {
  auto place = llvm::map_to_vector(getPlace(), [&](Value part) { return getLane(part, pack, 0); });
  Value position = builder.getPosition(place.front(), ArrayRef(place).drop_front());
  return builder.equal(builder.rem(position, builder.constant(widener.width)), 0);
}

Value LoopWidener::TestedAccess::testVector(int64_t pack) {
  return builder.both(testWhole(pack), isProved ? Value() : testAligned(spans[pack].first));
}

auto LoopWidener::TestedAccess::findReach(Span span) -> std::optional<Reach> {
  int64_t length = getOffset(span.last) - getOffset(span.first) + widener.width;
  auto number = [&](int64_t value, Type type) -> Value {
    return arith::ConstantOp::create(builder, builder.getIntegerAttr(type, value));
  };
  Type word = builder.getI32Type();
  Reach reach = {builder.truth(true), number(length, word)};
  if (!isProved) {
    reach.isRegular = testAligned(span.first);
    for (Value part : getPlace())
      reach.isRegular = builder.both(reach.isRegular, testNoWrap(part, span));
  }
  for (Claim claim : conditions) {
    if (!isUniform(widener.lookup(claim.condition, span.first))) {
      std::optional<Comparison> order = getComparison(claim);
      std::optional<Slope> slope = findSlope(claim, span.first);
      if (!slope || !order->isStrict() || getPattern(order->lhs, span).step != 1 ||
          !getPattern(order->rhs, span).isUniform() ||
          getIntegerWidth(order->lhs.getType()) < word.getIntOrFloatBitWidth())
        return std::nullopt;
      reach.isRegular = builder.both(reach.isRegular, slope->isEven);
      // Where the first lane runs, this difference is exact as an unsigned number.
      Value room =
          builder.sub(getLane(order->rhs, span.first, 0), getLane(order->lhs, span.first, 0));
      room = arith::MinUIOp::create(builder, room, number(length, room.getType()));
      reach.length = arith::MinUIOp::create(
          builder, reach.length,
          convertScalarToDtype(builder, builder.getLoc(), room, word, /*isUnsignedCast=*/true));
    } else if (!getPattern(claim.condition, span).isUniform()) {
      return std::nullopt;
    }
    reach.length = builder.select(getTruth(claim, span.first, 0), reach.length, number(0, word));
  }
  return reach;
}

/// Whether a load in a rotated loop is from what all rows share, such as weights.
static bool isSharedByRows(const Access &access) {
  if (access.isStore() || access.getBuffer())
    return false;
  llvm::SmallSetVector<Value, 8> sources;
  sources.insert_range(access.op->getOperands());
  bool isRotated = false;
  for (size_t next = 0; next < sources.size(); ++next) {
    Value source = sources[next];
    Operation *op = source.getDefiningOp();
    if (!op && !isa<KernelOp>(source.getParentRegion()->getParentOp()))
      return false;
    if (isa_and_present<RotateOp>(op))
      isRotated = true;
    else if (op)
      sources.insert_range(op->getOperands());
  }
  return isRotated;
}

bool LoopWidener::TestedAccess::meetsMisalignedLoads() {
  return findRotation(widener.loop, axis) &&
         llvm::any_of(collectAccesses(widener.loop->getParentOp()), isSharedByRows);
}

auto LoopWidener::TestedAccess::summarize() -> std::optional<Summary> {
  if (widener.numPacks < kFewestPacksToSummarize || meetsMisalignedLoads() ||
      llvm::any_of(widener.inside, [](const Pack &inside) { return inside.size() > 1; }))
    return std::nullopt;
  auto number = [&](int64_t value) { return arith::ConstantIntOp::create(builder, value, 32); };
  Summary summary = {SmallVector<Value>(widener.numPacks), builder.truth(false)};
  for (int64_t first = 0; first < widener.numPacks; ++first) {
    if (spans[first].first != first)
      continue;
    std::optional<Reach> reach = findReach(spans[first]);
    if (!reach)
      return std::nullopt;
    Value usable = builder.select(reach->isRegular, reach->length, number(0));
    int64_t period = 0;
    for (int64_t pack = 0; pack < widener.numPacks; ++pack) {
      if (spans[pack].first != first)
        continue;
      int64_t start = getOffset(pack) - getOffset(first);
      period = std::gcd(period, start);
      summary.isVector[pack] =
          builder.both(builder.compare(Predicate::uge, usable, number(start + widener.width)),
                       widener.getLane(widener.inside[pack], 0));
    }
    // Packs start at multiples of the period, so the reach ends in one only just after those.
    Value lanes = builder.rem(reach->length, number(std::max(period, widener.width)));
    Value isCut =
        builder.compare(Predicate::ult, builder.sub(lanes, number(1)), number(widener.width - 1));
    summary.hasOthers =
        builder.either(summary.hasOthers, builder.either(isCut, builder.negate(reach->isRegular)));
  }
  return summary;
}

} // namespace mlir::tilec
