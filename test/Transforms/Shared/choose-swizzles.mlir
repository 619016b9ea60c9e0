// RUN: tile-opt %s --tile-choose-swizzles --tile-choose-swizzles --remarks-filter=tile 2> %t \
// RUN:   | FileCheck %s --implicit-check-not=swizzle
// RUN: FileCheck %s --check-prefix=REMARK < %t

#rows = #tile.layout<register = [d1: 8 by 1, d0: 4 by 16], thread = [d1: 8 by 8, d0: 16 by 1]>
#columns = #tile.layout<register = [d0: 8 by 1, d1: 4 by 16], thread = [d0: 8 by 8, d1: 16 by 1]>
#a_row_each = #tile.layout<register = [d1: 32 by 1], thread = [d0: 64 by 1, d1: 2 by 32]>

// Neighbouring threads are 8 rows apart, so the swizzle reads the bits of the row from the fourth up.
// CHECK-LABEL: @transpose
// CHECK: tile.alloc shared "x" swizzle<panel = 0, bits = 3, shift = 6>
// REMARK: x is swizzled, so an access takes 1.0 passes through the banks, not 5.7
tile.kernel @transpose(%v: f16) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%c1) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %x = tile.alloc shared "x" : memref<64x64xf16>
      tile.parallel (%i, %j) in (%c64, %c64) layout #rows {
        memref.store %v, %x[%i, %j] : memref<64x64xf16>
      }
      tile.parallel (%i, %j) in (%c64, %c64) layout #columns {
        %w = memref.load %x[%i, %j] : memref<64x64xf16>
      }
    }
  }
}

// Vectors go by quarter warps. A row of one line gets what tensor cores use, and a longer one reads
// higher bits. The block's index is the same in all threads, so it does not matter.
// CHECK-LABEL: @wide_loads
// CHECK: tile.alloc shared "line" swizzle<panel = 0, bits = 3, shift = 3>
// CHECK: tile.alloc shared "lines" swizzle<panel = 0, bits = 3, shift = 4>
// REMARK: line is swizzled, so an access takes 1.0 passes through the banks, not 8.0
tile.kernel @wide_loads() {
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%c2) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %line = tile.alloc shared "line" : memref<64x64xf16>
      %lines = tile.alloc shared "lines" : memref<64x128xf16>
      %first = arith.muli %block, %c64 : index
      tile.parallel (%i, %j) in (%c64, %c64) layout #a_row_each {
        %column = arith.addi %first, %j : index
        %v = memref.load %line[%i, %j] : memref<64x64xf16>
        %w = memref.load %lines[%i, %column] : memref<64x128xf16>
      }
    }
  }
}

// CHECK-LABEL: @left_alone
// CHECK: tile.alloc shared "fixed" swizzle<panel = 0, bits = 1, shift = 3>
// REMARK: an access to within_chunks takes 2.0 passes through the banks, and no swizzle helps
tile.kernel @left_alone(%bins: memref<64x64xi32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%c2) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %by_rows = tile.alloc shared : memref<64x64xf16>
      %broadcast = tile.alloc shared : memref<64x64xf16>
      %by_data = tile.alloc shared : memref<64x64xf16>
      %small = tile.alloc shared : memref<64xf32>
      %scanned = tile.alloc shared : memref<64x64xf16>
      %fixed = tile.alloc shared "fixed" swizzle<panel = 0, bits = 1, shift = 3> : memref<64x64xf16>
      %within_chunks = tile.alloc shared "within_chunks" : memref<64x2xf32>
      tile.scan %scanned along(0) : memref<64x64xf16> into %scanned : memref<64x64xf16> {
      ^bb0(%a: f16, %b: f16):
        tile.yield %a : f16
      }
      tile.parallel (%i, %j) in (%c64, %c64) layout #rows {
        %a = memref.load %by_rows[%i, %j] : memref<64x64xf16>
      }
      tile.parallel (%i, %j) in (%c64, %c64) layout #a_row_each {
        %bin = memref.load %bins[%i, %j] : memref<64x64xi32>
        %row = arith.index_cast %bin : i32 to index
        %b = memref.load %broadcast[%j, %c0] : memref<64x64xf16>
        %c = memref.load %by_data[%row, %j] : memref<64x64xf16>
        %twice = arith.muli %i, %c2 : index
        %d = memref.load %small[%twice] : memref<64xf32>
        %e = memref.load %scanned[%i, %j] : memref<64x64xf16>
        %f = memref.load %fixed[%i, %j] : memref<64x64xf16>
        %h = memref.load %within_chunks[%i, %c0] : memref<64x2xf32>
      }
    }
  }
}
