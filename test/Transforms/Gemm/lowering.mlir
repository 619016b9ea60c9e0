// RUN: tile-opt %s --tile-plan --tile-place-operands --tile-infer-layouts --tile-stage-results \
// RUN:   --tile-allocate-shared --tile-place-barriers -o %t
// RUN: FileCheck %s < %t
// RUN: tile-opt %t --tile-distribute | FileCheck %s --check-prefix=THREAD
// RUN: tile-opt %s --tile-to-gpu=arch=sm_80 | FileCheck %s --check-prefix=WARP
// RUN: not tile-opt %s --tile-plan --tile-infer-layouts --tile-assign-layouts --tile-vectorize 2>&1 \
// RUN:   | FileCheck %s --check-prefix=EARLY

// Stores are fenced before the barrier. The bias is added in the accumulator's layout, and the
// result leaves in two slabs, through the operand's storage.
// CHECK: %[[X:.*]] = tile.alloc shared {{.*}} at 0 : memref<128x128xf16>
// CHECK: tile.alloc fragment layout<[[LAYOUT:.*]]> : memref<128x128xf32>
// CHECK: memref.store %{{.*}}, %[[X]]
// CHECK: tile.fence_stores
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.gemm
// CHECK-NEXT: %[[RESULT:.*]] = tile.alloc fragment layout<[[LAYOUT]]> : memref<128x128xf16>
// CHECK: arith.addf
// CHECK: memref.store %{{.*}}, %[[RESULT]]
// CHECK: %[[SLAB:.*]] = tile.alloc shared {{.*}} at 0 : memref<128x64xf16>
// CHECK: tile.barrier
// CHECK-NEXT: tile.store_fragment %[[RESULT]] from 0 to %[[SLAB]] matrices
// CHECK: tile.barrier
// CHECK: memref.load %[[SLAB]]
// CHECK: tile.barrier
// CHECK-NEXT: tile.store_fragment %[[RESULT]] from 64 to %[[SLAB]] matrices

// THREAD: tile.describe_matrix {{.*}} width 128 pitch 16384
// THREAD: tile.start_gemm f16 [{{.*}}], f16 [{{.*}}] across into %[[SUMS:.*]] : memref<128xf32>
// THREAD-NEXT: tile.wait_gemms 0 for %[[SUMS]]
// THREAD-COUNT-16: tile.store_matrices

// WARP-COUNT-4: :4 = tile.load_matrices %{{.*}}] :
// WARP-COUNT-4: :4 = tile.load_matrices %{{.*}}] transposed
// WARP-COUNT-32: tile.mma f16
// WARP-NOT: tile.store_matrices

// EARLY: error: {{.*}}run tile-
tile.kernel @square(%a: memref<128x128xf16>, %bias: memref<128xf16>, %out: memref<128x128xf16>, %n: index) {
  %c0 = arith.constant 0 : index
  %c128 = arith.constant 128 : index
  tile.grid (%block) in (%n) {
    %x = tile.alloc shared : memref<128x128xf16>
    %c = tile.alloc fragment : memref<128x128xf32>
    tile.parallel (%i, %j) in (%c128, %c128) {
      %v = memref.load %a[%i, %j] : memref<128x128xf16>
      memref.store %v, %x[%i, %j] : memref<128x128xf16>
    }
    tile.gemm %x[%c0, %c0], %x[%c0, %c0] depth(32) into %c
        : memref<128x128xf16>, memref<128x128xf16>, memref<128x128xf32>
    tile.parallel (%i, %j) in (%c128, %c128) {
      %sum = memref.load %c[%i, %j] : memref<128x128xf32>
      %half = arith.truncf %sum : f32 to f16
      %b = memref.load %bias[%j] : memref<128xf16>
      %v = arith.addf %half, %b : f16
      memref.store %v, %out[%i, %j] : memref<128x128xf16>
    }
  }
}
