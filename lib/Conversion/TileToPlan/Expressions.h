#ifndef TILE_LIB_CONVERSION_TILETOPLAN_EXPRESSIONS_H
#define TILE_LIB_CONVERSION_TILETOPLAN_EXPRESSIONS_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Runtime/Plan.h"

#include <map>
#include <tuple>

namespace mlir::tilec {

/// Appends instructions to a plan, each at most once.
class CodeBuilder {
public:
  using Opcode = ::tile::Opcode;
  using ValueId = ::tile::ValueId;

  explicit CodeBuilder(std::vector<::tile::Instruction> &code) : code(code) {}

  ValueId add(::tile::Instruction instruction);
  ValueId constant(int64_t value) { return add({.opcode = Opcode::Const, .immediate = value}); }

  /// `and` or `or` of two bools. One that decides the result hides an undefined other.
  ValueId connect(Opcode opcode, ValueId a, ValueId b);

private:
  std::vector<::tile::Instruction> &code;
  std::map<std::tuple<Opcode, std::array<ValueId, 3>, uint32_t, int64_t>, ValueId> known;
  std::vector<bool> mayBeUndefined;
};

/// Turns the integers and pointers of a host function, or of one launch, into instructions.
class ExpressionLowering {
public:
  using Opcode = ::tile::Opcode;
  using ValueId = ::tile::ValueId;

  /// `operands` says what each argument of `body` is.
  ExpressionLowering(CodeBuilder &builder, Block &body, ArrayRef<::tile::LaunchOperand> operands)
      : builder(builder), body(body), operands(operands) {}

  /// `user` is the op that needs the value, for the error's note.
  FailureOr<ValueId> lower(Value value, Operation *user);

  /// As `lower`, but also takes any argument of `body` and any constant.
  FailureOr<::tile::LaunchOperand> lowerLaunchOperand(Value value, Operation *user);

private:
  /// Each gives nothing for what a plan cannot compute. The value's inputs are already lowered.
  std::optional<ValueId> lowerOne(Value value);
  std::optional<ValueId> lowerMeasure(OpResult result);
  std::optional<ValueId> lowerUnaliased(Value array);
  std::optional<ValueId> lowerArithmetic(Operation *op);
  ValueId lowerComparison(arith::CmpIOp compare);

  ValueId asSigned(Value value);
  ValueId asUnsigned(Value value);
  /// Keeps the bits that `type` has, held as the plan holds such a type.
  ValueId wrap(ValueId id, Type type);

  CodeBuilder &builder;
  Block &body;
  ArrayRef<::tile::LaunchOperand> operands;
  DenseMap<Value, ValueId> lowered;
};

/// One launch of a kernel.
struct Call {
  KernelOp kernel;
  ArrayRef<::tile::LaunchOperand> operands;
  /// For the values of the kernel's prologue.
  ExpressionLowering &values;
};

using VisitCall = function_ref<LogicalResult(Call)>;

} // namespace mlir::tilec

#endif
