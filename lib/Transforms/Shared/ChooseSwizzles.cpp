// Runs a warp through each shared buffer's accesses, and gives the buffer the swizzle under which
// they take the fewest passes through the banks.
//
// Any swizzle is right, so the count need only be a good guess: it samples a few registers of the
// first warp, and takes whatever all threads share, but is not a constant, for zero.

#include "tile/Analysis/Accesses.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Remarks.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

namespace mlir::tilec {
#define GEN_PASS_DEF_CHOOSESWIZZLESPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

using ::tile::SharedLayout;

constexpr int64_t kBankBytes = 4;
constexpr int64_t kBanks = SharedLayout::kLineBytes / kBankBytes;
constexpr int64_t kMostSamples = 4;
/// Guesses at how often a loop of unknown length repeats, and how many tiles are tails.
constexpr double kUnknownTrips = 8, kTailShare = 1.0 / 16;
/// A swizzle costs arithmetic, so it may leave at most this share of the passes.
constexpr double kMostPassesLeft = 0.9;
/// Keeps a very long chain of ops from exhausting the stack.
constexpr unsigned kMaxDepth = 64;

/// One instruction of a warp.
struct Request {
  static constexpr int64_t kIdle = -1;

  int64_t bytes;
  /// For each lane, before any swizzle.
  std::vector<int64_t> offsets;

  auto operator<=>(const Request &) const = default;
};

/// How often each request is made.
using Traffic = std::map<Request, double>;

struct Passes {
  double taken = 0;
  /// What they would be with no conflicts.
  double fewest = 0;
};

/// Lanes are served a line's worth at a time. Those that want the same word share a pass.
Passes countPasses(const Traffic &traffic, SharedLayout layout) {
  Passes passes;
  for (const auto &[request, weight] : traffic) {
    size_t together = SharedLayout::kLineBytes / std::max(request.bytes, kBankBytes);
    for (size_t first = 0; first < request.offsets.size(); first += together) {
      SmallVector<int64_t, kWarpSize> words;
      std::array<int, kBanks> wanted = {};
      for (int64_t offset : ArrayRef(request.offsets).drop_front(first).take_front(together)) {
        int64_t word = layout.swizzle(offset) / kBankBytes;
        if (offset == Request::kIdle || llvm::is_contained(words, word))
          continue;
        // Wide accesses are aligned, so two meet in all of their banks or in none.
        words.push_back(word);
        ++wanted[word % kBanks];
      }
      passes.taken += weight * *llvm::max_element(wanted);
      passes.fewest += words.empty() ? 0 : weight;
    }
  }
  return passes;
}

/// Integers are taken to be small and not negative, as indices into a buffer are.
std::optional<uint64_t> calculate(Operation *op, ArrayRef<uint64_t> operands) {
  using Result = std::optional<uint64_t>;
  uint64_t a = operands.front(), b = operands.back();
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp,
            arith::TruncIOp, RotateOp>([&](auto) { return a; })
      .Case([&](arith::AddIOp) { return a + b; })
      .Case([&](arith::SubIOp) { return a - b; })
      .Case([&](arith::MulIOp) { return a * b; })
      .Case([&](arith::AndIOp) { return a & b; })
      .Case([&](arith::OrIOp) { return a | b; })
      .Case([&](arith::XOrIOp) { return a ^ b; })
      .Case([&](arith::ShLIOp) { return a << b % 64; })
      .Case<arith::ShRUIOp, arith::ShRSIOp>([&](auto) { return a >> b % 64; })
      .Case<arith::MinUIOp, arith::MinSIOp>([&](auto) { return std::min(a, b); })
      .Case<arith::MaxUIOp, arith::MaxSIOp>([&](auto) { return std::max(a, b); })
      .Case<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp>(
          [&](auto) { return b ? Result(a / b) : std::nullopt; })
      .Case<arith::RemUIOp, arith::RemSIOp>([&](auto) { return b ? Result(a % b) : std::nullopt; })
      .Default(std::nullopt);
}

/// The integers of one iteration of a block-wide loop, on the first trip of the loops inside it.
class Iteration {
public:
  Iteration(ParallelOp loop, ArrayRef<int64_t> coordinates) : loop(loop) {
    for (auto [index, coordinate] : llvm::zip_equal(loop.getIndices(), coordinates))
      values[index] = coordinate;
  }

  /// Nothing if it depends on data.
  std::optional<uint64_t> get(Value value, unsigned depth = 0) {
    if (auto known = values.find(value); known != values.end())
      return known->second;
    std::optional<uint64_t> number = depth < kMaxDepth ? evaluate(value, depth + 1) : std::nullopt;
    return values[value] = number;
  }

private:
  std::optional<uint64_t> evaluate(Value value, unsigned depth) {
    if (std::optional<int64_t> constant = getConstantIntValue(value))
      return *constant;
    if (scf::ForOp serial = scf::getForInductionVarOwner(value))
      return get(serial.getLowerBound(), depth);
    Operation *op = value.getDefiningOp();
    if (!op || isDefinedOutside(value, loop))
      return 0;
    SmallVector<uint64_t, 2> operands;
    for (Value operand : op->getOperands()) {
      std::optional<uint64_t> number = get(operand, depth);
      if (!number)
        return std::nullopt;
      operands.push_back(*number);
    }
    return operands.empty() ? std::nullopt : calculate(op, operands);
  }

