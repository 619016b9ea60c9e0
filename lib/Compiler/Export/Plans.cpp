// Edits to the plans that an artifact stores.

#include "Export.h"
#include "tile/Runtime/PlanText.h"

#include <algorithm>
#include <set>

using mlir::tilec::Prologue;
using namespace ::tile;

Result<Prologue> Prologue::parse(const Signature &signature, const Export &request) {
  Plan outline{signature};
  std::vector<Parameter> &parameters = outline.signature.parameters;
  for (size_t count = 0; count < request.computedCount; ++count) {
    if (parameters.empty() || parameters.back().isArray ||
        parameters.back().dtype != TILE_DTYPE_INT64)
      return Status(TILE_ERROR_OPTION, "a prologue can compute only arguments of int64");
    parameters.pop_back();
  }
  std::string text = printPlan(outline);
  text.insert(text.rfind("end"), request.prologue + '\n');
  Result<Plan> plan = parsePlan(text);
  if (plan.failed())
    return Status(TILE_ERROR_OPTION, "in the prologue, " + plan.getError().messages.front().text);
  if (plan->signature != outline.signature || plan->code.size() < request.computedCount ||
      !plan->facts.empty() || !plan->scratch.empty() || !plan->launches.empty())
    return Status(TILE_ERROR_OPTION, "a prologue has only requirements and values, and at least a "
                                     "value for each argument that it computes");
  Prologue prologue;
  prologue.own = std::move(*plan);
  return prologue;
}

/// Calls `visit` on each reference to a value. The bindings stop compiling when a field is added.
static void forEachUse(Plan &plan, const auto &visit) {
  auto visitAll = [&](auto &&ids) { std::ranges::for_each(ids, visit); };
  auto &[signature, code, requirements, facts, scratch, launches] = plan;
  for (Instruction &instruction : code)
    visitAll(std::span(instruction.operands).first(getInfo(instruction.opcode).operandCount));
  for (auto &[condition, message, values, origin, guess] : requirements) {
    visit(condition);
    visitAll(values);
  }
  for (auto &[condition, description, isGuess] : facts)
    visit(condition);
  for (auto &[argument, elements, origin] : scratch)
    visit(elements);
  for (auto &[symbol, grid, limits, threads, shared, overlaps, operands, maps, origin] : launches) {
    visitAll(grid);
    for (LaunchOperand &operand : operands)
      if (operand.kind == LaunchOperand::Value)
        visit(operand.index);
    for (auto &[argument, extents, strides, box, swizzle, copy, corners, steps] : maps) {
      visitAll(extents);
      visitAll(strides);
      visitAll(corners);
    }
  }
}

Plan Prologue::prependTo(Plan plan) const {
  auto shift = static_cast<ValueId>(own.code.size());
  forEachUse(plan, [&](ValueId &id) { id += shift; });

  size_t kept = own.signature.parameters.size(), all = plan.signature.parameters.size();
  auto getComputed = [&](uint32_t argument) -> ValueId { return shift - (all - argument); };
  for (Instruction &instruction : plan.code)
    if (instruction.opcode == Opcode::Scalar && instruction.argument >= kept) {
      ValueId value = getComputed(instruction.argument);
      instruction = {Opcode::Or, {value, value}}; // Plans have no copy.
    }
  for (Launch &launch : plan.launches)
    for (LaunchOperand &operand : launch.operands)
      if (operand.isArgument() && operand.index >= kept)
        operand = {LaunchOperand::Value, getComputed(operand.index)};

  plan.signature.parameters.resize(kept);
  plan.code.insert(plan.code.begin(), own.code.begin(), own.code.end());
  plan.requirements.insert(plan.requirements.begin(), own.requirements.begin(),
                           own.requirements.end());
  return plan;
}

namespace {

/// Gives values that are computed alike, in any plans of one signature, the same number.
class ValueNumbering {
public:
  std::vector<ValueId> number(const Plan &plan) {
    std::vector<ValueId> numbers;
    for (const Instruction &instruction : plan.code) {
      std::array<ValueId, 3> operands = {};
      for (unsigned index = 0; index < getInfo(instruction.opcode).operandCount; ++index)
        operands[index] = numbers[instruction.operands[index]];
      Key key{instruction.opcode, operands, instruction.argument, instruction.immediate};
      numbers.push_back(known.try_emplace(key, known.size()).first->second);
    }
    return numbers;
  }

private:
  using Key = std::tuple<Opcode, std::array<ValueId, 3>, uint32_t, int64_t>;
  std::map<Key, ValueId> known;
};

} // namespace

static void dropUnusedValues(Plan &plan) {
  std::vector<Instruction> code = std::exchange(plan.code, {});
  std::vector<bool> isUsed(code.size());
  forEachUse(plan, [&](ValueId id) { isUsed[id] = true; });
  for (size_t id = code.size(); id-- > 0;)
    for (unsigned index = 0; isUsed[id] && index < getInfo(code[id].opcode).operandCount; ++index)
      isUsed[code[id].operands[index]] = true;

  std::vector<ValueId> renumbered(code.size());
  for (size_t id = 0; id < code.size(); ++id)
    if (isUsed[id]) {
      renumbered[id] = plan.code.size();
      plan.code.push_back(std::move(code[id]));
    }
  forEachUse(plan, [&](ValueId &id) { id = renumbered[id]; });
}

Plan mlir::tilec::dropKnownChecks(Plan plan, const Plan &selector, FactBits facts) {
  ValueNumbering numbering;
  std::vector<ValueId> ofSelector = numbering.number(selector), ofPlan = numbering.number(plan);
  std::set<ValueId> holding;
  for (const Requirement &requirement : selector.requirements)
    holding.insert(ofSelector[requirement.condition]);
  for (size_t index = 0; index < selector.facts.size(); ++index)
    if (facts & getFactBit(index))
      holding.insert(ofSelector[selector.facts[index].condition]);
  std::erase_if(plan.requirements, [&](const Requirement &requirement) {
    return holding.contains(ofPlan[requirement.condition]);
  });
  dropUnusedValues(plan);
  return plan;
}
