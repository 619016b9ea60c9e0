// RUN: tile-opt %s --tile-expand-gemms --tile-expand-gemms --canonicalize --cse | FileCheck %s --implicit-check-not=tile.gemm --implicit-check-not=tile.pipelined

// Operands are widened and turned first. A sum of f16 is rounded once, at the end.
// CHECK-LABEL: @halves
// CHECK: %[[C:.*]] = tile.alloc fragment : memref<8x4xf16>
// CHECK: scf.for %[[TRIP:.*]] =
// CHECK-NEXT: %[[LEFT:.*]] = tile.alloc fragment : memref<8x22xf32>
// CHECK: %[[RIGHT:.*]] = tile.alloc fragment : memref<22x4xf32>
// CHECK-NEXT: tile.parallel (%[[K:.*]], %[[J:.*]]) in
// CHECK-NEXT: %[[COLUMN:.*]] = arith.addi %[[K]], %[[TRIP]]
// CHECK-NEXT: memref.load %{{.*}}[%[[J]], %[[COLUMN]]]
// CHECK: %[[SUM:.*]] = tile.alloc fragment : memref<8x4xf32>
// CHECK: tile.gemm %[[LEFT]][%c0, %c0], %[[RIGHT]][%c0, %c0] depth(22) into %[[SUM]]
// CHECK: %[[ROUNDED:.*]] = arith.truncf
// CHECK-NEXT: memref.store %[[ROUNDED]], %[[C]]
tile.kernel @halves(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  tile.grid (%block) in (%n) {
    %a = tile.alloc shared : memref<8x32xf16>
    %c = tile.alloc fragment : memref<8x4xf16>
    scf.for %k = %c0 to %n step %c1 {
      tile.pipelined 3
      tile.gemm %a[%c0, %c0], %a[%c0, %k] transposed depth(22) into %c
          : memref<8x32xf16>, memref<8x32xf16>, memref<8x4xf16>
    }
  }
}

// CHECK-LABEL: @bytes_are_signed
// CHECK-COUNT-2: arith.extsi %{{.*}} : i8 to i32
// CHECK: arith.muli
tile.kernel @bytes_are_signed(%n: index) {
  %c0 = arith.constant 0 : index
  tile.grid (%block) in (%n) {
    %a = tile.alloc shared : memref<4x4xi8>
    %c = tile.alloc fragment : memref<4x4xi32>
    tile.gemm %a[%c0, %c0], %a[%c0, %c0] depth(4) into %c
        : memref<4x4xi8>, memref<4x4xi8>, memref<4x4xi32>
  }
}

// Only the operand that is transposed needs a copy.
// CHECK-LABEL: @whole_matrices
// CHECK: %[[A:.*]] = tile.alloc shared
// CHECK: %[[C:.*]] = tile.alloc fragment
// CHECK: %[[COPY:.*]] = tile.alloc fragment
// CHECK: tile.gemm %[[A]][%c0, %c0], %[[COPY]][%c0, %c0] depth(4) into %[[C]]
tile.kernel @whole_matrices(%n: index) {
  %c0 = arith.constant 0 : index
  tile.grid (%block) in (%n) {
    %a = tile.alloc shared : memref<4x4xf32>
    %c = tile.alloc fragment : memref<4x4xf32>
    tile.gemm %a[%c0, %c0], %a[%c0, %c0] transposed depth(4) into %c
        : memref<4x4xf32>, memref<4x4xf32>, memref<4x4xf32>
  }
}
