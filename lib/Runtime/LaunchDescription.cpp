// Tells a person who has only the PTX how to launch it.

#include "tile/Runtime/DType.h"
#include "tile/Runtime/PlanText.h"

#include <algorithm>

namespace tile {
namespace {

const char *getInfixOperator(Opcode opcode) {
  switch (opcode) {
  case Opcode::Add:
    return "+";
  case Opcode::Sub:
    return "-";
  case Opcode::Mul:
    return "*";
  case Opcode::Eq:
    return "==";
  case Opcode::Ne:
    return "!=";
  case Opcode::Lt:
    return "<";
  case Opcode::Le:
    return "<=";
  default:
    return nullptr;
  }
}

class Describer {
public:
  explicit Describer(const Plan &plan) : plan(plan) {
    for (const Instruction &instruction : plan.code) {
      Expression expression = describeInstruction(instruction);
      // Values are shared, so spelling each out in full could take exponential room.
      if (expression.text.size() > kLongestExpression) {
        std::string name = concat('t', expressions.size());
        definitions += concat("//   where ", name, " = ", expression.text, '\n');
        expression = {name};
      }
      expressions.push_back(std::move(expression));
    }
  }

  std::string describe() const {
    std::string text;
    for (size_t index = 0; index < plan.scratch.size(); ++index) {
      const Scratch &scratch = plan.scratch[index];
      text +=
          concat("// Allocate ", getScratchName(index), " for ", expressions[scratch.elements].text,
                 " elements like those of ", getName(scratch.argument), '\n');
    }
    for (const Launch &launch : plan.launches)
      text += describeLaunch(launch);
    for (const Requirement &requirement : plan.requirements)
      text += concat("//   requires ", expressions[requirement.condition].text, '\n');
    return text + definitions;
  }

private:
  static constexpr size_t kLongestExpression = 72;

  struct Expression {
    std::string text;
    bool isInfix = false;
  };

  std::string getName(size_t argument) const {
    const std::string &name = plan.signature.parameters[argument].name;
    return name.empty() ? concat("arg", argument) : quoteUnlessPlain(name);
  }

  static std::string quoteUnlessPlain(const std::string &name) {
    auto isPlain = [](char c) {
      return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    };
    return std::ranges::all_of(name, isPlain) ? name : quote(name);
  }

  static std::string getScratchName(size_t index) { return concat("scratch", index); }

  Expression describeInstruction(const Instruction &instruction) const {
    const OpcodeInfo &info = getInfo(instruction.opcode);
    if (instruction.opcode == Opcode::Const)
      return {concat(instruction.immediate)};
    if (instruction.opcode == Opcode::Scalar)
      return {getName(instruction.argument)};
    if (instruction.opcode == Opcode::Disjoint)
      return {concat(info.name, '(', getName(instruction.argument), ", ",
                     getName(instruction.immediate), ')')};
    if (info.readsArgument)
      return {concat(getName(instruction.argument), '.', info.name,
                     info.hasImmediate ? concat('[', instruction.immediate, ']') : "")};
    if (const char *infix = getInfixOperator(instruction.opcode)) {
      auto side = [&](size_t i) {
        const Expression &operand = expressions[instruction.operands[i]];
        return operand.isInfix ? concat('(', operand.text, ')') : operand.text;
      };
      return {concat(side(0), ' ', infix, ' ', side(1)), /*isInfix=*/true};
    }
    std::string text = concat(info.name, '(');
    for (unsigned i = 0; i < info.operandCount; ++i)
      text += concat(i ? ", " : "", expressions[instruction.operands[i]].text);
    return {concat(text, info.hasImmediate ? concat(", ", instruction.immediate) : "", ')')};
  }

  std::string describeArgument(size_t index) const {
    const Parameter &parameter = plan.signature.parameters[index];
    std::string text = concat(getName(index), ": ", getDTypeInfo(parameter.dtype).name);
    if (!parameter.isArray)
      return text;
    if (parameter.isPointer)
      return concat(text, '*', parameter.isWritten ? ", written" : "");
    return concat(text, formatExtents(parameter.sizes),
                  parameter.strides.empty() ? ", dense"
                                            : ", strides " + formatExtents(parameter.strides),
                  parameter.isWritten ? ", written" : "");
  }

  std::string describeOperand(LaunchOperand operand) const {
    if (operand.kind == LaunchOperand::Scratch)
      return getScratchName(operand.index);
    return operand.isArgument() ? describeArgument(operand.index) : expressions[operand.index].text;
  }

  std::string describeLaunch(const Launch &launch) const {
    std::string text = concat("// Launch ", quoteUnlessPlain(launch.symbol), " with\n");
    text += concat("//   grid     (", expressions[launch.grid[0]].text, ", ",
                   expressions[launch.grid[1]].text, ", ", expressions[launch.grid[2]].text, ")\n");
    text += concat("//   threads  (", launch.threads, ", 1, 1)\n");
    if (launch.sharedBytes != 0)
      text += concat("//   shared   ", launch.sharedBytes, " bytes, dynamic\n");
    size_t first = 0;
    for (LaunchOperand operand : launch.operands) {
      size_t count =
          operand.isArgument() ? plan.signature.parameters[operand.index].getSlotCount() : 1;
      text += count == 1 ? concat("//   param ", first)
                         : concat("//   params ", first, '-', first + count - 1);
      text += concat("  ", describeOperand(operand), '\n');
      first += count;
    }
    for (const TensorMapPlan &map : launch.maps)
      text += concat("//   param ", first++, "  ", describeTensorMap(map), '\n');
    return text;
  }

  std::string describeTensorMap(const TensorMapPlan &map) const {
    std::string text =
        concat("CUtensorMap of ",
               map.scratch ? getScratchName(*map.scratch) : getName(map.argument), ": extents (");
    for (size_t axis = 0; axis < map.extents.size(); ++axis)
      text += concat(axis ? ", " : "", expressions[map.extents[axis]].text);
    text += "), strides (1";
    for (ValueId stride : map.strides)
      text += concat(", ", expressions[stride].text);
    for (size_t corner = 0; corner < map.corners.size(); ++corner)
      text += concat(corner ? ", " : "), im2col corners (", expressions[map.corners[corner]].text);
    text += map.steps.empty() ? ")" : "), steps " + formatExtents(map.steps);
    return concat(text, ", box ", formatExtents(map.box), ", swizzle ", map.swizzleBytes);
  }

  const Plan &plan;
  std::vector<Expression> expressions;
  std::string definitions;
};

} // namespace

std::string describeLaunches(const Plan &plan) { return Describer(plan).describe(); }

} // namespace tile
