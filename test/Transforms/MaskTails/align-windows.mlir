// RUN: tile-opt %s --tile-plan --tile-align-windows --tile-align-windows | FileCheck %s --implicit-check-not=tile.rotate
// RUN: tile-opt %s --tile-plan --tile-align-windows --tile-infer-layouts --tile-distribute \
// RUN:   | FileCheck %s --check-prefix=TESTED

// Memory is indexed by the rotated column and the fragment by the iteration, in every loop.
// CHECK-LABEL: @odd_row
// CHECK: tile.parallel (%[[J:.*]]) in
// CHECK: %[[COLUMN:.*]] = tile.rotate %[[J]] by %{{.*}} in 1001
// CHECK: memref.load %arg0[%{{.*}}, %[[COLUMN]]]
// CHECK: memref.store %{{.*}}[%[[J]]]
// CHECK: tile.parallel (%[[J:.*]]) in
// CHECK: %[[COLUMN:.*]] = tile.rotate %[[J]] by %{{.*}} in 1001
// CHECK: memref.load %{{.*}}[%[[J]]]
// CHECK: memref.store %{{.*}}, %arg0[%{{.*}}, %[[COLUMN]]]

// A pack is one vector where a test finds it whole and aligned, and else an access for each lane.
// TESTED-LABEL: @odd_row
// TESTED: tile.guard
// TESTED: vector.load %arg0{{.*}} vector<4xf32>
// TESTED: memref.load %arg0
// TESTED: vector.store %{{.*}}, %arg0{{.*}} vector<4xf32>
// TESTED: memref.store %{{.*}}, %arg0
// TESTED-LABEL: @scanned
tile.kernel @odd_row(%a: memref<8x1001xf32>) {
  %c8 = arith.constant 8 : index
  %c1001 = arith.constant 1001 : index
  tile.grid (%row) in (%c8) {
    %x = tile.alloc fragment : memref<1001xf32>
    tile.parallel (%j) in (%c1001) {
      %v = memref.load %a[%row, %j] : memref<8x1001xf32>
      memref.store %v, %x[%j] : memref<1001xf32>
    }
    tile.parallel (%j) in (%c1001) {
      %v = memref.load %x[%j] : memref<1001xf32>
      memref.store %v, %a[%row, %j] : memref<8x1001xf32>
    }
  }
}

// A scan needs the row in order.
// CHECK-LABEL: @scanned
tile.kernel @scanned(%a: memref<8x1001xf32>) {
  %c8 = arith.constant 8 : index
  %c1001 = arith.constant 1001 : index
  tile.grid (%row) in (%c8) {
    %x = tile.alloc fragment : memref<1001xf32>
    tile.parallel (%j) in (%c1001) {
      %v = memref.load %a[%row, %j] : memref<8x1001xf32>
      memref.store %v, %x[%j] : memref<1001xf32>
    }
    tile.scan %x along(0) : memref<1001xf32> into %x : memref<1001xf32> {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
  }
}
