#include "Staging.h"

#include "tile/Analysis/ElementMap.h"
#include "tile/Analysis/Fragments.h"
#include "tile/Analysis/Lifetimes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Remarks.h"

namespace mlir::tilec {
namespace {

using ::tile::Layout;

constexpr int64_t kMostRoundBytes = 32 << 10;
/// A fragment that would take the shared memory in use past this changes its layout in rounds.
constexpr int64_t kMostWholeBytes = 48 << 10;
/// Rounds would save too little on a smaller one.
constexpr int64_t kFewestBytesForRounds = 4 << 10;
/// Every thread can keep a whole copy of a fragment this small.
constexpr int64_t kMostLocalElements = 64;

/// A loop over a buffer's axes of extent other than 1, in the buffer's layout if it has one.
ParallelOp enterLoopOver(IndexBuilder &builder, AllocOp buffer) {
  ArrayRef<int64_t> shape = buffer.getType().getShape();
  ParallelOp loop = builder.enterLoop(squeeze(shape));
  auto axes = llvm::filter_to_vector(llvm::seq(static_cast<int>(shape.size())),
                                     [&](int axis) { return shape[axis] != 1; });
  if (LayoutAttr layout = buffer.getLayoutAttr())
    loop.setLayoutAttr(builder.getAttr<LayoutAttr>(layout.getValue().project(axes)));
  return loop;
}

SmallVector<Access> collectAccessesTo(AllocOp buffer, Operation *root) {
  return llvm::filter_to_vector(collectAccesses(root),
                                [&](const Access &access) { return access.getBuffer() == buffer; });
}

/// Redirects the accesses in a run of neighbouring ops to another buffer, and keeps the two alike.
void useInstead(AllocOp fragment, ArrayRef<Operation *> run, AllocOp other,
                function_ref<void(IndexBuilder &, AllocOp, AllocOp)> copy) {
  IndexBuilder builder(run.front());
  if (!overwrites(run.front(), fragment))
    copy(builder, fragment, other);
  bool isWritten = false;
  for (Operation *op : run)
    for (const Access &access : collectAccessesTo(fragment, op)) {
      isWritten |= access.isStore();
      access.op->replaceUsesOfWith(fragment, other);
    }
  builder.setInsertionPointAfter(run.back());
  if (isWritten)
    copy(builder, other, fragment);
}

void noteExchange(Location loc, int64_t bytes) {
  remark::missed(loc, remark::RemarkOpts::name("buffer").category("tile")) << remark::add(
      "this tile takes {0} bytes of shared memory, since threads exchange it", bytes);
}

/// Copies between fragments of two layouts, a slab of the longest axis at a time.
void convertInRounds(IndexBuilder &builder, AllocOp from, AllocOp to) {
  OpBuilder::InsertionGuard insertion(builder);
  SmallVector<int64_t> shape = squeeze(from.getType().getShape());
  size_t axis = llvm::max_element(shape) - shape.begin();
  int64_t extent = shape[axis];
  shape[axis] =
      llvm::divideCeilSigned(extent, llvm::divideCeilSigned(getBufferBytes(from), kMostRoundBytes));
  auto slab =
      AllocOp::create(builder, from.getType().clone(shape), Space::Shared, from.getLabelAttr());
  noteExchange(from.getLoc(), getBufferBytes(slab));
  Value height = builder.constant(shape[axis]);
  auto rounds = scf::ForOp::create(builder, builder.constant(0), builder.constant(extent), height);
  for (AllocOp fragment : {from, to}) {
    builder.setInsertionPoint(rounds.getBody()->getTerminator());
    SmallVector<Value> inSlab(enterLoopOver(builder, fragment).getIndices());
    SmallVector<Value> inFragment = builder.unsqueeze(fragment, inSlab);
    inSlab[axis] = builder.sub(inSlab[axis], rounds.getInductionVar());
    Value inside = builder.compare(arith::CmpIPredicate::ult, inSlab[axis], height);
    builder.setInsertionPointToStart(GuardOp::create(builder, inside, ValueRange()).getBody());
    if (fragment == from)
      memref::StoreOp::create(builder, memref::LoadOp::create(builder, from, inFragment), slab,
                              inSlab);
    else
      memref::StoreOp::create(builder, memref::LoadOp::create(builder, slab, inSlab), to,
                              inFragment);
  }
}

/// Whether several threads may run each iteration of a loop that writes a fragment.
bool mayRepeat(ParallelOp loop, AllocOp fragment) {
  return llvm::all_of(collectAccesses(loop), [&](const Access &access) {
    return !access.isStore() || access.getBuffer() == fragment;
  });
}

/// The layout in which an access would find its elements, if there is one.
std::optional<Layout> findWantedLayout(const Access &access) {
  ParallelOp loop = getBlockWideLoop(access.op);
  std::optional<ElementMap> map = ElementMap::of(access);
  if (!loop || !loop.getLayout() || !map)
    return std::nullopt;
  const Layout &layout = loop.getLayoutAttr().getValue();
  bool repeats = layout.hasCopies(loop->getParentOfType<GroupOp>().getThreads());
  if (access.isStore() && (!map->isOneToOne() || (repeats && !mayRepeat(loop, access.getBuffer()))))
    return std::nullopt;
  return map->toBuffer(layout);
}

/// A step that writes a fragment must see it in one way. One that only reads may have several.
bool isConvertible(Operation *step, AllocOp fragment) {
  SmallVector<Access> accesses = collectAccessesTo(fragment, step);
  bool isWritten = llvm::any_of(accesses, std::mem_fn(&Access::isStore));
  return llvm::all_of(accesses, [&](const Access &access) {
    return findWantedLayout(access) &&
           (!isWritten || ElementMap::of(access) == ElementMap::of(accesses.front()));
  });
}

/// Gives the step a copy of the fragment in each layout that it wants.
void convertFor(Operation *step, AllocOp fragment) {
  IndexBuilder builder(step);
  llvm::MapVector<LayoutAttr, SmallVector<Access>> byLayout;
  for (const Access &access : collectAccessesTo(fragment, step))
    if (std::optional<Layout> wanted = findWantedLayout(access))
      byLayout[builder.getAttr<LayoutAttr>(*wanted)].push_back(access);
  for (const auto &[layout, accesses] : byLayout) {
    if (layout == fragment.getLayoutAttr())
      continue;
    auto converted = cast<AllocOp>(builder.clone(*fragment));
    converted.setLayoutAttr(layout);
    if (byLayout.size() == 1)
      return useInstead(fragment, step, converted, convertInRounds);
    convertInRounds(builder, fragment, converted);
    for (const Access &load : accesses)
      load.op->replaceUsesOfWith(fragment, converted);
  }
}

/// Groups the steps into runs that are as long, and as far out of loops, as the fragment's other
/// users allow, so that it is copied seldom.
SmallVector<SmallVector<Operation *>> findRuns(AllocOp fragment,
                                               const llvm::SetVector<Operation *> &steps) {
  DenseSet<Operation *> inRegisters, staged;
  for (Operation *user : fragment->getUsers()) {
    DenseSet<Operation *> &holders = steps.contains(getBlockStep(user)) ? staged : inRegisters;
    for (Operation *op = user; !op->isAncestor(fragment); op = op->getParentOp())
      holders.insert(op);
  }
  SmallVector<SmallVector<Operation *>> runs;
  auto visit = [&](auto &self, Block &block) -> void {
    bool isOpen = false;
    for (Operation &op : block) {
      if (inRegisters.contains(&op)) {
        isOpen = false;
        if (staged.contains(&op))
          for (Region &region : op.getRegions())
            for (Block &inner : region)
              self(self, inner);
      } else if (staged.contains(&op)) {
        (std::exchange(isOpen, true) ? runs.back() : runs.emplace_back()).push_back(&op);
      }
    }
  };
  visit(visit, *fragment->getBlock());
  return runs;
}

bool suitsLocal(AllocOp fragment) {
  return fragment.getType().getNumElements() <= kMostLocalElements &&
         llvm::all_of(fragment->getUsers(), [](Operation *user) {
           return isa<memref::LoadOp>(user) ||
                  (isa<memref::StoreOp>(user) && !getBlockWideLoop(user));
         });
}

void stageWhole(AllocOp fragment, const llvm::SetVector<Operation *> &steps) {
  bool isLocal = suitsLocal(fragment);
  if (!isLocal)
    noteExchange(fragment.getLoc(), getBufferBytes(fragment));
  bool isReadInRegisters = llvm::any_of(fragment->getUsers(), [&](Operation *user) {
    return !steps.contains(getBlockStep(user)) && !isa<memref::StoreOp>(user);
  });
  if (isLocal || !isReadInRegisters) {
    fragment.removeLayoutAttr();
    fragment.setSpace(isLocal ? Space::Local : Space::Shared);
    return;
  }
  for (ArrayRef<Operation *> run : findRuns(fragment, steps)) {
    IndexBuilder builder(run.front());
    builder.setLoc(fragment.getLoc());
    useInstead(fragment, run,
               AllocOp::create(builder, fragment.getType(), Space::Shared, fragment.getLabelAttr()),
               copyBuffer);
  }
}

} // namespace

void copyBuffer(IndexBuilder &builder, AllocOp from, AllocOp to) {
  OpBuilder::InsertionGuard insertion(builder);
  ParallelOp loop = enterLoopOver(builder, from.getLayout() ? from : to);
  Value element = memref::LoadOp::create(builder, from, builder.unsqueeze(from, loop.getIndices()));
  memref::StoreOp::create(builder, element, to, builder.unsqueeze(to, loop.getIndices()));
}

void stage(GroupOp group, const Conflicts &conflicts) {
  if (conflicts.empty())
    return;
  SmallVector<Lifetime> inMemory = findLifetimes(group, Space::Shared);
  DenseMap<Operation *, Lifetime> lives;
  for (Lifetime life : findLifetimes(group, Space::Fragment))
    lives[life.buffer] = life;
  for (const auto &[buffer, steps] : conflicts) {
    AllocOp fragment = buffer;
    Lifetime life = lives.at(fragment);
    int64_t bytes = getBufferBytes(fragment), inUse = 0;
    for (const Lifetime &other : inMemory)
      inUse += life.overlaps(other) ? getBufferBytes(other.buffer) : 0;
    if (bytes >= kFewestBytesForRounds && inUse + bytes > kMostWholeBytes && fragment.getLayout() &&
        llvm::all_of(steps, [&](Operation *step) { return isConvertible(step, fragment); })) {
      for (Operation *step : steps)
        convertFor(step, fragment);
    } else {
      stageWhole(fragment, steps);
      inMemory.push_back(life);
    }
  }
}

} // namespace mlir::tilec
