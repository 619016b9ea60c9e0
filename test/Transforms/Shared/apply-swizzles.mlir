// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-apply-swizzles \
// RUN:   --tile-apply-swizzles --canonicalize --cse | FileCheck %s

// The thread swizzles once. Constants then flip bits of that, or are added to it.
// CHECK-LABEL: @column
// CHECK: %[[X:.*]] = tile.alloc shared "x" at 256 : memref<4096xf16>
// CHECK: %[[FIRST:.*]] = arith.muli %{{.*}}, %c512
// CHECK-NEXT: %[[HIGH:.*]] = arith.shrui %[[FIRST]], %c6
// CHECK-NEXT: %[[FLIPS:.*]] = arith.andi %[[HIGH]], %c56
// CHECK-NEXT: %[[BASE:.*]] = arith.xori %[[FIRST]], %[[FLIPS]]
// CHECK-NEXT: memref.store %{{.*}}, %[[X]][%[[BASE]]]
// CHECK-NEXT: %[[BELOW:.*]] = arith.addi %[[BASE]], %c192
// CHECK-NEXT: memref.store %{{.*}}, %[[X]][%[[BELOW]]]
// CHECK-NEXT: %[[CHUNK:.*]] = arith.xori %[[BASE]], %c16
// CHECK-NEXT: %[[RIGHT:.*]] = arith.addi %[[CHUNK]], %c195
// CHECK-NEXT: memref.store %{{.*}}, %[[X]][%[[RIGHT]]]
tile.kernel @column(%v: f16) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  %c19 = arith.constant 19 : index
  %threads = arith.constant 8 : index
  tile.grid (%block) in (%c3) threads(%threads) {
    tile.group (%g) in 1 of 8 threads distributed {
      %x = tile.alloc shared "x" swizzle<panel = 0, bits = 3, shift = 6> at 256 : memref<64x64xf16>
      %thread = tile.thread_id
      %row = arith.muli %thread, %c8 : index
      %below = arith.addi %row, %c3 : index
      memref.store %v, %x[%row, %c0] : memref<64x64xf16>
      memref.store %v, %x[%below, %c0] : memref<64x64xf16>
      memref.store %v, %x[%below, %c19] : memref<64x64xf16>
    }
  }
}

// -----

// A constant that may carry is added first.
// CHECK-LABEL: @carry
// CHECK: %[[NEXT:.*]] = arith.addi %{{.*}}, %c1
// CHECK-NEXT: arith.shrui %[[NEXT]], %c3
tile.kernel @carry(%v: i32) {
  %c1 = arith.constant 1 : index
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%c1) threads(%threads) {
    tile.group (%g) in 1 of 128 threads distributed {
      %x = tile.alloc shared swizzle<panel = 0, bits = 3, shift = 3> : memref<129xi32>
      %thread = tile.thread_id
      %next = arith.addi %thread, %c1 : index
      memref.store %v, %x[%next] : memref<129xi32>
    }
  }
}

// -----

// Row 5, column 40 is in the second panel, at 8 * 32 + 5 * 32 + 8 = 424, and 424 ^ (5 * 4) = 444.
// Element 32 of the other is in its second line, which is made whole.
// CHECK-LABEL: @kinds_of_access
// CHECK: vector.store %{{.*}}[%c444] {alignment = 16 : i64} : memref<512xi32>, vector<4xi32>
// CHECK-NEXT: tile.atomic add relaxed block %{{.*}}[%c444 : index]
// CHECK-NEXT: vector.store %{{.*}}[%c36] {alignment = 16 : i64} : memref<64xi32>, vector<4xi32>
tile.kernel @kinds_of_access(%v: i32) {
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %c32 = arith.constant 32 : index
  %c40 = arith.constant 40 : index
  %threads = arith.constant 1 : index
  tile.grid (%block) in (%c5) threads(%threads) {
    tile.group (%g) in 1 of 1 threads distributed {
      %x = tile.alloc shared swizzle<panel = 32, bits = 3, shift = 3> : memref<8x64xi32>
      %y = tile.alloc shared swizzle<panel = 0, bits = 3, shift = 3> : memref<36x1xi32>
      %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %y
          : memref<36x1xi32> -> memref<i32>, index, index, index, index, index
      %view = memref.reinterpret_cast %y to offset: [0], sizes: [1, 36], strides: [1, 1]
          : memref<36x1xi32> to memref<1x36xi32, strided<[1, 1]>>
      %four = vector.broadcast %v : i32 to vector<4xi32>
      vector.store %four, %x[%c5, %c40] {alignment = 16} : memref<8x64xi32>, vector<4xi32>
      %old = tile.atomic add relaxed block %x[%c5, %c40 : index, index] with %v
          : memref<8x64xi32> -> i32
      vector.store %four, %view[%c0, %c32] {alignment = 16}
          : memref<1x36xi32, strided<[1, 1]>>, vector<4xi32>
    }
  }
}

// -----

tile.kernel @unaligned(%at: index) {
  %threads = arith.constant 1 : index
  tile.grid (%block) in (%at) threads(%threads) {
    tile.group (%g) in 1 of 1 threads distributed {
      %x = tile.alloc shared swizzle<panel = 0, bits = 3, shift = 3> : memref<256xi32>
      %v = arith.constant dense<0> : vector<4xi32>
      // expected-error @+1 {{uses a swizzled buffer, which allows only}}
      vector.store %v, %x[%at] : memref<256xi32>, vector<4xi32>
    }
  }
}

// -----

tile.kernel @across_panels(%at: index) {
  %threads = arith.constant 1 : index
  tile.grid (%block) in (%at) threads(%threads) {
    tile.group (%g) in 1 of 1 threads distributed {
      %x = tile.alloc shared swizzle<panel = 2, bits = 3, shift = 3> : memref<16x16xi32>
      %v = arith.constant dense<0> : vector<4xi32>
      // expected-error @+1 {{uses a swizzled buffer, which allows only}}
      vector.store %v, %x[%at, %at] {alignment = 16} : memref<16x16xi32>, vector<4xi32>
    }
  }
}