  ParallelOp loop;
  llvm::SmallDenseMap<Value, std::optional<uint64_t>, 8> values;
};

/// The byte of the buffer at which a register's iteration makes the access, if that is known.
int64_t findOffset(const Access &access, ParallelOp loop, int64_t reg, int64_t thread) {
  SmallVector<int64_t> extents = loop.getShape(), element;
  std::vector<int64_t> coordinates =
      loop.getLayoutAttr().getValue().locate(reg, thread, static_cast<int>(extents.size()));
  if (!llvm::all_of_zip(coordinates, extents, std::less<>()))
    return Request::kIdle;
  Iteration iteration(loop, coordinates);
  ArrayRef<int64_t> shape = access.getBuffer().getType().getShape();
  for (auto [index, extent] : llvm::zip_equal(access.indices, shape)) {
    std::optional<uint64_t> number = iteration.get(index);
    if (!number || std::cmp_greater_equal(*number, extent))
      return Request::kIdle;
    element.push_back(static_cast<int64_t>(*number));
  }
  return SharedLayout().locate(element, shape, access.getElementBytes());
}

/// How often a block runs the op for each register.
double countRuns(Operation *op) {
  double runs = 1;
  for (; !isa<GroupOp>(op); op = op->getParentOp()) {
    if (auto serial = dyn_cast<scf::ForOp>(op)) {
      std::optional<APInt> trips = serial.getStaticTripCount();
      runs *= trips ? trips->roundToDouble() : kUnknownTrips;
    } else if (auto loop = dyn_cast<ParallelOp>(op); loop && loop.isBlockWide()) {
      runs *= loop.getTail() ? kTailShare : 1;
    } else if (isa<scf::WhileOp, ParallelOp>(op)) {
      runs *= kUnknownTrips;
    }
  }
  return runs;
}

void addRequests(const Access &access, ParallelOp loop, IndexFacts &facts, int64_t threads,
                 Traffic &traffic) {
  const ::tile::Layout &layout = loop.getLayoutAttr().getValue();
  int64_t run = layout.getVector().size;
  int64_t width = std::min(run & -run, kVectorBytes / access.getElementBytes());
  LaneAnalysis lanes(loop, facts, layout.getVector().axis, width);
  if (width > 1 && !findVectorObstacle(access, lanes, Masks::Respected).empty())
    width = 1;
  int64_t count = layout.getNumRegisters() / width, samples = std::min(count, kMostSamples);
  double weight = countRuns(access.op) * static_cast<double>(count) / static_cast<double>(samples);
  for (int64_t sample = 0; sample < samples; ++sample) {
    // The step is odd, so that the low digits vary too.
    int64_t reg = sample * (count / samples | 1) % count * width;
    Request request = {width * access.getElementBytes(), {}};
    for (int64_t thread = 0; thread < std::min(threads, kWarpSize); ++thread)
      request.offsets.push_back(findOffset(access, loop, reg, thread));
    traffic[request] += weight;
  }
}

/// Of swizzles that do equally well, the one that flips fewest bits has the fewest addresses.
void choose(AllocOp buffer, const Traffic &traffic) {
  Passes plain = countPasses(traffic, {});
  if (plain.taken * kMostPassesLeft <= plain.fewest)
    return;
  SharedLayout best;
  double least = plain.taken * kMostPassesLeft;
  for (int bits = 1; bits <= 3; ++bits)
    for (int shift = bits; SharedLayout::kChunkBytes << shift < getBufferBytes(buffer); ++shift) {
      SharedLayout candidate = {0, bits, shift};
      if (double taken = countPasses(traffic, candidate).taken; taken < least) {
        best = candidate;
        least = taken;
      }
    }

  auto options = remark::RemarkOpts::name("swizzle").category("tile");
  StringRef name = buffer.getLabel().value_or("a tile");
  if (best.bits == 0) {
    remark::missed(buffer.getLoc(), options) << remark::add(
        "an access to {0} takes {1:f1} passes through the banks, and no swizzle helps", name,
        plain.taken / plain.fewest);
    return;
  }
  buffer.setSwizzleAttr(
      SharedLayoutAttr::get(buffer.getContext(), best.panel, best.bits, best.shift));
  remark::passed(buffer.getLoc(), options) << remark::add(
      "{0} is swizzled, so an access takes {1:f1} passes through the banks, not {2:f1}", name,
      least / plain.fewest, plain.taken / plain.fewest);
}

bool isFreeToSwizzle(AllocOp buffer) {
  return buffer.getSpace() == Space::Shared && !buffer.getSwizzle() &&
         getBufferBytes(buffer) >= kMinSwizzledBytes &&
         llvm::all_of(buffer->getUsers(), [](Operation *user) { return Access::of(user); });
}

void chooseSwizzles(GroupOp group) {
  llvm::MapVector<AllocOp, Traffic> candidates;
  group.walk([&](AllocOp buffer) {
    if (isFreeToSwizzle(buffer))
      candidates[buffer] = {};
  });
  // Outside the loops, all threads want the same element.
  for (ParallelOp loop : collectBlockWideLoops(group)) {
    SmallVector<Access> accesses = collectAccesses(loop);
    llvm::erase_if(accesses,
                   [&](Access access) { return !candidates.contains(access.getBuffer()); });
    if (accesses.empty() || !loop.getLayout())
      continue;
    IndexFacts facts(loop);
    for (const Access &access : accesses)
      addRequests(access, loop, facts, group.getThreads(), candidates[access.getBuffer()]);
  }
  for (auto &[buffer, traffic] : candidates)
    choose(buffer, traffic);
}

struct ChooseSwizzlesPass : impl::ChooseSwizzlesPassBase<ChooseSwizzlesPass> {
  void runOnOperation() override { getOperation().walk(chooseSwizzles); }
};

} // namespace
} // namespace mlir::tilec
