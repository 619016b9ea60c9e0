// Reductions and scans, step by step as Exchange.h plans them.
//
// A step gathers the partial results that differ only in one digit: from registers, from another
// lane, or through memory. A reduction folds them. A scan does too, and on the way back hands each
// what came before it. Padding is skipped: a partial result counts only if its first element is
// inside the tile.

#include "Collectives.h"

#include "tile/Layout/Exchange.h"

#include <map>

namespace mlir::tilec {
namespace {

using ::tile::Exchange;
using ::tile::ExchangeStep;
using ::tile::Layout;

/// With this many partial results in memory, each lane reads one and they shuffle.
constexpr int64_t kFewestToShuffleAgain = 16;

/// One value for each source.
using Elements = SmallVector<Value, 2>;
/// By the number of the first register that each stands for.
using Partials = std::map<int64_t, Elements>;

/// A partial result that counts only where a condition holds, or always if that is null.
struct Candidate {
  Elements elements;
  Value counts;
};
/// In the order of the digit. The first counts if any does.
using Candidates = SmallVector<Candidate, 2>;

const Layout &getLayout(Value fragment) {
  return fragment.getDefiningOp<AllocOp>().getLayoutAttr().getValue();
}

Exchange planExchange(const Collective &collective) {
  return Exchange::plan(getLayout(collective.sources.front()), collective.axes,
                        collective.isCommutative(),
                        collective.op->getParentOfType<GroupOp>().getLanes());
}

class Emitter {
public:
  Emitter(const Collective &collective, const ThisThread &thread, bool joinsLanes)
      : collective(collective), thread(thread), layout(getLayout(collective.sources.front())),
        steps(planExchange(collective).steps), builder(collective.op) {
    if (!joinsLanes)
      std::erase_if(steps,
                    [](const ExchangeStep &step) { return step.medium == ExchangeStep::Lanes; });
  }

  void emit() {
    Partials own;
    for (int64_t reg = 0; reg < layout.getNumRegisters(); ++reg)
      for (Value source : collective.sources)
        own[reg].push_back(
            memref::LoadOp::create(builder, thread.registers.at(source), builder.constant(reg)));
    // The results' registers are those that are left, in the same order.
    int64_t reg = 0;
    for (const auto &entry : collective.isScan() ? scan(own) : reduce(own)) {
      Value number = builder.constant(reg++);
      for (auto [element, target] : llvm::zip(entry.second, collective.targets))
        memref::StoreOp::create(builder, element, thread.registers.at(target), number);
    }
  }

private:
  /// What a scan met before some element; empty if that is known to be nothing.
  using Prefix = Candidate;

  Partials reduce(Partials partials) {
    for (size_t step = 0; step < steps.size(); ++step)
      partials = foldEach(gather(step, partials));
    return partials;
  }

  Partials scan(Partials own) {
    std::map<int64_t, Prefix> prefixes = findPrefixes(0, own);
    for (auto &[reg, elements] : own)
      elements = extend(prefixes[reg], {elements}).elements;
    return own;
  }

  std::map<int64_t, Prefix> findPrefixes(size_t number, const Partials &partials) {
    std::map<int64_t, Prefix> prefixes;
    if (number == steps.size())
      return prefixes;
    const ExchangeStep &step = steps[number];
    std::map<int64_t, Candidates> gathered = gather(number, partials);
    std::map<int64_t, Prefix> outer = findPrefixes(number + 1, foldEach(gathered));
    bool isReverse = collective.isReverse();
    for (auto &[reg, candidates] : gathered) {
      Prefix prefix = outer[reg];
      for (int64_t met = 0; met < step.digit.size; ++met) {
        int64_t digit = isReverse ? step.digit.size - 1 - met : met;
        Candidate next = candidates[digit];
        // Going forwards, padding comes after all that matters.
        if (!isReverse)
          next.counts = nullptr;
        if (step.medium == ExchangeStep::Registers) {
          prefixes[reg + digit * step.place] = prefix;
        } else {
          prefixes[reg] = prefix;
          Value mine = getDigit(step), other = builder.constant(digit);
          next.counts = builder.both(next.counts, isReverse ? builder.less(mine, other)
                                                            : builder.less(other, mine));
        }
        prefix = extend(prefix, next);
      }
    }
    return prefixes;
  }

