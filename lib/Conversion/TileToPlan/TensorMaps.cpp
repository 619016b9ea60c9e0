// A kernel that repacks takes the array, the scratch, and then as `index` values the array's span,
// the pitch of the scratch's rows, the extents and the strides.

#include "TensorMaps.h"

#include "tile/Conversion/TileToPlan.h"
#include "tile/Runtime/TensorMap.h"

namespace mlir::tilec {

using ::tile::LaunchOperand;
using ::tile::Opcode;
using ::tile::Plan;
using ::tile::TensorMapPlan;
using ::tile::ValueId;

namespace {

/// The copy engine is fastest where rows start on cache lines.
constexpr int64_t kLineBytes = 128;
/// Shorter rows are padded only as far as they must be, so that the copy is not much larger.
constexpr int64_t kLongRowBytes = 4 * kLineBytes;

FailureOr<TensorMapPlan> lowerMap(TensorMapOp op, Call call) {
  TensorMapPlan map{.argument =
                        call.operands[cast<BlockArgument>(op.getSource()).getArgNumber()].index,
                    .box = op.getBox(),
                    .swizzleBytes = static_cast<int64_t>(op.getSwizzle()),
                    .steps = op.getSteps().value_or(ArrayRef<int64_t>())};
  for (auto [values, ids] :
       {std::pair(op.getExtents(), &map.extents), std::pair(op.getStrides(), &map.strides),
        std::pair(op.getCorners(), &map.corners)})
    for (Value value : values) {
      FailureOr<ValueId> id = call.values.lower(value, op);
      if (failed(id))
        return failure();
      ids->push_back(*id);
    }
  return map;
}

FailureOr<KernelOp> findRepacker(TensorMapOp op) {
  Type source = op.getSource().getType();
  SmallVector<Type> types = {source, PointerType::get(op.getContext(), getStoredType(source))};
  types.append(2 + op.getExtents().size() + op.getStrides().size(),
               IndexType::get(op.getContext()));
  auto kernel = SymbolTable::lookupNearestSymbolFrom<KernelOp>(op, op.getRepackAttr());
  if (kernel && llvm::equal(kernel.getArgumentTypes(), types) &&
      kernel.getOps<TensorMapOp>().empty() && kernel.getOps<RequireOp>().empty() &&
      kernel.getOps<UnaliasedOp>().empty())
    return kernel;
  return op.emitOpError() << "must be repacked by a kernel that takes (" << ArrayRef(types)
                          << "), and that needs no maps and no requirements";
}

/// Adds the scratch and the launch that fills it, and makes the map describe the scratch.
LogicalResult repack(TensorMapOp op, TensorMapPlan &map, Plan &plan, CodeBuilder &code,
                     VisitCall launchFirst) {
  FailureOr<KernelOp> kernel = findRepacker(op);
  if (failed(kernel))
    return failure();
  ::tile::CallChain origin = getCallChain(op.getLoc());
  auto apply = [&](Opcode opcode, ValueId a, ValueId b) {
    return code.add({.opcode = opcode, .operands = {a, b}, .origin = origin});
  };
  auto countElements = [&](int64_t bytes) {
    return code.constant(bytes / getElementBytes(getStoredType(op.getSource().getType())));
  };
  // A mask's bound may be negative.
  for (ValueId &extent : map.extents)
    extent = apply(Opcode::Max, extent, code.constant(0));
  ValueId row = map.extents.front();
  ValueId granule =
      code.add({Opcode::Select,
                {apply(Opcode::Lt, row, countElements(kLongRowBytes)),
                 countElements(::tile::TensorMap::kAlignment), countElements(kLineBytes)}});
  ValueId pitch = apply(Opcode::Mul, apply(Opcode::CeilDiv, row, granule), granule);

  map.scratch = plan.scratch.size();
  SmallVector<LaunchOperand> operands = {
      {LaunchOperand::Argument, map.argument},
      {LaunchOperand::Scratch, *map.scratch},
      {LaunchOperand::Value, code.add({.opcode = Opcode::Span, .argument = map.argument})},
      {LaunchOperand::Value, pitch}};
  for (ValueId id : llvm::concat<ValueId>(map.extents, map.strides))
    operands.push_back({LaunchOperand::Value, id});

  ValueId elements = pitch;
  for (auto [stride, extent] : llvm::zip(map.strides, llvm::drop_begin(map.extents))) {
    stride = elements;
    elements = apply(Opcode::Mul, elements, extent);
  }
  plan.scratch.push_back({map.argument, elements, origin});
  ExpressionLowering values(code, kernel->front(), operands);
  return launchFirst({*kernel, operands, values});
}

bool describeOneTensor(const TensorMapPlan &a, const TensorMapPlan &b) {
  return a.argument == b.argument && a.extents == b.extents && a.strides == b.strides;
}

} // namespace

FailureOr<std::vector<TensorMapPlan>> planTensorMaps(Call call, Plan &plan, CodeBuilder &code,
                                                     VisitCall launchFirst) {
  std::vector<TensorMapPlan> maps;
  // Each tensor that has been repacked, and its copy.
  SmallVector<std::pair<TensorMapPlan, TensorMapPlan>, 2> copies;
  for (auto op : call.kernel.getOps<TensorMapOp>()) {
    FailureOr<TensorMapPlan> map = lowerMap(op, call);
    if (failed(map))
      return failure();
    if (op.getRepack()) {
      auto *known =
          llvm::find_if(copies, [&](auto &copy) { return describeOneTensor(copy.first, *map); });
      if (known == copies.end()) {
        known = &copies.emplace_back(*map, *map);
        if (failed(repack(op, known->second, plan, code, launchFirst)))
          return failure();
      }
      map->extents = known->second.extents;
      map->strides = known->second.strides;
      map->scratch = known->second.scratch;
    }
    maps.push_back(std::move(*map));
  }
  return maps;
}

} // namespace mlir::tilec
