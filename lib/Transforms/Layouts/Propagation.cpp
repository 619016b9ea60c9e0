#include "Propagation.h"

#include "tile/Analysis/ElementMap.h"
#include "tile/Analysis/Fragments.h"

#include "llvm/ADT/EquivalenceClasses.h"

#include <deque>

namespace mlir::tilec {
namespace {

using ::tile::Digit;
using ::tile::Layout;

/// Global memory moves in sectors of this many bytes.
constexpr int64_t kSectorBytes = 32;
/// A loop that is only broadcast to is unrolled this far at most. A larger one is cut into chunks.
constexpr int64_t kMostBroadcastShare = 128;

struct Link {
  ParallelOp loop;
  AllocOp fragment;
  ElementMap map;
};

/// How many adjacent elements along an axis one access of a warp covers.
int64_t countNeighbours(const Layout &layout, int axis) {
  int64_t run = layout.getVector().axis == axis ? layout.getVector().size : 1, lanes = kWarpSize;
  for (const Digit &digit : layout.getThreadDigits()) {
    if (digit.axis == axis && digit.stride == run)
      run *= std::min(digit.size, lanes);
    lanes = std::max<int64_t>(lanes / digit.size, 1);
  }
  return run;
}

class Propagation {
public:
  explicit Propagation(GroupOp group) : group(group) {
    for (ParallelOp loop : collectBlockWideLoops(group))
      link(loop);
    group.walk([&](Operation *op) {
      if (std::optional<Collective> collective = Collective::of(op))
        for (Value buffer : op->getOperands()) {
          collectives[buffer.getDefiningOp()] = op;
          families.unionSets(op, buffer.getDefiningOp());
        }
      if (auto buffer = dyn_cast<AllocOp>(op); buffer && buffer.getSpace() == Space::Fragment) {
        if (!buffer.getLayout() && buffer.getType().getNumElements() == 1)
          buffer.setLayoutAttr(LayoutAttr::get(op->getContext(), Layout()));
        if (buffer.getLayout())
          pending.push_back(op);
        if (buffer.getLayout() && llvm::any_of(op->getUsers(), isProductStep))
          anchored.insert(op);
      }
    });
  }

  void run() {
    auto loops = llvm::to_vector(llvm::make_first_range(profiles));
    llvm::copy_if(loops, std::back_inserter(pending),
                  [](ParallelOp loop) { return loop.getLayout().has_value(); });
    spread();
    auto rank = [&](ParallelOp loop) {
      auto *entry = profiles.find(loop);
      return std::tuple(countElements(loop.getShape()), !loop.getTail(),
                        entry->second.globalBytes != 0, profiles.end() - entry);
    };
    llvm::sort(loops, [&](ParallelOp a, ParallelOp b) { return rank(a) > rank(b); });
    for (ParallelOp loop : loops)
      if (!loop.getLayout()) {
        assign(loop, chooseLayout(loop));
        spread();
      }
  }

private:
  void link(ParallelOp loop) {
    SmallVector<Link, 0> found;
    for (const Access &access : collectAccesses(loop))
      if (std::optional<ElementMap> map =
              access.isToFragment() ? ElementMap::of(access) : std::nullopt;
          map && (map->isOneToOne() || !access.isStore()))
        found.push_back({loop, access.getBuffer(), std::move(*map)});
    if (found.empty() ||
        (countElements(loop.getShape()) > group.getThreads() * kMostBroadcastShare &&
         llvm::none_of(found, [](const Link &link) { return link.map.isOneToOne(); })))
      return;
    profiles[loop] = LoopProfile::of(loop, Masks::Ignored);
    for (const Link &link : found) {
      links[link.loop].push_back(link);
      links[link.fragment].push_back(link);
      families.unionSets(link.loop, link.fragment);
    }
  }

