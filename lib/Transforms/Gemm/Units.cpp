#include "Units.h"

#include "Operand.h"
#include "tile/Analysis/Accesses.h"
#include "tile/Target/Registers.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::tilec {
namespace {

using ::tile::Architecture;
using ::tile::Layout;

constexpr int64_t kWarpsOfGroup = kWarpgroupSize / kWarpSize;
/// One instruction of a warpgroup makes 64 rows of at most 256 columns.
constexpr int64_t kMostTilesAcross = 32;
/// With no more rows than this, at least half of a warpgroup's work would be padding.
constexpr int64_t kTooFewRows = 32;
constexpr int64_t kMostWarpgroups = 4;
/// The bytes of an accumulator that a thread should hold, with and without tensor cores.
constexpr int64_t kTensorCoreShare = 512, kThreadShare = 256;
/// A thread's block is made of runs this long, and one step over it has at most so many products.
constexpr int64_t kRunElements = 4, kMostStepProducts = 256;

ArrayRef<int64_t> getShape(GemmOp gemm) { return gemm.getC().getType().getShape(); }

/// The registers that a thread may have, if a producer hands its own over.
int64_t getRegisterLimit(int64_t threads) {
  return ::tile::RegisterPool{std::max<int64_t>(threads / kWarpgroupSize, 1), 1}.countGranted(
      ::tile::kFewestThreadRegisters);
}

/// `ptxas` refuses an instruction that does not fit the registers which a thread starts with,
/// whatever a producer hands over later.
bool fitsRegisters(const Tiling &tiling, int64_t threads) {
  int64_t atLaunch = ::tile::RegisterPool{threads / kWarpgroupSize, 1}.countAtLaunch();
  return tiling.getRegisters() + kSpareRegisters <= getRegisterLimit(threads) &&
         tiling.getRegisters() / tiling.tilesDown + kSpareRegisters <= atLaunch;
}

/// Why no thread count lets any tensor core of the architecture compute it; empty if one does.
std::string findTensorCoreObstacle(GemmOp gemm, const Architecture &arch) {
  Type element = Operand::a(gemm).getElementType();
  if (element.isF32() && !gemm.getTf32())
    return "tensor cores have no exact f32";
  if (llvm::is_contained(getShape(gemm), 1))
    return "its result is a single row or column";
  if (!arch.multipliesOnWarps() ||
      !(element.isF16() || getElementBytes(element) == 1 || arch.multipliesWide()))
    return llvm::formatv("{0} has no suitable tensor cores for {1}", arch.name, element);
  return "";
}

std::string findWarpgroupObstacle(GemmOp gemm, int64_t threads, const Architecture &arch) {
  if (!arch.multipliesOnWarpgroups())
    return llvm::formatv("{0} has no products on warpgroups", arch.name);
  if (Operand::a(gemm).getElementType().isF64())
    return "warpgroups have no f64";
  // Warps have no 8-bit floats there, so padding is the lesser evil.
  if (getShape(gemm)[0] <= kTooFewRows && !Operand::a(gemm).getElementType().isFloat(8))
    return llvm::formatv("a warpgroup makes 64 rows, and it has {0}", getShape(gemm)[0]);
  if (threads % kWarpgroupSize != 0)
    return llvm::formatv("{0} threads are not whole warpgroups", threads);
  if (!Tiling::choose(gemm, {MatrixUnit::Warpgroups}, threads))
    return llvm::formatv("its accumulator does not fit the registers of {0} threads", threads);
  return "";
}

SmallVector<Tiling> listTilings(GemmOp gemm, const Unit &unit, int64_t threads) {
  Type element = Operand::a(gemm).getElementType();
  int64_t height = element.isF64() || (unit.isNarrow && element.isInteger(8)) ? 8 : 16;
  bool isGrouped = unit.kind == MatrixUnit::Warpgroups;
  // A warpgroup's columns are whole panels, of 32 bytes or more.
  int64_t together = isGrouped ? kWarpsOfGroup : 1, pair = isGrouped ? 2 : 1;
  int64_t warps = threads % (together * kWarpSize) == 0 ? threads / kWarpSize : 0;
  SmallVector<Tiling> tilings;
  for (int64_t down = together; down <= warps; down += together)
    for (int64_t across = 1; down * across <= warps; ++across) {
      Tiling tiling = {
          height, down, across, llvm::divideCeilSigned(getShape(gemm)[0], height * down),
          llvm::divideCeilSigned(getShape(gemm)[1], kMatrixRows * across * pair) * pair};
      if (!isGrouped || (tiling.tilesAcross <= kMostTilesAcross && fitsRegisters(tiling, threads)))
        tilings.push_back(tiling);
    }
  return tilings;
}

/// The fewest threads, from `least` on, whose registers hold all the accumulators with ease, or
/// else those that come closest. Nothing if some product fits no warpgroups.
std::optional<int64_t> chooseWarpgroupThreads(ArrayRef<GemmOp> gemms, int64_t least) {
  std::optional<int64_t> best;
  int64_t leastExcess = INT64_MAX;
  for (int64_t threads = least; threads <= kMostWarpgroups * kWarpgroupSize;
       threads += kWarpgroupSize) {
    llvm::SmallDenseSet<Value> seen;
    int64_t total = 0, largest = 0;
    bool fits = true;
    for (GemmOp gemm : gemms) {
      std::optional<Tiling> tiling = Tiling::choose(gemm, {MatrixUnit::Warpgroups}, threads);
      fits &= tiling.has_value();
      if (tiling && seen.insert(gemm.getC()).second) {
        total += tiling->getRegisters();
        largest = std::max(largest, tiling->getRegisters());
      }
    }
    int64_t excess = std::max({total + kSpareRegisters - getRegisterLimit(threads),
                               largest - kTensorCoreShare / 4, int64_t{0}});
    if (fits && excess < leastExcess)
      std::tie(best, leastExcess) = std::pair(threads, excess);
  }
  return best;
}

} // namespace

