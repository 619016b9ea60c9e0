// Accesses to fragments, which become accesses to registers by their numbers. Padding has registers
// too, so only the kernel's own conditions mask them.

#include "LoopWidener.h"
#include "tile/Analysis/ElementMap.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::tilec {

void redirectToRegister(IndexBuilder &builder, Operation *access, Value registers, int64_t number) {
  OpBuilder::InsertionGuard insertion(builder);
  builder.setInsertionPoint(access);
  unsigned first = isa<memref::StoreOp>(access) ? 1 : 0;
  access->setOperands(first, access->getNumOperands() - first,
                      {registers, builder.constant(number)});
}

SmallVector<int64_t> LoopWidener::findRegisters(const Access &access) {
  const ::tile::Layout &held = access.getBuffer().getLayoutAttr().getValue();
  std::optional<ElementMap> map = ElementMap::of(access);
  SmallVector<int64_t> shape = loop.getShape();
  return llvm::map_to_vector(llvm::seq(numPacks * width), [&](int64_t reg) -> int64_t {
    ::tile::Layout::Coordinates iteration = layout.locate(reg, 0, static_cast<int>(shape.size()));
    return map && llvm::equal(iteration, shape, std::less<>())
               ? held.findOwner(map->apply(iteration)).reg
               : -1;
  });
}

void LoopWidener::emitFragmentAccess(const Access &access, const Packs &mask) {
  SmallVector<int64_t> all = findRegisters(access);
  Value registers = thread.registers.at(access.memory);
  Type element = access.getElementType();
  auto type = VectorType::get(width, element);
  Packs loaded;
  for (int64_t pack = 0; pack < numPacks; ++pack) {
    ArrayRef<int64_t> numbers = ArrayRef(all).slice(pack * width, width);
    bool isVector = width > 1 && !element.isIndex() && !element.isInteger(1) &&
                    numbers.front() % width == 0 &&
                    llvm::equal(numbers, llvm::seq(numbers.front(), numbers.front() + width));
    auto load = [&](int64_t number) -> Value {
      Value at = builder.constant(std::max<int64_t>(number, 0));
      if (isVector)
        return vector::LoadOp::create(builder, type, registers, at);
      return memref::LoadOp::create(builder, registers, at);
    };
    if (!access.isStore()) {
      loaded.push_back(llvm::map_to_vector<1>(
          isVector || llvm::all_equal(numbers) ? numbers.take_front() : numbers, load));
      continue;
    }

    Pack value = lookup(access.op->getOperand(0), pack);
    if (isVector) {
      Value stored = getVector(value);
      if (!mask[pack].empty())
        stored = builder.select(isUniform(mask[pack]) ? mask[pack].front() : getVector(mask[pack]),
                                stored, load(numbers.front()));
      vector::StoreOp::create(builder, stored, registers, builder.constant(numbers.front()));
      continue;
    }
    for (int64_t lane = 0; lane < width; ++lane) {
      if (numbers[lane] < 0)
        continue;
      Value stored = getLane(value, lane);
      if (Value runs = getLane(mask[pack], lane))
        stored = builder.select(runs, stored, load(numbers[lane]));
      memref::StoreOp::create(builder, stored, registers, builder.constant(numbers[lane]));
    }
  }
  if (!access.isStore())
    values[access.op->getResult(0)] = std::move(loaded);
}

} // namespace mlir::tilec
