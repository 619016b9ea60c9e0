// RUN: tile-opt %s --convert-tile-to-loops | FileCheck %s --implicit-check-not=tile.unaliased

// One buffer serves every block and iteration. Past 64 KB in all, buffers go to the heap.
// CHECK-LABEL: func.func @buffers
// CHECK-NEXT: %[[FIRST:.*]] = memref.alloca() {alignment = 64 : i64} : memref<10000xf32>
// CHECK-NEXT: %[[SECOND:.*]] = memref.alloc() {alignment = 64 : i64} : memref<10000xf32>
// CHECK-NEXT: %[[THIRD:.*]] = memref.alloca() {alignment = 64 : i64} : memref<8xf32>
// CHECK: scf.for
// CHECK: memref.dealloc %[[SECOND]]
// CHECK-NEXT: return
tile.kernel @buffers(%out: !tile.ptr<f32>, %n: index) {
  %alone = tile.unaliased %out : !tile.ptr<f32>
  tile.expect %alone, "out is alone" launch_only
  %c1 = arith.constant 1 : index
  tile.grid (%block) in (%n) {
    %first = tile.alloc fragment : memref<10000xf32>
    scf.for %i = %c1 to %n step %c1 {
      %second = tile.alloc shared : memref<10000xf32>
      %third = tile.alloc shared : memref<8xf32>
    }
  }
}
