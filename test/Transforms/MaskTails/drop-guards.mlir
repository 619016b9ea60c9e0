// RUN: tile-opt %s --tile-drop-guards --canonicalize | FileCheck %s

// CHECK-LABEL: @conditions
// CHECK: tile.parallel (%[[I:.*]]) in
// CHECK-NEXT: memref.store
// CHECK-NEXT: %[[OPEN:.*]] = arith.cmpi slt, %[[I]], %arg2
// CHECK-NEXT: tile.guard %[[OPEN]] {
// CHECK-NEXT: memref.store
// CHECK-NEXT: }
// CHECK-NEXT: }
tile.kernel @conditions(%a: memref<?xf32>, %v: f32, %n: index) {
  %c8 = arith.constant 8 : index
  tile.grid (%block) in (%n) {
    tile.parallel (%i) in (%c8) {
      %always = arith.cmpi slt, %i, %c8 : index
      tile.guard %always {
        memref.store %v, %a[%i] : memref<?xf32>
      }
      %never = arith.cmpi eq, %block, %n : index
      tile.guard %never {
        memref.store %v, %a[%block] : memref<?xf32>
      }
      %open = arith.cmpi slt, %i, %n : index
      %both = arith.andi %always, %open : i1
      tile.guard %both {
        tile.guard %open {
          memref.store %v, %a[%n] : memref<?xf32>
        }
      }
    }
  }
}

// CHECK-LABEL: @signs
// CHECK: tile.grid (%[[X:.*]]) in
// CHECK-DAG: arith.divui %[[X]], %c3
// CHECK-DAG: arith.remui %[[X]], %c3
// CHECK-DAG: arith.floordivsi %arg3, %c3
tile.kernel @signs(%a: memref<?x?x?xf32>, %v: f32, %n: index, %any: index) {
  %c3 = arith.constant 3 : index
  tile.grid (%x) in (%n) {
    %quotient = arith.floordivsi %x, %c3 : index
    %whole = arith.muli %quotient, %c3 : index
    %modulus = arith.subi %x, %whole : index
    %signed = arith.floordivsi %any, %c3 : index
    memref.store %v, %a[%quotient, %modulus, %signed] : memref<?x?x?xf32>
  }
}

// A count of 128s is too small for its multiples to wrap, whatever the sign of what was divided.
// CHECK-LABEL: @counted_steps
// CHECK: arith.divui
tile.kernel @counted_steps(%a: memref<1xi32>, %k: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %eight = arith.constant 8 : i32
  %size = arith.constant 128 : i32
  %steps = arith.divsi %k, %size : i32
  tile.grid (%block) in (%c1) {
    scf.for %step = %zero to %steps step %one : i32 {
      %first = arith.muli %step, %size : i32
      %word = arith.divsi %first, %eight : i32
      memref.store %word, %a[%c0] : memref<1xi32>
    }
  }
}