  /// The narrowest vector that a loop of the same form insists on suits the others too.
  Layout chooseLayout(ParallelOp seed) {
    SmallVector<int64_t> shape = seed.getShape();
    const LoopProfile &own = profiles[seed];
    int64_t width = INT64_MAX, threads = group.getThreads();
    bool exchanges = false;
    for (Operation *member : families.members(seed)) {
      exchanges |= Collective::of(member).has_value();
      auto loop = dyn_cast<ParallelOp>(member);
      if (!loop || loop.getTail() || countElements(loop.getShape()) != countElements(shape))
        continue;
      const LoopProfile &profile = profiles[loop];
      if (loop.getShape() == shape && profile.order.front() == own.order.front() &&
          (profile.width > 1 || profile.hasContiguousStore))
        width = std::min(width, profile.width);
    }
    // Where there are threads to spare, more of them beat wider vectors.
    auto share =
        static_cast<int64_t>(llvm::PowerOf2Ceil(llvm::divideCeil(countElements(shape), threads)));
    width = std::min(width == INT64_MAX ? own.width : width, share);
    return exchanges ? Layout::blockedForLanes(shape, own.order, width, threads, group.getLanes())
                     : Layout::blocked(shape, own.order, width, threads);
  }

  /// A layout that scatters a loop's global accesses costs more than a conversion does.
  bool suits(ParallelOp loop, const Layout &layout) {
    const LoopProfile &profile = profiles[loop];
    int axis = profile.order.front();
    int64_t neighbours = countNeighbours(layout, axis);
    return profile.globalBytes == 0 || neighbours * profile.globalBytes >= kSectorBytes ||
           neighbours >= loop.getShape()[axis] || layout.getNumRegisters() <= 2;
  }

  /// Work on a product's result stays where that is, whatever it does to the loop's accesses.
  bool isAnchoredBy(AllocOp fragment, ParallelOp loop) {
    return anchored.contains(fragment) && anchored.insert(loop).second;
  }

  template <typename Op>
  void assign(Op op, const std::optional<Layout> &layout) {
    if (op.getLayout() || !layout)
      return;
    op.setLayoutAttr(LayoutAttr::get(op.getContext(), *layout));
    pending.push_back(op);
  }

  /// A reduction's result says too little of its source to go the other way.
  bool mayTakeLayout(AllocOp fragment) {
    auto reduce = dyn_cast_or_null<ReduceOp>(collectives.lookup(fragment));
    return !reduce || llvm::is_contained(reduce.getSources(), fragment.getResult());
  }

  void spreadThrough(const Collective &collective, const Layout &layout) {
    for (Value source : collective.sources)
      assign(source.getDefiningOp<AllocOp>(), layout);
    for (Value target : collective.targets)
      assign(target.getDefiningOp<AllocOp>(), layout.project(collective.getKeptAxes()));
  }

  void spread() {
    for (; !pending.empty(); pending.pop_front()) {
      if (auto loop = dyn_cast<ParallelOp>(pending.front())) {
        for (Link &link : links[loop])
          if (mayTakeLayout(link.fragment)) {
            if (anchored.contains(loop) && link.map.isOneToOne() && !link.fragment.getLayout())
              anchored.insert(link.fragment);
            assign(link.fragment, link.map.toBuffer(loop.getLayoutAttr().getValue()));
            spreadToPartners(link.fragment);
          }
        continue;
      }
      auto fragment = cast<AllocOp>(pending.front());
      spreadToPartners(fragment);
      for (Link &link : links[fragment])
        if (std::optional<Layout> layout = link.map.toLoop(fragment.getLayoutAttr().getValue());
            layout && !link.loop.getLayout() &&
            (isAnchoredBy(fragment, link.loop) || suits(link.loop, *layout)))
          assign(link.loop, layout);
    }
  }

  /// All fragments of a collective are set at once, so that they cannot disagree.
  void spreadToPartners(AllocOp fragment) {
    Operation *op = collectives.lookup(fragment);
    if (std::optional<Collective> collective = op ? Collective::of(op) : std::nullopt;
        collective && fragment.getLayout() && mayTakeLayout(fragment))
      spreadThrough(*collective, fragment.getLayoutAttr().getValue());
  }

  GroupOp group;
  llvm::MapVector<ParallelOp, LoopProfile> profiles;
  DenseMap<Operation *, SmallVector<Link, 0>> links;
  /// The collective that each of their own fragments belongs to.
  DenseMap<Operation *, Operation *> collectives;
  llvm::EquivalenceClasses<Operation *> families;
  /// The loops and fragments whose layouts come from a product.
  DenseSet<Operation *> anchored;
  std::deque<Operation *> pending;
};

} // namespace

void propagateLayouts(GroupOp group) { Propagation(group).run(); }

} // namespace mlir::tilec