  Prefix extend(const Prefix &prefix, const Candidate &next) {
    if (prefix.elements.empty())
      return next;
    Elements both = collective.combine(builder, prefix.elements, next.elements);
    return {select(next.counts, select(prefix.counts, both, next.elements), prefix.elements),
            prefix.counts && next.counts ? builder.either(prefix.counts, next.counts) : Value()};
  }

  Elements select(Value condition, Elements a, const Elements &b) {
    if (condition)
      for (auto [chosen, other] : llvm::zip(a, b))
        chosen = builder.select(condition, chosen, other);
    return a;
  }

  /// As a tree, which is both quicker and more accurate than a chain.
  Elements fold(ArrayRef<Candidate> candidates) {
    if (candidates.size() == 1)
      return candidates.front().elements;
    size_t half = (candidates.size() + 1) / 2;
    Elements low = fold(candidates.take_front(half)), high = fold(candidates.drop_front(half));
    Elements both = collective.isReverse() ? collective.combine(builder, high, low)
                                           : collective.combine(builder, low, high);
    return select(candidates[half].counts, both, low);
  }

  Partials foldEach(const std::map<int64_t, Candidates> &gathered) {
    Partials folded;
    for (const auto &[reg, candidates] : gathered)
      folded[reg] = fold(candidates);
    return folded;
  }

  Value getDigit(const ExchangeStep &step) {
    return thread.getDigit(builder, step.place, step.digit.size);
  }

  /// Whether the partial result with one value of a step's digit has any element; null if all do.
  Value isInside(size_t number, int64_t reg, int64_t digit) {
    int axis = steps[number].digit.axis;
    int64_t room = collective.getShape()[axis] - digit * steps[number].digit.stride -
                   layout.locate(reg, 0, static_cast<int>(collective.getShape().size()))[axis];
    auto later = llvm::make_filter_range(
        ArrayRef(steps).drop_front(number + 1), [&](const ExchangeStep &step) {
          return step.medium != ExchangeStep::Registers && step.digit.axis == axis;
        });
    int64_t furthest = 0;
    for (const ExchangeStep &step : later)
      furthest += (step.digit.size - 1) * step.digit.stride;
    if (digit == 0 || furthest < room)
      return nullptr;
    Value offset = builder.constant(0);
    for (const ExchangeStep &step : later)
      offset = builder.add(builder.mul(getDigit(step), step.digit.stride), offset);
    return builder.less(offset, builder.constant(room));
  }

  std::map<int64_t, Candidates> gather(size_t number, const Partials &partials) {
    const ExchangeStep &step = steps[number];
    Value firstRow = step.medium == ExchangeStep::Memory ? publish(step, partials) : Value();
    std::map<int64_t, Candidates> gathered;
    int64_t position = 0;
    for (const auto &[reg, own] : partials) {
      if (step.medium == ExchangeStep::Registers && reg / step.place % step.digit.size != 0)
        continue;
      Candidates &candidates = gathered[reg];
      for (int64_t digit = 0; digit < step.digit.size; ++digit)
        candidates.push_back({{}, isInside(number, reg, digit)});
      if (step.medium == ExchangeStep::Lanes)
        exchange(step, own, candidates);
      else if (step.medium == ExchangeStep::Memory)
        readRow(step, builder.add(firstRow, getRowOffset(step, position++)), candidates);
      else
        for (auto [digit, candidate] : llvm::enumerate(candidates))
          candidate.elements = partials.at(reg + static_cast<int64_t>(digit) * step.place);
    }
    return gathered;
  }

  bool isOrderFree(const Candidates &candidates) const {
    return collective.isCommutative() && !candidates.back().counts;
  }

  Elements shuffle(const Elements &own, int64_t flip) {
    return llvm::map_to_vector<2>(own, [&](Value value) -> Value {
      return ShuffleOp::create(builder, value.getType(), value, flip);
    });
  }

