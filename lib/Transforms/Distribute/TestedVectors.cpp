// Contiguous accesses that are not proved whole or aligned, as at the ends of a row. Each pack
// tests itself at run time, and takes one of these forms:
//
//     whole and aligned    one vector
//     whole                a load for each lane, with no mask and one address
//     empty                nothing
//     any other            an access for each lane, as if there were no test
//
// Most of the test is made once for a *span*: the packs that lie along one row.

#include "LoopWidener.h"

#include <map>

namespace mlir::tilec {

using Predicate = arith::CmpIPredicate;

/// How much of the lanes' own arithmetic is redone where it is needed.
constexpr unsigned kMostOpsRedone = 256;

bool LoopWidener::canTest(const Access &access) {
  std::optional<unsigned> axis = width > 2 ? findContiguousAxis(access, lanes) : std::nullopt;
  if (!axis || access.getElementType().isInteger(1) || access.getElementType().isIndex())
    return false;
  for (Operation *op = access.op->getParentOp(); op != loop; op = op->getParentOp())
    if (!getBranchCondition(op) && !isa<scf::ForOp>(op))
      return false;
  // Elsewhere most packs would fail the test.
  return isAligned(access, *axis, lanes) || loop.getTail() ||
         findRotation(loop, layout.getVector().axis);
}

class LoopWidener::TestedAccess {
public:
  TestedAccess(LoopWidener &widener, const Access &access)
      : widener(widener), builder(widener.builder), access(access),
        axis(widener.layout.getVector().axis),
        rows(widener.loop, widener.facts, axis, kMaxTileElements),
        isProved(
            isAligned(access, findSteppedAxis(access, widener.lanes).value_or(0), widener.lanes)) {
    for (Region *region = access.op->getParentRegion(); region != &widener.loop.getRegion();
         region = region->getParentRegion())
      if (Value condition = getBranchCondition(region->getParentOp()))
        conditions.append(getConjuncts({condition, region->getRegionNumber() == 0}));
    findSpans();
  }

  /// Each pack is tested before its value is computed, since LLVM sinks that work into the branch.
  /// Empty packs then cost nothing, and a pack's registers are free once it is stored.
  void emitStore(const Packs &mask) {
    for (int64_t pack = 0; pack < widener.numPacks; ++pack)
      GuardOp::create(builder, builder.negate(testEmpty(pack)), ValueRange(), [&] {
        Value isVector =
            builder.both(testWhole(pack), isProved ? Value() : testAligned(spans[pack].first));
        GuardOp::create(builder, isVector, ValueRange(), [&] { return emitVector(pack); });
        GuardOp::create(builder, builder.negate(isVector), ValueRange(),
                        [&] { return emitEachLane(pack, mask, Pack()); });
        return SmallVector<Value>();
      });
  }

  /// Each form is emitted for all packs in turn, so all wide loads are in flight together.
  void emitLoad(const Packs &mask) {
    // A guard that only yields this load gets its fills here too.
    auto guard = dyn_cast<GuardOp>(access.op->getParentOp());
    bool fills = guard && !widener.getInvariant(guard.getCondition()) &&
                 guard.getBody()->back().getOperands() == access.op->getResults();
    if (fills)
      widener.filled.insert(guard);
    auto getFill = [&](int64_t pack) {
      return fills ? widener.lookup(guard.getFills().front(), pack)
                   : Pack{builder.zero(access.getElementType())};
    };

    Packs results;
    SmallVector<Value> whole, aligned;
    for (int64_t pack = 0; pack < widener.numPacks; ++pack) {
      whole.push_back(testWhole(pack));
      aligned.push_back(isProved ? builder.truth(true) : testAligned(spans[pack].first));
      Value otherwise = widener.getVector(getFill(pack));
      results.push_back(
          GuardOp::create(builder, builder.both(whole[pack], aligned[pack]), otherwise, [&] {
            return emitVector(pack);
          }).getResults());
    }
    if (!isProved)
      loadMisaligned(whole, aligned, results);

    for (int64_t pack = 0; pack < widener.numPacks; ++pack) {
      Value isDone = builder.either(whole[pack], testEmpty(pack));
      results[pack] = GuardOp::create(builder, builder.negate(isDone), results[pack], [&] {
                        return emitEachLane(pack, mask, getFill(pack));
                      }).getResults();
    }
    widener.values[access.op->getResult(0)] = std::move(results);
  }

private:
  struct Span {
    int64_t first, last;
  };

