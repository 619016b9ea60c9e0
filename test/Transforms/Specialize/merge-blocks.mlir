// RUN: tile-opt %s --tile-merge-blocks --tile-merge-blocks | FileCheck %s

// CHECK-LABEL: @small
// CHECK: tile.group (%{{.*}}) in 8 of 32 threads {
// CHECK: %[[EXISTS:.*]] = arith.cmpi slt, %{{.*}}, %arg0
// CHECK: scf.if %[[EXISTS]]
tile.kernel @small(%n: index) {
  %c32 = arith.constant 32 : index
  tile.grid (%block) in (%n) threads(%c32) {
    tile.group (%g) in 1 of 32 threads mergeable {
    }
  }
}

// Each merged block needs its own shared memory.
// CHECK-LABEL: @with_a_buffer
// CHECK: tile.group (%{{.*}}) in 2 of 32 threads {
tile.kernel @with_a_buffer(%n: index) {
  %c32 = arith.constant 32 : index
  tile.grid (%block) in (%n) threads(%c32) {
    tile.group (%g) in 1 of 32 threads mergeable {
      %x = tile.alloc shared at 0 : memref<2048xf32>
    }
  }
}

// CHECK-LABEL: @exact
// CHECK: tile.group (%{{.*}}) in 1 of 32 threads {
// CHECK-NOT: scf.if
tile.kernel @exact(%n: index) {
  %c32 = arith.constant 32 : index
  tile.grid (%block) in (%n) threads(%c32) {
    tile.group (%g) in 1 of 32 threads {
    }
  }
}
