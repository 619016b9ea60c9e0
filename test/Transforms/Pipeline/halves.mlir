// RUN: tile-opt %s --tile-specialize="facts=111111" | FileCheck %s

// The scales are read once. A stage is released when the first half of the next trip has started.
// CHECK-LABEL: @halves
// CHECK: %[[LOW:.*]] = tile.alloc fragment "a" {{.*}} : memref<64x64xf16>
// CHECK: %[[HIGH:.*]] = tile.alloc fragment "a" {{.*}} : memref<64x64xf16>
// CHECK: tile.await
// CHECK: memref.load %{{.*}} : memref<64x24xf16>
// CHECK-NOT: memref<64x24xf16>
// CHECK: tile.gemm %[[LOW]][%c0, %c0], %[[B:.*]][%[[STAGE:.*]], %c0, %c0] transposed depth(64) {{.*}} async
// CHECK-NEXT: tile.wait_gemms 1
// CHECK: tile.release {{.*}} fenced
// CHECK-NOT: memref<64x24xf16>
// CHECK: tile.gemm %[[HIGH]][%c0, %c0], %[[B]][%[[STAGE]], %c0, %c64] transposed depth(64) {{.*}} async
// CHECK-NEXT: tile.wait_gemms 1
// CHECK-NEXT: }
// CHECK-NEXT: tile.wait_gemms 0 for
tile.kernel @halves(%codes: memref<64x2048xi8>, %scales: memref<64x16xf16>,
                    %x: memref<128x2048xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  tile.grid (%block) in (%c1) {
    %a = tile.alloc fragment "a" : memref<64x128xf16>
    %b = tile.alloc shared : memref<128x128xf16>
    %c = tile.alloc fragment : memref<64x128xf32>
    scf.for %trip = %c0 to %c16 step %c1 {
      %first = arith.muli %trip, %c128 : index
      tile.parallel (%i, %k) in (%c128, %c128) {
        %at = arith.addi %first, %k : index
        %v = memref.load %x[%i, %at] : memref<128x2048xf16>
        memref.store %v, %b[%i, %k] : memref<128x128xf16>
      }
      tile.parallel (%i, %k) in (%c64, %c128) {
        %at = arith.addi %first, %k : index
        %code = memref.load %codes[%i, %at] : memref<64x2048xi8>
        %level = arith.sitofp %code : i8 to f16
        %scale = memref.load %scales[%i, %trip] : memref<64x16xf16>
        %weight = arith.mulf %level, %scale : f16
        memref.store %weight, %a[%i, %k] : memref<64x128xf16>
      }
      tile.gemm %a[%c0, %c0], %b[%c0, %c0] transposed depth(128) into %c
          : memref<64x128xf16>, memref<128x128xf16>, memref<64x128xf32>
    }
  }
}
