#include "Pixels.h"

namespace mlir::tilec {

PixelReader::PixelReader(SymbolList &symbols, unsigned column)
    : PolynomialReader(symbols, SmallVector<Value>(symbols.getLoop().getIndices())),
      row(1 - column), column(column) {}

unsigned PixelReader::divide(const Polynomial &dividend, const Polynomial &divisor,
                             bool isRemainder) {
  demands.append({dividend, -dividend + SymbolList::kMaxDivided, divisor - 1,
                  -divisor + SymbolList::kMaxDivided});
  return symbols.derive({dividend, divisor, isRemainder});
}

std::optional<Polynomial> PixelReader::readDivision(const Division &division) {
  // For such operands, all kinds of division agree.
  std::optional<Polynomial> dividend = readExact(division.dividend, /*isUnsigned=*/true);
  std::optional<Polynomial> divisor = readExact(division.divisor);
  if (!dividend || !divisor || !symbols.isWithin(*divisor, Scope::Launch))
    return std::nullopt;
  if (symbols.isWithin(*dividend, Scope::Trip))
    return Polynomial::symbol(divide(*dividend, *divisor, division.isRemainder));
  if (dividend->getFactorOf(column) != 0)
    return divideColumn(*dividend, *divisor, division.isRemainder);
  std::optional<Polynomial> quotient = dividePixel(*dividend, *divisor);
  return quotient && division.isRemainder ? *dividend - *quotient * *divisor : quotient;
}

std::optional<Polynomial> PixelReader::divideColumn(const Polynomial &dividend,
                                                    const Polynomial &divisor, bool isRemainder) {
  Polynomial index = Polynomial::symbol(column), width = symbols.getLoop().getShape()[column];
  if (!symbols.isWithin(dividend - index, Scope::Trip))
    return std::nullopt;
  std::optional<Polynomial> tile = (dividend - index).divideExactly(width);
  std::optional<Polynomial> tiles = divisor.divideExactly(width);
  if (!tile || !tiles) {
    splitsColumns = true;
    return std::nullopt;
  }
  if (*tiles == 1)
    return isRemainder ? index : *tile;
  Polynomial result = Polynomial::symbol(divide(*tile, *tiles, isRemainder));
  return isRemainder ? result * width + index : result;
}

/// `(pixel / a + d * rest) / d` is `pixel / (a * d) + rest`.
std::optional<Polynomial> PixelReader::dividePixel(const Polynomial &dividend,
                                                   const Polynomial &divisor) {
  if (pixel == 0 && symbols.isWithin(dividend - Polynomial::symbol(row), Scope::Trip))
    pixel = dividend;
  Polynomial total = divisor;
  std::optional<Polynomial> rest = (dividend - pixel).divideExactly(divisor);
  for (const Quotient &earlier : quotients)
    if (!rest) {
      total = earlier.divisor * divisor;
      rest = (dividend - Polynomial::symbol(earlier.symbol)).divideExactly(divisor);
    }
  if (pixel == 0 || !rest)
    return std::nullopt;
  demands.push_back(divisor - 1);
  unsigned symbol = divide(pixel, total);
  if (!hasQuotient(Polynomial::symbol(symbol)))
    quotients.push_back({total, symbol});
  return Polynomial::symbol(symbol) + *rest;
}

bool PixelReader::hasQuotient(const Polynomial &polynomial) const {
  return llvm::any_of(quotients, [&](const Quotient &quotient) {
    return polynomial.getFactorOf(quotient.symbol) != 0;
  });
}

bool PixelReader::findDigits() {
  if (quotients.empty() || quotients.size() > 2)
    return false;
  if (!quotients.back().divisor.divideExactly(quotients.front().divisor))
    std::swap(quotients.front(), quotients.back());
  Polynomial left = pixel, first = pixel - Polynomial::symbol(row), place = 1;
  for (const Quotient &quotient : quotients) {
    std::optional<Polynomial> count = quotient.divisor.divideExactly(place);
    if (!count)
      return false;
    digits.push_back({symbols.derive({left, *count, /*isRemainder=*/true}),
                      Polynomial::symbol(divide(first, *count, /*isRemainder=*/true)), count});
    left = Polynomial::symbol(quotient.symbol);
    first = Polynomial::symbol(divide(first, *count));
    place = quotient.divisor;
  }
  digits.push_back({quotients.back().symbol, first, std::nullopt});
  return true;
}

Polynomial PixelReader::inDigits(Polynomial polynomial) const {
  Polynomial left = Polynomial::symbol(digits.back().symbol);
  for (size_t place = quotients.size(); place-- > 0;) {
    polynomial = polynomial.substitute(quotients[place].symbol, left);
    left = left * digits[place].count.value_or(1) + Polynomial::symbol(digits[place].symbol);
  }
  return polynomial.substitute(row, left - (pixel - Polynomial::symbol(row)));
}

} // namespace mlir::tilec
