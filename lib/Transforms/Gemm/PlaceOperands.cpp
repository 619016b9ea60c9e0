// Gives each product its unit, and its three buffers the form that the unit needs.
//
//     %a = tile.alloc fragment : memref<64x32xf16>
//     %c = tile.alloc fragment : memref<64x64xf32>
//     tile.gemm %a[%c0, %c0], ... into %c
//
// becomes
//
//     %a = tile.alloc shared swizzle<panel = 32, bits = 2, shift = 3> : memref<64x32xf16>
//     %c = tile.alloc fragment layout<...> : memref<64x64xf32>
//     tile.gemm %a[%c0, %c0], ... into %c on warpgroups
//
// A buffer changes in place wherever it can, so that the kernel's own loops fill it. Otherwise the
// product works on a copy, which is padded with zeros.

#include "../Layouts/Staging.h"
#include "Orientation.h"
#include "Slices.h"
#include "Units.h"
#include "Unpacking.h"
#include "tile/Analysis/Fragments.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Remarks.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_PLACEOPERANDSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

using ::tile::Layout;
using ::tile::SharedLayout;

/// A power of two, up to the elements of a line, that divides an integer.
int64_t findDivisor(Value value, unsigned depth = 8) {
  constexpr int64_t kMost = SharedLayout::kLineBytes;
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return std::gcd(*constant % kMost, kMost);
  if (depth-- == 0)
    return 1;
  if (scf::ForOp serial = scf::getForInductionVarOwner(value))
    return std::min(findDivisor(serial.getLowerBound(), depth),
                    findDivisor(serial.getStep(), depth));
  Operation *op = value.getDefiningOp();
  auto ofOperand = [&](unsigned number) { return findDivisor(op->getOperand(number), depth); };
  if (isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp>(op))
    return ofOperand(0);
  if (isa_and_present<arith::MulIOp>(op))
    return std::min(ofOperand(0) * ofOperand(1), kMost);
  return isa_and_present<arith::AddIOp, arith::SubIOp>(op) ? std::min(ofOperand(0), ofOperand(1))
                                                           : 1;
}

/// What a unit asks of an operand in shared memory, for the two axes in the buffer's order.
struct Needs {
  /// The elements that it reads.
  std::array<int64_t, 2> sizes;
  /// The origin and the buffer's extents are multiples of these.
  std::array<int64_t, 2> multiples = {1, 1};
  /// The panels' width divides this.
  int64_t panelBytes = SharedLayout::kLineBytes;

  explicit Needs(Operand operand) {
    Unit unit = Unit::of(operand.gemm);
    int64_t step = unit.getStep(operand.gemm), bytes = operand.getElementBytes();
    sizes =
        operand.orient(getReach(getAccumulatorLayout(operand.gemm), operand.axis),
                       llvm::divideCeilSigned(operand.gemm.getDepthAttr().getInt(), step) * step);
    if (unit.kind == MatrixUnit::Threads)
      multiples[1] = operand.isAcross() ? getRun(operand) : step;
    else if (unit.kind == MatrixUnit::Warps)
      multiples[1] = kVectorBytes / bytes;
    else
      multiples = {kMatrixRows, 2 * kVectorBytes / bytes};
    // Each instruction of a warpgroup starts on a panel.
    if (std::optional<Tiling> tiling = Tiling::of(operand.gemm);
        tiling && unit.kind == MatrixUnit::Warpgroups && operand.isAcross() && operand.axis == 1)
      panelBytes = tiling->tilesAcross * kMatrixRows * bytes;
  }
};

/// What the width of the buffer's panels must divide, if the unit can read the operand in place.
std::optional<int64_t> findPanelBytes(Operand operand) {
  Needs needs(operand);
  if ((operand.isAcross() && !mayLieAcross(operand)) ||
      needs.sizes != operand.orient(operand.getExtent(), operand.gemm.getDepthAttr().getInt()))
    return std::nullopt;
  ArrayRef<int64_t> shape = operand.getBuffer().getType().getShape();
  SmallVector<Value> origin = operand.getOrigin();
  SmallVector<int64_t> sizes(shape.size() - 2, 1), multiples = sizes;
  llvm::append_range(sizes, needs.sizes);
  llvm::append_range(multiples, needs.multiples);
  IndexFacts facts(operand.gemm);
  for (auto [start, size, multiple, extent] : llvm::zip_equal(origin, sizes, multiples, shape))
    if (extent % multiple != 0 || findDivisor(start) % multiple != 0 ||
        !facts.provesAtLeast(Quantity::of(start), 0) ||
        !facts.provesAtMost(Quantity::of(start), extent - size))
      return std::nullopt;
  if (operand.gemm.getUnit() == MatrixUnit::Warpgroups && operand.isAcross())
    return std::gcd(needs.panelBytes, findDivisor(origin.back()) * operand.getElementBytes());
  return needs.panelBytes;
}

