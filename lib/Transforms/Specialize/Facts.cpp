// Asking for launch-time facts, and binding the answers.
//
//     tile.expect %aligned, "the address of a is a multiple of 16"    after asking
//     tile.require %aligned, "the address of a is a multiple of 16"   after binding a 1

#include "../Gemm/FuseBlocks.h"
#include "../IndexBuilder.h"
#include "../MaskTails/RowEnds.h"
#include "MapFacts.h"
#include "tile/Analysis/Aliasing.h"
#include "tile/Analysis/Fragments.h"
#include "tile/Analysis/Guesses.h"
#include "tile/Analysis/Rectangles.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_ASKFACTSPASS
#define GEN_PASS_DEF_BINDFACTSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// A launch tells at most 64 facts apart.
constexpr unsigned kMostLengthFacts = 21;

/// That a quantity is a multiple of `modulus`, or, with no modulus, that it is 1.
struct Fact {
  Quantity quantity;
  std::optional<int64_t> modulus;
  /// It helps only masked tiles, so it is not worth a test in the kernel.
  bool forTails = false;
};

bool dependsOnBlock(Value value) {
  llvm::SmallSetVector<Value, 16> seen;
  seen.insert(value);
  for (size_t next = 0; next < seen.size(); ++next) {
    if (Operation *op = seen[next].getDefiningOp())
      seen.insert_range(op->getOperands());
    else if (isa<GridOp>(cast<BlockArgument>(seen[next]).getOwner()->getParentOp()))
      return true;
  }
  return false;
}

void addFact(SmallVectorImpl<Fact> &facts, Fact fact) {
  for (Fact &asked : facts)
    if (asked.quantity == fact.quantity && asked.modulus.has_value() == fact.modulus.has_value()) {
      asked.modulus = std::max(asked.modulus, fact.modulus);
      asked.forTails &= fact.forTails;
      return;
    }
  facts.push_back(fact);
}

