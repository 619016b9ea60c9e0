// RUN: tile-opt %s --tile-values-to-buffers --tile-expand-copies --canonicalize --cse --tile-fuse-loops \
// RUN:     --tile-plan --tile-chunk-reductions --tile-chunk-reductions --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=scf.for

// CHECK-LABEL: @only_reduced
// CHECK: %[[IDENTITY:.*]] = arith.constant -0.0
// CHECK: tile.group {{.*}} of 256 threads
// CHECK: %[[PARTS:.*]] = tile.alloc fragment : memref<4096xf32>
// CHECK: memref.store %[[IDENTITY]], %[[PARTS]]
// CHECK: scf.for %[[START:.*]] = %c0 to %c16384 step %c4096
// CHECK: tile.parallel (%[[I:.*]]) in (%c4096)
// CHECK: arith.addi %[[START]], %[[I]]
// CHECK: %[[HELD:.*]] = memref.load %[[PARTS]][%[[I]]]
// CHECK: %[[SUM:.*]] = arith.addf %[[HELD]]
// CHECK: memref.store %[[SUM]], %[[PARTS]][%[[I]]]
// CHECK: tile.reduce %[[PARTS]]
tile.kernel @only_reduced(%a: memref<?xf32>, %out: memref<?xf32>, %n: index, %zero: f32) {
  tile.grid (%block) in (%n) {
    %x = tile.read %a[%block] else %zero : memref<?xf32> -> tensor<16384xf32>
    %sum = tile.reduce %x over [0] commutative : tensor<16384xf32> -> f32 {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
    memref.store %sum, %out[%block] : memref<?xf32>
  }
}

// CHECK-LABEL: @keeps_its_order
tile.kernel @keeps_its_order(%a: memref<?xf32>, %out: memref<?xf32>, %n: index, %zero: f32) {
  tile.grid (%block) in (%n) {
    %x = tile.read %a[%block] else %zero : memref<?xf32> -> tensor<16384xf32>
    %sum = tile.reduce %x over [0] : tensor<16384xf32> -> f32 {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
    memref.store %sum, %out[%block] : memref<?xf32>
  }
}

// CHECK-LABEL: @used_again
tile.kernel @used_again(%a: memref<?xf32>, %out: memref<?xf32>, %n: index, %zero: f32) {
  tile.grid (%block) in (%n) {
    %x = tile.read %a[%block] else %zero : memref<?xf32> -> tensor<16384xf32>
    %sum = tile.reduce %x over [0] commutative : tensor<16384xf32> -> f32 {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
    %sums = tile.broadcast %sum : f32 to tensor<16384xf32>
    %y = arith.divf %x, %sums : tensor<16384xf32>
    tile.write %y, %out[%block] : tensor<16384xf32> -> memref<?xf32>
  }
}
