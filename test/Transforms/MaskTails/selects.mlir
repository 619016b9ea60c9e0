// RUN: tile-opt %s --tile-split-tails | FileCheck %s

// In a serial loop, a choice of a constant is a mask, which whole tiles are spared.
// CHECK-LABEL: @causal
// CHECK:      scf.for
// CHECK:        scf.if
// CHECK-NEXT:     tile.parallel
// CHECK-NOT:        arith.select %{{[0-9]+}},
// CHECK:        } else {
// CHECK-NEXT:     tile.parallel
// CHECK:            arith.select %{{[0-9]+}},
tile.kernel @causal(%last: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %masked = arith.constant -1.0e30 : f32
  tile.grid (%block) in (%n) {
    %scores = tile.alloc shared : memref<64xf32>
    scf.for %start = %c0 to %n step %c64 {
      tile.parallel (%j) in (%c64) {
        %key = arith.addi %start, %j : index
        %hidden = arith.cmpi sgt, %key, %last : index
        %score = memref.load %scores[%j] : memref<64xf32>
        %v = arith.select %hidden, %masked, %score : f32
        memref.store %v, %scores[%j] : memref<64xf32>
      }
    }
  }
}

// Outside one it is not worth a second copy of the loop.
// CHECK-LABEL: @once
// CHECK-NOT: scf.if
tile.kernel @once(%last: index, %n: index) {
  %c64 = arith.constant 64 : index
  %masked = arith.constant -1.0e30 : f32
  tile.grid (%block) in (%n) {
    %scores = tile.alloc shared : memref<64xf32>
    tile.parallel (%j) in (%c64) {
      %hidden = arith.cmpi sgt, %j, %last : index
      %score = memref.load %scores[%j] : memref<64xf32>
      %v = arith.select %hidden, %masked, %score : f32
      memref.store %v, %scores[%j] : memref<64xf32>
    }
  }
}
