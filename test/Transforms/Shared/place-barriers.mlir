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

// A release covers all that the block did before, even to memory that is apart from its own.
// CHECK-LABEL: @release
// CHECK: memref.store
// CHECK-NEXT: tile.atomic add relaxed
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.atomic add release
tile.kernel @release(%a: memref<?xi32>, %count: memref<?xi32>, %flag: memref<?xi32>, %n: index,
                     %v: i32) {
  %apart = tile.unaliased %count : memref<?xi32>
  tile.require %apart, "count overlaps no other argument"
  %alone = tile.unaliased %flag : memref<?xi32>
  tile.require %alone, "flag overlaps no other argument"
  tile.grid (%x) in (%n) {
    memref.store %v, %a[%x] : memref<?xi32>
    %0 = tile.atomic add relaxed device %count[%x : index] with %v : memref<?xi32> -> i32
    %1 = tile.atomic add release device %flag[%x : index] with %v : memref<?xi32> -> i32
  }
}

// A reduction through memory holds a barrier of its own, but the next trip reuses its scratch.
// CHECK-LABEL: @scratch
// CHECK: scf.for
// CHECK: tile.barrier
// CHECK-NEXT: tile.reduce
tile.kernel @scratch(%a: memref<?xf32>, %v: f32, %n: index) {
  tile.grid (%x) in (%n) {
    %row = tile.alloc fragment : memref<128xf32>
    %sum = tile.alloc fragment : memref<1xf32>
    %scratch = tile.alloc shared : memref<16xf32>
    scf.for %k = %x to %n step %n {
      memref.store %v, %a[%k] : memref<?xf32>
      tile.reduce %row over [0] : memref<128xf32> into %sum : memref<1xf32>
          through %scratch : memref<16xf32> {
      ^bb0(%p: f32, %q: f32):
        tile.yield %p : f32
      }
    }
  }
}

// A branch that ends with a barrier leaves nothing unfinished for the trips that skip it.
// CHECK-LABEL: @refill
// CHECK: scf.if
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: memref.store
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: }
// CHECK-NEXT: memref.load
tile.kernel @refill(%a: memref<?xf32>, %v: f32, %n: index, %refills: i1) {
  %c32 = arith.constant 32 : index
  tile.grid (%x) in (%n) threads(%c32) {
    tile.group (%group) in 1 of 32 threads {
      scf.for %k = %x to %n step %n {
        scf.if %refills {
          memref.store %v, %a[%x] : memref<?xf32>
          tile.barrier
        }
        %read = memref.load %a[%x] : memref<?xf32>
      }
    }
  }
}

// A loop that only reads waits once, before its first trip.
// CHECK-LABEL: @reading_loop
// CHECK: memref.store
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: scf.for
tile.kernel @reading_loop(%a: memref<?xf32>, %v: f32, %n: index) {
  tile.grid (%x) in (%n) {
    memref.store %v, %a[%x] : memref<?xf32>
    scf.for %k = %x to %n step %n {
      %read = memref.load %a[%k] : memref<?xf32>
    }
  }
}

// The others could not come to a barrier inside a turn.
// CHECK-LABEL: @turn
// CHECK: memref.store
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.take_turn
// CHECK: tile.pass_turn
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: memref.store
tile.kernel @turn(%a: memref<?xf32>, %v: f32, %n: index) {
  %c288 = arith.constant 288 : index
  tile.grid (%x) in (%n) threads(%c288) {
    tile.group (%group) in 1 of 256 threads {
      %signals = tile.alloc shared : memref<1xi64>
      tile.producer full %signals empty %signals : memref<1xi64>, memref<1xi64> {
      }
      memref.store %v, %a[%x] : memref<?xf32>
      tile.take_turn
      %read = memref.load %a[%x] : memref<?xf32>
      tile.pass_turn
      memref.store %v, %a[%x] : memref<?xf32>
    }
  }
}
