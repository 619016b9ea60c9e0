// DEFINE: %{opt} = tile-opt --tile-plan="schedule=exact" --tile-infer-layouts --tile-assign-layouts --tile-vectorize
// RUN: sed 's/UPDATE/mulf/' %s | %{opt} | FileCheck %s
// RUN: sed 's/UPDATE/addf/' %s | %{opt} | FileCheck %s --check-prefix=EACH
// RUN: sed 's/UPDATE/maxnumf/' %s | %{opt} | FileCheck %s --check-prefix=EACH

// One lane keeps what the total starts from, and the lanes meet after the loop.
// CHECK:         %[[NOTHING:.*]] = arith.constant -0.0
// CHECK:         arith.select %{{.*}}, %{{.*}}, %[[NOTHING]]
// CHECK:         scf.for
// CHECK-NOT:       tile.shuffle
// CHECK:           arith.mulf
// CHECK-NOT:       tile.shuffle
// CHECK:         }
// CHECK-COUNT-10: tile.shuffle

// Neither an offset nor a bound can be applied to each lane's part.
// EACH:         scf.for
// EACH-COUNT-10:   tile.shuffle
// EACH-NOT:       tile.shuffle
// EACH:         }
// EACH-NOT:     tile.shuffle
tile.kernel @running(%n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  tile.grid (%block) in (%n) threads(%c32) {
    %rows = tile.alloc fragment layout<register = [d0: 2 by 1], thread = [d1: 32 by 1]>
        : memref<2x32xf32>
    %total = tile.alloc fragment : memref<2xf32>
    scf.for %k = %c0 to %n step %c1 {
      %sum = tile.alloc fragment : memref<2xf32>
      tile.reduce %rows over [1] commutative : memref<2x32xf32> into %sum : memref<2xf32> {
      ^bb0(%p: f32, %q: f32):
        %both = arith.addf %p, %q : f32
        tile.yield %both : f32
      }
      tile.parallel (%i) in (%c2) {
        %old = memref.load %total[%i] : memref<2xf32>
        %updated = arith.UPDATE %old, %x : f32
        %more = memref.load %sum[%i] : memref<2xf32>
        %new = arith.addf %updated, %more : f32
        memref.store %new, %total[%i] : memref<2xf32>
      }
    }
  }
}
