// What is known of a kernel's integers at one place.
//
// Integers are read as signed, and written as linear forms over variables. A variable stands for
// whatever is not linear, and brings inequalities that describe it: `q = x floordiv 8` brings
// `8q <= x <= 8q + 7`. Loop ranges, enclosing conditions and the kernel's requirements add more.
// A claim is proved when the system, over the rationals, leaves no room for it to be false.
//
// `index` arithmetic is exact. Other arithmetic is linear only where it is proved not to wrap.

#ifndef TILE_ANALYSIS_INDEXFACTS_H
#define TILE_ANALYSIS_INDEXFACTS_H

#include "mlir/Analysis/Presburger/Simplex.h"
#include "tile/Analysis/Conditions.h"
#include "tile/Analysis/LinearForm.h"
#include "tile/Analysis/Quantity.h"

namespace mlir::tilec {

class IndexFacts {
public:
  /// Whether unanswered `tile.expect` ops count as true.
  enum class Expectations : uint8_t { Ignored, Assumed };

  /// What holds whenever `place` runs. Ask only about values that are visible there.
  explicit IndexFacts(Operation *place, Expectations expectations = Expectations::Ignored);

  void assume(Claim claim);
  bool proves(Claim claim);
  bool provesAtLeast(Quantity quantity, int64_t bound);
  bool provesAtMost(Quantity quantity, int64_t bound);
  bool provesEqual(Quantity quantity, int64_t number);
  bool provesLess(Quantity lhs, Quantity rhs);

  /// The largest power of two that a condition says the quantity is a multiple of.
  int64_t getAssumedDivisor(Quantity quantity);

private:
  struct Multiple {
    LinearForm form;
    int64_t divisor;
  };

  void assumeComparison(const Comparison &comparison);
  bool provesComparison(const Comparison &comparison);

  LinearForm getForm(Quantity quantity);
  LinearForm getForm(Value value) { return getForm(Quantity::of(value)); }
  LinearForm describeArgument(BlockArgument argument);
  LinearForm describeResult(Operation *op);
  LinearForm describeExact(Operation *op, const LinearForm &form);
  LinearForm describeProduct(Operation *op);
  LinearForm describeDivision(Operation *op);
  LinearForm describeChoice(Operation *op, Value first, Value second);

  LinearForm addVariable();
  /// A variable in the range of a type.
  LinearForm addVariable(Type type);
  LinearForm addVariableBetween(const LinearForm &low, const LinearForm &high);
  LinearForm addFloorQuotient(const LinearForm &dividend, const llvm::DynamicAPInt &divisor);

  void assumeNonNegative(const LinearForm &form);
  bool isNonNegative(const LinearForm &form);
  bool isZero(const LinearForm &form);
  std::optional<llvm::DynamicAPInt> getMinimum(const LinearForm &form);

  presburger::Simplex system{0};
  DenseMap<std::pair<Value, unsigned>, LinearForm> forms;
  SmallVector<Claim> assumed;
  SmallVector<Multiple, 0> multiples;
  unsigned depth = 0;
};

} // namespace mlir::tilec

#endif
