// RUN: tile-opt %s --tile-to-nvvm=arch=sm_90a | FileCheck %s --implicit-check-not=nvvm.prefetch
// RUN: tile-opt %s --tile-to-nvvm=arch=sm_80 | FileCheck %s --check-prefix=OTHER --implicit-check-not=nvvm.prefetch

// OTHER: llvm.func @row_sums

// Each kernel starts with a store, so that no load is prefetched ahead of the launch's wait.

// A trip loads 16 KiB, so it prefetches for the one after the next, if there is one.
// CHECK-LABEL: llvm.func @row_sums
// CHECK-COUNT-8: llvm.load {{.*}} -> vector<4xf32>
// CHECK: %[[NEXT:.*]] = llvm.add %{{.*}}, %[[STEP:.*]] : i64
// CHECK-NEXT: %[[LATER:.*]] = llvm.add %[[NEXT]], %[[STEP]]
// CHECK-NEXT: llvm.icmp "slt" %[[LATER]]
// CHECK-COUNT-8: nvvm.prefetch level = L2
// CHECK: nvvm.shfl.sync
tile.kernel @row_sums(%p: !tile.ptr<f32>, %out: memref<64xf32>, %n: i64, %zero: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = arith.constant 0 : i64
  %width = arith.constant 4096 : i64
  %address = tile.cast_pointer %p : !tile.ptr<f32> to i64
  %sixteen = arith.constant 16 : i64
  %rest = arith.remui %address, %sixteen : i64
  %aligned = arith.cmpi eq, %rest, %first : i64
  tile.require %aligned, "p is aligned"
  tile.grid (%block) in (%c1) {
    memref.store %zero, %out[%c0] : memref<64xf32>
    %lanes = tile.iota : tensor<4096xi64>
    scf.for %start = %first to %n step %width : i64 {
      %row = tile.offset %p, %start : !tile.ptr<f32>, i64
      %base = tile.broadcast %row : !tile.ptr<f32> to tensor<4096x!tile.ptr<f32>>
      %places = tile.offset %base, %lanes : tensor<4096x!tile.ptr<f32>>, tensor<4096xi64>
      %x = tile.load %places : tensor<4096x!tile.ptr<f32>> -> tensor<4096xf32>
      %most = tile.reduce %x over [0] commutative : tensor<4096xf32> -> f32 {
      ^bb0(%a: f32, %b: f32):
        %c = arith.maxnumf %a, %b : f32
        tile.yield %c : f32
      }
      tile.store %most, %row : f32 -> !tile.ptr<f32>
    }
  }
}
