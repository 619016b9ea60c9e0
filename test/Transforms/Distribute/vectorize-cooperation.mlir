// RUN: tile-opt %s --tile-plan="schedule=exact" --tile-infer-layouts --tile-assign-layouts --tile-vectorize \
// RUN:   | FileCheck %s

// Partial results meet within each warp, and then through memory.
// CHECK-LABEL: @two_warps
// CHECK-COUNT-5: tile.shuffle
// CHECK-NOT: tile.shuffle
// CHECK: tile.guard
// CHECK: memref.store %{{.*}}, %[[SCRATCH:.*]][
// CHECK: tile.barrier
// CHECK-COUNT-2: memref.load %[[SCRATCH]]
// CHECK-NOT: tile.reduce
tile.kernel @two_warps(%n: index, %v: f32) {
  %c64 = arith.constant 64 : index
  tile.grid (%block) in (%n) threads(%c64) {
    %x = tile.alloc fragment : memref<64xf32>
    %sum = tile.alloc fragment : memref<1xf32>
    tile.parallel (%j) in (%c64) {
      memref.store %v, %x[%j] : memref<64xf32>
    }
    tile.reduce %x over [0] commutative : memref<64xf32> into %sum : memref<1xf32> {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
  }
}

// Every copy of a fragment is written, but only the owner touches memory.
// CHECK-LABEL: @copies
// CHECK: %[[THREAD:.*]] = tile.thread_id
// CHECK: %[[OWNS:.*]] = arith.cmpi slt, %[[THREAD]], %c8
// CHECK-NOT: tile.guard
// CHECK: memref.store %arg2
// CHECK-NEXT: arith.constant 0
// CHECK-NEXT: tile.guard %[[OWNS]]
// CHECK-NEXT: tile.atomic
tile.kernel @copies(%a: memref<8xi32>, %n: index, %v: i32) {
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  tile.grid (%block) in (%n) threads(%c32) {
    %x = tile.alloc fragment : memref<8xi32>
    tile.parallel (%j) in (%c8) {
      memref.store %v, %x[%j] : memref<8xi32>
      %old = tile.atomic add relaxed device %a[%j : index] with %v : memref<8xi32> -> i32
    }
  }
}