int64_t getMatrixColumns(Type element) {
  return element.isF64() ? 4 : kVectorBytes / getElementBytes(element);
}

Unit Unit::choose(GemmOp gemm, int64_t threads, const Architecture &arch) {
  if (std::string obstacle = findTensorCoreObstacle(gemm, arch); !obstacle.empty())
    return {MatrixUnit::Threads, false, obstacle};
  std::string toWarpgroups = findWarpgroupObstacle(gemm, threads, arch);
  if (toWarpgroups.empty())
    return {MatrixUnit::Warpgroups};
  if (threads % kWarpSize != 0)
    return {MatrixUnit::Threads, false, llvm::formatv("{0} threads are not whole warps", threads)};
  return {MatrixUnit::Warps, !arch.multipliesWide(), toWarpgroups};
}

int64_t Unit::getStep(GemmOp gemm) const {
  Type element = Operand::a(gemm).getElementType();
  if (kind != MatrixUnit::Threads)
    return getMatrixColumns(element) * countMatricesDeep(element);
  int64_t registers = getAccumulatorLayout(gemm).getNumRegisters();
  auto affordable = llvm::bit_floor<uint64_t>(std::max<int64_t>(kMostStepProducts / registers, 1));
  return std::gcd(
      std::min(kVectorBytes / getElementBytes(element), static_cast<int64_t>(affordable)),
      gemm.getDepthAttr().getInt());
}

std::optional<Tiling> Tiling::choose(GemmOp gemm, const Unit &unit, int64_t threads,
                                     bool wholeRows) {
  // Warpgroups are fastest with many columns, and warps load least for a square.
  bool prefersWide = wholeRows || unit.kind == MatrixUnit::Warpgroups;
  auto getCost = [&](const Tiling &tiling) {
    int64_t loaded = tiling.tilesDown * tiling.height + tiling.tilesAcross * kMatrixRows;
    return std::tuple(tiling.getRegisters(), tiling.getRows() * tiling.getColumns(),
                      prefersWide ? tiling.warpsAcross : loaded);
  };
  SmallVector<Tiling> tilings = listTilings(gemm, unit, threads);
  if (tilings.empty())
    return std::nullopt;
  return *std::ranges::min_element(tilings, {}, getCost);
}

std::optional<Tiling> Tiling::of(GemmOp gemm) {
  if (Unit unit = Unit::of(gemm); unit.kind != MatrixUnit::Threads)
    for (Tiling tiling : listTilings(gemm, unit, gemm->getParentOfType<GroupOp>().getThreads()))
      if (tiling.getLayout() == getAccumulatorLayout(gemm))
        return tiling;
  return std::nullopt;
}

Layout Tiling::getLayout() const {
  return {{{1, 2, 1},
           {0, height / kMatrixRows, kMatrixRows},
           {1, tilesAcross, kMatrixRows},
           {0, tilesDown, height * warpsDown}},
          {{1, 4, 2},
           {0, kMatrixRows, 1},
           {0, warpsDown, height},
           {1, warpsAcross, tilesAcross * kMatrixRows}}};
}

