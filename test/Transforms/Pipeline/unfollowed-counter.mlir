// RUN: tile-opt %s --tile-specialize="facts=11" | FileCheck %s

// The producer repeats the branch, and leaves out the counter, whose start only the group knows.
// CHECK:     tile.producer
// CHECK:       scf.for
// CHECK:         scf.if
// CHECK:           tile.load_box
// CHECK:     scf.for {{.*}} iter_args
tile.kernel @counting(%a: memref<?x64xf16>, %n: index, %skipped: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %three = arith.constant 3 : i32
  tile.grid (%block) in (%c64) {
    %cell = tile.alloc shared : memref<1xi32>
    %x = tile.alloc shared : memref<64x64xf16>
    %c = tile.alloc fragment : memref<64x64xf32>
    %first = memref.load %cell[%c0] : memref<1xi32>
    %last = scf.for %k = %c0 to %n step %c64 iter_args(%count = %first) -> i32 {
      %runs = arith.cmpi ne, %k, %skipped : index
      scf.if %runs {
        tile.parallel (%i, %j) in (%c64, %c64) {
          %row = arith.addi %k, %i : index
          %v = memref.load %a[%row, %j] : memref<?x64xf16>
          memref.store %v, %x[%i, %j] : memref<64x64xf16>
        }
        tile.gemm %x[%c0, %c0], %x[%c0, %c0] depth(64) into %c
            : memref<64x64xf16>, memref<64x64xf16>, memref<64x64xf32>
      }
      %next = arith.addi %count, %three : i32
      scf.yield %next : i32
    }
    memref.store %last, %cell[%c0] : memref<1xi32>
  }
}
