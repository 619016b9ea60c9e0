// RUN: sed 's/OF_B/%x/' %s | tile-opt --tile-specialize | FileCheck %s --check-prefix=BANDS
// RUN: sed 's/OF_B/%both/' %s | tile-opt --tile-specialize | FileCheck %s --check-prefix=ROWS

// Blocks go in bands only if those of one column share an operand.
// BANDS: tile.grid
// BANDS: arith.remui %{{.*}}, %c16 : index
// ROWS: tile.grid
// ROWS-NOT: arith.remui %{{.*}}, %c16 : index
tile.kernel @product(%a: memref<?x?xf16>, %b: memref<?x?xf16>, %out: memref<?x?x64x64xf32>,
                     %width: index, %height: index, %depth: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  tile.grid (%x, %y) in (%width, %height) {
    %both = arith.addi %x, %y : index
    %left = tile.alloc shared : memref<64x64xf16>
    %right = tile.alloc shared : memref<64x64xf16>
    %c = tile.alloc fragment : memref<64x64xf32>
    scf.for %k = %c0 to %depth step %c64 {
      tile.parallel (%i, %j) in (%c64, %c64) {
        %v = memref.load %a[%y, %j] : memref<?x?xf16>
        memref.store %v, %left[%i, %j] : memref<64x64xf16>
      }
      tile.parallel (%i, %j) in (%c64, %c64) {
        %v = memref.load %b[OF_B, %j] : memref<?x?xf16>
        memref.store %v, %right[%i, %j] : memref<64x64xf16>
      }
      tile.gemm %left[%c0, %c0], %right[%c0, %c0] depth(64) into %c
          : memref<64x64xf16>, memref<64x64xf16>, memref<64x64xf32>
    }
    tile.parallel (%i, %j) in (%c64, %c64) {
      %sum = memref.load %c[%i, %j] : memref<64x64xf32>
      memref.store %sum, %out[%y, %x, %i, %j] : memref<?x?x64x64xf32>
    }
  }
}
