// A tile of 16-bit floats that is widened as it is loaded takes twice the registers, from the load
// to its last use. If its largest or smallest element is sought first, that needs no widening.
//
//     tile.parallel { %x[%i] = extf(load) }
//     %m = tile.reduce max %x
//     tile.parallel { body(%x[%i], %m) }
//
// becomes
//
//     tile.parallel { %x[%i] = load }
//     %m = extf(tile.reduce max %x)
//     tile.parallel { body(extf(%x[%i]), %m) }

#include "../IndexBuilder.h"
#include "tile/Analysis/Fragments.h"
#include "tile/Analysis/Identities.h"
#include "tile/Target/Architecture.h"
#include "tile/Transforms/Passes.h"

#include "mlir/IR/Remarks.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_NARROWFRAGMENTSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// Whether a reduction only ever picks one of its elements, by their order.
bool isExtremum(const Collective &reduction) {
  return !reduction.isScan() && reduction.scratch.empty() &&
         isa_and_present<arith::MaxNumFOp, arith::MinNumFOp, arith::MaximumFOp, arith::MinimumFOp>(
             findLoneOp(reduction));
}

/// A fragment that one store fills with widened values, and that only loads and extrema read.
struct Widened {
  AllocOp fragment;
  memref::StoreOp store;
  SmallVector<memref::LoadOp> loads;
  SmallVector<Collective> extrema;

  static std::optional<Widened> find(AllocOp fragment) {
    if (fragment.getSpace() != Space::Fragment || fragment.getLayout())
      return std::nullopt;
    Widened found = {fragment};
    for (Operation *user : fragment->getUsers()) {
      std::optional<Collective> reduction = Collective::of(user);
      if (auto load = dyn_cast<memref::LoadOp>(user))
        found.loads.push_back(load);
      else if (isa<memref::StoreOp>(user) && !found.store)
        found.store = cast<memref::StoreOp>(user);
      else if (reduction && isExtremum(*reduction) && reduction->targets[0] != fragment.getResult())
        found.extrema.push_back(*reduction);
      else
        return std::nullopt;
    }
    if (found.extrema.empty() || !found.store)
      return std::nullopt;
    auto widening = found.store.getValue().getDefiningOp<arith::ExtFOp>();
    return widening && widening.getIn().getType().isFloat(16) ? std::optional(found) : std::nullopt;
  }
};

void retype(AllocOp buffer, Type element) {
  buffer.getResult().setType(cast<MemRefType>(buffer.getType().clone(element)));
}

void narrowResult(const Collective &extremum, Type narrow) {
  IndexBuilder builder(extremum.op);
  Value wide = extremum.targets.front();
  auto type = cast<MemRefType>(wide.getType());
  auto result = AllocOp::create(builder, cast<MemRefType>(type.clone(narrow)), Space::Fragment);
  extremum.op->replaceUsesOfWith(wide, result);
  for (BlockArgument element : extremum.getCombiner().getArguments())
    element.setType(narrow);
  extremum.getCombiner().front().getResult(0).setType(narrow);

  builder.setInsertionPointAfter(extremum.op);
  SmallVector<Value> indices =
      builder.unsqueeze(wide, builder.enterLoop(squeeze(type.getShape())).getIndices());
  Value element = memref::LoadOp::create(builder, result, indices);
  memref::StoreOp::create(builder, arith::ExtFOp::create(builder, type.getElementType(), element),
                          wide, indices);
}

void narrow(Widened &tile) {
  Value element = tile.store.getValue().getDefiningOp<arith::ExtFOp>().getIn();
  Type wide = tile.fragment.getType().getElementType();
  retype(tile.fragment, element.getType());
  tile.store.getValueMutable().assign(element);
  for (memref::LoadOp load : tile.loads) {
    IndexBuilder builder(load->getNextNode());
    load.getResult().setType(element.getType());
    auto widening = arith::ExtFOp::create(builder, wide, load.getResult());
    load.getResult().replaceAllUsesExcept(widening, widening);
  }
  for (const Collective &extremum : tile.extrema)
    narrowResult(extremum, element.getType());
  remark::passed(tile.extrema.front().op->getLoc(),
                 remark::RemarkOpts::name("reduction").category("tile"))
      << remark::add("this tile stays in 16 bits until its elements are used");
}

struct NarrowFragmentsPass : impl::NarrowFragmentsPassBase<NarrowFragmentsPass> {
  using Base::Base;

  void runOnOperation() override {
    const ::tile::Architecture *target = findArchitectureOrReport(getOperation(), arch);
    if (!target)
      return signalPassFailure();
    if (!target->comparesHalves())
      return;
    SmallVector<AllocOp> fragments;
    getOperation().walk([&](AllocOp buffer) { fragments.push_back(buffer); });
    for (AllocOp fragment : fragments)
      if (std::optional<Widened> tile = Widened::find(fragment))
        narrow(*tile);
  }
};

} // namespace
} // namespace mlir::tilec
