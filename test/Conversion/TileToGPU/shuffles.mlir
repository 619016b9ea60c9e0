// RUN: tile-opt %s --tile-to-gpu | FileCheck %s

// A wide value moves a word at a time. Merged groups that run alike shuffle as a whole warp.
// CHECK-LABEL: gpu.func @alike
// CHECK-COUNT-2: nvvm.shfl.sync bfly %c-1_i32, %{{.*}}, %c4_i32, %c31_i32
tile.kernel @alike(%out: memref<32xi64>, %v: i64) {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  tile.grid (%block) in (%c1) threads(%c32) {
    tile.group (%g) in 4 of 8 threads distributed {
      %other = tile.shuffle %v xor 4 : i64
      memref.store %other, %out[%g] : memref<32xi64>
    }
  }
}

// Groups whose trips may differ name only their own lanes.
// CHECK-LABEL: gpu.func @apart
// CHECK: %[[LANES:.*]] = arith.shli %c255_i32
// CHECK-NEXT: %[[MASK:.*]] = arith.select %{{.*}}, %[[LANES]], %c0_i32
// CHECK: nvvm.shfl.sync bfly %[[MASK]]
tile.kernel @apart(%out: memref<32xf32>, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  tile.grid (%block) in (%c1) threads(%c32) {
    tile.group (%g) in 4 of 8 threads distributed {
      scf.for %k = %c0 to %g step %c1 {
        %other = tile.shuffle %v xor 1 : f32
        memref.store %other, %out[%g] : memref<32xf32>
      }
    }
  }
}
