// RUN: tile-opt %s --tile-trim-tiles | FileCheck %s

// One column stands for all that are past the row's end.
// CHECK-LABEL: @short_row
// CHECK: %[[END:.*]] = tile.alloc fragment : memref<1xi32>
// CHECK-NEXT: %[[X:.*]] = tile.alloc fragment : memref<576xi32>
// CHECK: tile.parallel (%{{.*}}) in (%c576)
// CHECK: tile.parallel (%{{.*}}) in (%c1{{(_[0-9]+)?}})
// CHECK-NOT: memref.load
// CHECK: memref.store %{{.*}}, %[[END]]
// CHECK: tile.reduce %[[X]]
// CHECK: memref.load %[[END]]
tile.kernel @short_row(%a: memref<515xi32>, %n: index) {
  %c1024 = arith.constant 1024 : index
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<1024xi32>
    %sum = tile.alloc fragment : memref<1xi32>
    tile.parallel (%j) in (%c1024) {
      %v = memref.load %a[%j] : memref<515xi32>
      memref.store %v, %x[%j] : memref<1024xi32>
    }
    tile.reduce %x over [0] : memref<1024xi32> into %sum : memref<1xi32> {
    ^bb0(%p: i32, %q: i32):
      %r = arith.addi %p, %q : i32
      tile.yield %r : i32
    }
  }
}

// CHECK-LABEL: @columns_differ
// CHECK: tile.reduce {{.*}} : memref<1024xi32> into
tile.kernel @columns_differ(%a: memref<515xi32>, %n: index) {
  %c1024 = arith.constant 1024 : index
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<1024xi32>
    %sum = tile.alloc fragment : memref<1xi32>
    tile.parallel (%j) in (%c1024) {
      %v = memref.load %a[%j] : memref<515xi32>
      %column = arith.index_cast %j : index to i32
      %w = arith.addi %v, %column : i32
      memref.store %w, %x[%j] : memref<1024xi32>
    }
    tile.reduce %x over [0] : memref<1024xi32> into %sum : memref<1xi32> {
    ^bb0(%p: i32, %q: i32):
      %r = arith.addi %p, %q : i32
      tile.yield %r : i32
    }
  }
}
