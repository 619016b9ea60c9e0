// The forms of a tested access. PackTests.cpp builds the tests that choose between them.

#include "TestedAccess.h"

namespace mlir::tilec {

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

LoopWidener::TestedAccess::TestedAccess(LoopWidener &widener, const Access &access)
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

void LoopWidener::TestedAccess::emitStore(const Packs &mask) {
  for (int64_t pack = 0; pack < widener.numPacks; ++pack)
    GuardOp::create(builder, builder.negate(testEmpty(pack)), ValueRange(), [&] {
      Value isVector = testVector(pack);
      GuardOp::create(builder, isVector, ValueRange(), [&] { return emitVector(pack); });
      GuardOp::create(builder, builder.negate(isVector), ValueRange(),
                      [&] { return emitEachLane(pack, mask, Pack()); });
      return SmallVector<Value>();
    });
}

void LoopWidener::TestedAccess::emitLoad(const Packs &mask) {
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

  std::optional<Summary> summary = summarize();
  SmallVector<Value> vectors;
  for (int64_t pack = 0; pack < widener.numPacks; ++pack) {
    Value isVector = summary ? summary->isVector[pack] : testVector(pack);
    Value otherwise = widener.getVector(getFill(pack));
    vectors.push_back(GuardOp::create(builder, isVector, otherwise, [&] {
                        return emitVector(pack);
                      }).getResult(0));
  }

  auto loadOthers = [&] {
    SmallVector<Value> whole = llvm::map_to_vector(llvm::seq(widener.numPacks),
                                                   [&](int64_t pack) { return testWhole(pack); });
    SmallVector<Value> loaded = isProved ? vectors : loadMisaligned(whole, vectors);
    for (int64_t pack = 0; pack < widener.numPacks; ++pack) {
      Value isDone = builder.either(whole[pack], testEmpty(pack));
      loaded[pack] = GuardOp::create(builder, builder.negate(isDone), loaded[pack], [&] {
                       return emitEachLane(pack, mask, getFill(pack));
                     }).getResult(0);
    }
    return loaded;
  };
  if (summary)
    vectors = GuardOp::create(builder, summary->hasOthers, vectors, loadOthers).getResults();
  else
    vectors = loadOthers();
  widener.values[access.op->getResult(0)] =
      llvm::map_to_vector<2>(vectors, [](Value vector) { return Pack{vector}; });
}

SmallVector<LoopWidener::Pack> LoopWidener::TestedAccess::getOperands(int64_t pack) {
  return llvm::map_to_vector(access.op->getOperands(),
                             [&](Value value) { return widener.lookup(value, pack); });
}

SmallVector<LoopWidener::Pack> LoopWidener::TestedAccess::getLinearOperands(int64_t pack,
                                                                            int64_t count) {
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

SmallVector<Value> LoopWidener::TestedAccess::emitVector(int64_t pack) {
  return widener.buildVectorAccess(access, getLinearOperands(pack, 1))->getResults();
}

SmallVector<Value> LoopWidener::TestedAccess::loadMisaligned(ArrayRef<Value> whole,
                                                             ArrayRef<Value> vectors) {
  SmallVector<Value> aligned;
  Value allAligned;
  for (int64_t pack = 0; pack < widener.numPacks; ++pack) {
    aligned.push_back(testAligned(spans[pack].first));
    if (spans[pack].first == pack)
      allAligned = builder.both(allAligned, aligned[pack]);
  }
  auto loadEach = [&] {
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
  };
  return GuardOp::create(builder, builder.negate(allAligned), vectors, loadEach).getResults();
}

SmallVector<Value> LoopWidener::TestedAccess::emitEachLane(int64_t pack, const Packs &mask,
                                                           const Pack &fill) {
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

void LoopWidener::emitTestedAccess(const Access &access, const Packs &mask) {
  TestedAccess tested(*this, access);
  if (access.isStore())
    tested.emitStore(mask);
  else
    tested.emitLoad(mask);
}

} // namespace mlir::tilec
