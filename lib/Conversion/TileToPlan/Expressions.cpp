#include "Expressions.h"

#include "Entry.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "tile/Conversion/TileToPlan.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tilec;
using ::tile::LaunchOperand;
using ::tile::Opcode;
using ::tile::ValueId;

ValueId CodeBuilder::add(::tile::Instruction instruction) {
  auto [entry, isNew] = known.try_emplace(
      {instruction.opcode, instruction.operands, instruction.argument, instruction.immediate},
      code.size());
  if (!isNew)
    return entry->second;
  const ::tile::OpcodeInfo &info = ::tile::getInfo(instruction.opcode);
  bool undefined = info.mayBeUndefined;
  for (unsigned i = 0; i < info.operandCount; ++i)
    undefined |= mayBeUndefined[instruction.operands[i]];
  mayBeUndefined.push_back(undefined);
  if (!info.mayBeUndefined)
    instruction.origin.clear();
  code.push_back(std::move(instruction));
  return entry->second;
}

ValueId CodeBuilder::connect(Opcode opcode, ValueId a, ValueId b) {
  if (!mayBeUndefined[a] && !mayBeUndefined[b])
    return add({opcode, {a, b}});
  if (!mayBeUndefined[b])
    std::swap(a, b);
  return add({Opcode::Select, opcode == Opcode::And ? std::array{a, b, a} : std::array{a, a, b}});
}

static int64_t getWidth(Type type) { return type.isIndex() ? 64 : type.getIntOrFloatBitWidth(); }

/// A plan holds a pointer as its address.
static bool isInteger(Value value) {
  if (isa<PointerType>(value.getType()))
    return true;
  return value.getType().isSignlessIntOrIndex() && getWidth(value.getType()) >= 1 &&
         getWidth(value.getType()) <= 64;
}

/// The scalars that a value is computed from. Both sides of a branch are computed.
static SmallVector<Value> getInputs(Value value) {
  Operation *op = value.getDefiningOp();
  if (auto branch = dyn_cast_or_null<scf::IfOp>(op)) {
    unsigned index = cast<OpResult>(value).getResultNumber();
    return {branch.getCondition(), branch.thenYield().getOperand(index),
            branch.elseYield().getOperand(index)};
  }
  if (!op || op->getName().getDialectNamespace() == "memref" || isa<UnaliasedOp>(op))
    return {};
  return op->getOperands();
}

FailureOr<ValueId> ExpressionLowering::lower(Value value, Operation *user) {
  // Not recursive, since a generated prologue may be a very long chain.
  SmallVector<Value> pending = {value};
  while (!pending.empty()) {
    Value next = pending.back();
    if (lowered.contains(next)) {
      pending.pop_back();
      continue;
    }
    SmallVector<Value> inputs = getInputs(next);
    std::optional<ValueId> id;
    if (isInteger(next) && llvm::all_of(inputs, isInteger)) {
      llvm::erase_if(inputs, [&](Value input) { return lowered.contains(input); });
      pending.append(inputs.rbegin(), inputs.rend());
      if (!inputs.empty())
        continue;
      id = lowerOne(next);
    }
    if (!id) {
      InFlightDiagnostic error = emitError(next.getLoc(), "a launch cannot evaluate ");
      if (Operation *op = next.getDefiningOp())
        error << "'" << op->getName() << "'";
      else
        error << "this value";
      error << ": it does only integer arithmetic on scalar arguments, sizes and strides";
      return error.attachNote(user->getLoc()) << "needed by this '" << user->getName() << "'";
    }
    lowered[next] = *id;
  }
  return lowered[value];
}

FailureOr<LaunchOperand> ExpressionLowering::lowerLaunchOperand(Value value, Operation *user) {
  if (auto argument = dyn_cast<BlockArgument>(value); argument && argument.getOwner() == &body)
    return operands[argument.getArgNumber()];
  if (FloatAttr number; matchPattern(value, m_Constant(&number)))
    return LaunchOperand{LaunchOperand::Value,
                         builder.constant(number.getValue().bitcastToAPInt().getSExtValue())};
  // A launch knows where each array is only by the entry's own arguments.
  if (isa<PointerType>(value.getType()))
    return (emitError(value.getLoc(), "a launch passes only the entry's own pointers; pass an "
                                      "offset as an integer, and apply it in the kernel")
                .attachNote(user->getLoc())
            << "needed by this '" << user->getName() << "'");
  FailureOr<ValueId> id = lower(value, user);
  if (failed(id))
    return failure();
  return LaunchOperand{LaunchOperand::Value, *id};
}

