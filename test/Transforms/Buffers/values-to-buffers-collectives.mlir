// RUN: tile-opt %s --tile-values-to-buffers --canonicalize | FileCheck %s --implicit-check-not=tensor

// Buffers have no axes of extent 1, so the reduced axis is renumbered.
// CHECK-LABEL: @reduce
// CHECK: %[[X:.*]] = tile.alloc fragment : memref<64xi32>
// CHECK: %[[SUM:.*]] = tile.alloc fragment : memref<1xi32>
// CHECK: tile.reduce %[[X]] over [0] commutative : memref<64xi32> into %[[SUM]]
tile.kernel @reduce(%a: memref<?x?xi32>, %out: memref<?xi32>, %n: index, %fill: i32) {
  tile.grid (%b) in (%n) {
    %x = tile.read %a[%b, %b] else %fill : memref<?x?xi32> -> tensor<1x64xi32>
    %sum = tile.reduce %x over [1] commutative : tensor<1x64xi32> -> tensor<1xi32> {
    ^bb0(%p: i32, %q: i32):
      %r = arith.addi %p, %q : i32
      tile.yield %r : i32
    }
    tile.write %sum, %out[%b] : tensor<1xi32> -> memref<?xi32>
  }
}

// An expression gets a buffer when a scan needs it.
// CHECK-LABEL: @scan
// CHECK: %[[SQUARE:.*]] = arith.muli
// CHECK-NEXT: memref.store %[[SQUARE]], %[[X:.*]][
// CHECK: tile.scan %[[X]] along(0) reverse : memref<64xi32> into %[[SUMS:.*]] : memref<64xi32>
// CHECK: tile.copy %[[SUMS]]
tile.kernel @scan(%a: memref<?xi32>, %n: index, %fill: i32) {
  tile.grid (%b) in (%n) {
    %x = tile.read %a[%b] else %fill : memref<?xi32> -> tensor<64xi32>
    %squares = arith.muli %x, %x : tensor<64xi32>
    %sums = tile.scan %squares along(0) reverse : tensor<64xi32> -> tensor<64xi32> {
    ^bb0(%p: i32, %q: i32):
      %r = arith.addi %p, %q : i32
      tile.yield %r : i32
    }
    tile.write %sums, %a[%b] : tensor<64xi32> -> memref<?xi32>
  }
}

// A take reads its source elsewhere, and gives zero outside it.
// CHECK-LABEL: @take
// CHECK: tile.parallel
// CHECK: %[[AT:.*]] = arith.index_cast
// CHECK: %[[INSIDE:.*]] = arith.cmpi ult, %[[AT]], %c64
// CHECK: %[[TAKEN:.*]] = memref.load %{{.*}}[%[[AT]]]
// CHECK: arith.select %[[INSIDE]], %[[TAKEN]], %c0_i32
tile.kernel @take(%a: memref<?xi32>, %n: index, %fill: i32) {
  tile.grid (%b) in (%n) {
    %x = tile.read %a[%b] else %fill : memref<?xi32> -> tensor<64xi32>
    %at = arith.index_cast %x : tensor<64xi32> to tensor<64xindex>
    %taken = tile.take %x[%at : tensor<64xindex>] : tensor<64xi32> -> tensor<64xi32>
    tile.write %taken, %a[%b] : tensor<64xi32> -> memref<?xi32>
  }
}

// CHECK-LABEL: @atomic
// CHECK: tile.parallel
// CHECK: tile.guard %{{.*}} else %c0_i32
// CHECK-NEXT: tile.atomic add relaxed device {{.*}} -> i32
// A result that nothing uses is not kept.
// CHECK: tile.guard %{{[0-9]+}} {
// CHECK-NEXT: tile.atomic max
// CHECK-NOT: memref.store
tile.kernel @atomic(%a: memref<?xi32>, %n: index, %fill: i32) {
  tile.grid (%b) in (%n) {
    %x = tile.read %a[%b] else %fill : memref<?xi32> -> tensor<64xi32>
    %at = arith.index_cast %x : tensor<64xi32> to tensor<64xindex>
    %odd = arith.trunci %x : tensor<64xi32> to tensor<64xi1>
    %old = tile.atomic add relaxed device %a[%at : tensor<64xindex>] with %x where %odd
        : memref<?xi32> -> tensor<64xi32>
    %unused = tile.atomic max relaxed device %a[%at : tensor<64xindex>] with %old where %odd
        : memref<?xi32> -> tensor<64xi32>
  }
}
