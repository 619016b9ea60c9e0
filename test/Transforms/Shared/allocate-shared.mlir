// RUN: tile-opt %s --tile-plan --tile-allocate-shared --tile-allocate-shared | FileCheck %s
// RUN: tile-opt %s --tile-plan="schedule=exact" --tile-allocate-shared --tile-place-barriers \
// RUN:   | FileCheck %s --check-prefix=ORDER
// RUN: not tile-opt %s --tile-plan --tile-allocate-shared="arch=sm_75" 2>&1 | FileCheck %s --check-prefix=FULL

// Storage is reused, with a barrier between its users.
// CHECK-LABEL: @in_turn
// CHECK: "first" at 0
// CHECK: "second" at 0
// ORDER-LABEL: @in_turn
// ORDER: memref.load
// ORDER-NEXT: tile.barrier
// ORDER-NEXT: memref.store
// ORDER-LABEL: @comes_round
tile.kernel @in_turn(%n: index, %v: f32) {
  tile.grid (%block) in (%n) {
    %first = tile.alloc shared "first" : memref<10000xf32>
    %second = tile.alloc shared "second" : memref<10000xf32>
    %x = memref.load %first[%n] : memref<10000xf32>
    memref.store %v, %second[%n] : memref<10000xf32>
  }
}

// A loop comes back to both buffers.
// CHECK-LABEL: @comes_round
// CHECK: "large" at 0
// CHECK: "small" at 65536
// FULL: error: a block needs 69632 bytes of shared memory, but sm_75 has 65536
// FULL: note: large takes 65536 bytes
// FULL: note: small takes 4096 bytes
tile.kernel @comes_round(%n: index, %v: f32) {
  tile.grid (%block) in (%n) {
    %large = tile.alloc shared "large" : memref<16384xf32>
    %small = tile.alloc shared "small" : memref<1024xf32>
    scf.for %k = %block to %n step %n {
      memref.store %v, %large[%k] : memref<16384xf32>
      memref.store %v, %small[%k] : memref<1024xf32>
    }
  }
}
