// RUN: tile-opt %s --tile-specialize="facts=1111111" --tile-distribute | FileCheck %s
// RUN: tile-opt %examples/vector_add.mlir --tile-specialize="facts=111" --tile-distribute \
// RUN:   --remarks-filter=tile 2> %t | FileCheck %s --check-prefix=ADD
// RUN: FileCheck %s --check-prefix=REMARK < %t
// RUN: tile-opt %examples/vector_add.mlir --tile-specialize="facts=101" --tile-distribute \
// RUN:   --remarks-filter=tile 2>&1 | FileCheck %s --check-prefix=SKEW
// RUN: not tile-opt %examples/vector_add.mlir --tile-specialize --tile-vectorize 2>&1 | FileCheck %s --check-prefix=EARLY

// ADD: tile.group (%{{.*}}) in 2 of 128 threads distributed {
// ADD-COUNT-2: vector.load %{{.*}} {alignment = 16 : i64} : memref<?xf16>, vector<8xf16>
// ADD-NEXT: arith.addf %{{.*}} : vector<8xf16>
// ADD-NEXT: vector.store %{{.*}} {alignment = 16 : i64}
// ADD-NEXT: } else {
// ADD-COUNT-16: memref.load
// ADD-COUNT-8: memref.store
// REMARK: the load of a moves 16 bytes
// REMARK: the load of a in the tail is scalar: its mask may differ within a vector
// SKEW: the load of a moves 16 bytes
// SKEW: the load of b is scalar: its address is not proved aligned
// SKEW: the store of c moves 16 bytes
// EARLY: error: 'tile.parallel' op has no layout; run tile-infer-layouts and tile-assign-layouts first

// A mask on a multiple of the vector covers whole vectors, so even the tail is wide.
// CHECK-LABEL: @whole_vectors
// CHECK: } else {
// CHECK: scf.if
// CHECK-NEXT: vector.load
// CHECK-NOT: memref.load
tile.kernel @whole_vectors(%a: memref<1000xf32>, %b: memref<1000xf32>) {
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  tile.grid (%block) in (%c2) {
    %base = arith.muli %block, %c512 : index
    tile.parallel (%i) in (%c512) {
      %at = arith.addi %base, %i : index
      %v = memref.load %a[%at] : memref<1000xf32>
      memref.store %v, %b[%at] : memref<1000xf32>
    }
  }
}

// A serial loop runs once for all lanes, and what they share is loaded once.
// CHECK-LABEL: @serial
// CHECK: scf.for {{.*}} -> (vector<4xf32>) {
// CHECK-NEXT: vector.load
// CHECK-NEXT: %[[W:.*]] = memref.load
// CHECK-NEXT: vector.broadcast %[[W]]
// CHECK: vector.store
tile.kernel @serial(%a: memref<9x512xf32>, %weights: memref<9xf32>, %b: memref<512xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %c512 = arith.constant 512 : index
  %zero = arith.constant 0.0 : f32
  tile.grid (%block) in (%c1) {
    tile.parallel (%i) in (%c512) {
      %total = scf.for %k = %c0 to %c9 step %c1 iter_args(%sum = %zero) -> f32 {
        %v = memref.load %a[%k, %i] : memref<9x512xf32>
        %w = memref.load %weights[%k] : memref<9xf32>
        %term = arith.mulf %v, %w : f32
        %next = arith.addf %sum, %term : f32
        scf.yield %next : f32
      }
      memref.store %total, %b[%i] : memref<512xf32>
    }
  }
}

// A column-major array is wide along its first axis, and a lone store is the first thread's.
// CHECK-LABEL: @column_major
// CHECK: %[[THREAD:.*]] = tile.thread_id
// CHECK: memref.reinterpret_cast
// CHECK: vector.load
// CHECK: tile.barrier
// CHECK: %[[FIRST:.*]] = arith.cmpi eq, %[[THREAD]], %c0
// CHECK: tile.guard %[[FIRST]] {
// CHECK-NEXT: memref.store
tile.kernel @column_major(%a: memref<512x2xf32, strided<[1, 512]>>, %b: memref<512xf32>, %v: f32) {
  %c2 = arith.constant 2 : index
  %c512 = arith.constant 512 : index
  tile.grid (%block) in (%c2) {
    tile.parallel (%i) in (%c512) {
      %x = memref.load %a[%i, %block] : memref<512x2xf32, strided<[1, 512]>>
      memref.store %x, %b[%i] : memref<512xf32>
    }
    memref.store %v, %b[%block] : memref<512xf32>
  }
}
