// RUN: tile-opt %s --remarks-filter=tile --tile-specialize="facts=1111111" -o %t 2> %t.why
// RUN: FileCheck %s < %t
// RUN: tile-opt %t --tile-pipeline-loops | FileCheck %s
// RUN: tile-opt %s --tile-to-gpu="facts=1111111" | FileCheck %s --check-prefix=GPU

// With 96 channels, a tile's columns may belong to two taps.
// RUN: sed 's/channels = arith.constant 128/channels = arith.constant 96/' %s \
// RUN:   | tile-opt --remarks-filter=tile --tile-specialize="facts=1111111" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SPLIT --implicit-check-not=tile.load_box
// SPLIT: the copy engine is not used: the channels may be no multiple of the tile's columns
// SPLIT: tile.start_copies

// A filter of 3 x 3, with a stride of 2 and a padding of 1, makes 5 x 7 pixels of 10 x 13.
// CHECK:      %[[MAP:.*]] = tile.tensor_map %arg0 extents[%c128, %c13, %c10, %c8]
// CHECK-SAME:   box [64, 64, 1, 1] swizzle 128 patches[%c-1, %c-1, %c-1, %c-2] steps [2, 2]
// CHECK:      tile.producer
// CHECK:        tile.load_box %[[MAP]][{{(%[a-z0-9_-]+, ){5}%[a-z0-9_-]+}}]

// GPU: nvvm.cp.async.bulk.tensor.shared.cluster.global {{.*}} im2col[%{{.*}}, %{{.*}}] {{.*}}<im2col>
tile.kernel @convolve(%image: memref<8x10x13x128xf16>, %filters: memref<1152x64xf16>, %out: memref<280x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %c7 = arith.constant 7 : index
  %c18 = arith.constant 18 : index
  %c64 = arith.constant 64 : index
  %channels = arith.constant 128 : index
  tile.grid (%block) in (%c5) {
    %top = arith.muli %block, %c64 : index
    %patches = tile.alloc shared : memref<64x64xf16>
    %weights = tile.alloc shared : memref<64x64xf16>
    %sums = tile.alloc fragment : memref<64x64xf32>
    scf.for %step = %c0 to %c18 step %c1 {
      %left = arith.muli %step, %c64 : index
      tile.parallel (%i, %j) in (%c64, %c64) {
        %pixel = arith.addi %top, %i : index
        %line = arith.divui %pixel, %c7 : index
        %n = arith.divui %line, %c5 : index
        %p = arith.remui %line, %c5 : index
        %q = arith.remui %pixel, %c7 : index
        %column = arith.addi %left, %j : index
        %tap = arith.divui %column, %channels : index
        %c = arith.remui %column, %channels : index
        %r = arith.divui %tap, %c3 : index
        %s = arith.remui %tap, %c3 : index
        %y0 = arith.muli %p, %c2 : index
        %y1 = arith.addi %y0, %r : index
        %y = arith.subi %y1, %c1 : index
        %x0 = arith.muli %q, %c2 : index
        %x1 = arith.addi %x0, %s : index
        %x = arith.subi %x1, %c1 : index
        %v = memref.load %image[%n, %y, %x, %c] : memref<8x10x13x128xf16>
        memref.store %v, %patches[%i, %j] : memref<64x64xf16>
      }
      tile.parallel (%i, %j) in (%c64, %c64) {
        %k = arith.addi %left, %i : index
        %v = memref.load %filters[%k, %j] : memref<1152x64xf16>
        memref.store %v, %weights[%i, %j] : memref<64x64xf16>
      }
      tile.gemm %patches[%c0, %c0], %weights[%c0, %c0] depth(64) into %sums
          : memref<64x64xf16>, memref<64x64xf16>, memref<64x64xf32>
    }
    tile.parallel (%i, %j) in (%c64, %c64) {
      %row = arith.addi %top, %i : index
      %v = memref.load %sums[%i, %j] : memref<64x64xf32>
      memref.store %v, %out[%row, %j] : memref<280x64xf32>
    }
  }
}
