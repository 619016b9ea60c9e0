#include "tile/Runtime/Evaluation.h"

#include "tile/Runtime/DType.h"

#include <algorithm>

namespace tile {
namespace {

/// The opcodes from `Div` to `URem`. Tells whether the result is defined.
bool divide(Opcode opcode, int64_t a, int64_t b, int64_t &result) {
  if (b == 0)
    return false;
  if (opcode == Opcode::UDiv || opcode == Opcode::UCeilDiv || opcode == Opcode::URem) {
    uint64_t quotient = static_cast<uint64_t>(a) / static_cast<uint64_t>(b);
    uint64_t rest = static_cast<uint64_t>(a) % static_cast<uint64_t>(b);
    quotient += opcode == Opcode::UCeilDiv && rest != 0;
    result = static_cast<int64_t>(opcode == Opcode::URem ? rest : quotient);
    return true;
  }
  if (a == INT64_MIN && b == -1) {
    result = 0;
    return opcode == Opcode::Rem;
  }
  int64_t quotient = a / b, rest = a % b;
  bool isNegative = (a < 0) != (b < 0);
  quotient -= opcode == Opcode::FloorDiv && rest != 0 && isNegative;
  quotient += opcode == Opcode::CeilDiv && rest != 0 && !isNegative;
  result = opcode == Opcode::Rem ? rest : quotient;
  return true;
}

/// The opcodes of two operands. Tells whether the result is defined.
[[gnu::always_inline]] inline bool combine(Opcode opcode, int64_t a, int64_t b, int64_t &result) {
  auto ua = static_cast<uint64_t>(a), ub = static_cast<uint64_t>(b);
  auto give = [&](auto value) {
    result = static_cast<int64_t>(value);
    return true;
  };
  switch (opcode) {
  case Opcode::Add:
    return !__builtin_add_overflow(a, b, &result);
  case Opcode::Sub:
    return !__builtin_sub_overflow(a, b, &result);
  case Opcode::Mul:
    return !__builtin_mul_overflow(a, b, &result);
  case Opcode::WrapAdd:
    return give(ua + ub);
  case Opcode::WrapSub:
    return give(ua - ub);
  case Opcode::WrapMul:
    return give(ua * ub);
  case Opcode::Min:
    return give(std::min(a, b));
  case Opcode::Max:
    return give(std::max(a, b));
  case Opcode::UMin:
    return give(std::min(ua, ub));
  case Opcode::UMax:
    return give(std::max(ua, ub));
  case Opcode::And:
    return give(a & b);
  case Opcode::Or:
    return give(a | b);
  case Opcode::Xor:
    return give(a ^ b);
  case Opcode::Shl:
    return give(ub < 64 ? ua << ub : 0);
  case Opcode::Shr:
    return give(a >> std::min<uint64_t>(ub, 63));
  case Opcode::UShr:
    return give(ub < 64 ? ua >> ub : 0);
  case Opcode::Eq:
    return give(a == b);
  case Opcode::Ne:
    return give(a != b);
  case Opcode::Lt:
    return give(a < b);
  case Opcode::Le:
    return give(a <= b);
  case Opcode::ULt:
    return give(ua < ub);
  case Opcode::ULe:
    return give(ua <= ub);
  default:
    return divide(opcode, a, b, result);
  }
}

bool areDisjoint(const BoundArguments &arguments, size_t a, size_t b) {
  uint64_t distance =
      static_cast<uint64_t>(*arguments.getSlots(b)) - static_cast<uint64_t>(*arguments.getSlots(a));
  uint64_t spanOfA = arguments.getSpanBytes(a), spanOfB = arguments.getSpanBytes(b);
  return spanOfA == 0 || spanOfB == 0 || (distance >= spanOfA && -distance >= spanOfB);
}

int64_t getElementBytes(const Plan &plan, size_t argument) {
  return getDTypeInfo(plan.signature.parameters[argument].dtype).bytes;
}

/// No machine has this many bytes, and sums of such sizes do not overflow.
constexpr int64_t kMaxScratchBytes = int64_t{1} << 48;

} // namespace

[[gnu::always_inline]] inline void Evaluation::execute(ValueId id) {
  const Instruction &instruction = plan.code[id];
  auto [a, b, c] = instruction.operands;
  int64_t immediate = instruction.immediate;
  int64_t result = 0;
  uint32_t culprit = 0;
  switch (instruction.opcode) {
  case Opcode::Const:
    result = immediate;
    break;
  case Opcode::Multiprocessors:
    result = multiprocessors;
    break;
  case Opcode::Scalar:
  case Opcode::Address:
    result = *arguments.getSlots(instruction.argument);
    break;
  case Opcode::Stride:
    immediate += std::ssize(plan.signature.parameters[instruction.argument].sizes);
    [[fallthrough]];
  case Opcode::Size:
    result = arguments.getSlots(instruction.argument)[Parameter::kSizesSlot + immediate];
    break;
  case Opcode::Span:
    result =
        arguments.getSpanBytes(instruction.argument) / getElementBytes(plan, instruction.argument);
    break;
  case Opcode::Disjoint:
    result = areDisjoint(arguments, instruction.argument, immediate);
    break;
  case Opcode::SExt:
    result = signExtend(values[a], immediate);
    culprit = blame[a];
    break;
  case Opcode::ZExt:
    result = values[a] & static_cast<int64_t>(UINT64_MAX >> (64 - immediate));
    culprit = blame[a];
    break;
  case Opcode::Select:
    result = values[values[a] ? b : c];
    culprit = blame[a] ? blame[a] : blame[values[a] ? b : c];
    break;
  default:
    culprit = blame[a] ? blame[a] : blame[b];
    if (!combine(instruction.opcode, values[a], values[b], result) && !culprit)
      culprit = id + 1;
  }
  values[id] = result;
  blame[id] = culprit;
}

Evaluation::Evaluation(const Plan &plan, const BoundArguments &arguments, int multiprocessors)
    : plan(plan), arguments(arguments), multiprocessors(multiprocessors), values(plan.code.size()),
      blame(plan.code.size()) {
  for (size_t id = 0, end = plan.code.size(); id < end; ++id)
    execute(id);
}

Status Evaluation::check() const {
  for (const Requirement &requirement : plan.requirements)
    if (blame[requirement.condition] || !values[requirement.condition])
      return explainFailure(requirement);
  for (size_t index = 0; index < plan.scratch.size(); ++index)
    if (Status status = checkScratch(index); status.failed())
      return status;
  for (const Launch &launch : plan.launches)
    if (Status status = checkLaunch(launch); status.failed())
      return status;
  return {};
}

FactBits Evaluation::getFacts() const {
  FactBits holding = 0, failing = 0;
  for (size_t index = 0; index < plan.facts.size(); ++index) {
    ValueId condition = plan.facts[index].condition;
    (values[condition] && !blame[condition] ? holding : failing) |= getFactBit(index);
  }
  return holding & ~failing;
}

FactBits Evaluation::getWrongGuesses() const {
  FactBits wrong = 0;
  for (const Requirement &requirement : plan.requirements)
    if (requirement.guess && (blame[requirement.condition] || !values[requirement.condition]))
      wrong |= getFactBit(*requirement.guess);
  return wrong;
}

int64_t Evaluation::getScratchElements(size_t index) const {
  return std::max<int64_t>(values[plan.scratch[index].elements], 0);
}

int64_t Evaluation::getScratchOffset(size_t index) const {
  int64_t offset = 0;
  for (size_t before = 0; before < index; ++before) {
    offset += getScratchElements(before) * getElementBytes(plan, plan.scratch[before].argument);
    offset += -offset & (kScratchAlignment - 1);
  }
  return offset;
}

Status Evaluation::checkScratch(size_t index) const {
  const Scratch &scratch = plan.scratch[index];
  if (blame[scratch.elements])
    return explainUndefined(scratch.elements, "the scratch memory");
  if (values[scratch.elements] <=
      (kMaxScratchBytes - getScratchOffset(index)) / getElementBytes(plan, scratch.argument))
    return {};
  return {TILE_ERROR_ARGUMENT_VALUE,
          concat("a copy of ", plan.signature.describe(scratch.argument), " would have ",
                 values[scratch.elements], " elements, which no device holds"),
          scratch.origin};
}

Status Evaluation::checkLaunch(const Launch &launch) const {
  if (isEmpty(launch))
    return {};
  int64_t blocks = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    if (blame[launch.grid[axis]])
      return explainUndefined(launch.grid[axis], "the grid");
    int64_t extent = values[launch.grid[axis]];
    if (extent > launch.gridLimits[axis])
      return {TILE_ERROR_ARGUMENT_VALUE,
              concat("the grid has ", extent, " blocks on axis ", axis,
                     ", but the device's limit there is ", launch.gridLimits[axis]),
              launch.origin};
    if (__builtin_mul_overflow(blocks, extent, &blocks))
      return {TILE_ERROR_ARGUMENT_VALUE,
              concat("the grid's axes 0 to ", axis, " together pass the limit of ", INT64_MAX,
                     " blocks"),
              launch.origin};
  }
  for (LaunchOperand operand : launch.operands)
    if (operand.kind == LaunchOperand::Value && blame[operand.index])
      return explainUndefined(operand.index, "an argument of a launch");
  return {};
}

