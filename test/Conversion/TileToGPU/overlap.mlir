// RUN: tile-opt %s --tile-to-gpu | FileCheck %s

// Host code compares the spans of the arrays, each of which starts at its offset.
// CHECK-LABEL: func.func @main
// CHECK-DAG:     memref.extract_aligned_pointer_as_index %arg0
// CHECK-DAG:     memref.extract_aligned_pointer_as_index %arg1
// CHECK:         %[[BEFORE:.*]] = arith.cmpi ule
// CHECK:         %[[AFTER:.*]] = arith.cmpi ule
// CHECK:         %[[APART:.*]] = arith.ori %[[BEFORE]], %[[AFTER]]
// CHECK:         cf.assert %[[APART]], "b overlaps a"
// CHECK:         gpu.launch_func
!strided = memref<?xf32, strided<[?], offset: ?>>

tile.kernel @copy(%a: memref<?xf32>, %b: !strided) {
  %c1 = arith.constant 1 : index
  %alone = tile.unaliased %b : !strided
  tile.require %alone, "b overlaps a"
  tile.grid (%i) in (%c1) {
    %x = memref.load %a[%i] : memref<?xf32>
    memref.store %x, %b[%i] : !strided
  }
}

func.func @main(%a: memref<?xf32>, %b: !strided) {
  tile.launch @copy(%a, %b) : memref<?xf32>, !strided
  return
}
