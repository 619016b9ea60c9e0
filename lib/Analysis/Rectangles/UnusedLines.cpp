// Follows the lines of a buffer through products and elementwise loops, to stores that skip them.

#include "UnusedLines.h"

#include "tile/Analysis/Accesses.h"
#include "tile/Analysis/Fragments.h"

namespace mlir::tilec {
namespace {

class LineFollower {
public:
  LineFollower(const Wrap &wrap, unsigned index, SymbolList &symbols, ArrayRef<Polynomial> demands)
      : wrap(wrap), index(index), symbols(symbols), demands(demands) {}

  /// Whether the wrapped lines along this axis of a buffer go nowhere.
  bool follow(Value buffer, unsigned axis) {
    if (!seen.insert({buffer, axis}).second)
      return true;
    if (cast<MemRefType>(buffer.getType()).getRank() != 2 || outlivesPosition(buffer))
      return false;
    return llvm::all_of(buffer.getUses(), [&](OpOperand &use) {
      if (auto gemm = dyn_cast<GemmOp>(use.getOwner()))
        return followProduct(gemm, use, axis);
      if (auto load = dyn_cast<memref::LoadOp>(use.getOwner())) {
        ParallelOp loop = getBlockWideLoop(load);
        Value line = load.getIndices()[axis];
        return loop && llvm::is_contained(loop.getIndices(), line) && followElement(load, line, 0);
      }
      return isa<memref::StoreOp, WaitGemmsOp>(use.getOwner());
    });
  }

private:
  /// Whether the buffer lives through a loop whose trips put the lines elsewhere.
  bool outlivesPosition(Value buffer) {
    return wrap.position.anySymbol([&](unsigned symbol) {
      if (symbol < SymbolList::kTrip || symbols.getScope(symbol) == Scope::Launch)
        return false;
      Operation *owner = symbols.getQuantity(symbol).value.getParentRegion()->getParentOp();
      while (owner && !isa<scf::ForOp, scf::WhileOp>(owner))
        owner = owner->getParentOp();
      return owner && isDefinedOutside(buffer, owner);
    });
  }

  bool followProduct(GemmOp gemm, OpOperand &use, unsigned axis) {
    if (&use == &gemm.getCMutable())
      return true;
    bool isA = &use == &gemm.getAMutable();
    unsigned kept = isA ? 0 : 1;
    bool isTransposed = isA ? gemm.getTransposeA() : gemm.getTransposeB();
    return (isTransposed ? 1 - axis : axis) == kept &&
           isZeroInteger((isA ? gemm.getAOrigin() : gemm.getBOrigin())[axis]) &&
           follow(gemm.getC(), kept);
  }

  bool followElement(Value element, Value line, unsigned depth) {
    if (!seen.insert({element, cast<BlockArgument>(line).getArgNumber()}).second)
      return true;
    return depth < kMaxDepth &&
           llvm::all_of(
               element.getUses(),
               [&](OpOperand &use) {
                 Operation *user = use.getOwner();
                 if (isa<memref::StoreOp, StoreOp>(user))
                   return use.getOperandNumber() == 0 && followStore(*Access::of(user), line);
                 if (isa<YieldOp, scf::YieldOp>(user))
                   return getBranchCondition(user->getParentOp()) &&
                          followElement(user->getParentOp()->getResult(use.getOperandNumber()),
                                        line, depth + 1);
                 return user->getNumRegions() == 0 && isMemoryEffectFree(user) &&
                        !user->hasTrait<OpTrait::IsTerminator>() &&
                        llvm::all_of(user->getResults(), [&](Value result) {
                          return followElement(result, line, depth + 1);
                        });
               });
  }

  bool followStore(const Access &store, Value line) {
    if (store.getBuffer()) {
      auto own = llvm::find(store.indices, line);
      return own != store.indices.end() && follow(store.memory, own - store.indices.begin());
    }
    SmallVector<Claim> masks;
    if (auto raw = dyn_cast<StoreOp>(store.op); raw && raw.getMask())
      masks = getConjuncts({raw.getMask()});
    for (Region *region = store.op->getParentRegion(); region != line.getParentRegion();
         region = region->getParentRegion())
      if (Value condition = getBranchCondition(region->getParentOp()))
        llvm::append_range(masks, getConjuncts({condition, region->getRegionNumber() == 0}));
    return llvm::any_of(masks, [&](Claim mask) { return excludesWrapped(mask, line); });
  }

  bool excludesWrapped(Claim mask, Value line) {
    std::optional<Comparison> comparison = getComparison(mask);
    if (!comparison || comparison->predicate != arith::CmpIPredicate::slt)
      return false;
    SmallVector<Value, 2> indices(2);
    indices[index] = line;
    PolynomialReader reader(symbols, indices);
    return reader.readExact(comparison->lhs) == wrap.position &&
           reader.readExact(comparison->rhs) == wrap.bound && reader.wraps.empty() &&
           llvm::all_of(reader.demands, [&](const Polynomial &demand) {
             return symbols.getRange(demand).low >= 0 ||
                    llvm::any_of(demands, [&](const Polynomial &met) {
                      Polynomial slack = demand - met;
                      return slack.isConstant() && slack.getConstantTerm() >= 0;
                    });
           });
  }

  static constexpr unsigned kMaxDepth = 256;
  const Wrap &wrap;
  unsigned index;
  SymbolList &symbols;
  ArrayRef<Polynomial> demands;
  DenseSet<std::pair<Value, unsigned>> seen;
};

} // namespace

bool areWrappedLinesUnused(AllocOp buffer, unsigned axis, const Wrap &wrap, unsigned index,
                           SymbolList &symbols, ArrayRef<Polynomial> demands) {
  return symbols.isWithin(wrap.position - Polynomial::symbol(index), Scope::Block) &&
         LineFollower(wrap, index, symbols, demands).follow(buffer, axis);
}

} // namespace mlir::tilec
