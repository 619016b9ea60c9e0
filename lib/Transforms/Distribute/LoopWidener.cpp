#include "LoopWidener.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/RegionUtils.h"

#include <map>

namespace mlir::tilec {

/// The lanes of a pack: the largest power of two in the layout's run that starts each run on a
/// multiple of itself, and that one access of memory can move.
static int64_t getPackWidth(ParallelOp loop, const ::tile::Layout &layout, IndexFacts &facts) {
  int64_t run = layout.getVector().size, width = std::min(run & -run, kVectorBytes);
  LaneAnalysis pairs(loop, facts, layout.getVector().axis, 2);
  for (const Access &access : collectAccesses(loop))
    if (width * access.getElementBytes() > kVectorBytes && access.isVisible() &&
        findContiguousAxis(access, pairs))
      width = kVectorBytes / access.getElementBytes();
  return width;
}

bool hasVisibleEffect(Operation *op) {
  std::optional<Access> access = Access::of(op);
  return isa<PrintOp, AssertOp>(op) || (access && access->isStore() && access->isVisible());
}

LoopWidener::LoopWidener(ParallelOp loop, const ThisThread &thread)
    : loop(loop), thread(thread), layout(loop.getLayoutAttr().getValue()), facts(loop),
      width(getPackWidth(loop, layout, facts)), numPacks(layout.getNumRegisters() / width),
      lanes(loop, facts, layout.getVector().axis, width), builder(loop), inside(numPacks) {}

void LoopWidener::emit() {
  asyncLoad = findAsyncLoad();
  splits = splitIndices(loop);
  Value runs = thread.isOwner(builder, layout);
  if (llvm::any_of(collectAccesses(loop),
                   [](const Access &access) { return access.isToFragment() && access.isStore(); }))
    std::swap(runs, isOwner);
  emitIf(runs, {}, [&] {
    bindIndices();
    emitBlock(*loop.getBody(), Packs(numPacks));
    return SmallVector<Value>();
  });
}

::tile::Layout::Coordinates LoopWidener::locate(int64_t pack) const {
  return layout.locate(pack * width, 0, static_cast<int>(origin.size()));
}

void LoopWidener::bindIndices() {
  SmallVector<int64_t> shape = loop.getShape();
  int rank = static_cast<int>(shape.size());
  origin = thread.locate(builder, layout, rank);
  for (int axis = 0; axis < rank; ++axis) {
    int64_t run = axis == layout.getVector().axis ? width : 1;
    Value extent = builder.constant(shape[axis]);
    // Packs at one place along this axis share their index, and so all that follows from it.
    std::map<int64_t, Pack> atOffset;
    Packs &index = values[loop.getIndices()[axis]];
    for (int64_t pack = 0; pack < numPacks; ++pack) {
      int64_t offset = locate(pack)[axis];
      Pack &coordinates = atOffset[offset];
      for (auto lane = static_cast<int64_t>(coordinates.size()); lane < run; ++lane)
        coordinates.push_back(builder.add(origin[axis], offset + lane));
      index.push_back(coordinates);

      if (layout.locate(pack * width, layout.getNumThreads() - 1, rank)[axis] + run <= shape[axis])
        continue;
      Pack deciding = shape[axis] % run == 0 ? Pack{coordinates.front()} : coordinates;
      inside[pack] = mapLanes({inside[pack], deciding}, [&](ArrayRef<Value> lane) {
        return builder.both(lane[0], builder.less(lane[1], extent));
      });
    }
  }
}

LoopWidener::Pack LoopWidener::getDueMask(Operation *op, const Packs &mask, int64_t pack) {
  Pack owner = isOwner && hasVisibleEffect(op) ? Pack{isOwner} : Pack();
  if (mask[pack].empty() && inside[pack].empty())
    return owner;
  return mapLanes({mask[pack], inside[pack], owner}, [&](ArrayRef<Value> lane) {
    return builder.both(builder.both(lane[0], lane[1]), lane[2]);
  });
}

SmallVector<LoopWidener::Packs> LoopWidener::emitBlock(Block &block, const Packs &mask) {
  Location outer = builder.getLoc();
  for (Operation &op : block.without_terminator()) {
    builder.setLoc(op.getLoc());
    if (Value condition = getBranchCondition(&op)) {
      if (Value invariant = getInvariant(condition); invariant && !asyncLoad)
        emitBranch(&op, invariant, mask);
      else
        emitPredicated(&op, mask);
    } else if (auto serial = dyn_cast<scf::ForOp>(op);
               serial && llvm::all_of(op.getOperands().take_front(3),
                                      [&](Value bound) { return getInvariant(bound); })) {
      emitSerialLoop(serial, mask);
    } else if (op.getNumRegions() != 0 || isa<PrintOp, AssertOp>(op)) {
      emitEachIteration(&op, mask);
    } else if (auto rotation = dyn_cast<RotateOp>(op)) {
      emitRotation(rotation);
    } else {
      emitOp(&op, mask);
    }
  }
  builder.setLoc(outer);
  return llvm::map_to_vector(block.back().getOperands(),
                             [&](Value value) { return lookup(value); });
}

void LoopWidener::emitOp(Operation *op, const Packs &mask) {
  std::optional<Access> access = Access::of(op);
  if (access && access->isToFragment())
    return emitFragmentAccess(*access, mask);
  if (access && asyncLoad)
    return emitAsyncAccess(*access, mask);
  if (access ? emitPackedLoad(*access, mask) : emitSplitIndex(op))
    return;
  Form form = access ? decideForm(*access) : Form::Scalar;
  if (access && form == Form::Tested)
    return emitTestedAccess(*access, mask);

  SmallVector<Packs> results(op->getNumResults());
  // Packs with the same operands and the same mask share their results.
  std::map<SmallVector<const void *>, int64_t> firstWith;
  for (int64_t pack = 0; pack < numPacks; ++pack) {
    auto operands =
        llvm::map_to_vector(op->getOperands(), [&](Value value) { return lookup(value, pack); });
    SmallVector<const void *> key;
    auto addToKey = [&](const Pack &part) {
      for (Value value : part)
        key.push_back(value.getAsOpaquePointer());
      key.push_back(nullptr);
    };
    llvm::for_each(operands, addToKey);
    if (access) {
      addToKey(mask[pack]);
      addToKey(inside[pack]);
    }
    if (auto [twin, isFirst] = firstWith.try_emplace(key, pack);
        !isFirst && !isa<AllocOp, AtomicOp>(op)) {
      for (Packs &result : results)
        result.push_back(Pack(result[twin->second]));
      continue;
    }
    SmallVector<Pack> emitted;
    if (!access)
      emitted = emitArithmetic(op, operands);
    else if (Pack due = getDueMask(op, mask, pack);
             form == Form::Vector && (due.empty() || isUniform(due)))
      emitted = {emitVectorAccess(*access, operands, due)};
    else
      emitted = {emitScalarAccesses(*access, operands, due)};
    for (auto [result, value] : llvm::zip(results, emitted))
      result.push_back(value);
  }
  for (auto [original, result] : llvm::zip(op->getResults(), results))
    values[original] = std::move(result);
}

/// Lanes differ by constants from one value, which is all that has to stay in a register.
void LoopWidener::emitRotation(RotateOp rotation) {
  int axis = static_cast<int>(cast<BlockArgument>(rotation.getIndex()).getArgNumber());
  Packs rotated;
  for (int64_t pack = 0; pack < numPacks; ++pack) {
    Pack skew = lookup(rotation.getSkew(), pack), &moved = rotated.emplace_back();
    int64_t offset = locate(pack)[axis], step = axis == layout.getVector().axis ? 1 : 0;
    for (int64_t lane = 0; lane < (step == 0 && isUniform(skew) ? 1 : width); ++lane) {
      Value index =
          builder.add(builder.sub(origin[axis], getLane(skew, lane)), offset + lane * step);
      // Only the first few elements can come round to the end.
      if (std::cmp_less(offset, rotation.getWidth()))
        index =
            builder.select(builder.less(index, builder.constant(0)),
                           builder.add(index, static_cast<int64_t>(rotation.getExtent())), index);
      moved.push_back(index);
    }
  }
  values[rotation] = std::move(rotated);
}

/// Turns `(a + 8) + b` into `(a + b) + 8`. Iterations then share the first sum and differ by
/// offsets. Otherwise each `a + 8` would be hoisted out of the loops around, and hold a register.
static Value moveConstantOut(IndexBuilder &builder, Operation *sum) {
  if (!isa<arith::AddIOp, arith::SubIOp>(sum) || !sum->getResult(0).getType().isIndex() ||
      getConstantIntValue(sum->getOperand(1)))
    return sum->getResult(0);
  Value result = sum->getResult(0);
  for (OpOperand &term : sum->getOpOperands()) {
    auto inner = term.get().getDefiningOp<arith::AddIOp>();
    if (!inner || !getConstantIntValue(inner.getRhs()))
      continue;
    term.set(inner.getLhs());
    bool isTakenAway = isa<arith::SubIOp>(sum) && term.getOperandNumber() == 1;
    result = builder.add(result, isTakenAway ? builder.mul(inner.getRhs(), -1) : inner.getRhs());
  }
  return result;
}

/// Data from a vector load stays in vectors. Index arithmetic stays scalar, so that it folds, and
/// so that the lanes which a vector access does not need die. Integers that become 16-bit floats
/// join in vectors, since one instruction works on two of those.
SmallVector<LoopWidener::Pack> LoopWidener::emitArithmetic(Operation *op, ArrayRef<Pack> operands) {
  bool once = !isa<AllocOp>(op) &&
              (llvm::all_of(operands, isUniform) || lanes.get(op->getResult(0)).isUniform());
  bool anyVector = llvm::any_of(
      operands, [](const Pack &pack) { return isa<VectorType>(pack.front().getType()); });
  bool makesHalves =
      isa<arith::SIToFPOp, arith::UIToFPOp>(op) && op->getResult(0).getType().isFloat(16);
  bool asVector = !once && (anyVector || makesHalves) && op->hasTrait<OpTrait::Vectorizable>() &&
                  llvm::none_of(op->getResultTypes(), llvm::IsaPred<IndexType, PointerType>);

  SmallVector<Pack> results(op->getNumResults());
  for (int64_t lane = 0; lane < (once || asVector ? 1 : width); ++lane) {
    Operation *copy = cloneWith(op, llvm::map_to_vector(operands, [&](const Pack &pack) {
                                  return asVector ? getVector(pack) : getLane(pack, lane);
                                }));
    for (auto [result, value] : llvm::zip(results, copy->getResults())) {
      if (asVector)
        value.setType(VectorType::get(width, value.getType()));
      result.push_back(value == copy->getResult(0) ? moveConstantOut(builder, copy) : value);
    }
  }
  return results;
}

SmallVector<LoopWidener::Packs> LoopWidener::emitElse(Operation *branch, const Packs &mask) {
  if (auto guard = dyn_cast<GuardOp>(branch))
    return llvm::map_to_vector(guard.getFills(), [&](Value fill) { return lookup(fill); });
  Block *block = cast<scf::IfOp>(branch).elseBlock();
  return block ? emitBlock(*block, mask) : SmallVector<Packs>();
}

void LoopWidener::emitPredicated(Operation *branch, const Packs &mask) {
  Packs condition = lookup(getBranchCondition(branch));
  SmallVector<Packs> taken =
      emitBlock(branch->getRegion(0).front(), narrowMask(mask, condition, true));
  if (filled.contains(branch)) {
    values[branch->getResult(0)] = std::move(taken.front());
    return;
  }
  SmallVector<Packs> skipped = emitElse(branch, narrowMask(mask, condition, false));
  auto select = [&](ArrayRef<Value> from) {
    return builder.createOrFold<arith::SelectOp>(from[0], from[1], from[2]);
  };
  for (auto [result, a, b] : llvm::zip(branch->getResults(), taken, skipped)) {
    Packs merged;
    for (auto [chooser, x, y] : llvm::zip(condition, a, b))
      if (isa<VectorType>(x.front().getType()) || isa<VectorType>(y.front().getType()))
        merged.push_back({select({isUniform(chooser) ? chooser.front() : getVector(chooser),
                                  getVector(x), getVector(y)})});
      else
        merged.push_back(mapLanes({chooser, x, y}, select));
    values[result] = std::move(merged);
  }
}

void LoopWidener::emitBranch(Operation *branch, Value condition, const Packs &mask) {
  ValueRange results = branch->getResults();
  auto copy = scf::IfOp::create(builder, getFlatTypes(results), condition, /*addThenBlock=*/true,
                                /*addElseBlock=*/true);
  OpBuilder::InsertionGuard insertion(builder);
  builder.setInsertionPointToStart(copy.thenBlock());
  scf::YieldOp::create(builder, flatten(results, emitBlock(branch->getRegion(0).front(), mask)));
  builder.setInsertionPointToStart(copy.elseBlock());
  scf::YieldOp::create(builder, flatten(results, emitElse(branch, mask)));
  bindFlat(results, copy.getResults());
}

void LoopWidener::emitSerialLoop(scf::ForOp serial, const Packs &mask) {
  Value first = getInvariant(serial.getLowerBound()), end = getInvariant(serial.getUpperBound());
  // Where every iteration is masked, the bounds mean nothing and may be vast.
  auto due = llvm::map_to_vector(llvm::seq(numPacks),
                                 [&](int64_t pack) { return getDueMask(serial, mask, pack); });
  if (llvm::none_of(due, [](const Pack &pack) { return pack.empty(); })) {
    Value any = builder.truth(false);
    for (const Pack &pack : due)
      any = builder.either(getAnyLane(pack), any);
    end = builder.createOrFold<arith::SelectOp>(any, end, first);
  }

  ValueRange results = serial.getResults();
  auto inits = llvm::map_to_vector(serial.getInitArgs(), [&](Value init) { return lookup(init); });
  auto copy = scf::ForOp::create(
      builder, first, end, getInvariant(serial.getStep()), flatten(results, inits),
      [](OpBuilder &, Location, Value, ValueRange) {}, serial.getUnsignedCmp());
  OpBuilder::InsertionGuard insertion(builder);
  builder.setInsertionPointToStart(copy.getBody());
  values[serial.getInductionVar()] = Packs(numPacks, {copy.getInductionVar()});
  bindFlat(serial.getRegionIterArgs(), copy.getRegionIterArgs());
  scf::YieldOp::create(builder, flatten(results, emitBlock(*serial.getBody(), mask)));
  bindFlat(results, copy.getResults());
}

/// Guards the visible effects of the ops inside `root`, which have no results that are used.
static void guardEffects(Operation *root, Value condition) {
  root->walk([&](Operation *op) {
    if (op == root || !hasVisibleEffect(op))
      return;
    IndexBuilder builder(op);
    op->moveBefore(GuardOp::create(builder, condition, ValueRange()).getBody()->getTerminator());
  });
}

void LoopWidener::emitEachIteration(Operation *op, const Packs &mask) {
  SetVector<Value> used(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  SmallVector<std::pair<Access, SmallVector<int64_t>>> toFragments;
  for (const Access &access : collectAccesses(op))
    if (access.isToFragment())
      toFragments.emplace_back(access, findRegisters(access));

  SmallVector<Packs> results(op->getNumResults(), Packs(numPacks));
  for (int64_t pack = 0; pack < numPacks; ++pack) {
    Pack due = getDueMask(op, mask, pack);
    for (int64_t lane = 0; lane < width; ++lane) {
      IRMapping scalars;
      for (Value value : used)
        scalars.map(value, getLane(lookup(value, pack), lane));
      SmallVector<Value> emitted = emitIf(getLane(due, lane), op->getResultTypes(), [&] {
        Operation *copy = builder.clone(*op, scalars);
        for (const auto &[access, registers] : toFragments)
          redirectToRegister(builder, scalars.lookup(access.op), thread.registers.at(access.memory),
                             std::max<int64_t>(registers[pack * width + lane], 0));
        if (isOwner)
          guardEffects(copy, isOwner);
        return SmallVector<Value>(copy->getResults());
      });
      for (auto [result, value] : llvm::zip(results, emitted))
        result[pack].push_back(value);
    }
  }
  for (auto [original, result] : llvm::zip(op->getResults(), results))
    values[original] = std::move(result);
}

LoopWidener::Packs LoopWidener::lookup(Value value) {
  auto known = values.find(value);
  return known != values.end() ? known->second : Packs(numPacks, {value});
}

LoopWidener::Pack LoopWidener::lookup(Value value, int64_t pack) {
  auto known = values.find(value);
  return known != values.end() ? known->second[pack] : Pack{value};
}

Value LoopWidener::getInvariant(Value value) {
  Packs packs = lookup(value);
  return isUniform(packs.front()) && llvm::all_equal(packs) ? packs.front().front() : Value();
}

bool LoopWidener::isUniform(const Pack &pack) {
  return pack.size() == 1 && !isa<VectorType>(pack.front().getType());
}

Value LoopWidener::getLane(const Pack &pack, int64_t lane) {
  if (pack.size() != 1)
    return pack.empty() ? Value() : pack[lane];
  return isUniform(pack) ? pack.front()
                         : builder.createOrFold<vector::ExtractOp>(pack.front(), lane);
}

Value LoopWidener::getVector(const Pack &pack) {
  if (isa<VectorType>(pack.front().getType()))
    return pack.front();
  auto type = VectorType::get(width, pack.front().getType());
  if (pack.size() == 1)
    return vector::BroadcastOp::create(builder, type, pack.front());
  return vector::FromElementsOp::create(builder, type, pack);
}

Value LoopWidener::getAnyLane(const Pack &mask) {
  Value any = getLane(mask, 0);
  if (any && !isUniform(mask))
    for (int64_t lane = 1; lane < width; ++lane)
      any = builder.either(any, getLane(mask, lane));
  return any;
}

LoopWidener::Pack LoopWidener::mapLanes(ArrayRef<Pack> operands,
                                        function_ref<Value(ArrayRef<Value>)> build) {
  bool once =
      llvm::all_of(operands, [](const Pack &pack) { return pack.empty() || isUniform(pack); });
  Pack result;
  for (int64_t lane = 0; lane < (once ? 1 : width); ++lane)
    result.push_back(build(
        llvm::map_to_vector(operands, [&](const Pack &pack) { return getLane(pack, lane); })));
  return result;
}

LoopWidener::Packs LoopWidener::narrowMask(const Packs &mask, const Packs &condition, bool truth) {
  Packs narrowed;
  for (auto [outer, inner] : llvm::zip(mask, condition))
    narrowed.push_back(mapLanes({outer, inner}, [&](ArrayRef<Value> lane) {
      return builder.both(lane[0], truth ? lane[1] : builder.negate(lane[1]));
    }));
  return narrowed;
}

Operation *LoopWidener::cloneWith(Operation *op, ArrayRef<Value> operands) {
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  return copy;
}

SmallVector<Value> LoopWidener::emitIf(Value condition, TypeRange types,
                                       function_ref<SmallVector<Value>()> build) {
  if (!condition)
    return build();
  auto fills = llvm::map_to_vector(types, [&](Type type) { return builder.zero(type); });
  return GuardOp::create(builder, condition, fills, build).getResults();
}

SmallVector<Type> LoopWidener::getPackTypes(Value original) {
  Type type = original.getType();
  if (width == 1 || lanes.get(original).isUniform())
    return {type};
  if (isa<IndexType, PointerType, MemRefType>(type) || type.isInteger(1))
    return SmallVector<Type>(width, type);
  return {VectorType::get(width, type)};
}

SmallVector<Type> LoopWidener::getFlatTypes(ValueRange originals) {
  SmallVector<Type> types;
  for (Value original : originals)
    for (int64_t pack = 0; pack < numPacks; ++pack)
      types.append(getPackTypes(original));
  return types;
}

SmallVector<Value> LoopWidener::flatten(ValueRange originals, ArrayRef<Packs> widened) {
  SmallVector<Value> flat;
  for (auto [original, packs] : llvm::zip_equal(originals, widened))
    for (const Pack &pack : packs)
      for (auto [lane, type] : llvm::enumerate(getPackTypes(original)))
        flat.push_back(isa<VectorType>(type) ? getVector(pack)
                                             : getLane(pack, static_cast<int64_t>(lane)));
  return flat;
}

void LoopWidener::bindFlat(ValueRange originals, ValueRange flat) {
  for (Value original : originals) {
    size_t size = getPackTypes(original).size();
    Packs packs;
    for (int64_t pack = 0; pack < numPacks; ++pack, flat = flat.drop_front(size))
      packs.emplace_back(flat.take_front(size));
    values[original] = std::move(packs);
  }
}

} // namespace mlir::tilec
