// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-expand-collectives --cse | FileCheck %s

// 19 elements are two whole groups, which interleave, and three more. A second round ends it.
// CHECK-LABEL: @commutative
// CHECK: %[[X:.*]] = tile.alloc fragment : memref<4x19xf32>
// CHECK: %[[SUMS:.*]] = tile.alloc fragment : memref<4xf32>
// CHECK: %[[PARTS:.*]] = tile.alloc fragment : memref<4x3xf32>
// CHECK: tile.parallel (%[[I:.*]], %[[G:.*]]) in (%c4, %c2)
// CHECK: %[[A:.*]] = memref.load %[[X]][%[[I]], %[[G]]]
// CHECK: %[[NEXT:.*]] = arith.addi %[[G]], %c2
// CHECK: %[[B:.*]] = memref.load %[[X]][%[[I]], %[[NEXT]]]
// CHECK: %[[AB:.*]] = arith.addf %[[A]], %[[B]]
// CHECK: %[[CD:.*]] = arith.addf
// CHECK: arith.addf %[[AB]], %[[CD]]
// CHECK-COUNT-4: arith.addf
// CHECK-NOT: arith.addf
// CHECK: memref.store %{{.*}}, %[[PARTS]][%[[I]], %[[G]]]
// CHECK: tile.parallel ({{.*}}) in (%c4, %c1)
// CHECK-COUNT-3: memref.load %[[X]]
// CHECK-NOT: memref.load
// CHECK: memref.store %{{.*}}, %[[PARTS]]
// CHECK: tile.parallel (%[[ROW:.*]], %{{.*}}) in (%c4, %c1)
// CHECK-COUNT-3: memref.load %[[PARTS]]
// CHECK: memref.store %{{.*}}, %[[SUMS]][%[[ROW]]]
// CHECK-NOT: tile.parallel
tile.kernel @commutative(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<4x19xf32>
    %sums = tile.alloc fragment : memref<4xf32>
    tile.reduce %x over [1] commutative : memref<4x19xf32> into %sums : memref<4xf32> {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      tile.yield %sum : f32
    }
  }
}

// -----

// A group is a run of neighbours, and the last axis goes first.
// CHECK-LABEL: @ordered
// CHECK: %[[X:.*]] = tile.alloc shared
// CHECK: tile.alloc fragment : memref<3x2xi32>
// CHECK: tile.parallel (%[[I:.*]], %[[G:.*]]) in (%c3, %c2)
// CHECK: %[[START:.*]] = arith.muli %[[G]], %c8
// CHECK: %[[A:.*]] = memref.load %[[X]][%[[I]], %[[START]]]
// CHECK: %[[NEXT:.*]] = arith.addi %[[START]], %c1
// CHECK: %[[B:.*]] = memref.load %[[X]][%[[I]], %[[NEXT]]]
// CHECK: arith.xori %[[A]], %[[B]]
// CHECK: tile.alloc fragment : memref<3x1xi32>
// CHECK: tile.parallel ({{.*}}) in (%c3, %c1)
// CHECK: tile.parallel ({{.*}}) in (%c1, %c1)
// CHECK-NOT: tile.parallel
tile.kernel @ordered(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc shared : memref<3x16xi32>
    %all = tile.alloc fragment : memref<1xi32>
    tile.reduce %x over [0, 1] : memref<3x16xi32> into %all : memref<1xi32> {
    ^bb0(%a: i32, %b: i32):
      %both = arith.xori %a, %b : i32
      tile.yield %both : i32
    }
  }
}

// -----

// The largest tile takes seven loops.
// CHECK-LABEL: @largest
// CHECK-COUNT-7: tile.parallel
// CHECK-NOT: tile.parallel
tile.kernel @largest(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<1048576xi8>
    %sum = tile.alloc fragment : memref<1xi8>
    tile.reduce %x over [0] commutative : memref<1048576xi8> into %sum : memref<1xi8> {
    ^bb0(%a: i8, %b: i8):
      %both = arith.addi %a, %b : i8
      tile.yield %both : i8
    }
  }
}

// -----

// CHECK-LABEL: @reverse_scan
// CHECK: %[[X:.*]] = tile.alloc
// CHECK: tile.parallel (%{{.*}}, %[[J:.*]]) in (%c1, %c5)
// CHECK: %[[LAST:.*]] = memref.load %[[X]][%c199, %[[J]]]
// CHECK: scf.for %[[STEP:.*]] = %c1 to %c200 step %c1 iter_args(%[[MET:.*]] = %[[LAST]])
// CHECK: %[[I:.*]] = arith.subi %c199, %[[STEP]]
// CHECK: %[[OWN:.*]] = memref.load %[[X]][%[[I]], %[[J]]]
// CHECK: %[[BOTH:.*]] = arith.addi %[[MET]], %[[OWN]]
// CHECK: memref.store %[[BOTH]], %[[X]][%[[I]], %[[J]]]
// CHECK: scf.yield %[[BOTH]]
tile.kernel @reverse_scan(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc shared : memref<200x5xi32>
    tile.scan %x along(0) reverse : memref<200x5xi32> into %x : memref<200x5xi32> {
    ^bb0(%a: i32, %b: i32):
      %sum = arith.addi %a, %b : i32
      tile.yield %sum : i32
    }
  }
}

// -----

tile.kernel @tiles(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.iota : tensor<8xi32>
    // expected-error @+1 {{takes tiles; run tile-values-to-buffers first}}
    %sum = tile.reduce %x over [0] : tensor<8xi32> -> i32 {
    ^bb0(%a: i32, %b: i32):
      tile.yield %a : i32
    }
  }
}
