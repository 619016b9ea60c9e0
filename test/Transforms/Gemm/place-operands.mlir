// RUN: tile-opt %s --tile-plan --tile-place-operands --tile-place-operands --remarks-filter=tile \
// RUN:   2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=WHY < %t
// RUN: tile-opt %s --tile-plan=arch=sm_75 --tile-place-operands=arch=sm_75 --remarks-filter=tile \
// RUN:   2> %t | FileCheck %s --check-prefix=OLD
// RUN: FileCheck %s --check-prefix=OLD-WHY < %t
// RUN: tile-opt %s --tile-plan=schedule=exact --tile-place-operands --remarks-filter=tile 2>&1 \
// RUN:   | FileCheck %s --check-prefix=EXACT

// Fragments move to shared memory in place, and a wide tile takes two warpgroups.
// CHECK-LABEL: @in_place
// CHECK: in 1 of 256 threads
// CHECK-NEXT: tile.alloc shared swizzle<panel = 32, bits = 2, shift = 3> : memref<128x32xf16>
// CHECK-NEXT: tile.alloc shared swizzle<panel = 64, bits = 3, shift = 3> : memref<32x256xf16>
// CHECK-NEXT: register = [d1: 2 by 1, d0: 2 by 8, d1: 32 by 8], thread = [d1: 4 by 2, d0: 8 by 1, d0: 8 by 16]
// CHECK-NEXT: tile.gemm {{.*}} on warpgroups
// WHY: this product runs on the tensor cores, by warpgroups
// OLD-LABEL: @in_place
// OLD: tile.gemm {{.*}} on warps narrow
// OLD-WHY: by warps, since sm_75 has no products on warpgroups
// EXACT: by warps, since 96 threads are not whole warpgroups
tile.kernel @in_place(%n: index) {
  %c0 = arith.constant 0 : index
  %c96 = arith.constant 96 : index
  tile.grid (%block) in (%n) threads(%c96) {
    %a = tile.alloc fragment : memref<128x32xf16>
    %b = tile.alloc shared : memref<32x256xf16>
    %c = tile.alloc fragment : memref<128x256xf32>
    tile.gemm %a[%c0, %c0], %b[%c0, %c0] depth(32) into %c
        : memref<128x32xf16>, memref<32x256xf16>, memref<128x256xf32>
  }
}

// A buffer's rows follow the memory that fills it.
// CHECK-LABEL: @follows_memory
// CHECK: %[[A:.*]] = tile.alloc shared {{.*}} : memref<16x64xf16>
// CHECK: tile.parallel (%[[I:.*]], %[[K:.*]]) in
// CHECK: memref.store %{{.*}}, %[[A]][%[[K]], %[[I]]]
// CHECK: tile.gemm %[[A]][%c0, %c0] transposed,
tile.kernel @follows_memory(%x: memref<16x64xf16>, %n: index) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  tile.grid (%block) in (%n) {
    %a = tile.alloc fragment : memref<64x16xf16>
    %b = tile.alloc shared : memref<16x16xf16>
    %c = tile.alloc fragment : memref<64x16xf32>
    tile.parallel (%i, %k) in (%c64, %c16) {
      %v = memref.load %x[%k, %i] : memref<16x64xf16>
      memref.store %v, %a[%i, %k] : memref<64x16xf16>
    }
    tile.gemm %a[%c0, %c0], %b[%c0, %c0] depth(16) into %c
        : memref<64x16xf16>, memref<16x16xf16>, memref<64x16xf32>
  }
}

// Warpgroups read tf32 only along the depth.
// CHECK-LABEL: @along_the_depth
// CHECK: tile.gemm {{.*}} transposed depth(8) {{.*}} on warpgroups : memref<64x8xf32>, memref<16x8xf32>
// OLD-WHY: without tensor cores, since sm_75 has no suitable tensor cores for f32
tile.kernel @along_the_depth(%n: index) {
  %c0 = arith.constant 0 : index
  tile.grid (%block) in (%n) {
    %a = tile.alloc shared : memref<64x8xf32>
    %b = tile.alloc shared : memref<8x16xf32>
    %c = tile.alloc fragment : memref<64x16xf32>
    tile.gemm %a[%c0, %c0], %b[%c0, %c0] depth(8) into %c tf32
        : memref<64x8xf32>, memref<8x16xf32>, memref<64x16xf32>
  }
}

// CHECK-LABEL: @padded
// CHECK: tile.alloc shared "a copy of x" {{.*}} : memref<16x16xf16>
// CHECK: tile.guard
// CHECK: tile.gemm {{.*}} depth(16) {{.*}} on warps
// WHY: by warps, since a warpgroup makes 64 rows, and it has 10
// WHY: this product reads x from a copy of 16 x 16
tile.kernel @padded(%n: index) {
  %c0 = arith.constant 0 : index
  tile.grid (%block) in (%n) {
    %x = tile.alloc shared "x" : memref<10x10xf16>
    %c = tile.alloc fragment : memref<10x10xf32>
    tile.gemm %x[%c0, %c0], %x[%c0, %c0] depth(10) into %c
        : memref<10x10xf16>, memref<10x10xf16>, memref<10x10xf32>
  }
}

// CHECK-LABEL: @exact
// CHECK: tile.gemm {{.*}} on threads
// WHY: without tensor cores, since tensor cores have no exact f32
tile.kernel @exact(%n: index) {
  %c0 = arith.constant 0 : index
  tile.grid (%block) in (%n) {
    %x = tile.alloc shared : memref<64x64xf32>
    %c = tile.alloc fragment : memref<64x64xf32>
    tile.gemm %x[%c0, %c0], %x[%c0, %c0] depth(64) into %c
        : memref<64x64xf32>, memref<64x64xf32>, memref<64x64xf32>
  }
}
