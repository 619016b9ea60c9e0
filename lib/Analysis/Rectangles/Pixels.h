// Reads the divisions in a loop whose rows are pixels and whose columns are channels.
//
// A row's number is divided into a place in a line, a line and an image. However that is written,
// it is read in the quotients `pixel / d`. A column's number may be divided only where all columns
// of the tile get the same quotient.

#ifndef TILE_LIB_ANALYSIS_RECTANGLES_PIXELS_H
#define TILE_LIB_ANALYSIS_RECTANGLES_PIXELS_H

#include "Reader.h"

namespace mlir::tilec {

/// One of the numbers that a pixel's number is divided into.
struct Digit {
  unsigned symbol;
  /// Its value in the tile's first row.
  Polynomial first;
  /// How many values it takes. The last digit has no limit.
  std::optional<Polynomial> count;
};

class PixelReader : public PolynomialReader {
public:
  /// `column` is the loop's axis that goes along the channels.
  PixelReader(SymbolList &symbols, unsigned column);

  /// Call it once all values are read. False unless the pixel has two digits or three.
  bool findDigits();
  /// From the fastest.
  ArrayRef<Digit> getDigits() const { return digits; }
  /// Puts digits for the quotients and for the row's index.
  Polynomial inDigits(Polynomial polynomial) const;
  Polynomial getPixel() const { return inDigits(pixel); }
  bool hasQuotient(const Polynomial &polynomial) const;

  /// Whether a division was not read because it may tell the tile's columns apart.
  bool splitsColumns = false;

private:
  struct Quotient {
    Polynomial divisor;
    unsigned symbol;
  };

  std::optional<Polynomial> readDivision(const Division &division) override;
  std::optional<Polynomial> divideColumn(const Polynomial &dividend, const Polynomial &divisor,
                                         bool isRemainder);
  std::optional<Polynomial> dividePixel(const Polynomial &dividend, const Polynomial &divisor);
  unsigned divide(const Polynomial &dividend, const Polynomial &divisor, bool isRemainder = false);

  unsigned row, column;
  /// 0 until it is first divided.
  Polynomial pixel;
  SmallVector<Quotient, 0> quotients;
  SmallVector<Digit, 0> digits;
};

} // namespace mlir::tilec

#endif
