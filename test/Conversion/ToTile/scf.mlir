// RUN: tile-opt %s --convert-scf-to-tile --split-input-file --verify-diagnostics | FileCheck %s

// A loop with no parallel work inside is cut into tiles.
// CHECK-LABEL: tile.kernel @flat_parallel(%arg0: memref<?xf32> {{.*}}, %arg1: f32
// CHECK:         %[[N:.*]] = memref.dim %arg0
// CHECK:         tile.parallel ({{.*}}) in (%c2048)
// CHECK:           %[[INSIDE:.*]] = arith.cmpi slt, %[[AT:.*]], %[[N]]
// CHECK:           tile.guard %[[INSIDE]]
// CHECK-NEXT:        memref.store %arg1, %arg0[%[[AT]]]
// CHECK-LABEL: func.func @flat
// CHECK-NEXT:    tile.launch @flat_parallel(%arg0, %arg1)
// CHECK-NEXT:    return
func.func @flat(%x: memref<?xf32>, %value: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    memref.store %value, %x[%i] : memref<?xf32>
  }
  return
}

// -----

// The inner loop takes its bound as its extent, and the view becomes arithmetic.
// CHECK-LABEL: tile.kernel @tiled_forall
// CHECK:         tile.grid (%[[BLOCK:.*]]) in
// CHECK:           %[[START:.*]] = arith.muli %[[BLOCK]], %c64
// CHECK:           tile.parallel (%[[I:.*]]) in (%c64)
// CHECK:             tile.guard
// CHECK-NEXT:          %[[AT:.*]] = arith.addi %[[START]], %[[I]]
// CHECK-NEXT:          memref.store {{.*}}, %arg0[%[[AT]]]
// CHECK-LABEL: func.func @tiled
// CHECK-NEXT:    tile.launch
func.func @tiled(%x: memref<?xf32>, %n: index, %value: f32) {
  scf.forall (%start) = (0) to (%n) step (64) {
    %size = affine.min affine_map<(start)[n] -> (n - start, 64)>(%start)[%n]
    %part = memref.subview %x[%start] [%size] [1]
        : memref<?xf32> to memref<?xf32, strided<[1], offset: ?>>
    scf.forall (%i) in (%size) {
      memref.store %value, %part[%i] : memref<?xf32, strided<[1], offset: ?>>
    }
  }
  return
}

// -----

func.func private @opaque()

// CHECK-NOT:     tile.kernel
// CHECK-LABEL:   func.func @left
// CHECK:           scf.parallel
// CHECK-COUNT-6:   scf.forall (
func.func @left(%x: memref<8xf32>, %t: tensor<8xf32>, %n: index, %zero: f32) {
  // expected-remark @+1 {{'scf.parallel' is left in place, since 'scf.parallel' has a reduction}}
  %0 = scf.parallel (%i) = (%n) to (%n) step (%n) init (%zero) -> f32 {
    scf.reduce(%zero : f32) {
    ^bb0(%a: f32, %b: f32):
      scf.reduce.return %a : f32
    }
  }
  // expected-remark @+1 {{bufferize it first}}
  %1 = scf.forall (%i) in (8) shared_outs(%out = %t) -> tensor<8xf32> {
    scf.forall.in_parallel {}
  }
  // expected-remark @+1 {{'func.call' is not supported in a kernel}}
  scf.forall (%i) in (8) {
    func.call @opaque() : () -> ()
  }
  // expected-remark @+1 {{must be dense, with a static shape of at most 256 elements}}
  scf.forall (%i) in (8) {
    %buffer = memref.alloc(%n) : memref<?xf32>
    memref.store %zero, %buffer[%i] : memref<?xf32>
  }
  // expected-remark @+1 {{it frees a buffer that it did not allocate}}
  scf.forall (%i) in (1) {
    memref.dealloc %x : memref<8xf32>
  }
  // expected-remark @+1 {{it holds a 'linalg.softmax', and it has no generic form}}
  scf.forall (%i) in (1) {
    linalg.softmax dimension(0) ins(%x : memref<8xf32>) outs(%x : memref<8xf32>)
  }
  // expected-remark @+1 {{'arith.select' is supported in a kernel only on scalars}}
  scf.forall (%i) in (1) {
    %first = arith.cmpi eq, %i, %n : index
    %either = arith.select %first, %x, %x : memref<8xf32>
    memref.store %zero, %either[%i] : memref<8xf32>
  }
  return
}
