#include "tile/Dialect/TileOps.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::tilec;

std::optional<Collective> Collective::of(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return Collective{op, reduce.getSources(), reduce.getTargets(), reduce.getScratch(),
                      SmallVector<int64_t>(reduce.getAxes())};
  if (auto scan = dyn_cast<ScanOp>(op))
    return Collective{
        op, scan.getSources(), scan.getTargets(), scan.getScratch(), {scan.getAxisAttr().getInt()}};
  return std::nullopt;
}

SmallVector<int> Collective::getKeptAxes() const {
  return llvm::filter_to_vector(llvm::seq(static_cast<int>(getShape().size())), [&](int axis) {
    return isScan() || !llvm::is_contained(axes, axis);
  });
}

SmallVector<Value> Collective::combine(OpBuilder &builder, ValueRange first,
                                       ValueRange second) const {
  Block &body = getCombiner();
  IRMapping values;
  values.map(body.getArguments().take_front(first.size()), first);
  values.map(body.getArguments().take_back(second.size()), second);
  for (Operation &member : body.without_terminator())
    builder.clone(member, values);
  return llvm::map_to_vector(body.back().getOperands(),
                             [&](Value value) { return values.lookupOrDefault(value); });
}

template <typename Op>
static void addEffects(Op op, SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (op.getTargets().empty())
    return;
  for (OpOperand &source : op.getSourcesMutable())
    effects.emplace_back(MemoryEffects::Read::get(), &source);
  for (OpOperand &written : op->getOpOperands().drop_front(op.getSources().size()))
    effects.emplace_back(MemoryEffects::Write::get(), &written);
}

void ReduceOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addEffects(*this, effects);
}

void ScanOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addEffects(*this, effects);
}

static LogicalResult verifyCombiner(const Collective &collective, ArrayRef<Type> elements) {
  Operation *op = collective.op;
  Block &body = collective.getCombiner();
  if (!llvm::equal(body.getArgumentTypes(), llvm::concat<const Type>(elements, elements)))
    return op->emitOpError() << "needs a combiner that takes (" << elements << ") twice";
  if (body.empty() || !isa<YieldOp>(body.back()) ||
      !llvm::equal(body.back().getOperandTypes(), elements))
    return op->emitOpError() << "needs a combiner that yields (" << elements << ")";
  WalkResult walked = body.walk([&](Operation *member) -> WalkResult {
    StringRef name = member->getName().getStringRef();
    bool isBranch = name == "scf.if" || isa<GuardOp>(member);
    if (!isBranch && (member->getNumRegions() != 0 || !isMemoryEffectFree(member) ||
                      llvm::any_of(member->getOperandTypes(), llvm::IsaPred<RankedTensorType>)))
      return emitError(
          member->getLoc(),
          "this is not supported here: a combiner may hold only scalar arithmetic and branches");
    return WalkResult::advance();
  });
  return failure(walked.wasInterrupted());
}

static LogicalResult verifyBuffers(const Collective &collective) {
  Operation *op = collective.op;
  for (Value operand : op->getOperands())
    if (auto buffer = operand.getDefiningOp<AllocOp>();
        !buffer || buffer.getSpace() == Space::Local)
      return op->emitOpError("takes only tiles, or only fragments and shared buffers");
  if (!collective.scratch.empty() && collective.scratch.size() != collective.sources.size())
    return op->emitOpError("needs scratch memory for each source, or none");
  for (auto [number, target] : llvm::enumerate(collective.targets))
    if (llvm::count(op->getOperands(), target) !=
        (collective.isScan() && target == collective.sources[number] ? 2 : 1))
      return op->emitOpError("may not write a buffer that it also uses in another way");
  return success();
}

static LogicalResult verifyCollective(const Collective &collective) {
  Operation *op = collective.op;
  if (!op->getParentOfType<GridOp>() || op->getParentOfType<ParallelOp>())
    return op->emitOpError("must be inside a tile.grid and outside any tile.parallel");
  bool takesBuffers = !collective.targets.empty();
  ValueRange outputs = takesBuffers ? ValueRange(collective.targets) : op->getResults();
  if (collective.sources.empty() || outputs.size() != collective.sources.size() ||
      (takesBuffers && op->getNumResults() != 0))
    return op->emitOpError("needs a result, or else a target, for each of its one or more sources");
  if (takesBuffers && failed(verifyBuffers(collective)))
    return failure();
  if (!takesBuffers && !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>))
    return op->emitOpError("takes only tiles, or only fragments and shared buffers");

  ArrayRef<int64_t> shape = collective.getShape(), axes = collective.axes;
  if (axes.empty() || axes.front() < 0 || std::cmp_greater_equal(axes.back(), shape.size()) ||
      llvm::adjacent_find(axes, std::greater_equal<>()) != axes.end())
    return op->emitOpError() << "needs rising axes below " << shape.size() << ", not (" << axes
                             << ")";
  auto kept = llvm::map_to_vector(collective.getKeptAxes(), [&](int axis) { return shape[axis]; });

  SmallVector<Type> elements;
  for (auto [source, output] : llvm::zip(collective.sources, outputs)) {
    auto type = cast<ShapedType>(source.getType());
    elements.push_back(type.getElementType());
    if (type.getShape() != shape || isa<PointerType>(elements.back()))
      return op->emitOpError("needs sources of numbers, all of one shape");
    auto target = dyn_cast<MemRefType>(output.getType());
    bool fits = target ? target.getElementType() == elements.back() &&
                             squeeze(target.getShape()) == squeeze(kept)
                       : output.getType() == (kept.empty() ? elements.back() : type.clone(kept));
    if (!fits)
      return op->emitOpError() << "gives " << elements.back() << " in the shape (" << kept
                               << "), not " << output.getType();
  }
  return verifyCombiner(collective, elements);
}

LogicalResult ReduceOp::verifyRegions() { return verifyCollective(*Collective::of(*this)); }

LogicalResult ScanOp::verifyRegions() { return verifyCollective(*Collective::of(*this)); }
