// Blocks `2n` and `2n + 1` run side by side and go through their rings in step. Where both load the
// same box on a trip, they do so by turns, and each such load lands in both.
//
// Which boxes are the same is found at run time, by working out the other block's coordinates. So
// it needs no proof, and serves any order in which a kernel numbers its tiles.
//
// A block may release a stage again before the other's producer has seen the last phase end. That
// phase cannot be missed, since the next also needs the releases of that producer's own group. Nor
// can it end too soon: the early release follows all the reads that the phase stands for.

#include "Pipeline.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::tilec {
namespace {

/// Builds the values of another turn of the loop.
class Neighbour {
public:
  Neighbour(scf::ForOp turns, Value block) : turns(turns), block(block) {}

  /// Null if that takes more than arithmetic.
  Value recompute(IndexBuilder &builder, Value value, IRMapping &copies) const {
    copies.map(scf::ForOp(turns).getInductionVar(), block);
    return builder.recompute(value, copies, [&](Value given) {
      return isDefinedOutside(given, turns) || scf::getForInductionVarOwner(given);
    });
  }

private:
  scf::ForOp turns;
  Value block;
};

/// The loads of one ring, whose boxes keep their distances, and whether the other block has the
/// same.
struct Loads {
  SmallVector<LoadBoxOp> boxes;
  Value areShared;
};

void share(const Loads &loads, Value rank) {
  IndexBuilder builder(loads.boxes.back());
  auto shared = scf::IfOp::create(builder, loads.areShared, /*withElseRegion=*/true);
  builder.setInsertionPointToStart(shared.thenBlock());
  Value trip = shared->getParentOfType<scf::ForOp>().getInductionVar();
  Value isOwnTurn =
      builder.compare(IndexBuilder::Predicate::eq, builder.rem(trip, builder.constant(2)), rank);
  builder.setInsertionPointToStart(scf::IfOp::create(builder, isOwnTurn).thenBlock());
  for (LoadBoxOp load : loads.boxes) {
    cast<LoadBoxOp>(builder.clone(*load)).setMulticast(true);
    load->moveBefore(shared.elseYield());
  }
}

/// The other block may release a stage until this one has seen all of them empty.
void outliveReleases(const Production &production) {
  ProducerOp producer = production.producer;
  IndexBuilder builder(producer);
  builder.setInsertionPointToEnd(producer.getBody());
  Value stages = builder.constant(producer.getEmpty().getType().getNumElements());
  builder.setInsertionPointToStart(
      scf::ForOp::create(builder, builder.constant(0), stages, builder.constant(1)).getBody());
  const Cursor &cursor = production.filling.front();
  AwaitOp::create(builder, producer.getEmpty(), cursor.getStage(builder),
                  cursor.getParity(builder, /*isPrevious=*/true));
  cursor.advance(builder);
}

} // namespace

LogicalResult pairBlocks(const Production &production, scf::ForOp turns) {
  ProducerOp producer = production.producer;
  IndexBuilder builder(&turns.getBody()->front());
  // The last of an odd number of blocks is its own neighbour.
  Value own = turns.getInductionVar(), two = builder.constant(2);
  Value other = builder.createOrFold<arith::MinSIOp>(
      builder.createOrFold<arith::XOrIOp>(own, builder.constant(1)),
      builder.add(turns.getUpperBound(), -1));
  Value isPaired = builder.compare(IndexBuilder::Predicate::ne, own, other);
  Value rank = builder.rem(own, two);
  Value partner = castInteger(builder, builder.rem(other, two), builder.getI32Type());
  Neighbour neighbour(turns, other);

  llvm::MapVector<Value, Loads> rings;
  producer.walk([&](LoadBoxOp load) { rings[load.getTarget()].boxes.push_back(load); });
  // What all trips have in common may hold divisions, which nothing would take out of their loop.
  auto trips = rings.front().second.boxes.front()->getParentOfType<scf::ForOp>();
  SetVector<Value> common;
  getUsedValuesDefinedAbove(trips.getRegion(), common);
  builder.setInsertionPoint(trips);
  IRMapping ofTrips;
  for (Value value : common)
    if (value.getType().isIntOrIndex())
      neighbour.recompute(builder, value, ofTrips);
  for (auto &[ring, loads] : rings) {
    builder.setInsertionPoint(loads.boxes.front());
    loads.areShared = isPaired;
    for (Value coordinate : loads.boxes.front().getOrigin()) {
      Value theirs = neighbour.recompute(builder, coordinate, ofTrips);
      if (!theirs)
        return failure();
      loads.areShared = builder.both(
          loads.areShared, builder.compare(IndexBuilder::Predicate::eq, coordinate, theirs));
    }
  }
  // A block that falls back takes one stage for all its trips, so both must.
  if (!production.tests.empty()) {
    builder.setInsertionPoint(producer);
    Value fits = scf::IfOp(production.tests.front()).getCondition();
    IRMapping copies;
    Value theirs = neighbour.recompute(builder, fits, copies);
    if (!theirs)
      return failure();
    fits = builder.both(fits, theirs);
    for (scf::IfOp test : production.tests)
      test.getConditionMutable().assign(fits);
  }

  producer.setPaired(true);
  for (auto &[ring, loads] : rings)
    share(loads, rank);
  for (ReleaseOp release : production.releases)
    release.getPartnerMutable().assign(partner);
  outliveReleases(production);

  auto grid = turns->getParentOfType<GridOp>();
  builder.setInsertionPoint(grid);
  Value launched = builder.mul(
      builder.ceilDiv(builder.createOrFold<arith::MaxSIOp>(turns.getStep(), builder.constant(0)),
                      builder.constant(2)),
      2);
  grid.getExtentsMutable().assign(launched);
  turns.setStep(launched);
  return success();
}

} // namespace mlir::tilec
