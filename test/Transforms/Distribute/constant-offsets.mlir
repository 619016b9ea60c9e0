// RUN: tile-opt %s --tile-plan="schedule=exact" --tile-infer-layouts --tile-assign-layouts --tile-vectorize --cse \
// RUN:   | FileCheck %s

// A thread's iterations share one difference with the trip's counter, and add their offsets last.
// CHECK:     scf.for %[[K:.*]] = %c0
// CHECK:       %[[SHARED:.*]] = arith.subi %[[K]], %{{.*}} : index
// CHECK:       %[[MOVED:.*]] = arith.addi %[[SHARED]], %c-32{{.*}} : index
// CHECK-NOT:   arith.subi
// CHECK:       arith.index_cast %[[MOVED]]
tile.kernel @distances(%n: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c32 = arith.constant 32 : index
  tile.grid (%block) in (%n) threads(%c32) {
    %row = tile.alloc fragment layout<register = [d0: 2 by 32], thread = [d0: 32 by 1]> : memref<64xi32>
    scf.for %k = %c0 to %n step %c64 {
      tile.parallel (%i) in (%c64) {
        %distance = arith.subi %k, %i : index
        %v = arith.index_cast %distance : index to i32
        memref.store %v, %row[%i] : memref<64xi32>
      }
    }
  }
}
