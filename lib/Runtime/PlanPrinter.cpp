#include "tile/Runtime/DType.h"
#include "tile/Runtime/PlanText.h"

namespace tile {
namespace {

template <typename Range, typename Print>
std::string printList(const Range &range, const Print &print) {
  std::string text;
  for (const auto &element : range)
    text += concat(text.empty() ? "" : ", ", print(element));
  return concat('(', text, ')');
}

std::string printValue(ValueId id) { return concat('%', id); }

std::string printOperand(LaunchOperand operand) {
  if (operand.kind == LaunchOperand::Value)
    return printValue(operand.index);
  return concat(operand.isArgument() ? '$' : '&', operand.index);
}

/// Ends a line.
std::string printOrigin(const CallChain &origin) {
  std::string text;
  for (const Place &place : origin) {
    text += concat(" at ", quote(place.file), ':', place.line, ':', place.column);
    if (!place.name.empty())
      text += concat(" in ", quote(place.name));
  }
  return text + '\n';
}

std::string printParameter(const Parameter &parameter) {
  std::string text = concat(quote(parameter.name), ' ', getDTypeInfo(parameter.dtype).name);
  if (parameter.isArray)
    text += parameter.isPointer ? "*" : formatExtents(parameter.sizes);
  if (!parameter.strides.empty())
    text += " strides " + formatExtents(parameter.strides);
  if (parameter.isWritten)
    text += " written";
  return text + printOrigin(parameter.origin);
}

std::string printInstruction(const Instruction &instruction) {
  const OpcodeInfo &info = getInfo(instruction.opcode);
  std::string text = info.name;
  for (unsigned i = 0; i < info.operandCount; ++i)
    text += ' ' + printValue(instruction.operands[i]);
  if (info.readsArgument)
    text += concat(" $", instruction.argument);
  if (info.hasImmediate)
    text += concat(instruction.opcode == Opcode::Disjoint ? " $" : " ", instruction.immediate);
  return text + printOrigin(instruction.origin);
}

std::string printTensorMap(const TensorMapPlan &map) {
  std::string array = map.scratch ? concat('&', *map.scratch) : concat('$', map.argument);
  std::string patches = map.steps.empty() ? ""
                                          : concat(" patches ", printList(map.corners, printValue),
                                                   " steps ", formatExtents(map.steps));
  return concat("  map ", array, " extents ", printList(map.extents, printValue), " strides ",
                printList(map.strides, printValue), " box ", formatExtents(map.box), " swizzle ",
                map.swizzleBytes, patches, '\n');
}

std::string printLaunch(const Launch &launch) {
  std::string text =
      concat("launch ", quote(launch.symbol), printList(launch.operands, printOperand), " grid ",
             printList(launch.grid, printValue));
  if (launch.gridLimits != kNoGridLimits)
    text += " limits " + formatExtents(launch.gridLimits);
  text += concat(" threads ", launch.threads);
  if (launch.sharedBytes != 0)
    text += concat(" shared ", launch.sharedBytes);
  text += concat(launch.overlaps ? " overlaps" : "", printOrigin(launch.origin));
  for (const TensorMapPlan &map : launch.maps)
    text += printTensorMap(map);
  return text;
}

} // namespace

std::string quote(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string quoted = "\"";
  for (char character : text) {
    auto byte = static_cast<unsigned char>(character);
    if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
      quoted += concat('\\', kDigits[byte >> 4], kDigits[byte & 15]);
    else
      quoted += character;
  }
  return quoted + '"';
}

std::string printPlan(const Plan &plan) {
  const Signature &signature = plan.signature;
  std::string text =
      concat("plan ", kPlanVersion, ' ', quote(signature.name), printOrigin(signature.origin));
  for (size_t index = 0; index < signature.parameters.size(); ++index)
    text += concat('$', index, " = ", printParameter(signature.parameters[index]));
  for (size_t id = 0; id < plan.code.size(); ++id)
    text += concat('%', id, " = ", printInstruction(plan.code[id]));
  for (const Requirement &requirement : plan.requirements)
    text += concat("require ", printValue(requirement.condition), ' ', quote(requirement.message),
                   printList(requirement.values, printValue),
                   requirement.guess ? concat(" guess ", *requirement.guess) : "",
                   printOrigin(requirement.origin));
  for (const Fact &fact : plan.facts)
    text += concat("fact ", printValue(fact.condition), ' ', quote(fact.description),
                   fact.isGuess ? " guess\n" : "\n");
  for (size_t index = 0; index < plan.scratch.size(); ++index) {
    const Scratch &scratch = plan.scratch[index];
    text += concat('&', index, " = scratch ", printValue(scratch.elements), " for $",
                   scratch.argument, printOrigin(scratch.origin));
  }
  for (const Launch &launch : plan.launches)
    text += printLaunch(launch);
  return text + "end\n";
}

} // namespace tile
