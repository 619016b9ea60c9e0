#include "IndexTables.h"

#include "tile/Analysis/Accesses.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tilec {
namespace {

/// Keeps the time that a loop takes to compile small.
constexpr int64_t kMostIterations = 1 << 16;

/// A value in each register of each thread, with the registers of a thread together.
using Table = std::vector<int64_t>;

bool isQuotient(Operation *op) {
  return isa<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp, arith::ShRSIOp, arith::ShRUIOp>(
      op);
}

bool readsSharedAtQuotient(ParallelOp loop) {
  SetVector<Value> reached;
  for (const Access &access : collectAccesses(loop))
    if (!access.isStore() && access.getBuffer() && access.isVisible())
      reached.insert_range(access.indices);
  for (size_t next = 0; next < reached.size(); ++next)
    if (Operation *op = reached[next].getDefiningOp(); op && loop->isAncestor(op)) {
      if (isQuotient(op))
        return true;
      reached.insert_range(op->getOperands());
    }
  return false;
}

/// Numbers are followed only while they mean the same in their type and as 32-bit integers. A
/// condition is 0 or 1.
bool fits(int64_t number, Type type) {
  return type.isInteger(1) ? llvm::isUInt<1>(number)
                           : llvm::isIntN(std::min(getIntegerWidth(type), 32U), number);
}

/// Empty if the op is not one that is followed, or if some iteration leaves what is.
Table calculate(Operation *op, ArrayRef<const Table *> operands) {
  Type type = op->getResult(0).getType();
  // With no negative operands, signed and unsigned ops agree.
  bool isNatural = llvm::all_of(operands, [](const Table *table) {
    return llvm::all_of(*table, [](int64_t number) { return number >= 0; });
  });
  const Table &first = *operands.front(), &last = *operands.back();
  auto map = [&](bool isDefined, auto compute) {
    Table table(isDefined ? first.size() : 0);
    for (size_t at = 0; at < table.size(); ++at)
      if (table[at] = compute(at); !fits(table[at], type))
        return Table();
    return table;
  };
  auto combine = [&](bool isDefined, auto compute) {
    return map(isDefined, [&](size_t at) -> int64_t { return compute(first[at], last[at]); });
  };
  auto isLastWithin = [&](int64_t low, int64_t high) {
    return llvm::all_of(last, [&](int64_t number) { return low <= number && number <= high; });
  };
  // As a signed number, a true condition is -1.
  if (op->getOperand(0).getType().isInteger(1) &&
      !isa<arith::SelectOp, arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::ExtUIOp>(op))
    return {};
  int64_t mostShift = std::min(getIntegerWidth(type), 31U) - 1;
  return llvm::TypeSwitch<Operation *, Table>(op)
      .Case<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(
          [&](auto) { return map(true, [&](size_t at) { return first[at]; }); })
      .Case<arith::IndexCastUIOp, arith::ExtUIOp>(
          [&](auto) { return map(isNatural, [&](size_t at) { return first[at]; }); })
      .Case([&](arith::AddIOp) { return combine(true, std::plus()); })
      .Case([&](arith::SubIOp) { return combine(true, std::minus()); })
      .Case([&](arith::MulIOp) { return combine(true, std::multiplies()); })
      .Case([&](arith::AndIOp) { return combine(true, std::bit_and()); })
      .Case([&](arith::OrIOp) { return combine(true, std::bit_or()); })
      .Case([&](arith::XOrIOp) { return combine(true, std::bit_xor()); })
      .Case([&](arith::MinSIOp) { return combine(true, std::ranges::min); })
      .Case([&](arith::MaxSIOp) { return combine(true, std::ranges::max); })
      .Case<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp>(
          [&](auto) { return combine(isNatural && isLastWithin(1, INT32_MAX), std::divides()); })
      .Case<arith::RemUIOp, arith::RemSIOp>(
          [&](auto) { return combine(isNatural && isLastWithin(1, INT32_MAX), std::modulus()); })
      .Case([&](arith::ShLIOp) {
        return combine(isLastWithin(0, mostShift), [](int64_t a, int64_t b) { return a << b; });
      })
      .Case<arith::ShRSIOp, arith::ShRUIOp>([&](auto) {
        return combine(isNatural && isLastWithin(0, mostShift),
                       [](int64_t a, int64_t b) { return a >> b; });
      })
      .Case([&](arith::CmpIOp comparison) {
        return combine(true, [&](int64_t a, int64_t b) {
          return arith::applyCmpPredicate(comparison.getPredicate(), APInt(64, a), APInt(64, b));
        });
      })
      .Case([&](arith::SelectOp) {
        return map(true, [&](size_t at) { return first[at] != 0 ? (*operands[1])[at] : last[at]; });
      })
      .Default(Table());
}

std::optional<SplitIndex> split(const Table &table, int64_t registers) {
  SplitIndex parts;
  for (int64_t number : ArrayRef(table).take_front(registers))
    parts.ofRegister.push_back(number - table.front());
  for (ArrayRef<int64_t> rest = table; !rest.empty(); rest = rest.drop_front(registers)) {
    parts.ofThread.push_back(rest.front());
    for (auto [number, step] : llvm::zip(rest, parts.ofRegister))
      if (number != rest.front() + step)
        return std::nullopt;
  }
  return parts;
}

} // namespace

DenseMap<Value, SplitIndex> splitIndices(ParallelOp loop) {
  const ::tile::Layout &layout = loop.getLayoutAttr().getValue();
  int64_t registers = layout.getNumRegisters(), threads = layout.getNumThreads();
  DenseMap<Value, SplitIndex> splits;
  if (registers * threads > kMostIterations || !readsSharedAtQuotient(loop))
    return splits;

  // Nodes keep their places, so operands can be held while more are added.
  std::unordered_map<const void *, Table> tables;
  auto rank = static_cast<int>(loop.getIndices().size());
  auto inFirstThread = llvm::map_to_vector(
      llvm::seq(registers), [&](int64_t reg) { return layout.locate(reg, 0, rank); });
  for (auto [axis, index] : llvm::enumerate(loop.getIndices())) {
    Table &table = tables[index.getAsOpaquePointer()];
    for (int64_t thread = 0; thread < threads; ++thread) {
      int64_t origin = layout.locate(0, thread, rank)[axis];
      for (const ::tile::Layout::Coordinates &offset : inFirstThread)
        table.push_back(origin + offset[axis]);
    }
  }
  auto lookup = [&](Value value) -> const Table * {
    Table &table = tables[value.getAsOpaquePointer()];
    std::optional<int64_t> constant = table.empty() ? getConstantIntValue(value) : std::nullopt;
    if (constant && value.getType().isInteger(1))
      *constant &= 1;
    if (constant && fits(*constant, value.getType()))
      table.assign(registers * threads, *constant);
    return table.empty() ? nullptr : &table;
  };

  loop.getRegion().walk([&](Operation *op) {
    if (op->getNumResults() != 1 || op->getNumOperands() == 0 ||
        !op->getResult(0).getType().isIntOrIndex())
      return;
    auto operands = llvm::map_to_vector(op->getOperands(), lookup);
    if (llvm::is_contained(operands, nullptr))
      return;
    const Table &table = tables[op->getResult(0).getAsOpaquePointer()] = calculate(op, operands);
    if (std::optional<SplitIndex> parts = table.empty() ? std::nullopt : split(table, registers))
      splits[op->getResult(0)] = std::move(*parts);
  });
  return splits;
}

} // namespace mlir::tilec