void swizzle(AllocOp buffer, int64_t panelBytes) {
  Type element = buffer.getType().getElementType();
  int64_t rowBytes = buffer.getType().getShape().back() * getElementBytes(element);
  buffer.setSpace(Space::Shared);
  buffer.setSwizzleAttr(getPanelSwizzle(element, std::gcd(rowBytes, panelBytes)));
}

StringAttr nameCopy(AllocOp given) {
  return StringAttr::get(given.getContext(), "a copy of " + given.getLabel().value_or("a tile"));
}

void useCopy(Operand operand) {
  IndexBuilder builder(operand.gemm);
  AllocOp given = operand.getBuffer();
  Type element = operand.getElementType();
  int64_t depth = operand.gemm.getDepthAttr().getInt();
  std::array<int64_t, 2> sizes = operand.orient(operand.getExtent(), depth);
  bool turns = operand.isAcross() && !mayLieAcross(operand);

  ParallelOp loop = builder.enterLoop(sizes);
  SmallVector<Value> at(loop.getIndices());
  std::array<Value, 2> own = operand.orient(at[0], at[1]);
  Value loaded =
      memref::LoadOp::create(builder, given, operand.locate(builder, {own[0]}, {own[1]}));

  builder.setInsertionPoint(loop);
  Value zero = builder.constant(0);
  operand.assign(given, {zero, zero}, operand.isAcross() && !turns);
  Needs needs(operand);
  auto copy = AllocOp::create(builder, MemRefType::get(needs.sizes, element), Space::Shared,
                              nameCopy(given));
  swizzle(copy, needs.panelBytes);
  operand.getUse().set(copy);
  builder.setInsertionPointAfterValue(loaded);
  memref::StoreOp::create(builder, loaded, copy, operand.orient(own[0], own[1]));

  sizes = operand.orient(operand.getExtent(), depth);
  if (sizes != needs.sizes) {
    builder.setInsertionPoint(operand.gemm);
    ValueRange padded = builder.enterLoop(needs.sizes).getIndices();
    Value inside = builder.both(builder.less(padded[0], builder.constant(sizes[0])),
                                builder.less(padded[1], builder.constant(sizes[1])));
    builder.setInsertionPointToStart(
        GuardOp::create(builder, builder.negate(inside), ValueRange()).getBody());
    memref::StoreOp::create(builder, builder.zero(element), copy, padded);
  }
  remark::missed(operand.gemm.getLoc(), remark::RemarkOpts::name("gemm").category("tile"))
      << remark::add("this product reads {0} from a copy of {1} x {2}, as it cannot where it is",
                     given.getLabel().value_or("an operand"), needs.sizes[0], needs.sizes[1]);
}

/// Every 8-bit float is an f16.
void useHalves(Operand operand) {
  IndexBuilder builder(operand.gemm);
  Value zero = builder.constant(0);
  auto sizes = operand.orient(operand.getExtent(), operand.gemm.getDepthAttr().getInt());
  Value halves = AllocOp::create(builder, MemRefType::get(sizes, builder.getF16Type()),
                                 Space::Shared, nameCopy(operand.getBuffer()));
  ValueRange at = builder.enterLoop(sizes).getIndices();
  auto [inExtent, inDepth] = operand.orient<Value>(at[0], at[1]);
  Value element = memref::LoadOp::create(builder, operand.getBuffer(),
                                         operand.locate(builder, {inExtent}, {inDepth}));
  memref::StoreOp::create(builder, arith::ExtFOp::create(builder, builder.getF16Type(), element),
                          halves, at);
  operand.assign(halves, {zero, zero}, operand.isAcross());
}

class Placer {
public:
  Placer(GroupOp group, const ::tile::Architecture &arch) : group(group), arch(arch) {
    group.walk([&](GemmOp gemm) {
      if (!gemm.getUnit())
        gemms.insert(gemm);
      computed.insert(gemm.getC());
    });
  }

