// RUN: tile-opt %s --tile-plan="schedule=exact" --tile-infer-layouts --tile-infer-layouts | FileCheck %s

// A broadcast leaves copies in the threads that need them.
// CHECK-LABEL: @broadcast
// CHECK: tile.alloc fragment layout<{{.*}}thread = [d0: 32 by 1]> : memref<32xf32>
// CHECK-NOT: tile.alloc
// CHECK: tile.parallel {{.*}} thread = [d1: 32 by 1, d0: 4 by 1]>
tile.kernel @broadcast(%a: memref<32xf32>, %b: memref<4x32xf32>, %n: index) {
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  tile.grid (%block) in (%n) threads(%c128) {
    %x = tile.alloc fragment : memref<32xf32>
    tile.parallel (%j) in (%c32) {
      %v = memref.load %a[%j] : memref<32xf32>
      memref.store %v, %x[%j] : memref<32xf32>
    }
    tile.parallel (%i, %j) in (%c4, %c32) {
      %v = memref.load %x[%j] : memref<32xf32>
      memref.store %v, %b[%i, %j] : memref<4x32xf32>
    }
  }
}

// A large tile changes layout a slab at a time, even if its loops leave threads over.
// CHECK-LABEL: @rounds
// CHECK: %[[SLAB:.*]] = tile.alloc shared : memref<40x80xi64>
// CHECK: scf.for
// CHECK: memref.store %{{.*}}, %[[SLAB]]
// CHECK: memref.load %[[SLAB]]
tile.kernel @rounds(%a: memref<80x80xi64>, %n: index) {
  %c80 = arith.constant 80 : index
  %c256 = arith.constant 256 : index
  tile.grid (%block) in (%n) threads(%c256) {
    %x = tile.alloc fragment : memref<80x80xi64>
    tile.parallel (%i, %j) in (%c80, %c80) {
      %v = memref.load %a[%i, %j] : memref<80x80xi64>
      memref.store %v, %x[%i, %j] : memref<80x80xi64>
    }
    tile.parallel (%i, %j) in (%c80, %c80) {
      %v = memref.load %x[%j, %i] : memref<80x80xi64>
      memref.store %v, %a[%i, %j] : memref<80x80xi64>
    }
  }
}

// A fragment that is indexed by data is shared, or local if it is small and no loop writes it.
// CHECK-LABEL: @indexed
// CHECK-NEXT: arith.constant
// CHECK: tile.alloc shared "large"
// CHECK-NEXT: tile.alloc local "small"
tile.kernel @indexed(%at: index, %v: f32) {
  %c1 = arith.constant 1 : index
  tile.grid (%block) in (%c1) {
    %large = tile.alloc fragment "large" : memref<100xf32>
    %small = tile.alloc fragment "small" : memref<4xf32>
    memref.store %v, %large[%at] : memref<100xf32>
    memref.store %v, %small[%at] : memref<4xf32>
  }
}

// One thread runs an atomic, and the others read its result.
// CHECK-LABEL: @ticket
// CHECK: %[[OLD:.*]] = tile.alloc shared "an atomic's result"
// CHECK: tile.parallel (%{{.*}}) in (%c1
// CHECK-NEXT: tile.atomic
// CHECK: memref.load %[[OLD]]
tile.kernel @ticket(%a: memref<?xi32>, %n: index, %v: i32) {
  tile.grid (%block) in (%n) {
    %old = tile.atomic add relaxed device %a[%n : index] with %v : memref<?xi32> -> i32
    memref.store %old, %a[%block] : memref<?xi32>
  }
}
