#include "Origins.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace tile::sim {

static bool canHoldAddress(const Value *value) {
  Type *type = value->getType()->getScalarType();
  return type->isPointerTy() || type->isIntegerTy(64);
}

static const Value *getVariable(const Value *address) {
  const Value *object = getUnderlyingObjectAggressive(getUnderlyingObject(address, 0));
  return isa<AllocaInst, GlobalVariable>(object) ? object : nullptr;
}

Origins::Origins(const Function &function) {
  for (const Instruction &instruction : instructions(function))
    if (const auto *store = dyn_cast<StoreInst>(&instruction);
        store && canHoldAddress(store->getValueOperand()))
      if (const Value *variable = getVariable(store->getPointerOperand()))
        stored[variable].push_back(store->getValueOperand());

  auto isAddress = [&](const Value *value) { return addresses.contains(value); };
  for (bool changed = true; changed;) {
    changed = false;
    for (const Instruction &instruction : instructions(function))
      if (canHoldAddress(&instruction) && !isAddress(&instruction) &&
          (isa<PtrToIntInst>(instruction) || any_of(getSources(&instruction), isAddress)))
        changed |= addresses.insert(&instruction).second;
  }
}

Origins::Values Origins::getStoredValues(const LoadInst &load) const {
  return stored.lookup(getVariable(load.getPointerOperand()));
}

Origins::Values Origins::getSources(const Value *value) const {
  const auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || !canHoldAddress(value))
    return {};
  switch (instruction->getOpcode()) {
  case Instruction::AddrSpaceCast:
  case Instruction::ExtractElement:
  case Instruction::Freeze:
  case Instruction::GetElementPtr:
  case Instruction::IntToPtr:
  case Instruction::PtrToInt:
    return {instruction->getOperand(0)};
  case Instruction::InsertElement:
  case Instruction::ShuffleVector:
    return {instruction->getOperand(0), instruction->getOperand(1)};
  case Instruction::Select:
    return {instruction->getOperand(1), instruction->getOperand(2)};
  case Instruction::PHI:
    return Values(instruction->operand_values());
  case Instruction::Load:
    return getStoredValues(*cast<LoadInst>(instruction));
  case Instruction::Add:
  case Instruction::And:
  case Instruction::Or:
  case Instruction::Sub: {
    const Value *left = instruction->getOperand(0), *right = instruction->getOperand(1);
    if (!addresses.contains(right))
      return {left};
    if (addresses.contains(left) || instruction->getOpcode() == Instruction::Sub)
      return {};
    return {right};
  }
  default:
    return {};
  }
}

SmallVector<unsigned, 2> Origins::find(ArrayRef<const Value *> starts) const {
  SmallVector<unsigned, 2> params;
  SmallSetVector<const Value *, 8> seen;
  seen.insert_range(starts);
  for (size_t next = 0; next < seen.size(); ++next) {
    const Value *value = seen[next];
    if (const auto *argument = dyn_cast<Argument>(value);
        argument && argument->getType()->isPointerTy()) {
      params.push_back(argument->getArgNo());
      continue;
    }
    Values sources = getSources(value);
    if (sources.empty() && !isa<UndefValue>(value))
      return {};
    seen.insert_range(sources);
  }
  return params;
}

} // namespace tile::sim