  void run() {
    if (gemms.empty())
      return;
    for (GemmOp gemm : gemms)
      prepareUnpacking(gemm);
    findComputed();
    for (GemmOp gemm : gemms)
      chooseUnit(gemm);
    bool isChained = llvm::any_of(gemms, [&](GemmOp gemm) { return maySkipMemory(gemm); });
    // Whether an operand can stay in registers depends on the tiling, and the blocks of threads
    // depend on which way the operands lie.
    for (GemmOp gemm : gemms)
      if (std::optional<Tiling> tiling =
              chooseTiling(gemm, isChained || unpackings.contains(gemm))) {
        placeAccumulator(gemm, tiling->getLayout());
        if (tiling->warpsAcross != 1)
          continue;
        if (auto unpacking = unpackings.find(gemm); unpacking != unpackings.end()) {
          unpacking->second.keepInRegisters(*tiling);
          AllocOp unpacked = Operand::a(gemm).getBuffer();
          inRegisters.insert(unpacked);
          remark::passed(gemm.getLoc(), remark::RemarkOpts::name("gemm").category("tile"))
              << remark::add("{0} is unpacked in the registers that this product reads",
                             unpacked.getLabel().value_or("an operand"));
        } else if (maySkipMemory(gemm)) {
          keepInRegisters(Operand::a(gemm), *tiling);
        }
      }
    llvm::MapVector<AllocOp, SmallVector<Operand>> uses;
    for (GemmOp gemm : gemms)
      for (Operand operand : Operand::both(gemm))
        if (!inRegisters.contains(operand.getBuffer()))
          uses[operand.getBuffer()].push_back(operand);
    for (auto &[buffer, operands] : uses)
      if (mayChange(buffer))
        orient(buffer, operands);
    for (GemmOp gemm : gemms)
      if (gemm.getUnit() == MatrixUnit::Threads) {
        LayoutAttr given = gemm.getC().getDefiningOp<AllocOp>().getLayoutAttr();
        placeAccumulator(gemm, given && given.getValue().getNumThreads() <= group.getThreads()
                                   ? given.getValue()
                                   : chooseBlocksOfThreads(gemm, group.getThreads()));
      }
    for (auto &[buffer, operands] : uses)
      placeInShared(buffer, operands);
    for (GemmOp gemm : gemms)
      gemm.setDepth(llvm::alignTo(gemm.getDepth(), Unit::of(gemm).getStep(gemm)));
  }

private:
  void prepareUnpacking(GemmOp gemm) {
    SmallVector<Unpacking, 2> found;
    for (Operand operand : Operand::both(gemm))
      if (std::optional<Unpacking> unpacking = Unpacking::of(operand)) {
        unpacking->readFromShared();
        found.push_back(*unpacking);
      }
    if (!found.empty() &&
        Unit::choose(gemm, group.getThreads(), arch).kind != MatrixUnit::Threads &&
        found.front().makeFirstOperand(group.getThreads()))
      unpackings.try_emplace(gemm, found.front());
  }

  /// Finds the fragments that are made from accumulators.
  void findComputed() {
    for (ParallelOp loop : collectBlockWideLoops(group)) {
      SmallVector<Access> accesses = collectAccesses(loop);
      if (llvm::any_of(accesses, [&](Access access) {
            return !access.isStore() && computed.contains(access.memory);
          }))
        for (const Access &access : accesses)
          if (access.isStore() && access.isToFragment())
            computed.insert(access.memory);
    }
  }

  void chooseUnit(GemmOp gemm) {
    Unit unit = Unit::choose(gemm, group.getThreads(), arch);
    gemm.setUnit(unit.kind);
    gemm.setNarrow(unit.isNarrow);
    if (unit.kind == MatrixUnit::Warps && Operand::a(gemm).getElementType().isFloat(8) &&
        !(arch.multipliesFloat8() && getElementTypeOrSelf(gemm.getC()).isF32()))
      llvm::for_each(Operand::both(gemm), useHalves);
    auto options = remark::RemarkOpts::name("gemm").category("tile");
    if (unit.kind == MatrixUnit::Warpgroups)
      remark::passed(gemm.getLoc(), options)
          << remark::add("this product runs on the tensor cores, by warpgroups");
    else if (unit.kind == MatrixUnit::Warps)
      remark::passed(gemm.getLoc(), options) << remark::add(
          "this product runs on the tensor cores, by warps, since {0}", unit.obstacle);
    else
      remark::missed(gemm.getLoc(), options)
          << remark::add("this product runs without tensor cores, since {0}", unit.obstacle);
  }

