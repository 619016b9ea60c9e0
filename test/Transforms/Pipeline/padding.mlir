// RUN: sed 's/FILL/0.0/' %s | tile-opt --tile-plan --tile-infer-layouts --tile-pipeline-loops | FileCheck %s
// RUN: sed 's/FILL/-0.0/' %s | tile-opt --tile-plan --tile-infer-layouts --tile-pipeline-loops \
// RUN:   --remarks-filter=tile 2>&1 | FileCheck %s --check-prefix=OTHER --implicit-check-not=tile.start_copies

// A copy may pad by a branch of its own, if it pads with zero bits.
// CHECK:      tile.start_copies
// CHECK:        tile.parallel
// CHECK:          tile.guard %{{.*}} else %cst
// CHECK-NEXT:       memref.load %arg0
// OTHER: its loop does more than copy and pad with zeros
tile.kernel @padded(%a: memref<16x64xf32>, %width: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %fill = arith.constant FILL : f32
  tile.grid (%block) in (%c1) {
    %row = tile.alloc shared : memref<64xf32>
    scf.for %k = %c0 to %c16 step %c1 {
      tile.pipelined 3
      tile.parallel (%i) in (%c64) {
        %inside = arith.cmpi slt, %i, %width : index
        %v = scf.if %inside -> f32 {
          %loaded = memref.load %a[%k, %i] : memref<16x64xf32>
          scf.yield %loaded : f32
        } else {
          scf.yield %fill : f32
        }
        memref.store %v, %row[%i] : memref<64xf32>
      }
    }
  }
}
