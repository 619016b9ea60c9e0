// The indices and the loads of a loop that unpacks codes from shared memory.
//
// In the layout of an operand, four neighbouring threads want one byte each of every word of a row.
// All four load the whole row, 16 bytes at a time, and each shifts its own byte out of each word.

#include "LoopWidener.h"
#include "tile/Analysis/Aliasing.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Remarks.h"

#include <map>
#include <set>

namespace mlir::tilec {

constexpr int64_t kWordBytes = 4;

/// Whether all threads want the same words, and between them all of each 16 bytes that they touch.
static bool takesWholeVectors(const SplitIndex &column, int64_t inWord, int64_t inVector) {
  std::set<int64_t> elements, vectors;
  for (int64_t own : std::set(column.ofThread.begin(), column.ofThread.end()))
    for (int64_t step : column.ofRegister) {
      if (step < 0 || step % inWord + own >= inWord)
        return false;
      elements.insert(step + own);
      vectors.insert(step / inVector);
    }
  return elements.size() == vectors.size() * inVector;
}

bool LoopWidener::emitSplitIndex(Operation *op) {
  auto found = op->getNumResults() == 1 ? splits.find(op->getResult(0)) : splits.end();
  if (found == splits.end())
    return false;
  const SplitIndex &parts = found->second;
  Type type = op->getResult(0).getType();
  if (type.isInteger(1) && !parts.isSameInAllThreads())
    return false;
  auto number = [&](int64_t value) -> Value {
    return type.isInteger(1)
               ? builder.truth(value != 0)
               : arith::ConstantOp::create(
                     builder,
                     builder.getIntegerAttr(type, APInt(64, value).trunc(getIntegerWidth(type))));
  };
  Value first;
  if (!parts.isSameInAllThreads())
    first = cloneWith(op, llvm::map_to_vector(
                              op->getOperands(),
                              [&](Value operand) { return getLane(lookup(operand, 0), 0); }))
                ->getResult(0);

  // Equal numbers are one value, so that what follows from them is emitted once.
  std::map<int64_t, Value> withStep;
  Packs packs(numPacks);
  for (auto [reg, step] : llvm::enumerate(parts.ofRegister)) {
    Value &value = withStep[step];
    if (!value)
      value = first ? builder.add(first, number(step)) : number(parts.ofThread.front() + step);
    packs[reg / width].push_back(value);
  }
  for (Pack &pack : packs)
    if (llvm::all_equal(pack))
      pack.resize(1);
  values[op->getResult(0)] = std::move(packs);
  return true;
}

bool LoopWidener::emitPackedLoad(const Access &access, const Packs &mask) {
  auto found = access.indices.empty() ? splits.end() : splits.find(access.indices.back());
  Type element = access.getElementType();
  int64_t bytes = access.getElementBytes();
  auto isEmpty = [](const Pack &pack) { return pack.empty(); };
  if (found == splits.end() || access.isStore() || !access.getBuffer() || !access.isVisible() ||
      !element.isInteger(8 * bytes) || bytes > kWordBytes || !llvm::all_of(mask, isEmpty) ||
      !llvm::all_of(inside, isEmpty))
    return false;
  int64_t inWord = kWordBytes / bytes, inVector = kVectorBytes / bytes;
  // What all threads have in common goes to the registers' part.
  SplitIndex column = found->second;
  int64_t common = *llvm::min_element(column.ofThread);
  for (int64_t &own : column.ofThread)
    own -= common;
  for (int64_t &step : column.ofRegister)
    step += common;
  if (access.getBuffer().getType().getShape().back() % inVector != 0 ||
      !takesWholeVectors(column, inWord, inVector) ||
      Footprint::of(access.op).conflictsWith(Footprint::of(loop)))
    return false;

  Type word = builder.getI32Type();
  Value own = builder.add(getLane(lookup(access.indices.back(), 0), 0), -common);
  own = builder.createOrFold<arith::IndexCastOp>(word, builder.mul(own, 8 * bytes));
  std::map<SmallVector<const void *>, std::map<int64_t, Value>> vectorsOfRows, elementsOfRows;
  Packs loaded(numPacks);
  for (auto [reg, step] : llvm::enumerate(column.ofRegister)) {
    int64_t pack = static_cast<int64_t>(reg) / width, lane = static_cast<int64_t>(reg) % width;
    auto at = llvm::map_to_vector(access.indices.drop_back(),
                                  [&](Value index) { return getLane(lookup(index, pack), lane); });
    auto row = llvm::map_to_vector(
        at, [](Value index) -> const void * { return index.getAsOpaquePointer(); });
    Value &vector = vectorsOfRows[row][step / inVector], &value = elementsOfRows[row][step];
    if (!vector) {
      at.push_back(builder.constant(step / inVector * inVector));
      vector =
          vector::LoadOp::create(builder, VectorType::get(inVector, element), access.memory, at,
                                 /*nontemporal=*/false, llvm::Align(kVectorBytes));
      vector = builder.createOrFold<vector::BitCastOp>(
          VectorType::get(kVectorBytes / kWordBytes, word), vector);
    }
    if (!value) {
      value = vector::ExtractOp::create(builder, vector, step % inVector / inWord);
      Value shift =
          builder.add(own, arith::ConstantIntOp::create(builder, word, step % inWord * 8 * bytes));
      if (bytes < kWordBytes)
        value = arith::TruncIOp::create(builder, element,
                                        arith::ShRUIOp::create(builder, value, shift));
    }
    loaded[pack].push_back(value);
  }
  for (Pack &pack : loaded)
    if (llvm::all_equal(pack))
      pack.resize(1);
  values[access.op->getResult(0)] = std::move(loaded);
  remark::passed(access.op->getLoc(), remark::RemarkOpts::name("access").category("tile"))
      << remark::add("the load of {0} moves {1} bytes, of which each thread takes its own",
                     Quantity{access.memory}.describe(), kVectorBytes);
  return true;
}

} // namespace mlir::tilec