std::optional<ValueId> ExpressionLowering::lowerOne(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    if (argument.getOwner() != &body)
      return std::nullopt;
    LaunchOperand operand = operands[argument.getArgNumber()];
    if (operand.kind == LaunchOperand::Value)
      return operand.index;
    // Scratch has no address until the launches are queued.
    if (operand.kind == LaunchOperand::Scratch)
      return std::nullopt;
    return builder.add({.opcode = isArray(value.getType()) ? Opcode::Address : Opcode::Scalar,
                        .argument = operand.index});
  }
  if (APInt number; matchPattern(value, m_ConstantInt(&number)))
    return builder.constant(number.getBitWidth() == 1 ? number.isOne() : number.getSExtValue());

  Operation *op = value.getDefiningOp();
  if (isa<scf::IfOp, arith::SelectOp>(op)) {
    SmallVector<Value> inputs = getInputs(value);
    return builder.add(
        {Opcode::Select, {lowered[inputs[0]], lowered[inputs[1]], lowered[inputs[2]]}});
  }
  if (isa<memref::DimOp, memref::ExtractStridedMetadataOp, memref::ExtractAlignedPointerAsIndexOp>(
          op))
    return lowerMeasure(cast<OpResult>(value));
  if (isa<CastPointerOp>(op))
    return lowered[op->getOperand(0)];
  if (auto offset = dyn_cast<OffsetOp>(op)) {
    ValueId stride = builder.constant(getElementBytes(getStoredType(offset.getType())));
    ValueId bytes = builder.add({Opcode::WrapMul, {lowered[offset.getOffset()], stride}});
    return builder.add({Opcode::WrapAdd, {lowered[offset.getPointer()], bytes}});
  }
  if (isa<UnaliasedOp>(op))
    return lowerUnaliased(op->getOperand(0));
  if (auto resident = dyn_cast<ResidentBlocksOp>(op)) {
    ValueId each = builder.constant(static_cast<int64_t>(resident.getEach()));
    ValueId room = builder.add({Opcode::Mul, {builder.add({Opcode::Multiprocessors}), each}});
    return builder.add({Opcode::Min, {lowered[resident.getWanted()], room}});
  }
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return lowerComparison(compare);
  if (isa<arith::ExtSIOp, arith::IndexCastOp, arith::TruncIOp>(op)) {
    ValueId id = asSigned(op->getOperand(0));
    bool widens = getWidth(value.getType()) > getWidth(op->getOperand(0).getType());
    return widens ? id : wrap(id, value.getType());
  }
  if (isa<arith::ExtUIOp, arith::IndexCastUIOp>(op))
    return wrap(asUnsigned(op->getOperand(0)), value.getType());
  if (isa<math::AbsIOp>(op)) {
    ValueId id = asSigned(op->getOperand(0));
    ValueId negated = builder.add({Opcode::WrapSub, {builder.constant(0), id}});
    return wrap(builder.add({Opcode::Max, {id, negated}}), value.getType());
  }
  return lowerArithmetic(op);
}

std::optional<ValueId> ExpressionLowering::lowerMeasure(OpResult result) {
  Operation *op = result.getOwner();
  auto array = dyn_cast<BlockArgument>(op->getOperand(0));
  if (!array || array.getOwner() != &body)
    return std::nullopt;
  auto measure = [&](Opcode opcode, int64_t axis) {
    return builder.add(
        {.opcode = opcode, .argument = operands[array.getArgNumber()].index, .immediate = axis});
  };
  int64_t rank = cast<MemRefType>(array.getType()).getRank();
  if (isa<memref::ExtractAlignedPointerAsIndexOp>(op))
    return measure(Opcode::Address, 0);
  if (auto dim = dyn_cast<memref::DimOp>(op)) {
    std::optional<int64_t> axis = dim.getConstantIndex();
    if (!axis || *axis < 0 || *axis >= rank)
      return std::nullopt;
    return measure(Opcode::Size, *axis);
  }
  if (result == cast<memref::ExtractStridedMetadataOp>(op).getOffset())
    return builder.constant(0);
  // The base and the offset come first, then the sizes, then the strides.
  int64_t position = result.getResultNumber() - 2;
  return measure(position < rank ? Opcode::Size : Opcode::Stride, position % rank);
}

std::optional<ValueId> ExpressionLowering::lowerUnaliased(Value array) {
  auto self = dyn_cast<BlockArgument>(array);
  if (!self || self.getOwner() != &body)
    return std::nullopt;
  std::optional<ValueId> all;
  for (BlockArgument other : body.getArguments()) {
    if (other == self || !isArray(other.getType()))
      continue;
    // In one order, so that two arrays that ask about each other share the test.
    auto [first, second] =
        std::minmax(operands[self.getArgNumber()].index, operands[other.getArgNumber()].index);
    ValueId apart =
        builder.add({.opcode = Opcode::Disjoint, .argument = first, .immediate = second});
    all = all ? builder.connect(Opcode::And, *all, apart) : apart;
  }
  return all ? *all : builder.constant(1);
}

namespace {
struct BinaryRule {
  Opcode opcode;
  bool isUnsigned = false;
};
} // namespace

