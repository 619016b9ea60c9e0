// RUN: tile-opt %s --tile-specialize="facts=11" --tile-place-barriers | FileCheck %s

// Each product is waited for only where its sum or its operand is needed, and all before the stage
// is released. Only zeros that nothing else touches are left to the product.
// CHECK:      tile.producer
// CHECK:      scf.for
// CHECK:      scf.for
// CHECK-NOT:    tile.parallel
// CHECK:        tile.gemm {{.*}} into %[[FIRST:.*]] on warpgroups async clears :
// CHECK-NEXT:   tile.parallel
// CHECK-NEXT:     memref.store %{{.*}}, %[[SECOND:[0-9]+]][
// CHECK:        tile.gemm {{.*}} into %[[SECOND]] on warpgroups async :
// CHECK-NEXT:   tile.gemm {{.*}} into %[[THIRD:.*]] on warpgroups async :
// CHECK-NEXT:   tile.wait_gemms 2 for %[[FIRST]] :
// CHECK-NEXT:   tile.barrier
// CHECK-NEXT:   tile.parallel
// CHECK:          memref.store %{{.*}}, %[[OPERAND:[0-9]+]][
// CHECK:        tile.barrier
// CHECK-NEXT:   tile.gemm %[[OPERAND]]{{.*}} into %[[FIRST]] on warpgroups async :
// CHECK-NEXT:   tile.wait_gemms 0 for %[[SECOND]], %[[THIRD]], %[[FIRST]] :
// CHECK:        tile.release
tile.kernel @four(%a: memref<?x64xf16>, %n: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  tile.grid (%block) in (%c64) {
    %x = tile.alloc shared : memref<64x64xf16>
    %y = tile.alloc shared : memref<64x64xf16>
    %first = tile.alloc fragment : memref<64x64xf32>
    %second = tile.alloc fragment : memref<64x64xf32>
    %third = tile.alloc fragment : memref<64x64xf32>
    scf.for %k = %block to %n step %c64 {
      tile.parallel (%i, %j) in (%c64, %c64) {
        %row = arith.addi %k, %i : index
        %v = memref.load %a[%row, %j] : memref<?x64xf16>
        memref.store %v, %x[%i, %j] : memref<64x64xf16>
      }
      tile.parallel (%i, %j) in (%c64, %c64) {
        memref.store %zero, %first[%i, %j] : memref<64x64xf32>
      }
      tile.gemm %x[%c0, %c0], %x[%c0, %c0] depth(64) into %first
          : memref<64x64xf16>, memref<64x64xf16>, memref<64x64xf32>
      tile.parallel (%i, %j) in (%c64, %c64) {
        memref.store %one, %second[%i, %j] : memref<64x64xf32>
      }
      tile.gemm %x[%c0, %c0], %x[%c0, %c0] depth(64) into %second
          : memref<64x64xf16>, memref<64x64xf16>, memref<64x64xf32>
      tile.gemm %x[%c0, %c0], %x[%c0, %c0] depth(64) into %third
          : memref<64x64xf16>, memref<64x64xf16>, memref<64x64xf32>
      tile.parallel (%i, %j) in (%c64, %c64) {
        %sum = memref.load %first[%i, %j] : memref<64x64xf32>
        %v = arith.truncf %sum : f32 to f16
        memref.store %v, %y[%i, %j] : memref<64x64xf16>
      }
      tile.gemm %y[%c0, %c0] transposed, %y[%c0, %c0] depth(64) into %first
          : memref<64x64xf16>, memref<64x64xf16>, memref<64x64xf32>
    }
  }
}
