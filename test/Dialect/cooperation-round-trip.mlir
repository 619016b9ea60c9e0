// RUN: tile-opt %s | tile-opt --mlir-print-local-scope | FileCheck %s
// RUN: tile-opt %s --mlir-print-op-generic | tile-opt --mlir-print-local-scope | FileCheck %s
// RUN: tile-opt %s --emit-bytecode | tile-opt --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @tiles
tile.kernel @tiles(%a: memref<?xi32>, %p: !tile.ptr<f32>, %w: f32, %n: index) {
  tile.grid (%block) in (%n) {
    %at = tile.iota : tensor<8xindex>
    %t = tile.iota : tensor<8xi32>
    %live = arith.constant dense<true> : tensor<8xi1>
    %ones = arith.constant dense<1.0> : tensor<2x4x8xf32>
    // CHECK: tile.reduce %{{.*}} over [0, 2] commutative : tensor<2x4x8xf32> -> tensor<4xf32> {
    // CHECK-NEXT: ^bb0(%{{.*}}: f32, %{{.*}}: f32):
    // CHECK-NEXT: arith.addf
    %sums = tile.reduce %ones over [0, 2] commutative : tensor<2x4x8xf32> -> tensor<4xf32> {
    ^bb0(%b: f32, %c: f32):
      %sum = arith.addf %b, %c : f32
      tile.yield %sum : f32
    }
    // CHECK: :2 = tile.reduce %{{.*}}, %{{.*}} over [0] : tensor<8xi32>, tensor<8xindex> -> i32, index {
    %last:2 = tile.reduce %t, %at over [0] : tensor<8xi32>, tensor<8xindex> -> i32, index {
    ^bb0(%b: i32, %i: index, %c: i32, %j: index):
      tile.yield %c, %j : i32, index
    }
    // CHECK: tile.scan %{{.*}} along(0) reverse : tensor<8xi32> -> tensor<8xi32> {
    %scanned = tile.scan %t along(0) reverse : tensor<8xi32> -> tensor<8xi32> {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
    // CHECK: tile.take %{{.*}}[%{{.*}} : tensor<8xindex>] : tensor<4xf32> -> tensor<8xf32>
    %taken = tile.take %sums[%at : tensor<8xindex>] : tensor<4xf32> -> tensor<8xf32>
    // CHECK: tile.atomic umax seq_cst system %arg0[%{{.*}} : tensor<8xindex>] with %{{.*}} where %{{.*}} : memref<?xi32> -> tensor<8xi32>
    %olds = tile.atomic umax seq_cst system %a[%at : tensor<8xindex>] with %t where %live
        : memref<?xi32> -> tensor<8xi32>
    // CHECK: tile.atomic compare_exchange acq_rel device %arg1 with %arg2 if %arg2 : !tile.ptr<f32> -> f32
    %old = tile.atomic compare_exchange acq_rel device %p with %w if %w : !tile.ptr<f32> -> f32
    // CHECK: tile.atomic load acquire block %arg0[%arg3 : index] : memref<?xi32> -> i32
    %seen = tile.atomic load acquire block %a[%n : index] : memref<?xi32> -> i32
  }
}

// CHECK-LABEL: @buffers
tile.kernel @buffers(%ok: i1, %n: index) {
  %c64 = arith.constant 64 : index
  tile.grid (%block) in (%n) threads(%c64) {
    // CHECK: tile.group (%{{.*}}) in 1 of 64 threads mergeable {
    tile.group (%g) in 1 of 64 threads mergeable {
      // A layout takes its shortest form.
      // CHECK: tile.alloc fragment "x" layout<register = [d0: 4 by 1], thread = [copies: 2, d0: 16 by 4]> : memref<60xi32>
      %x = tile.alloc fragment "x"
          layout<register = [d0: 2 by 1, d0: 2 by 2], thread = [copies: 2, d0: 16 by 4, copies: 2]>
          : memref<60xi32>
      // CHECK: tile.alloc shared swizzle<panel = 64, bits = 3, shift = 3> at 128 : memref<8x128xf16>
      %y = tile.alloc shared swizzle<panel = 64, bits = 3, shift = 3> at 128 : memref<8x128xf16>
      %total = tile.alloc fragment : memref<1x1xi32>
      %scratch = tile.alloc shared : memref<16xi32>
      // CHECK: tile.reduce %{{.*}} over [0] : memref<60xi32> into %{{.*}} : memref<1x1xi32> through %{{.*}} : memref<16xi32> {
      tile.reduce %x over [0] : memref<60xi32> into %total : memref<1x1xi32>
          through %scratch : memref<16xi32> {
      ^bb0(%b: i32, %c: i32):
        tile.yield %b : i32
      }
      // CHECK: tile.scan %[[X:.*]] along(0) : memref<60xi32> into %[[X]] : memref<60xi32> {
      tile.scan %x along(0) : memref<60xi32> into %x : memref<60xi32> {
      ^bb0(%b: i32, %c: i32):
        tile.yield %b : i32
      }
      tile.parallel (%i) in (%c64) {
        // CHECK: tile.rotate %{{.*}} by %arg1 below 8 in 64
        %j = tile.rotate %i by %n below 8 in 64
        tile.guard %ok {
          // CHECK: tile.alloc local : memref<4xindex>
          %own = tile.alloc local : memref<4xindex>
          memref.store %j, %own[%n] : memref<4xindex>
        }
      }
    }
  }
}

// CHECK-LABEL: @threads
tile.kernel @threads(%w: f64, %n: index) {
  %c64 = arith.constant 64 : index
  tile.grid (%block) in (%n) threads(%c64) {
    tile.group (%g) in 1 of 64 threads distributed {
      // CHECK: tile.shuffle %arg0 xor 31 : f64
      %other = tile.shuffle %w xor 31 : f64
    }
  }
}
