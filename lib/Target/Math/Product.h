// The CPU's matrix product. A small tile of sums stays in vector registers for the whole depth.

#ifndef TILE_TARGET_MATH_PRODUCT_H
#define TILE_TARGET_MATH_PRODUCT_H

#include "Float.h"

namespace tile::math {

/// Dense and row-major.
struct Matrices {
  const float *a, *b;
  float *c;
  Int64 rows, columns, depth;
};

/// Adds to `Rows` rows of `Vectors` vectors of `c`. Each sum takes its products in order.
template <int Rows, int Vectors, int Lanes, bool Fuses>
TILE_INLINE void addTile(const Matrices &m, Int64 row, Int64 column) {
  using Vector [[gnu::vector_size(4 * Lanes), gnu::aligned(4)]] = float;
  auto at = [&](auto *matrix, Int64 line, int vector) {
    return matrix + (line * m.columns) + column + (Int64{vector} * Lanes);
  };
  Vector sums[Rows][Vectors];
#pragma unroll
  for (int each = 0; each < Rows * Vectors; ++each)
    sums[each / Vectors][each % Vectors] =
        *reinterpret_cast<Vector *>(at(m.c, row + (each / Vectors), each % Vectors));
#pragma nounroll
  for (Int64 k = 0; k < m.depth; ++k) {
#pragma unroll
    for (int each = 0; each < Rows * Vectors; ++each) {
      // Subtracting zero spreads a scalar over the lanes, and keeps its sign.
      Vector left = m.a[((row + (each / Vectors)) * m.depth) + k] - Vector{};
      Vector right = *reinterpret_cast<const Vector *>(at(m.b, k, each % Vectors));
      Vector &sum = sums[each / Vectors][each % Vectors];
      sum = Fuses ? __builtin_elementwise_fma(left, right, sum) : sum + (left * right);
    }
  }
#pragma unroll
  for (int each = 0; each < Rows * Vectors; ++each)
    *reinterpret_cast<Vector *>(at(m.c, row + (each / Vectors), each % Vectors)) =
        sums[each / Vectors][each % Vectors];
}

/// Adds to as many panels of columns as fit from `column` on, and gives the first that is left. A
/// panel of `b` stays in the nearest cache while all rows use it.
template <int Vectors, int Lanes, bool Fuses>
TILE_INLINE Int64 addPanels(const Matrices &m, Int64 column) {
  constexpr Int64 kWidth = Int64{Vectors} * Lanes;
  // With two vectors to a row, the sums and the operands fill 15 of AVX2's 16 registers.
  constexpr int kRows = 6;
  Int64 end = m.columns / kWidth * kWidth, tall = m.rows / kRows * kRows;
#pragma nounroll
  for (; column < end; column += kWidth) {
#pragma nounroll
    for (Int64 row = 0; row < tall; row += kRows)
      addTile<kRows, Vectors, Lanes, Fuses>(m, row, column);
    Int64 left = m.rows - tall;
    if ((left & 4) != 0)
      addTile<4, Vectors, Lanes, Fuses>(m, tall, column);
    if ((left & 2) != 0)
      addTile<2, Vectors, Lanes, Fuses>(m, tall, column);
    if ((left & 1) != 0)
      addTile<1, Vectors, Lanes, Fuses>(m, m.rows - 1, column);
  }
  return end;
}

/// Adds `a b` to `c`, in the widest panels first.
template <int Vectors, int Lanes, bool Fuses>
TILE_INLINE void addProduct(const Matrices &m, Int64 column = 0) {
  column = addPanels<Vectors, Lanes, Fuses>(m, column);
  if constexpr (Vectors > 1)
    addProduct<Vectors / 2, Lanes, Fuses>(m, column);
  else if constexpr (Lanes > 1)
    addProduct<1, (Lanes > 4 ? 4 : 1), Fuses>(m, column);
}

} // namespace tile::math

#endif
