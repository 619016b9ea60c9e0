// RUN: tile-opt %s --tile-values-to-buffers --canonicalize --cse | FileCheck %s --implicit-check-not=tensor
// RUN: tile-opt %s --tile-values-to-buffers --tile-expand-copies --canonicalize --cse --tile-fuse-loops | FileCheck %s --check-prefix=FUSED

// The addition joins the product, which updates the carried buffer and reads a permuted tile where
// it was loaded. The loops that load the operands stay apart, though they have one shape.
// CHECK-LABEL: @accumulates
// CHECK: %[[SUM:.*]] = tile.alloc fragment : memref<8x8xf32>
// CHECK: scf.for
// CHECK-NEXT: %[[A:.*]] = tile.alloc fragment : memref<8x4xf16>
// CHECK-NEXT: tile.copy
// CHECK-NEXT: %[[B:.*]] = tile.alloc fragment : memref<8x4xf16>
// CHECK-NEXT: tile.copy
// CHECK-NEXT: tile.gemm %[[A]][%c0, %c0], %[[B]][%c0, %c0] transposed depth(4) into %[[SUM]] :
// CHECK-NEXT: }
// CHECK-NEXT: tile.copy %[[SUM]]
// FUSED-LABEL: @accumulates
// FUSED: scf.for
// FUSED-COUNT-2: tile.parallel
// FUSED: tile.gemm
tile.kernel @accumulates(%x: memref<?x?xf16>, %y: memref<?x?xf32>, %n: index) {
  %c1 = arith.constant 1 : index
  %fill = arith.constant 0.0 : f16
  tile.grid (%block) in (%n) {
    %zeros = arith.constant dense<0.0> : tensor<8x8xf32>
    %total = scf.for %k = %block to %n step %c1 iter_args(%sum = %zeros) -> tensor<8x8xf32> {
      %a = tile.read %x[%block, %k] else %fill : memref<?x?xf16> -> tensor<8x4xf16>
      %b = tile.read %x[%n, %k] else %fill : memref<?x?xf16> -> tensor<8x4xf16>
      %turned = tile.permute %b [1, 0] : tensor<8x4xf16> to tensor<4x8xf16>
      %part = tile.dot %a, %turned, %zeros : tensor<8x4xf16>, tensor<4x8xf16> -> tensor<8x8xf32>
      %next = arith.addf %sum, %part : tensor<8x8xf32>
      scf.yield %next : tensor<8x8xf32>
    }
    tile.write %total, %y[%block, %block] : tensor<8x8xf32> -> memref<?x?xf32>
  }
}

// An operand that no trip changes is computed before the loop. The sum is scaled where it lies.
// CHECK-LABEL: @rescales
// CHECK: tile.copy
// CHECK: %[[SUM:.*]] = tile.alloc
// CHECK: %[[Q:.*]] = tile.alloc
// CHECK: arith.negf
// CHECK: scf.for
// CHECK-NEXT: tile.parallel
// CHECK-NEXT: memref.load %[[SUM]]
// CHECK: memref.store %{{.*}}, %[[SUM]]
// CHECK-NEXT: }
// CHECK-NEXT: tile.gemm %[[Q]]{{.*}} into %[[SUM]] tf32 :
// CHECK-NEXT: }
tile.kernel @rescales(%x: memref<?x?xf32>, %fill: f32, %n: index) {
  %c1 = arith.constant 1 : index
  tile.grid (%block) in (%n) {
    %a = tile.read %x[%block, %block] else %fill : memref<?x?xf32> -> tensor<8x8xf32>
    %q = arith.negf %a : tensor<8x8xf32>
    %total = scf.for %k = %block to %n step %c1 iter_args(%sum = %a) -> tensor<8x8xf32> {
      %scaled = arith.mulf %sum, %a : tensor<8x8xf32>
      %next = tile.dot %q, %a, %scaled tf32 : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
      scf.yield %next : tensor<8x8xf32>
    }
    tile.write %total, %x[%block, %block] : tensor<8x8xf32> -> memref<?x?xf32>
  }
}

// An addend that is read again keeps its buffer.
// CHECK-LABEL: @addend_lives_on
// CHECK: %[[A:.*]] = tile.alloc
// CHECK: %[[SUM:.*]] = tile.alloc
// CHECK: tile.gemm %[[A]][%c0, %c0], %[[A]][%c0, %c0] depth(8) into %[[SUM]] :
tile.kernel @addend_lives_on(%x: memref<?x?xf32>, %fill: f32, %n: index) {
  tile.grid (%block) in (%n) {
    %a = tile.read %x[%block, %block] else %fill : memref<?x?xf32> -> tensor<8x8xf32>
    %c = tile.dot %a, %a, %a : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
    tile.write %c, %x[%block, %block] : tensor<8x8xf32> -> memref<?x?xf32>
  }
}

// A batch is a loop, and a matrix keeps an axis of extent 1.
// CHECK-LABEL: @batch_of_rows
// CHECK: scf.for %[[N:.*]] = %c0 to %c3
// CHECK: tile.gemm %{{.*}}[%[[N]], %c0, %c0], %{{.*}}[%[[N]], %c0, %c0] depth(4)
// CHECK-SAME: memref<3x1x4xi8>, memref<3x4x8xi8>, memref<1x8xi32>
tile.kernel @batch_of_rows(%x: memref<?x?x?xi8>, %y: memref<?x?x?xi32>, %fill: i8, %n: index) {
  tile.grid (%i) in (%n) {
    %zeros = arith.constant dense<0> : tensor<3x1x8xi32>
    %a = tile.read %x[%i, %i, %i] else %fill : memref<?x?x?xi8> -> tensor<3x1x4xi8>
    %b = tile.read %x[%n, %i, %i] else %fill : memref<?x?x?xi8> -> tensor<3x4x8xi8>
    %c = tile.dot %a, %b, %zeros : tensor<3x1x4xi8>, tensor<3x4x8xi8> -> tensor<3x1x8xi32>
    tile.write %c, %y[%i, %i, %i] : tensor<3x1x8xi32> -> memref<?x?x?xi32>
  }
}
