#ifndef TILE_ANALYSIS_LINEARFORM_H
#define TILE_ANALYSIS_LINEARFORM_H

#include "llvm/ADT/DynamicAPInt.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"

namespace mlir::tilec {

/// A constant plus multiples of numbered variables, in integers that never overflow.
class LinearForm {
public:
  using Number = llvm::DynamicAPInt;

  LinearForm(const Number &constant) : constant(constant) {}
  LinearForm(int64_t constant = 0) : constant(constant) {}

  static LinearForm variable(unsigned number) {
    LinearForm form;
    form.factors.resize(number + 1);
    form.factors.back() = 1;
    return form;
  }

  bool isConstant() const {
    return llvm::all_of(factors, [](const Number &factor) { return factor == 0; });
  }
  bool hasFactorBeyond(int64_t limit) const {
    return llvm::any_of(factors, [&](const Number &factor) { return abs(factor) > limit; });
  }
  const Number &getConstant() const { return constant; }

  /// The factors of `variables` variables and then the constant, as Presburger code takes them.
  llvm::SmallVector<Number> getRow(unsigned variables) const {
    llvm::SmallVector<Number> row(factors.begin(), factors.end());
    row.resize(variables);
    row.push_back(constant);
    return row;
  }

  LinearForm operator*(const Number &scale) const {
    LinearForm product = *this;
    product.constant *= scale;
    for (Number &factor : product.factors)
      factor *= scale;
    return product;
  }

  LinearForm operator+(const LinearForm &other) const {
    LinearForm sum = *this;
    sum.constant += other.constant;
    sum.factors.resize(std::max(factors.size(), other.factors.size()));
    for (auto [factor, added] : llvm::zip(sum.factors, other.factors))
      factor += added;
    return sum;
  }

  LinearForm operator-() const { return *this * Number(-1); }
  LinearForm operator-(const LinearForm &other) const { return *this + -other; }

private:
  llvm::SmallVector<Number, 0> factors;
  Number constant;
};

} // namespace mlir::tilec

#endif