  std::optional<Tiling> chooseTiling(GemmOp gemm, bool wholeRows) {
    if (gemm.getUnit() == MatrixUnit::Threads)
      return std::nullopt;
    return Tiling::choose(gemm, Unit::of(gemm), group.getThreads(), wholeRows);
  }

  /// Whether `a` is the whole of a fragment that is likely to be in the right threads already.
  bool maySkipMemory(GemmOp gemm) {
    Operand a = Operand::a(gemm);
    int64_t depth = gemm.getDepthAttr().getInt();
    return gemm.getUnit() != MatrixUnit::Threads && computed.contains(gemm.getA()) &&
           a.getBuffer().getSpace() == Space::Fragment && a.getElementBytes() == 2 &&
           !a.isAcross() && depth % Unit::of(gemm).getStep(gemm) == 0 &&
           gemm.getA().getType().getShape() == ArrayRef<int64_t>{a.getExtent(), depth} &&
           llvm::all_of(gemm.getAOrigin(), [](Value start) { return isZeroInteger(start); });
  }

  /// The copy costs nothing if inference gives the fragment the same layout.
  void keepInRegisters(Operand a, const Tiling &tiling) {
    IndexBuilder builder(a.gemm);
    AllocOp own = allocateLike(builder, a.getBuffer(),
                               tiling.getOperandLayout(a.gemm.getDepthAttr().getInt()));
    copyBuffer(builder, a.getBuffer(), own);
    a.getUse().set(own);
    inRegisters.insert(own);
  }

  static AllocOp allocateLike(IndexBuilder &builder, AllocOp given, const Layout &layout) {
    auto own = AllocOp::create(builder, given.getType(), Space::Fragment, given.getLabelAttr());
    own.setLayoutAttr(builder.getAttr<LayoutAttr>(layout));
    return own;
  }

  static void placeAccumulator(GemmOp gemm, const Layout &layout) {
    auto given = gemm.getC().getDefiningOp<AllocOp>();
    IndexBuilder builder(gemm);
    auto wanted = builder.getAttr<LayoutAttr>(layout);
    if (given.getSpace() == Space::Fragment &&
        (!given.getLayout() || given.getLayoutAttr() == wanted) &&
        llvm::all_of(given->getUsers(), isDirectUse))
      return given.setLayoutAttr(wanted);
    AllocOp own = allocateLike(builder, given, layout);
    copyBuffer(builder, given, own);
    gemm.getCMutable().set(own);
    builder.setInsertionPointAfter(gemm);
    copyBuffer(builder, own, given);
  }

  /// Whether the buffer is only accessed, and read by the products that are being placed.
  bool mayChange(AllocOp buffer) const {
    return !buffer.getLayout() && !buffer.getOffset() &&
           llvm::all_of(buffer->getUsers(), [&](Operation *user) {
             auto gemm = dyn_cast<GemmOp>(user);
             return gemm ? gemms.contains(gemm) && gemm.getC() != buffer.getResult()
                         : Access::of(user).has_value();
           });
  }

  void placeInShared(AllocOp buffer, ArrayRef<Operand> operands) const {
    bool isFree = mayChange(buffer);
    int64_t common = 0;
    for (Operand operand : operands)
      if (std::optional<int64_t> bytes = isFree ? findPanelBytes(operand) : std::nullopt)
        common = std::gcd(common, *bytes);
      else
        useCopy(operand);
    if (common != 0)
      swizzle(buffer, common);
  }

  GroupOp group;
  const ::tile::Architecture &arch;
  llvm::SetVector<GemmOp> gemms;
  DenseSet<Value> computed;
  DenseSet<Operation *> inRegisters;
  /// By product, the loop that can unpack `a` in registers.
  DenseMap<Operation *, Unpacking> unpackings;
};

struct PlaceOperandsPass : impl::PlaceOperandsPassBase<PlaceOperandsPass> {
  using Base::Base;

  void runOnOperation() override {
    const ::tile::Architecture *target = findArchitectureOrReport(getOperation(), arch);
    if (!target)
      return signalPassFailure();
    getOperation().walk([&](GroupOp group) {
      if (group.getDistributed())
        return;
      llvm::for_each(collectBlockWideLoops(group), widenToAccumulator);
      Placer(group, *target).run();
    });
  }
};

} // namespace
} // namespace mlir::tilec
