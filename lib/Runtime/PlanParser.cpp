#include "tile/Runtime/DType.h"
#include "tile/Runtime/PlanText.h"

#include <algorithm>
#include <charconv>

namespace tile {
namespace {

bool isInWord(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_'; }

/// The first error drops the rest of the input, so that every loop ends and no step needs a test.
class Parser {
public:
  explicit Parser(std::string_view text) : rest(text) {}

  Result<Plan> parse() {
    expect("plan");
    // Users' artifacts hold plans, so a later version must go on reading this one.
    if (auto version = parseNumber<int>(); version != kPlanVersion)
      fail(concat("its version is ", version, ", but this runtime reads ", kPlanVersion));
    plan.signature.name = parseString();
    plan.signature.origin = parseOrigin();
    while (accept("$"))
      plan.signature.parameters.push_back(parseParameter());
    while (accept("%"))
      plan.code.push_back(parseInstruction());
    while (accept("require"))
      plan.requirements.push_back(parseRequirement());
    while (accept("fact"))
      plan.facts.push_back({parseValue(), parseString(), accept("guess")});
    while (accept("&"))
      plan.scratch.push_back(parseScratch());
    while (accept("launch"))
      plan.launches.push_back(parseLaunch());
    expect("end");
    skipSpace();
    if (!rest.empty())
      fail("there is text after its end");
    if (status.failed())
      return std::move(status);
    return std::move(plan);
  }

private:
  Parameter parseParameter() {
    parseDefinition(plan.signature.parameters.size());
    Parameter parameter;
    parameter.name = parseString();
    parameter.dtype = findDType(parseWord());
    if (parameter.dtype == TILE_DTYPE_OTHER)
      fail("expected a dtype");
    parameter.isPointer = accept("*");
    parameter.isArray = parameter.isPointer || rest.starts_with('[');
    if (parameter.isArray) {
      if (!parameter.isPointer)
        parameter.sizes = parseExtents();
      if (accept("strides"))
        parameter.strides = parseExtents();
      if (!parameter.strides.empty() && parameter.strides.size() != parameter.sizes.size())
        fail("expected a stride for each size");
      parameter.isWritten = accept("written");
    }
    parameter.origin = parseOrigin();
    return parameter;
  }

  Instruction parseInstruction() {
    parseDefinition(plan.code.size());
    Instruction instruction;
    std::span<const OpcodeInfo> opcodes = getOpcodes();
    auto info = std::ranges::find(opcodes, parseWord(), &OpcodeInfo::name);
    if (info == opcodes.end()) {
      fail("expected an operation");
      return instruction;
    }
    instruction.opcode = static_cast<Opcode>(info - opcodes.begin());
    for (unsigned i = 0; i < info->operandCount; ++i)
      instruction.operands[i] = parseValue();
    if (info->readsArgument) {
      expect("$");
      instruction.argument = parseIndex(plan.signature.parameters.size());
    }
    if (instruction.opcode == Opcode::Disjoint) {
      expect("$");
      instruction.immediate = parseIndex(plan.signature.parameters.size());
    } else if (info->hasImmediate) {
      instruction.immediate = parseNumber<int64_t>();
    }
    if (!status.failed() && !isValid(instruction))
      fail(concat('\'', info->name, "' cannot take these operands"));
    instruction.origin = parseOrigin();
    return instruction;
  }

  bool isValid(const Instruction &instruction) const {
    Opcode opcode = instruction.opcode;
    if (opcode == Opcode::SExt || opcode == Opcode::ZExt)
      return instruction.immediate >= 1 && instruction.immediate <= 64;
    if (!getInfo(opcode).readsArgument)
      return true;
    const Parameter &parameter = plan.signature.parameters[instruction.argument];
    if (opcode == Opcode::Scalar || opcode == Opcode::Address || opcode == Opcode::Span)
      return parameter.isArray == (opcode != Opcode::Scalar);
    if (opcode == Opcode::Disjoint)
      return parameter.isArray && plan.signature.parameters[instruction.immediate].isArray;
    return instruction.immediate >= 0 && instruction.immediate < std::ssize(parameter.sizes);
  }

  Requirement parseRequirement() {
    Requirement requirement{parseValue(), parseString()};
    parseList("(", ")", [&] { requirement.values.push_back(parseValue()); });
    if (accept("guess"))
      requirement.guess = parseNumber<uint32_t>();
    requirement.origin = parseOrigin();
    return requirement;
  }

  Scratch parseScratch() {
    parseDefinition(plan.scratch.size());
    expect("scratch");
    Scratch scratch{.elements = parseValue()};
    expect("for");
    expect("$");
    scratch.argument = parseIndex(plan.signature.parameters.size());
    if (!status.failed() && !plan.signature.parameters[scratch.argument].isArray)
      fail("scratch is for an array");
    scratch.origin = parseOrigin();
    return scratch;
  }

  Launch parseLaunch() {
    Launch launch{parseString()};
    parseList("(", ")", [&] {
      if (accept("$"))
        launch.operands.push_back(
            {LaunchOperand::Argument, parseIndex(plan.signature.parameters.size())});
      else if (accept("&"))
        launch.operands.push_back({LaunchOperand::Scratch, parseIndex(plan.scratch.size())});
      else
        launch.operands.push_back({LaunchOperand::Value, parseValue()});
    });
    expect("grid");
    std::vector<ValueId> grid;
    parseList("(", ")", [&] { grid.push_back(parseValue()); });
    copyAxes(grid, launch.grid);
    if (accept("limits"))
      copyAxes(parseExtents(), launch.gridLimits);
    expect("threads");
    launch.threads = parseNumber<uint16_t>();
    if (accept("shared"))
      launch.sharedBytes = parseNumber<uint32_t>();
    launch.overlaps = accept("overlaps");
    launch.origin = parseOrigin();
    while (accept("map"))
      launch.maps.push_back(parseTensorMap());
    return launch;
  }

  TensorMapPlan parseTensorMap() {
    TensorMapPlan map;
    if (accept("&")) {
      map.scratch = parseIndex(plan.scratch.size());
      map.argument = status.failed() ? 0 : plan.scratch[*map.scratch].argument;
    } else {
      expect("$");
      map.argument = parseIndex(plan.signature.parameters.size());
    }
    expect("extents");
    parseList("(", ")", [&] { map.extents.push_back(parseValue()); });
    expect("strides");
    parseList("(", ")", [&] { map.strides.push_back(parseValue()); });
    expect("box");
    map.box = parseExtents();
    expect("swizzle");
    map.swizzleBytes = parseNumber<uint16_t>();
    if (accept("patches")) {
      parseList("(", ")", [&] { map.corners.push_back(parseValue()); });
      expect("steps");
      map.steps = parseExtents();
    }
    if (status.failed())
      return map;
    if (std::string_view flaw = findFlaw(map, plan.signature); !flaw.empty())
      fail(flaw);
    return map;
  }

  template <typename T>
  void copyAxes(const std::vector<T> &from, std::array<T, 3> &to) {
    if (from.size() == to.size())
      std::ranges::copy(from, to.begin());
    else
      fail("expected three axes");
  }

  CallChain parseOrigin() {
    CallChain origin;
    while (accept("at")) {
      Place &place = origin.emplace_back(parseString());
      expect(":");
      place.line = parseNumber<uint32_t>();
      expect(":");
      place.column = parseNumber<uint32_t>();
      if (accept("in"))
        place.name = parseString();
    }
    return origin;
  }

  std::vector<int64_t> parseExtents() {
    std::vector<int64_t> extents;
    parseList("[", "]", [&] {
      if (accept("?"))
        extents.push_back(TILE_DYNAMIC);
      else if (extents.emplace_back(parseNumber<int64_t>()) < 0)
        fail("an extent is negative");
    });
    return extents;
  }

  template <typename ParseElement>
  void parseList(std::string_view open, std::string_view close, const ParseElement &parseElement) {
    expect(open);
    if (accept(close))
      return;
    do
      parseElement();
    while (accept(","));
    expect(close);
  }

  void parseDefinition(size_t number) {
    if (parseNumber<uint32_t>() != number)
      fail(concat("expected the number ", number));
    expect("=");
  }

  ValueId parseValue() {
    expect("%");
    return parseIndex(plan.code.size());
  }

  uint32_t parseIndex(size_t count) {
    auto index = parseNumber<uint32_t>();
    if (index >= count)
      fail(concat("number ", index, " is not defined"));
    return index;
  }

  template <typename T>
  T parseNumber() {
    skipSpace();
    T number = 0;
    auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    if (error == std::errc())
      rest.remove_prefix(end - rest.data());
    else
      fail("expected a number in range");
    return number;
  }

  std::string parseString() {
    expect("\"");
    std::string text;
    while (!rest.empty() && rest.front() != '"' && rest.front() != '\n') {
      if (rest.front() != '\\') {
        text += rest.front();
        rest.remove_prefix(1);
        continue;
      }
      uint8_t byte = 0;
      if (rest.size() < 3 ||
          std::from_chars(&rest[1], &rest[1] + 2, byte, 16).ptr != &rest[1] + 2) {
        fail("expected two hexadecimal digits after a backslash");
        break;
      }
      text += static_cast<char>(byte);
      rest.remove_prefix(3);
    }
    expect("\"");
    return text;
  }

  std::string_view parseWord() {
    skipSpace();
    std::string_view word(rest.begin(), std::ranges::find_if_not(rest, isInWord));
    rest.remove_prefix(word.size());
    return word;
  }

  bool accept(std::string_view token) {
    skipSpace();
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      fail(concat("expected '", token, '\''));
  }

  void skipSpace() {
    for (; rest.find_first_of(" \t\r\n") == 0; rest.remove_prefix(1))
      line += rest.front() == '\n';
  }

  void fail(std::string_view cause) {
    if (!status.failed())
      status = {
          TILE_ERROR_COMPILE, concat("cannot read the launch plan: ", cause), {{"plan", line}}};
    rest = {};
  }

  std::string_view rest;
  uint32_t line = 1;
  Plan plan;
  Status status;
};

} // namespace

Result<Plan> parsePlan(std::string_view text) { return Parser(text).parse(); }

} // namespace tile
