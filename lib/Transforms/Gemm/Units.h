// The units that compute products, and how each spreads an accumulator over the threads.

#ifndef TILE_LIB_TRANSFORMS_GEMM_UNITS_H
#define TILE_LIB_TRANSFORMS_GEMM_UNITS_H

#include "tile/Dialect/TileOps.h"
#include "tile/Target/Architecture.h"

namespace mlir::tilec {

/// Tensor cores work on matrices of this many rows, each of 16 bytes or of 4 elements of f64.
constexpr int64_t kMatrixRows = 8;
/// What a thread needs beside its fragments, if it holds no operands and no addresses of copies.
constexpr int64_t kSpareRegisters = 32;

struct Unit {
  MatrixUnit kind;
  bool isNarrow = false;
  /// Why the next faster unit does not serve. Empty for the fastest.
  std::string obstacle = {};

  static Unit choose(GemmOp gemm, int64_t threads, const ::tile::Architecture &arch);
  /// That which a product has been given.
  static Unit of(GemmOp gemm) {
    return {gemm.getUnit().value_or(MatrixUnit::Threads), gemm.getNarrow()};
  }

  /// How many matrices deep one instruction is.
  int64_t countMatricesDeep(Type element) const { return isNarrow || element.isF64() ? 1 : 2; }
  /// The elements of depth that one step of a product takes.
  int64_t getStep(GemmOp gemm) const;
};

/// The elements in a row of a tensor core's matrix.
int64_t getMatrixColumns(Type element);

/// How warps share an accumulator. It is cut into tiles of `height` x 8. Down the rows the warps
/// take turns, a tile each, and across the columns each has one run of tiles.
struct Tiling {
  int64_t height, warpsDown, warpsAcross, tilesDown, tilesAcross;

  /// With `wholeRows`, a warp should hold all columns of its rows, so that they can be the first
  /// operand of another product. There is none for warpgroups if their registers would not suffice.
  static std::optional<Tiling> choose(GemmOp gemm, const Unit &unit, int64_t threads,
                                      bool wholeRows = false);
  /// That of a product's accumulator, if its layout is one of its unit's.
  static std::optional<Tiling> of(GemmOp gemm);

  ::tile::Layout getLayout() const;
  /// For a first operand of 16-bit elements that is held in registers.
  ::tile::Layout getOperandLayout(int64_t depth) const;
  int64_t getRows() const { return height * warpsDown * tilesDown; }
  int64_t getColumns() const { return kMatrixRows * warpsAcross * tilesAcross; }
  int64_t getTileRegisters() const { return height * kMatrixRows / kWarpSize; }
  int64_t getRegisters() const { return getTileRegisters() * tilesDown * tilesAcross; }
};

/// The layout in which each thread adds up a block of the accumulator by itself.
::tile::Layout chooseBlocksOfThreads(GemmOp gemm, int64_t threads);

/// The threads that suit a block's products; nothing if it has none.
std::optional<int64_t> chooseProductThreads(GridOp grid, int64_t hint,
                                            const ::tile::Architecture &arch);

} // namespace mlir::tilec

#endif