bool multiplies(KernelOp kernel) {
  return kernel.walk([](GemmOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

/// Atomics go one by one, unless they may be a product's result that the copy engine adds.
bool mayMoveRuns(const Access &access) {
  auto atomic = dyn_cast<AtomicOp>(access.op);
  return !atomic || (atomic.getKind() == AtomicKind::Add && atomic->use_empty() &&
                     multiplies(atomic->getParentOfType<KernelOp>()));
}

/// Collects what would make the accesses wide along one axis of one loop.
class FactCollector {
public:
  FactCollector(LaneAnalysis lanes, SmallVectorImpl<Fact> &facts)
      : lanes(std::move(lanes)), facts(facts) {}

  void collect() {
    for (const Access &access : collectAccesses(lanes.getLoop())) {
      std::optional<unsigned> stepped = findSteppedAxis(access, lanes);
      if (!stepped || access.getBuffer() || !mayMoveRuns(access) ||
          access.getElementType().isInteger(1))
        continue;
      width = kVectorBytes / access.getElementBytes();
      forTails = false;
      if (access.isRaw())
        askAligned(access.memory);
      else if (!visitArray(access, *stepped))
        continue;
      forTails = true;
      visitMasks(access);
      if (access.indices.size() > 1)
        askMultiple({access.memory, Quantity::Extent, *stepped}, width);
    }
  }

private:
  /// False if no fact would make it contiguous.
  bool visitArray(const Access &access, unsigned stepped) {
    auto type = cast<MemRefType>(access.memory.getType());
    // Of several unknown strides only one can be 1, and it is nearly always the last.
    Quantity stride = {access.memory, Quantity::Stride, stepped};
    if (!lanes.getFacts().provesEqual(stride, 1)) {
      if (stride.getConstant() || stepped + 1 != type.getRank())
        return false;
      ask({stride});
    }

    askMultiple({access.memory, Quantity::Address}, kVectorBytes);
    askMultiple({access.memory, Quantity::Offset}, width);
    for (unsigned axis = 0; axis < type.getRank(); ++axis) {
      Quantity outer = {access.memory, Quantity::Stride, axis};
      if (axis == stepped)
        askAligned(access.indices[axis]);
      else if (lanes.get(access.indices[axis]).divisor * lanes.getDivisor(outer) < width)
        askMultiple(type.getLayout().isIdentity()
                        ? Quantity{access.memory, Quantity::Extent, stepped}
                        : outer,
                    width);
    }
    return true;
  }

  /// A bound that ends every row is worth a variant. One that ends only the last block is not.
  void visitMasks(const Access &access) {
    ParallelOp loop = lanes.getLoop();
    for (Operation *op = access.op->getParentOp(); op != loop; op = op->getParentOp()) {
      Value condition = getBranchCondition(op);
      for (Claim claim : condition ? getConjuncts({condition}) : SmallVector<Claim>())
        if (std::optional<Comparison> mask = getComparison(claim);
            mask && mask->isStrict() && lanes.get(mask->lhs).step == 1 &&
            (loop.getExtents().size() > 1 || !dependsOnBlock(mask->lhs)))
          askAligned(mask->rhs);
    }
  }

  /// Asks about the launch-time terms and factors that keep an index from being a multiple of the
  /// width, or a pointer from being aligned.
  void askAligned(Value root) {
    llvm::SmallSetVector<Value, 16> terms;
    terms.insert(root);
    for (size_t next = 0; next < std::min(terms.size(), kMaxTerms); ++next) {
      Value value = terms[next];
      bool isPointer = isa<PointerType>(value.getType());
      int64_t modulus = isPointer ? kVectorBytes : width;
      if (value.getType().isInteger(1) || lanes.get(value).divisor >= modulus)
        continue;
      Quantity quantity = isPointer ? Quantity{value, Quantity::Address} : Quantity::of(value);
      Operation *op = value.getDefiningOp();
      if (quantity.isKnownAtLaunch())
        ask({quantity, quantity.kind == Quantity::Address ? kVectorBytes : modulus, forTails});
      else if (std::optional<Induction> induction = matchInduction(value))
        terms.insert_range(ArrayRef{induction->start, induction->step});
      else if (isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::IndexCastOp,
                               arith::ExtSIOp, arith::TruncIOp, arith::SelectOp, OffsetOp,
                               CastPointerOp>(op))
        terms.insert_range(op->getOperands());
    }
  }

  void askMultiple(Quantity quantity, int64_t modulus) {
    if (!quantity.getConstant() && lanes.getDivisor(quantity) < modulus)
      ask({quantity, modulus, forTails});
  }

  void ask(Fact fact) { addFact(facts, fact); }

  static constexpr size_t kMaxTerms = 64;
  LaneAnalysis lanes;
  SmallVectorImpl<Fact> &facts;
  /// These two describe the question at hand.
  int64_t width = 1;
  bool forTails = false;
};

/// The arguments whose being unaliased would let loops be joined, or spare barriers.
llvm::SetVector<Value> findAliasingSuspects(KernelOp kernel) {
  llvm::SetVector<Value> written;
  llvm::SmallDenseSet<Value> touched;
  llvm::SmallDenseSet<Operation *> steps;
  for (const Access &access : collectAccesses(kernel)) {
    if (access.getBuffer())
      continue;
    ParallelOp loop = getBlockWideLoop(access.op);
    steps.insert(loop ? loop : access.op);
    SmallVector<Value, 2> roots = getRoots(access.memory);
    touched.insert_range(roots);
    if (access.isStore())
      written.insert_range(roots);
  }
  return steps.size() > 1 && touched.size() > 1 ? written : llvm::SetVector<Value>();
}

void expect(IndexBuilder &builder, const Fact &fact) {
  Value value = fact.quantity.materialize(builder, builder.getLoc());
  auto number = [&](int64_t n) {
    return arith::ConstantOp::create(builder, builder.getIntegerAttr(value.getType(), n));
  };
  if (fact.modulus)
    value = builder.rem(value, number(*fact.modulus));
  Value holds = builder.compare(arith::CmpIPredicate::eq, value, number(fact.modulus ? 0 : 1));
  ExpectOp::create(
      builder, holds,
      fact.quantity.describe() +
          (fact.modulus ? " is a multiple of " + std::to_string(*fact.modulus) : " is 1"),
      fact.forTails);
}

/// Asks how much of each long tile its row can fill.
void expectShortRows(IndexBuilder &builder, KernelOp kernel) {
  llvm::StringSet<> asked;
  for (const TileAxis &axis : findTileAxes(kernel)) {
    SmallVector<Quantity> ends = findRowEnds(axis);
    llvm::erase_if(ends, [](Quantity end) { return end.getConstant().has_value(); });
    std::string names =
        llvm::join(llvm::map_range(ends, [](Quantity end) { return end.describe(); }), " and ");
    for (int64_t length : ends.empty() ? SmallVector<int64_t>() : listTrimmedExtents(axis.extent)) {
      std::string description =
          names + (ends.size() == 1 ? " is" : " are") + " at most " + std::to_string(length);
      if (asked.size() >= kMostLengthFacts || !asked.insert(description).second)
        continue;
      Value holds;
      for (Quantity end : ends) {
        Value value = end.materialize(builder, builder.getLoc());
        if (!value.getType().isIndex())
          value = arith::IndexCastOp::create(builder, builder.getIndexType(), value);
        holds = builder.both(holds, builder.less(value, builder.constant(length + 1)));
      }
      ExpectOp::create(builder, holds, description, /*launch_only=*/true);
    }
  }
}

/// The arrays that a kernel with products moves matrices of. Asks what would align their rows.
llvm::SetVector<Value> findMatrixSources(KernelOp kernel, SmallVectorImpl<Fact> &facts) {
  llvm::SetVector<Value> sources;
  if (!multiplies(kernel))
    return sources;
  for (ParallelOp loop : collectBlockWideLoops(kernel))
    for (const Access &access : collectAccesses(loop)) {
      SmallVector<Value, 2> roots = getRoots(access.memory);
      if (loop.getExtents().size() != 2 || access.getBuffer() || !mayMoveRuns(access) ||
          roots.size() != 1 || (!access.isRaw() && access.indices.size() < 2))
        continue;
      sources.insert(roots.front());
      addFact(facts, {{roots.front(), Quantity::Address}, kVectorBytes});
      for (Quantity factor : findUnalignedFactors(loop, access))
        addFact(facts, {factor, kVectorBytes / access.getElementBytes()});
    }
  return sources;
}

struct AskFactsPass : impl::AskFactsPassBase<AskFactsPass> {
  void runOnOperation() override {
    getOperation().walk([](KernelOp kernel) {
      if (getGroup(kernel) || !kernel.getBody().getOps<ExpectOp>().empty())
        return;
      SmallVector<Fact> facts;
      for (ParallelOp loop : collectBlockWideLoops(kernel)) {
        IndexFacts known(loop);
        for (unsigned axis = 0; axis < loop.getExtents().size(); ++axis)
          FactCollector(LaneAnalysis(loop, known, axis, kVectorBytes), facts).collect();
      }
      llvm::SetVector<Value> matrices = findMatrixSources(kernel, facts);
      IndexBuilder builder(kernel.getGrid());
      for (const Fact &fact : facts)
        expect(builder, fact);
      for (Value argument : findAliasingSuspects(kernel))
        ExpectOp::create(builder, UnaliasedOp::create(builder, builder.getI1Type(), argument),
                         Quantity{argument}.describe() + kUnaliasedFact.str(),
                         /*launch_only=*/true);
      for (Value array : matrices)
        expectMappable(builder, cast<BlockArgument>(array));
      if (llvm::any_of(matrices, [](Value array) { return isa<PointerType>(array.getType()); }))
        guessOffsetsInRange(builder);
      expectShortRows(builder, kernel);
      expectFusableGrid(builder, kernel);
    });
  }
};

struct BindFactsPass : impl::BindFactsPassBase<BindFactsPass> {
  using Base::Base;

  void runOnOperation() override {
    StringRef answers = facts;
    if (answers.empty())
      return;
    SmallVector<ExpectOp> expectations;
    getOperation().walk([&](ExpectOp op) { expectations.push_back(op); });
    if (answers.size() != expectations.size() ||
        answers.find_first_not_of("01") != StringRef::npos) {
      emitError(getOperation().getLoc())
          << "'facts' needs a 0 or 1 for each of " << expectations.size() << " expectations, not '"
          << answers << "'";
      return signalPassFailure();
    }
    for (auto [number, op, answer] : llvm::enumerate(expectations, answers)) {
      if (answer == '1') {
        // A description is plain text, but in a message `{}` would stand for a value.
        std::string message = "this variant needs that " + op.getDescription().str();
        llvm::replace(message, '{', '(');
        llvm::replace(message, '}', ')');
        IndexBuilder builder(op);
        if (op->hasAttr(kGuessAttr))
          op->setDiscardableAttr(kGuessAttr,
                                 builder.getI64IntegerAttr(static_cast<int64_t>(number)));
        RequireOp::create(builder, op.getCondition(), message, ValueRange())
            ->setDiscardableAttrs(op->getDiscardableAttrDictionary());
      }
      op.erase();
    }
  }
};

} // namespace
} // namespace mlir::tilec
