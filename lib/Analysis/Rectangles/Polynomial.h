#ifndef TILE_LIB_ANALYSIS_RECTANGLES_POLYNOMIAL_H
#define TILE_LIB_ANALYSIS_RECTANGLES_POLYNOMIAL_H

#include "llvm/ADT/DynamicAPInt.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <map>
#include <optional>

namespace mlir::tilec {

/// A sum of multiples of products of numbered symbols, in integers that never overflow.
class Polynomial {
public:
  using Number = llvm::DynamicAPInt;
  /// Sorted. The constant term has none.
  using Symbols = llvm::SmallVector<unsigned, 4>;
  using Term = std::pair<const Symbols, Number>;

  Polynomial(int64_t constant = 0) { add({}, Number(constant)); }
  Polynomial(const Symbols &symbols, const Number &factor) { add(symbols, factor); }
  static Polynomial symbol(unsigned number) { return {{number}, Number(1)}; }

  /// No factor is zero.
  const std::map<Symbols, Number> &getTerms() const { return terms; }
  Number getConstantTerm() const {
    auto term = terms.find({});
    return term == terms.end() ? Number(0) : term->second;
  }
  bool isConstant() const { return terms.size() == terms.count({}); }

  bool anySymbol(llvm::function_ref<bool(unsigned)> matches) const {
    return llvm::any_of(terms, [&](const Term &term) { return llvm::any_of(term.first, matches); });
  }

  /// The sum of the terms whose symbols all match, the constant among them.
  Polynomial keepOnly(llvm::function_ref<bool(unsigned)> matches) const {
    Polynomial kept;
    for (const auto &[symbols, factor] : terms)
      if (llvm::all_of(symbols, matches))
        kept.add(symbols, factor);
    return kept;
  }

  /// The terms that are multiples of `divisor`, each divided by it.
  Polynomial divideTerms(const Term &divisor) const {
    Polynomial quotient;
    for (const auto &[symbols, factor] : terms) {
      Symbols rest;
      std::ranges::set_difference(symbols, divisor.first, std::back_inserter(rest));
      if (rest.size() + divisor.first.size() == symbols.size() && factor % divisor.second == 0)
        quotient.add(rest, factor / divisor.second);
    }
    return quotient;
  }
  Polynomial getFactorOf(unsigned symbol) const { return divideTerms({{symbol}, Number(1)}); }
  /// Nothing unless the divisor is one term, which divides each of these.
  std::optional<Polynomial> divideExactly(const Polynomial &divisor) const {
    if (divisor.terms.size() != 1)
      return terms.empty() && !divisor.terms.empty() ? std::optional(*this) : std::nullopt;
    Polynomial quotient = divideTerms(*divisor.terms.begin());
    return quotient.terms.size() == terms.size() ? std::optional(quotient) : std::nullopt;
  }
  /// Replaces the symbol once in each term that has it.
  Polynomial substitute(unsigned number, const Polynomial &replacement) const {
    return *this + getFactorOf(number) * (replacement - symbol(number));
  }

  Polynomial operator+(const Polynomial &other) const {
    Polynomial sum = *this;
    for (const auto &[symbols, factor] : other.terms)
      sum.add(symbols, factor);
    return sum;
  }

  Polynomial operator*(const Polynomial &other) const {
    Polynomial product;
    for (const Term &a : terms)
      for (const Term &b : other.terms) {
        Symbols symbols;
        std::ranges::merge(a.first, b.first, std::back_inserter(symbols));
        product.add(symbols, a.second * b.second);
      }
    return product;
  }

  Polynomial operator-() const { return *this * -1; }
  Polynomial operator-(const Polynomial &other) const { return *this + -other; }
  bool operator==(const Polynomial &) const = default;

private:
  void add(const Symbols &symbols, const Number &factor) {
    terms[symbols] += factor;
    if (terms[symbols] == 0)
      terms.erase(symbols);
  }

  std::map<Symbols, Number> terms;
};

} // namespace mlir::tilec

#endif
