#include "tile/Analysis/TileAxes.h"

#include "tile/Analysis/ElementMap.h"
#include "tile/Analysis/Fragments.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace mlir::tilec {
namespace {

using Member = std::pair<Operation *, unsigned>;

SmallVector<unsigned> getLongAxes(Value buffer) {
  ArrayRef<int64_t> shape = cast<ShapedType>(buffer.getType()).getShape();
  return llvm::filter_to_vector(llvm::seq<unsigned>(shape.size()),
                                [&](unsigned axis) { return shape[axis] != 1; });
}

class AxisFinder {
public:
  void link(const Access &access) {
    std::optional<ElementMap> map = ElementMap::of(access);
    ParallelOp loop = getBlockWideLoop(access.op);
    if (!map || map->isReshape() || (access.isStore() && !map->isOneToOne())) {
      unfit.insert(access.getBuffer());
      return;
    }
    for (auto [own, ofLoop] : llvm::enumerate(map->getLoopAxes())) {
      if (ofLoop == ::tile::kNoAxis)
        continue;
      if (access.indices[own] != loop.getIndices()[ofLoop])
        unfit.insert(access.getBuffer());
      join({loop, ofLoop}, {access.getBuffer(), own});
    }
  }

  void link(const Collective &collective) {
    for (Value source : collective.sources)
      for (unsigned axis : getLongAxes(source))
        join({collective.op, axis}, {source.getDefiningOp(), axis});
    auto kept = llvm::filter_to_vector(collective.getKeptAxes(),
                                       [&](int axis) { return collective.getShape()[axis] != 1; });
    for (Value target : collective.targets)
      for (auto [axis, own] : llvm::zip_equal(kept, getLongAxes(target)))
        join({collective.op, axis}, {target.getDefiningOp(), own});
  }

  SmallVector<TileAxis, 0> collect() {
    llvm::MapVector<Member, SmallVector<Member>> byLeader;
    for (Member member : members)
      byLeader[classes.getLeaderValue(member)].push_back(member);
    SmallVector<TileAxis, 0> axes;
    for (const auto &entry : byLeader)
      if (std::optional<TileAxis> axis = describe(entry.second))
        axes.push_back(std::move(*axis));
    return axes;
  }

private:
  void join(Member a, Member b) {
    members.insert(a);
    members.insert(b);
    classes.unionSets(a, b);
  }

  bool isFit(AllocOp buffer) const {
    return buffer.getSpace() == Space::Fragment && !buffer.getLayout() && !unfit.contains(buffer) &&
           llvm::all_of(buffer->getUsers(),
                        [](Operation *user) { return Access::of(user) || Collective::of(user); });
  }

  std::optional<TileAxis> describe(ArrayRef<Member> linked) const {
    TileAxis axis;
    llvm::SmallDenseSet<Operation *> seen;
    for (auto [op, number] : linked) {
      auto loop = dyn_cast<ParallelOp>(op);
      auto buffer = dyn_cast<AllocOp>(op);
      if (!seen.insert(op).second || (loop && loop.getLayout()) || (buffer && !isFit(buffer)))
        return std::nullopt;
      if (buffer) {
        axis.extent = buffer.getType().getDimSize(number);
        axis.fragments.emplace_back(buffer, number);
      } else if (loop) {
        axis.loops.emplace_back(loop, number);
      } else {
        axis.collectives.emplace_back(op, number);
      }
    }
    return axis;
  }

  llvm::EquivalenceClasses<Member> classes;
  llvm::SetVector<Member> members;
  DenseSet<Operation *> unfit;
};

} // namespace

std::optional<unsigned> TileAxis::findIn(Value buffer) const {
  for (auto [fragment, number] : fragments)
    if (fragment == buffer.getDefiningOp())
      return number;
  return std::nullopt;
}

bool TileAxis::picksElement(OpOperand &use) const {
  std::optional<Access> access = Access::of(use.getOwner());
  return access && findIn(access->memory) && !(access->isStore() && use.getOperandNumber() == 0);
}

SmallVector<TileAxis, 0> findTileAxes(Operation *root) {
  AxisFinder finder;
  root->walk([&](Operation *op) {
    if (std::optional<Access> access = Access::of(op); access && access->isToFragment())
      finder.link(*access);
    else if (std::optional<Collective> collective = Collective::of(op))
      finder.link(*collective);
  });
  return finder.collect();
}

} // namespace mlir::tilec