Status Evaluation::explainFailure(const Requirement &requirement) const {
  if (blame[requirement.condition])
    return explainUndefined(requirement.condition, "a requirement");
  std::string text;
  std::string_view rest = requirement.message;
  for (ValueId value : requirement.values) {
    size_t hole = rest.find("{}");
    if (hole == std::string_view::npos)
      break;
    text += concat(rest.substr(0, hole), blame[value] ? "(undefined)" : concat(values[value]));
    rest.remove_prefix(hole + 2);
  }
  return {TILE_ERROR_ARGUMENT_VALUE, concat(text, rest), requirement.origin};
}

Status Evaluation::explainUndefined(ValueId id, std::string_view what) const {
  const Instruction &culprit = plan.code[blame[id] - 1];
  int64_t a = values[culprit.operands[0]], b = values[culprit.operands[1]];
  // No other operation is undefined for a second operand of zero.
  std::string cause =
      b == 0 ? concat(a, " is divided by zero")
             : concat(getInfo(culprit.opcode).name, '(', a, ", ", b, ") overflows 64 bits");
  return {TILE_ERROR_ARGUMENT_VALUE,
          concat("cannot compute ", what, " of '", plan.signature.name, "': ", cause),
          culprit.origin};
}

bool Evaluation::isEmpty(const Launch &launch) const {
  return std::ranges::any_of(launch.grid,
                             [&](ValueId id) { return values[id] <= 0 && !blame[id]; });
}

