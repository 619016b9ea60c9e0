// RUN: tile-opt %examples/vector_add.mlir --tile-specialize | FileCheck %s --check-prefix=COARSE
// RUN: tile-opt %examples/vector_add.mlir --tile-specialize="params=BLOCK_N=256" | FileCheck %s --check-prefix=MERGED
// RUN: tile-opt %examples/vector_add.mlir --tile-specialize="params=BLOCK_N=4" | FileCheck %s --check-prefix=TINY
// RUN: tile-opt %examples/vector_add.mlir --tile-specialize="params=BLOCK_N=65536" | FileCheck %s --check-prefix=LARGE
// RUN: tile-opt %examples/vector_add.mlir --tile-specialize="params=BLOCK_N=100 schedule=exact" | FileCheck %s --check-prefix=EXACT
// RUN: not tile-opt %examples/vector_add.mlir --tile-specialize="params=BLOCK_N=2048 schedule=exact" 2>&1 | FileCheck %s --check-prefix=LIMIT
// RUN: not tile-opt %examples/vector_add.mlir --tile-specialize="params=BLOCK_N=0" 2>&1 | FileCheck %s --check-prefix=NONE
// RUN: not tile-opt %examples/vector_add.mlir --tile-plan 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: not tile-opt %s --tile-plan="arch=sm_1" 2>&1 | FileCheck %s --check-prefix=ARCH
// RUN: not tile-opt %s --tile-plan="schedule=fast" 2>&1 | FileCheck %s --check-prefix=SCHEDULE
// RUN: tile-opt %s --tile-specialize --tile-specialize | FileCheck %s

// COARSE: tile.group (%{{.*}}) in 2 of 128 threads
// MERGED: tile.grid (%[[PHYSICAL:.*]]) in (%{{.*}}) threads(%c256)
// MERGED-NEXT: tile.group (%[[G:.*]]) in 8 of 32 threads
// MERGED-NEXT: %[[FIRST:.*]] = arith.muli %[[PHYSICAL]], %c8
// MERGED-NEXT: %[[BLOCK:.*]] = arith.addi %[[FIRST]], %[[G]]
// MERGED-NEXT: %[[EXISTS:.*]] = arith.cmpi slt, %[[BLOCK]]
// MERGED-NEXT: scf.if %[[EXISTS]]
// MERGED-NEXT: arith.muli %[[BLOCK]], %c256
// TINY: tile.group (%{{.*}}) in 256 of 1 threads
// LARGE: tile.group (%{{.*}}) in 1 of 256 threads
// EXACT: threads(%c100)
// EXACT-NEXT: tile.group (%{{.*}}) in 1 of 100 threads
// LIMIT: vector_add.mlir:{{[0-9]+}}:3: error: the exact schedule keeps the block's 2048 threads, but sm_90a allows at most 1024
// NONE: error: a block needs at least 1 thread, not 0
// UNKNOWN: error: the thread count must be known at compile time
// ARCH: error: {{.*}}sm_1{{.*}}sm_90a
// SCHEDULE: error: unknown schedule 'fast': use auto or exact

// A grid of any shape becomes one axis. A block with no loop needs one thread.
// CHECK-LABEL: @three_axes
// CHECK: tile.grid (%{{[a-z0-9]*}}) in (%c4102) threads(%c256)
// CHECK-NEXT: tile.group (%{{.*}}) in 256 of 1 threads
// CHECK-NOT: tile.group
// CHECK: %[[X:.*]] = arith.remui %{{.*}}, %c3
// CHECK: %[[Y:.*]] = arith.remui %{{.*}}, %c70000
// CHECK: %[[Z:.*]] = arith.divui %{{.*}}, %c70000
// CHECK: memref.store %{{.*}}[%[[Z]], %[[Y]], %[[X]]]
tile.kernel @three_axes(%a: memref<5x70000x3xf32>, %v: f32) {
  %c3 = arith.constant 3 : index
  %c70000 = arith.constant 70000 : index
  %c5 = arith.constant 5 : index
  tile.grid (%x, %y, %z) in (%c3, %c70000, %c5) {
    memref.store %v, %a[%z, %y, %x] : memref<5x70000x3xf32>
  }
}

// A few blocks of long iterations keep a thread for each, and are not merged.
// CHECK-LABEL: @long_iterations
// CHECK: tile.group (%{{.*}}) in 1 of 128 threads
tile.kernel @long_iterations(%a: memref<?x128xf16>, %v: f16, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  tile.grid (%x) in (%c1) threads(%c128) {
    tile.parallel (%i) in (%c128) {
      scf.for %k = %c0 to %n step %c1 {
        memref.store %v, %a[%k, %i] : memref<?x128xf16>
      }
    }
  }
}

// A block that spins may rely on the order in which blocks start, so it is not merged.
// CHECK-LABEL: @spins
// CHECK: tile.group (%{{.*}}) in 1 of 1 threads
tile.kernel @spins(%flags: memref<?xi32>, %busy: i32, %n: index) {
  tile.grid (%x) in (%n) {
    scf.while : () -> () {
      %flag = tile.atomic load acquire device %flags[%x : index] : memref<?xi32> -> i32
      %waits = arith.cmpi eq, %flag, %busy : i32
      scf.condition(%waits)
    } do {
      scf.yield
    }
  }
}

// A short row is reduced within a warp, whatever the kernel asks for.
// CHECK-LABEL: @short_row
// CHECK: tile.group (%{{.*}}) in {{[0-9]+}} of {{2|4|8|16}} threads
tile.kernel @short_row(%a: memref<?xf32>, %fill: f32, %n: index) {
  %c256 = arith.constant 256 : index
  tile.grid (%x) in (%n) threads(%c256) {
    %row = tile.read %a[%x] else %fill : memref<?xf32> -> tensor<64xf32>
    %sum = tile.reduce %row over [0] commutative : tensor<64xf32> -> f32 {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      tile.yield %r : f32
    }
    memref.store %sum, %a[%x] : memref<?xf32>
  }
}
