// RUN: tile-opt %s --tile-plan --tile-infer-layouts --tile-pipeline-loops --remarks-filter=tile 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=tile.start_copies --implicit-check-not=tile.pipelined

// Each loop asks for a pipeline, which would change what it reads.
tile.kernel @obstacles(%a: memref<?x64xf32>, %places: memref<?xi64>, %flag: memref<1xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0 : i32
  tile.grid (%block) in (%n) {
    // CHECK: the copy to written does not run ahead: the loop may write what it copies
    %written = tile.alloc shared "written" : memref<64xf32>
    scf.for %k = %c0 to %n step %c1 {
      tile.pipelined 3
      tile.parallel (%i) in (%c64) {
        %v = memref.load %a[%k, %i] : memref<?x64xf32>
        memref.store %v, %written[%i] : memref<64xf32>
      }
      %first = memref.load %written[%c0] : memref<64xf32>
      memref.store %first, %a[%c1, %c1] : memref<?x64xf32>
    }

    // CHECK: the copy to carried does not run ahead: a trip reads what the one before it copied
    %carried = tile.alloc shared "carried" : memref<64xf32>
    scf.for %k = %c0 to %n step %c1 {
      tile.pipelined 3
      %first = memref.load %carried[%c0] : memref<64xf32>
      tile.parallel (%i) in (%c64) {
        %v = memref.load %a[%k, %i] : memref<?x64xf32>
        memref.store %v, %carried[%i] : memref<64xf32>
      }
    }

    // CHECK: the copy to part does not run ahead: a trip may fill only a part of it
    %part = tile.alloc shared "part" : memref<64xf32>
    scf.for %k = %c0 to %n step %c1 {
      tile.pipelined 3
      tile.parallel (%i) in (%c1) {
        %v = memref.load %a[%k, %i] : memref<?x64xf32>
        memref.store %v, %part[%i] : memref<64xf32>
      }
    }

    // CHECK: the copy to skipped does not run ahead: not every trip fills it
    %skipped = tile.alloc shared "skipped" : memref<64xf32>
    scf.for %k = %c0 to %n step %c1 {
      tile.pipelined 3
      %later = arith.cmpi ne, %k, %c1 : index
      scf.if %later {
        tile.parallel (%i) in (%c64) {
          %v = memref.load %a[%k, %i] : memref<?x64xf32>
          memref.store %v, %skipped[%i] : memref<64xf32>
        }
      }
      %first = memref.load %skipped[%c0] : memref<64xf32>
    }

    // CHECK: the copy to gathered does not run ahead: where it copies from is not known ahead of its trip
    %gathered = tile.alloc shared "gathered" : memref<64xf32>
    scf.for %k = %c0 to %n step %c1 {
      tile.pipelined 3
      %place = memref.load %places[%k] : memref<?xi64>
      %row = arith.index_cast %place : i64 to index
      tile.parallel (%i) in (%c64) {
        %v = memref.load %a[%row, %i] : memref<?x64xf32>
        memref.store %v, %gathered[%i] : memref<64xf32>
      }
    }

    // CHECK: the copy to awaited does not run ahead: the loop may write what it copies
    %awaited = tile.alloc shared "awaited" : memref<64xf32>
    scf.for %k = %c0 to %n step %c1 {
      tile.pipelined 3
      scf.while : () -> () {
        %seen = tile.atomic load relaxed system %flag[%c0 : index] : memref<1xi32> -> i32
        %waits = arith.cmpi eq, %seen, %zero : i32
        scf.condition(%waits)
      } do {
        scf.yield
      }
      tile.parallel (%i) in (%c64) {
        %v = memref.load %a[%k, %i] : memref<?x64xf32>
        memref.store %v, %awaited[%i] : memref<64xf32>
      }
    }

    // CHECK: the copy to kept does not run ahead: it is used outside the loop
    %kept = tile.alloc shared "kept" : memref<64xf32>
    scf.for %k = %c0 to %n step %c1 {
      tile.pipelined 3
      tile.parallel (%i) in (%c64) {
        %v = memref.load %a[%k, %i] : memref<?x64xf32>
        memref.store %v, %kept[%i] : memref<64xf32>
      }
    }
    %first = memref.load %kept[%c0] : memref<64xf32>
  }
}
