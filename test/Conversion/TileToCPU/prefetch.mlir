// RUN: tile-opt %s --convert-tile-to-loops --canonicalize --cse | FileCheck %s

// The loop that only computes fetches the next block's input and this block's output.
// CHECK-LABEL: @rows
// CHECK: scf.for %[[BLOCK:[a-z0-9]+]] =
// CHECK: scf.for {{.*}} to %c1024
// CHECK: scf.for {{.*}} to %c16
// CHECK: arith.addi %[[BLOCK]], %c1
// CHECK-COUNT-8: llvm.intr.prefetch
// CHECK-NOT: llvm.intr.prefetch
// CHECK: scf.for {{.*}} to %c64
// CHECK: math.exp
// CHECK-NOT: llvm.intr.prefetch
tile.kernel @rows(%x: memref<?x1024xf32>, %y: memref<?x1024xf32>, %n: index) {
  %length = arith.constant 1024 : index
  tile.grid (%block) in (%n) {
    %row = tile.alloc fragment : memref<1024xf32>
    tile.parallel (%i) in (%length) {
      %v = memref.load %x[%block, %i] : memref<?x1024xf32>
      memref.store %v, %row[%i] : memref<1024xf32>
    }
    tile.parallel (%i) in (%length) {
      %v = memref.load %row[%i] : memref<1024xf32>
      %e = math.exp %v : f32
      memref.store %e, %row[%i] : memref<1024xf32>
    }
    tile.parallel (%i) in (%length) {
      %v = memref.load %row[%i] : memref<1024xf32>
      memref.store %v, %y[%block, %i] : memref<?x1024xf32>
    }
  }
}