size_t Evaluation::countParams(const Launch &launch) const {
  size_t count = launch.maps.size();
  for (LaunchOperand operand : launch.operands)
    count += operand.isArgument() ? plan.signature.parameters[operand.index].getSlotCount() : 1;
  return count;
}

void Evaluation::collectParams(const Launch &launch, const int64_t *scratch, void **params,
                               TensorMap::Bytes *maps) const {
  // Kernels only read their parameters, though the driver's signature does not say so.
  auto add = [&](const int64_t &slot) { *params++ = const_cast<int64_t *>(&slot); };
  for (LaunchOperand operand : launch.operands) {
    if (!operand.isArgument()) {
      add(operand.kind == LaunchOperand::Value ? values[operand.index] : scratch[operand.index]);
      continue;
    }
    size_t count = plan.signature.parameters[operand.index].getSlotCount();
    for (const int64_t &slot : std::span(arguments.getSlots(operand.index), count))
      add(slot);
  }
  for (const TensorMapPlan &map : launch.maps)
    *params++ = new (maps++) TensorMap(
        describe(map, map.scratch ? scratch[*map.scratch] : *arguments.getSlots(map.argument)));
}

TensorMap Evaluation::describe(const TensorMapPlan &map, int64_t base) const {
  int64_t elementBytes = getElementBytes(plan, map.argument);
  TensorMap result{.base = static_cast<uint64_t>(base),
                   .strides = {elementBytes},
                   .rank = static_cast<uint32_t>(map.extents.size()),
                   .elementBytes = static_cast<uint32_t>(elementBytes),
                   .swizzleBytes = static_cast<uint32_t>(map.swizzleBytes),
                   .isFloat32 =
                       plan.signature.parameters[map.argument].dtype == TILE_DTYPE_FLOAT32};
  auto isWithin = [&](ValueId id, int64_t low, int64_t high) {
    return !blame[id] && values[id] >= low && values[id] <= high;
  };
  if (result.base % TensorMap::kAlignment != 0)
    return {};
  for (size_t axis = 0; axis < result.rank; ++axis) {
    if (!isWithin(map.extents[axis], 1, TensorMap::kMaxExtent))
      return {};
    result.extents[axis] = values[map.extents[axis]];
    result.box[axis] = map.box[axis];
    if (axis == 0)
      continue;
    ValueId stride = map.strides[axis - 1];
    if (!isWithin(stride, 0, (TensorMap::kMaxStrideBytes - 1) / elementBytes) ||
        values[stride] * elementBytes % TensorMap::kAlignment != 0)
      return {};
    result.strides[axis] = values[stride] * elementBytes;
  }
  for (ValueId corner : map.corners)
    if (!isWithin(corner, PixelWalk::kMinCorner, PixelWalk::kMaxCorner))
      return {};
  for (size_t axis = 0; axis < map.steps.size(); ++axis) {
    int64_t lower = values[map.corners[axis]], upper = values[map.corners[2 + axis]];
    if (lower >= result.extents[1 + axis] + upper)
      return {};
    result.walks[axis] = {static_cast<uint8_t>(map.steps[axis]), static_cast<int8_t>(lower),
                          static_cast<int8_t>(upper)};
  }
  return result;
}

} // namespace tile