  /// A pack that may be rotated round the end of its row is a span of its own.
  void findSpans() {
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

  int64_t getOffset(int64_t pack) const { return widener.locate(pack)[axis]; }
  Value getLane(Value original, int64_t pack, int64_t lane) {
    return widener.getLane(widener.lookup(original, pack), lane);
  }
  LanePattern getPattern(Value original, Span span) {
    return (span.first == span.last ? widener.lanes : rows).get(original);
  }
  /// The pointer, or the memref and its indices.
  ValueRange getPlace() const {
    return access.op->getOperands().take_back(access.indices.size() + 1);
  }

  /// A value that steps evenly, modulo the range of its type, has not wrapped if its ends are in
  /// order.
  Value testRising(Value original, bool isUnsigned, Span span) {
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

  /// Whether a value whose step is only a hint does step evenly. Null if it always does.
  Value testNoWrap(Value original, Span span) {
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

  /// Of two values that step evenly, one gains on the other. So a comparison of them holds in all
  /// lanes if it does in the `hardest`, and in none unless it does at the other end.
  struct Slope {
    Value isEven;
    int64_t hardest;
  };

  std::optional<Slope> findSlope(Claim claim, int64_t pack) {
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

  Value getTruth(Claim claim, int64_t pack, int64_t lane) {
    Value value = getLane(claim.condition, pack, lane);
    return claim.truth ? value : builder.negate(value);
  }

  /// Whether all lanes run, and are neighbours in memory.
  Value testWhole(int64_t pack) {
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

  /// True only if no lane runs.
  Value testEmpty(int64_t pack) {
    Value inside = widener.getLane(widener.inside[pack], 0);
    Value isEmpty = inside ? builder.negate(inside) : builder.truth(false);
    for (Claim claim : conditions)
      if (std::optional<Slope> slope = findSlope(claim, pack)) {
        Value fails = builder.negate(getTruth(claim, pack, widener.width - 1 - slope->hardest));
        isEmpty = builder.either(isEmpty, builder.both(slope->isEven, fails));
      }
    return isEmpty;
  }

  Value testAligned(int64_t pack) {
    auto place =
        llvm::map_to_vector(getPlace(), [&](Value part) { return getLane(part, pack, 0); });
    Value position = builder.getPosition(place.front(), ArrayRef(place).drop_front());
    return builder.equal(builder.rem(position, builder.constant(widener.width)), 0);
  }

  SmallVector<Pack> getOperands(int64_t pack) {
    return llvm::map_to_vector(access.op->getOperands(),
                               [&](Value value) { return widener.lookup(value, pack); });
  }

  /// The operands of a whole pack's first lanes, at constant distances from the start of its span.
  SmallVector<Pack> getLinearOperands(int64_t pack, int64_t count) {
    SmallVector<Pack> operands = getOperands(pack);
    if (isProved)
      return operands;
    size_t stepped = operands.size() - std::max<size_t>(access.indices.size(), 1) +
                     findSteppedAxis(access, widener.lanes).value_or(0);
    Value start = getLane(access.op->getOperand(stepped), spans[pack].first, 0);
    operands[stepped].clear();
    for (int64_t lane = 0; lane < count; ++lane) {
      Value distance = builder.constant(getOffset(pack) - getOffset(spans[pack].first) + lane);
      operands[stepped].push_back(
          access.isRaw() ? builder.createOrFold<OffsetOp>(start.getType(), start, distance)
                         : builder.add(start, distance));
    }
    return operands;
  }

  SmallVector<Value> emitVector(int64_t pack) {
    return widener.buildVectorAccess(access, getLinearOperands(pack, 1))->getResults();
  }

  void loadMisaligned(ArrayRef<Value> whole, ArrayRef<Value> aligned, Packs &results) {
    Value allAligned;
    for (int64_t pack = 0; pack < widener.numPacks; ++pack)
      if (spans[pack].first == pack)
        allAligned = builder.both(allAligned, aligned[pack]);
    auto vectors = llvm::map_to_vector(results, [](const Pack &pack) { return pack.front(); });
    auto all = GuardOp::create(builder, builder.negate(allAligned), vectors, [&] {
      return llvm::map_to_vector(llvm::seq(widener.numPacks), [&](int64_t pack) -> Value {
        Value runs = builder.both(whole[pack], builder.negate(aligned[pack]));
        return GuardOp::create(builder, runs, vectors[pack],
                               [&] {
                                 return SmallVector<Value>{
                                     widener.getVector(widener.emitScalarAccesses(
                                         access, getLinearOperands(pack, widener.width), {}))};
                               })
            .getResult(0);
      });
    });
    for (auto [result, loaded] : llvm::zip(results, all.getResults()))
      result = {loaded};
  }

  /// The lanes' masks and addresses are computed again here, so that no other path pays for them.
  SmallVector<Value> emitEachLane(int64_t pack, const Packs &mask, const Pack &fill) {
    IRMapping copies;
    unsigned redone = 0;
    auto isAvailable = [&](Value value) {
      Operation *op = value.getDefiningOp();
      return !op || !isa<IndexType, IntegerType, PointerType>(value.getType()) ||
             op->getNumRegions() != 0 || !isMemoryEffectFree(op) || op->getNumOperands() == 0 ||
             ++redone > kMostOpsRedone;
    };
    auto redo = [&](Pack values) {
      for (Value &value : values)
        if (Value again = builder.recompute(value, copies, isAvailable))
          value = again;
      return values;
    };
    Pack due = redo(widener.getDueMask(access.op, mask, pack));
    Pack loaded =
        widener.emitScalarAccesses(access, llvm::map_to_vector(getOperands(pack), redo), due);
    if (access.isStore())
      return {};
    if (!due.empty())
      loaded = widener.mapLanes({due, loaded, fill}, [&](ArrayRef<Value> lane) {
        return builder.select(lane[0], lane[1], lane[2]);
      });
    return {widener.getVector(loaded)};
  }

  LoopWidener &widener;
  IndexBuilder &builder;
  const Access &access;
  int axis;
  /// How values change along a whole row.
  LaneAnalysis rows;
  /// Whether only the mask is in doubt.
  bool isProved;
  /// All that must hold for the access to run.
  SmallVector<Claim> conditions;
  SmallVector<Span> spans;
};

void LoopWidener::emitTestedAccess(const Access &access, const Packs &mask) {
  TestedAccess tested(*this, access);
  if (access.isStore())
    tested.emitStore(mask);
  else
    tested.emitLoad(mask);
}

} // namespace mlir::tilec