  void exchange(const ExchangeStep &step, const Elements &own, Candidates &candidates) {
    Elements other = shuffle(own, step.place);
    Value isLow = isOrderFree(candidates) ? Value() : builder.equal(getDigit(step), 0);
    candidates[0].elements = select(isLow, own, other);
    candidates[1].elements = select(isLow, other, own);
  }

  static int64_t getRowOffset(const ExchangeStep &step, int64_t position) {
    return step.stored.locate(position, 0, 2).front() * step.digit.size;
  }

  /// Stores the partial results, and waits for the others'. Returns where the first one's row is.
  Value publish(const ExchangeStep &step, const Partials &partials) {
    SmallVector<Value> origin = thread.locate(builder, step.stored, 2);
    Value row = builder.add(builder.mul(origin[0], step.digit.size), step.start);
    Value owns = thread.isOwner(builder, step.stored);
    GuardOp::create(builder, owns ? owns : builder.truth(true), ValueRange(), [&] {
      Value first = builder.add(row, origin[1]);
      int64_t position = 0;
      for (const auto &entry : partials) {
        Value place = builder.add(first, getRowOffset(step, position++));
        for (auto [element, scratch] : llvm::zip(entry.second, collective.scratch))
          memref::StoreOp::create(builder, element, scratch, place);
      }
      return SmallVector<Value>();
    });
    BarrierOp::create(builder);
    return row;
  }

  void readRow(const ExchangeStep &step, Value row, Candidates &candidates) {
    auto read = [&](Value column) {
      return llvm::map_to_vector<2>(collective.scratch, [&](Value scratch) -> Value {
        return memref::LoadOp::create(builder, scratch, builder.add(row, column));
      });
    };
    int64_t size = step.digit.size;
    ::tile::Digit lowest = step.stored.getThreadDigits().front();
    bool lanesShareRow = lowest.isCopies() && lowest.size % size == 0 &&
                         collective.op->getParentOfType<GroupOp>().getLanes() % size == 0;
    if (size < kFewestToShuffleAgain || !lanesShareRow || !isOrderFree(candidates)) {
      for (auto [column, candidate] : llvm::enumerate(candidates))
        candidate.elements = read(builder.constant(static_cast<int64_t>(column)));
      return;
    }
    Elements folded = read(thread.getDigit(builder, 1, size));
    for (int64_t flip = 1; flip < size; flip *= 2)
      folded = collective.combine(builder, folded, shuffle(folded, flip));
    candidates = {{folded}};
  }

  const Collective &collective;
  const ThisThread &thread;
  const Layout &layout;
  std::vector<ExchangeStep> steps;
  IndexBuilder builder;
};

} // namespace

bool isReadyToEmit(const Collective &collective) {
  auto allHave = [](ValueRange buffers, function_ref<Layout()> wanted) {
    return llvm::all_of(buffers,
                        [](Value buffer) {
                          return buffer.getDefiningOp<AllocOp>().getLayout().has_value();
                        }) &&
           llvm::all_of(buffers, [&](Value buffer) { return getLayout(buffer) == wanted(); });
  };
  auto ofSources = [&] { return getLayout(collective.sources.front()); };
  if (collective.targets.empty() || !allHave(collective.sources, ofSources) ||
      !allHave(collective.targets, [&] { return ofSources().project(collective.getKeptAxes()); }))
    return false;
  int64_t needed = planExchange(collective).scratchElements;
  if (needed == 0 || collective.scratch.empty())
    return needed == 0 && collective.scratch.empty();
  return llvm::equal(collective.scratch, collective.sources, [&](Value scratch, Value source) {
    return scratch.getDefiningOp<AllocOp>().getSpace() == Space::Shared &&
           scratch.getType() == MemRefType::get(needed, getElementTypeOrSelf(source));
  });
}

void emitCollective(const Collective &collective, const ThisThread &thread, bool joinsLanes) {
  Emitter(collective, thread, joinsLanes).emit();
}

} // namespace mlir::tilec