static std::optional<BinaryRule> getBinaryRule(Operation *op) {
  bool isExact = op->getResult(0).getType().isIndex();
  using Rule = std::optional<BinaryRule>;
  auto signedRule = [](Opcode opcode) { return Rule({opcode}); };
  auto unsignedRule = [](Opcode opcode) { return Rule({opcode, true}); };
  return TypeSwitch<Operation *, Rule>(op)
      .Case([&](arith::AddIOp) { return signedRule(isExact ? Opcode::Add : Opcode::WrapAdd); })
      .Case([&](arith::SubIOp) { return signedRule(isExact ? Opcode::Sub : Opcode::WrapSub); })
      .Case([&](arith::MulIOp) { return signedRule(isExact ? Opcode::Mul : Opcode::WrapMul); })
      .Case([&](arith::DivSIOp) { return signedRule(Opcode::Div); })
      .Case([&](arith::FloorDivSIOp) { return signedRule(Opcode::FloorDiv); })
      .Case([&](arith::CeilDivSIOp) { return signedRule(Opcode::CeilDiv); })
      .Case([&](arith::RemSIOp) { return signedRule(Opcode::Rem); })
      .Case([&](arith::MinSIOp) { return signedRule(Opcode::Min); })
      .Case([&](arith::MaxSIOp) { return signedRule(Opcode::Max); })
      .Case([&](arith::AndIOp) { return signedRule(Opcode::And); })
      .Case([&](arith::OrIOp) { return signedRule(Opcode::Or); })
      .Case([&](arith::XOrIOp) { return signedRule(Opcode::Xor); })
      .Case([&](arith::ShLIOp) { return signedRule(Opcode::Shl); })
      .Case([&](arith::ShRSIOp) { return signedRule(Opcode::Shr); })
      .Case([&](arith::DivUIOp) { return unsignedRule(Opcode::UDiv); })
      .Case([&](arith::CeilDivUIOp) { return unsignedRule(Opcode::UCeilDiv); })
      .Case([&](arith::RemUIOp) { return unsignedRule(Opcode::URem); })
      .Case([&](arith::MinUIOp) { return unsignedRule(Opcode::UMin); })
      .Case([&](arith::MaxUIOp) { return unsignedRule(Opcode::UMax); })
      .Case([&](arith::ShRUIOp) { return unsignedRule(Opcode::UShr); })
      .Default([](Operation *) { return std::nullopt; });
}

std::optional<ValueId> ExpressionLowering::lowerArithmetic(Operation *op) {
  std::optional<BinaryRule> rule = getBinaryRule(op);
  if (!rule)
    return std::nullopt;
  Value a = op->getOperand(0), b = op->getOperand(1);
  Type type = a.getType();
  // Bitwise operations need neither extension nor wrapping.
  if (type.isInteger(1) && isa<arith::AndIOp, arith::OrIOp>(op))
    return builder.connect(rule->opcode, lowered[a], lowered[b]);
  if (isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
    return builder.add({rule->opcode, {lowered[a], lowered[b]}});
  auto extend = [&](Value value) { return rule->isUnsigned ? asUnsigned(value) : asSigned(value); };
  return wrap(builder.add({.opcode = rule->opcode,
                           .operands = {extend(a), extend(b)},
                           .origin = getCallChain(op->getLoc())}),
              type);
}

ValueId ExpressionLowering::lowerComparison(arith::CmpIOp compare) {
  using Predicate = arith::CmpIPredicate;
  // Sign extension keeps the unsigned order too.
  ValueId a = asSigned(compare.getLhs()), b = asSigned(compare.getRhs());
  switch (compare.getPredicate()) {
  case Predicate::eq:
    return builder.add({Opcode::Eq, {a, b}});
  case Predicate::ne:
    return builder.add({Opcode::Ne, {a, b}});
  case Predicate::slt:
    return builder.add({Opcode::Lt, {a, b}});
  case Predicate::sle:
    return builder.add({Opcode::Le, {a, b}});
  case Predicate::sgt:
    return builder.add({Opcode::Lt, {b, a}});
  case Predicate::sge:
    return builder.add({Opcode::Le, {b, a}});
  case Predicate::ult:
    return builder.add({Opcode::ULt, {a, b}});
  case Predicate::ule:
    return builder.add({Opcode::ULe, {a, b}});
  case Predicate::ugt:
    return builder.add({Opcode::ULt, {b, a}});
  case Predicate::uge:
    return builder.add({Opcode::ULe, {b, a}});
  }
  llvm_unreachable("the switch covers every predicate");
}

ValueId ExpressionLowering::asSigned(Value value) {
  if (getWidth(value.getType()) != 1)
    return lowered[value];
  return builder.add({.opcode = Opcode::SExt, .operands = {lowered[value]}, .immediate = 1});
}

ValueId ExpressionLowering::asUnsigned(Value value) {
  int64_t width = getWidth(value.getType());
  if (width == 1 || width == 64)
    return lowered[value];
  return builder.add({.opcode = Opcode::ZExt, .operands = {lowered[value]}, .immediate = width});
}

ValueId ExpressionLowering::wrap(ValueId id, Type type) {
  int64_t width = getWidth(type);
  if (width == 64)
    return id;
  return builder.add(
      {.opcode = width == 1 ? Opcode::ZExt : Opcode::SExt, .operands = {id}, .immediate = width});
}