Layout Tiling::getOperandLayout(int64_t depth) const {
  return Tiling{height, warpsDown, 1, tilesDown, depth / kMatrixRows}.getLayout();
}

Layout chooseBlocksOfThreads(GemmOp gemm, int64_t threads) {
  ArrayRef<int64_t> shape = getShape(gemm);
  // A run is one load. Where memory runs along the depth, neighbouring threads take neighbouring
  // rows instead, which the swizzle keeps in different banks.
  auto getRun = [&](Operand operand) {
    int64_t run = std::min(kRunElements, kVectorBytes / operand.getElementBytes());
    bool isLarge = countElements(shape) >= threads * run * run;
    return operand.isAcross() && isLarge ? std::gcd(run, operand.getExtent()) : 1;
  };
  int64_t high = getRun(Operand::a(gemm)), wide = getRun(Operand::b(gemm));
  Layout best;
  std::tuple leastCost(INT64_MAX, INT64_MAX, INT64_MAX);
  for (int64_t across = std::min(threads, shape[1] / wide); across > 0; --across) {
    int64_t runsDown = llvm::divideCeilSigned(shape[0] / high, threads / across);
    int64_t runsAcross = llvm::divideCeilSigned(shape[1] / wide, across);
    int64_t down = llvm::divideCeilSigned(shape[0] / high, runsDown);
    std::tuple cost(runsDown * runsAcross, runsDown * down * runsAcross * across,
                    runsDown * high + runsAcross * wide);
    if (cost >= leastCost)
      continue;
    leastCost = cost;
    best = {
        {{1, wide, 1}, {1, runsAcross, wide * across}, {0, high, 1}, {0, runsDown, high * down}},
        {{1, across, wide}, {0, down, high}}};
  }
  return best;
}

std::optional<int64_t> chooseProductThreads(GridOp grid, int64_t hint, const Architecture &arch) {
  SmallVector<GemmOp> onWarpgroups;
  int64_t threads = 0, ofOthers = 0, rows = 0;
  grid.walk([&](GemmOp gemm) {
    bool hasTensorCores = findTensorCoreObstacle(gemm, arch).empty();
    int64_t elements = countElements(getShape(gemm));
    int64_t bytes =
        elements * std::max<int64_t>(getElementBytes(getElementTypeOrSelf(gemm.getC())), 4);
    // A small product still has operands to load, as long as each thread gets a part of it.
    int64_t wanted = std::max(bytes / (hasTensorCores ? kTensorCoreShare : kThreadShare),
                              std::min({hint, 2 * kDefaultThreads, elements / 4}));
    wanted = std::clamp<int64_t>(static_cast<int64_t>(llvm::PowerOf2Ceil(wanted)), kWarpSize,
                                 arch.maxThreadsPerBlock);
    threads = std::max(threads, wanted);
    if (hasTensorCores &&
        llvm::any_of(llvm::seq_inclusive<int64_t>(1, kMostWarpgroups), [&](int64_t count) {
          return findWarpgroupObstacle(gemm, count * kWarpgroupSize, arch).empty();
        })) {
      onWarpgroups.push_back(gemm);
      rows = std::max(rows, getShape(gemm)[0]);
    } else {
      ofOthers = std::max(ofOthers, wanted);
    }
  });
  if (threads == 0)
    return std::nullopt;
  if (onWarpgroups.empty())
    return threads;
  // The hint counts as far as there are tiles of 64 rows to share.
  int64_t sharing = std::min({hint, 2 * rows, 2 * kWarpgroupSize});
  // Between chained products the threads have work, which one warpgroup can do while another
  // multiplies. So each tile gets its own, as long as that leaves them enough registers.
  if (!llvm::all_equal(
          llvm::map_range(onWarpgroups, [](GemmOp gemm) -> Value { return gemm.getC(); })))
    sharing = rows == 3 * kWarpgroupSize / 2 ? 2 * rows : std::min(2 * rows, 2 * kWarpgroupSize);
  int64_t least = std::max({sharing, ofOthers, kWarpgroupSize});
  std::optional<int64_t> chosen =
      chooseWarpgroupThreads(onWarpgroups, least / kWarpgroupSize * kWarpgroupSize);
  // Two warpgroups can share three tiles only by columns, and then both read all of `a`.
  if (chosen == 2 * kWarpgroupSize && rows == 3 * kWarpgroupSize / 2 &&
      chooseWarpgroupThreads(onWarpgroups, 2 * rows) == 2 * rows)
    return 2 * rows;
  return chosen.value_or(threads);
}

} // namespace mlir::tilec
