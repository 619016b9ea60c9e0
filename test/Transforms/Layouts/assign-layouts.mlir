// RUN: tile-opt %s --tile-specialize="schedule=exact facts=11100" --tile-assign-layouts | FileCheck %s
// RUN: not tile-opt %examples/vector_add.mlir --tile-specialize="params=BLOCK_N=9999999999" \
// RUN:   --tile-assign-layouts 2>&1 | FileCheck %s --check-prefix=LARGE

// LARGE: error: 'tile.parallel' op is dynamic or too large for a layout; run tile-chunk-loops first

tile.kernel @k(%h: memref<64x64xf16>, %out: memref<64x64xf16>, %f: memref<64x64xf32>, %n: index) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  tile.grid (%x) in (%c1) threads(%c32) {
    // CHECK: layout<register = [d1: 8 by 1, d0: 2 by 4], thread = [d1: 8 by 8, d0: 4 by 1]>
    tile.parallel (%i, %j) in (%c8, %c64) {
      %v = memref.load %h[%i, %j] : memref<64x64xf16>
      memref.store %v, %out[%i, %j] : memref<64x64xf16>
    }
    // In a transpose, the store picks the axis.
    // CHECK: layout<register = [d0: 8 by 1, d1: 2 by 32], thread = [d1: 32 by 1]>
    tile.parallel (%i, %j) in (%c8, %c64) {
      %v = memref.load %h[%i, %j] : memref<64x64xf16>
      memref.store %v, %out[%j, %i] : memref<64x64xf16>
    }
    // The widest element sets the vector.
    // CHECK: layout<register = [d1: 4 by 1, d0: 4 by 2], thread = [d1: 16 by 4, d0: 2 by 1]>
    tile.parallel (%i, %j) in (%c8, %c64) {
      %v = memref.load %h[%i, %j] : memref<64x64xf16>
      %wide = arith.extf %v : f16 to f32
      memref.store %wide, %f[%i, %j] : memref<64x64xf32>
    }
    // A store that cannot be wide keeps neighbouring threads on neighbouring elements.
    // CHECK: layout<register = [d0: 8 by 1], thread = [d1: 32 by 1]>
    tile.parallel (%i, %j) in (%c8, %c32) {
      %v = memref.load %h[%i, %j] : memref<64x64xf16>
      %next = arith.addi %j, %c1 : index
      memref.store %v, %out[%i, %next] : memref<64x64xf16>
    }
    // With a thread for each element, each takes one.
    // CHECK: layout<register = [], thread = [d0: 32 by 1]>
    tile.parallel (%j) in (%c32) {
      %v = memref.load %h[%x, %j] : memref<64x64xf16>
      memref.store %v, %out[%x, %j] : memref<64x64xf16>
    }
  }
}
