// RUN: tile-opt %s --tile-values-to-buffers --tile-expand-copies --canonicalize --cse --tile-fuse-loops \
// RUN:   | FileCheck %s --implicit-check-not=tile.parallel

// CHECK-LABEL: @same_addresses
// CHECK-COUNT-1: tile.parallel
tile.kernel @same_addresses(%p: !tile.ptr<f32>, %n: index, %start: i32) {
  tile.grid (%block) in (%n) {
    %lanes = tile.iota : tensor<64xi32>
    %starts = tile.broadcast %start : i32 to tensor<64xi32>
    %at = arith.subi %starts, %lanes : tensor<64xi32>
    %base = tile.broadcast %p : !tile.ptr<f32> to tensor<64x!tile.ptr<f32>>
    %places = tile.offset %base, %at : tensor<64x!tile.ptr<f32>>, tensor<64xi32>
    %x = tile.load %places : tensor<64x!tile.ptr<f32>> -> tensor<64xf32>
    %y = arith.negf %x : tensor<64xf32>
    tile.store %y, %places : tensor<64xf32> -> tensor<64x!tile.ptr<f32>>
  }
}

// Offsets of 8 bits come round, so two iterations share an element.
// CHECK-LABEL: @repeated_addresses
// CHECK-COUNT-2: tile.parallel
tile.kernel @repeated_addresses(%p: !tile.ptr<f32>, %n: index) {
  tile.grid (%block) in (%n) {
    %lanes = tile.iota : tensor<512xi32>
    %bytes = arith.trunci %lanes : tensor<512xi32> to tensor<512xi8>
    %at = arith.extui %bytes : tensor<512xi8> to tensor<512xi32>
    %base = tile.broadcast %p : !tile.ptr<f32> to tensor<512x!tile.ptr<f32>>
    %places = tile.offset %base, %at : tensor<512x!tile.ptr<f32>>, tensor<512xi32>
    %x = tile.load %places : tensor<512x!tile.ptr<f32>> -> tensor<512xf32>
    %y = arith.negf %x : tensor<512xf32>
    tile.store %y, %places : tensor<512xf32> -> tensor<512x!tile.ptr<f32>>
  }
}

// CHECK-LABEL: @same_rectangle
// CHECK-COUNT-1: tile.parallel
tile.kernel @same_rectangle(%a: memref<?x?xf32>, %n: index, %zero: f32) {
  tile.grid (%block) in (%n) {
    %x = tile.read %a[%block, %n] else %zero : memref<?x?xf32> -> tensor<8x64xf32>
    %y = arith.negf %x : tensor<8x64xf32>
    tile.write %y, %a[%block, %n] : tensor<8x64xf32> -> memref<?x?xf32>
  }
}

// CHECK-LABEL: @other_rectangle
// CHECK-COUNT-2: tile.parallel
tile.kernel @other_rectangle(%a: memref<?x?xf32>, %n: index, %zero: f32) {
  tile.grid (%block) in (%n) {
    %x = tile.read %a[%block, %n] else %zero : memref<?x?xf32> -> tensor<8x64xf32>
    %y = arith.negf %x : tensor<8x64xf32>
    tile.write %y, %a[%n, %block] : tensor<8x64xf32> -> memref<?x?xf32>
  }
}

// CHECK-LABEL: @rows_may_overlap
// CHECK-COUNT-2: tile.parallel
tile.kernel @rows_may_overlap(%a: memref<?x?xf32, strided<[?, 1]>>, %n: index, %zero: f32) {
  tile.grid (%block) in (%n) {
    %x = tile.read %a[%block, %n] else %zero : memref<?x?xf32, strided<[?, 1]>> -> tensor<8x64xf32>
    %y = arith.negf %x : tensor<8x64xf32>
    tile.write %y, %a[%block, %n] : tensor<8x64xf32> -> memref<?x?xf32, strided<[?, 1]>>
  }
}
