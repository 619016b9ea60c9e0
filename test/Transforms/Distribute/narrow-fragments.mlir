// RUN: tile-opt %s --tile-values-to-buffers --tile-expand-copies --canonicalize --cse --tile-fuse-loops \
// RUN:     --tile-plan -o %t
// RUN: tile-opt %t --tile-narrow-fragments --tile-narrow-fragments --canonicalize | FileCheck %s
// RUN: tile-opt %t --tile-narrow-fragments=arch=sm_75 | FileCheck %s --check-prefix=OLD
// RUN: not tile-opt %t --tile-narrow-fragments=arch=sm_1 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// OLD-NOT: arith.maxnumf {{.*}} : bf16
// UNKNOWN: error: {{.*}}sm_1

// CHECK-LABEL: @largest
// CHECK: %[[TILE:.*]] = tile.alloc fragment : memref<4096xbf16>
// CHECK: tile.reduce %[[TILE]] {{.*}} into %[[TOP:.*]] : memref<1xbf16>
// CHECK: arith.maxnumf {{.*}} : bf16
// CHECK: %[[NARROW:.*]] = memref.load %[[TOP]]
// CHECK: arith.extf %[[NARROW]]
// CHECK: %[[ELEMENT:.*]] = memref.load %[[TILE]]
// CHECK: arith.extf %[[ELEMENT]]
tile.kernel @largest(%a: memref<?xbf16>, %out: memref<?xf32>, %n: index, %zero: bf16) {
  tile.grid (%block) in (%n) {
    %narrow = tile.read %a[%block] else %zero : memref<?xbf16> -> tensor<4096xbf16>
    %x = arith.extf %narrow : tensor<4096xbf16> to tensor<4096xf32>
    %top = tile.reduce %x over [0] commutative : tensor<4096xf32> -> f32 {
    ^bb0(%p: f32, %q: f32):
      %r = arith.maxnumf %p, %q : f32
      tile.yield %r : f32
    }
    memref.store %top, %out[%block] : memref<?xf32>
    tile.write %x, %out[%n] : tensor<4096xf32> -> memref<?xf32>
  }
}

// A sum of the narrow elements would round.
// CHECK-LABEL: @summed
// CHECK-NOT: tile.alloc {{.*}}bf16>
// CHECK: arith.addf {{.*}} : f32
tile.kernel @summed(%a: memref<?xbf16>, %out: memref<?xf32>, %n: index, %zero: bf16) {
  tile.grid (%block) in (%n) {
    %narrow = tile.read %a[%block] else %zero : memref<?xbf16> -> tensor<4096xbf16>
    %x = arith.extf %narrow : tensor<4096xbf16> to tensor<4096xf32>
    %sum = tile.reduce %x over [0] commutative : tensor<4096xf32> -> f32 {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
    memref.store %sum, %out[%block] : memref<?xf32>
  }
}

// CHECK-LABEL: @bounded
// CHECK-NOT: tile.alloc {{.*}}bf16>
// CHECK: arith.maxnumf {{.*}} : f32
tile.kernel @bounded(%a: memref<?xbf16>, %out: memref<?xf32>, %n: index, %zero: bf16) {
  tile.grid (%block) in (%n) {
    %narrow = tile.read %a[%block] else %zero : memref<?xbf16> -> tensor<4096xbf16>
    %x = arith.extf %narrow : tensor<4096xbf16> to tensor<4096xf32>
    %top = tile.reduce %x over [0] : tensor<4096xf32> -> f32 {
    ^bb0(%p: f32, %q: f32):
      %tenth = arith.constant 0.1 : f32
      %r = arith.maxnumf %p, %tenth : f32
      tile.yield %r : f32
    }
    memref.store %top, %out[%block] : memref<?xf32>
  }
}
