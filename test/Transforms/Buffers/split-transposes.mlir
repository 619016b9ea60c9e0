// RUN: tile-opt %s --tile-fuse-loops --tile-split-transposes --canonicalize | FileCheck %s

// CHECK-LABEL: @transposes
// CHECK: %[[X:.*]] = tile.alloc fragment : memref<32x32xf32>
// CHECK-NEXT: tile.parallel
// CHECK-NEXT: memref.load %arg0
// CHECK-NEXT: memref.store %{{.*}}, %[[X]]
// CHECK: tile.parallel
// CHECK-NEXT: memref.load %[[X]]
// CHECK-NEXT: memref.store %{{.*}}, %arg1
tile.kernel @transposes(%a: memref<32x32xf32>, %b: memref<32x32xf32>, %n: index) {
  %c32 = arith.constant 32 : index
  tile.grid (%block) in (%n) {
    tile.parallel (%i, %j) in (%c32, %c32) {
      %v = memref.load %a[%i, %j] : memref<32x32xf32>
      memref.store %v, %b[%j, %i] : memref<32x32xf32>
    }
  }
}

// A load stays after a store that it may have to see.
// CHECK-LABEL: @after_a_store
// CHECK-NOT: tile.alloc
tile.kernel @after_a_store(%a: memref<32x32xf32>, %b: memref<32x32xf32>, %n: index, %x: f32) {
  %c32 = arith.constant 32 : index
  tile.grid (%block) in (%n) {
    tile.parallel (%i, %j) in (%c32, %c32) {
      memref.store %x, %b[%j, %i] : memref<32x32xf32>
      %v = memref.load %a[%i, %j] : memref<32x32xf32>
      memref.store %v, %b[%j, %i] : memref<32x32xf32>
    }
  }
}

// Fusion leaves apart two stores that go along different axes.
// CHECK-LABEL: @stores_across
// CHECK-COUNT-2: tile.parallel
tile.kernel @stores_across(%a: memref<32x32xf32>, %b: memref<32x32xf32>, %n: index, %x: f32) {
  %c32 = arith.constant 32 : index
  %apart = tile.unaliased %b : memref<32x32xf32>
  tile.require %apart, "b overlaps no other argument"
  tile.grid (%block) in (%n) {
    tile.parallel (%i, %j) in (%c32, %c32) {
      memref.store %x, %a[%j, %i] : memref<32x32xf32>
    }
    tile.parallel (%i, %j) in (%c32, %c32) {
      memref.store %x, %b[%i, %j] : memref<32x32xf32>
    }
  }
}
