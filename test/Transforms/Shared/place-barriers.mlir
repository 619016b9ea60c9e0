// RUN: tile-opt %s --tile-plan="schedule=exact" --tile-place-barriers --tile-place-barriers \
// RUN:   | FileCheck %s --implicit-check-not=tile.barrier

// Reads need no order among themselves; a write waits for them, and is waited for.
// CHECK-LABEL: @straight
// CHECK: memref.load
// CHECK-NEXT: memref.load
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.parallel
// CHECK: tile.barrier
// CHECK-NEXT: memref.load
tile.kernel @straight(%a: memref<?xf32>, %b: memref<?xf32>, %n: index) {
  tile.grid (%x) in (%n) {
    %first = memref.load %a[%x] : memref<?xf32>
    %second = memref.load %b[%x] : memref<?xf32>
    tile.parallel (%i) in (%n) {
      %v = memref.load %a[%i] : memref<?xf32>
      memref.store %v, %b[%i] : memref<?xf32>
    }
    %third = memref.load %a[%x] : memref<?xf32>
  }
}

// CHECK-LABEL: @back_edge
// CHECK: scf.for
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.parallel
tile.kernel @back_edge(%a: memref<?xf32>, %v: f32, %n: index) {
  tile.grid (%x) in (%n) {
    scf.for %k = %x to %n step %n {
      tile.parallel (%i) in (%n) {
        memref.store %v, %a[%i] : memref<?xf32>
      }
    }
  }
}

// A branch that is skipped orders nothing, and a guard that needs a barrier becomes a branch.
// CHECK-LABEL: @branches
// CHECK: scf.if
// CHECK-NEXT: memref.load
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: memref.store
// CHECK-NEXT: }
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: memref.load
tile.kernel @branches(%a: memref<?xf32>, %ok: i1, %n: index) {
  tile.grid (%x) in (%n) {
    tile.guard %ok {
      %v = memref.load %a[%x] : memref<?xf32>
      memref.store %v, %a[%n] : memref<?xf32>
    }
    %after = memref.load %a[%x] : memref<?xf32>
  }
}
