// DEFINE: %{fuse} = tile-opt --tile-ask-facts --tile-bind-facts=facts=1111111111 --tile-fuse-blocks
// RUN: %{fuse} %s | FileCheck %s --implicit-check-not=tile.fusable
// RUN: %{fuse}=arch=sm_80 %s | FileCheck %s --check-prefix=APART
// RUN: %{fuse}=schedule=exact %s | FileCheck %s --check-prefix=APART
// APART-NOT: {{256|tile.fusable}}

// Nothing is asked of a kernel that can tell its blocks apart, or acts once for each.
// DEFINE: %{asks} = tile-opt --tile-ask-facts | FileCheck %s --check-prefix=UNASKED
// RUN: sed 's/%a.%i, %j./%a[%x, %j]/' %s | %{asks}
// RUN: sed 's/%out.%i, %column./%out[%i, %j]/' %s | %{asks}
// RUN: sed 's/muli %x, %c128/muli %x, %c32/' %s | %{asks}
// RUN: sed 's/%c.%i, %j./%c[%j, %j]/' %s | %{asks}
// RUN: sed 's|// ONCE||' %s | %{asks}
// Nor of one that needs more registers or shared memory.
// RUN: sed 's/%c.%i, %j./%c[%c0, %j]/' %s | %{asks}
// RUN: sed 's/%c.%i, %j. : .*/%out[%i, %column] : memref<?x?xf32>/' %s | %{asks}
// UNASKED: tile.kernel
// UNASKED-NOT: tile.fusable

// CHECK:      tile.require {{.*}} "this variant needs an even number of blocks along its columns"
// CHECK:      %[[HALF:.*]] = arith.divsi %arg3, %c2
// CHECK:      tile.grid (%[[X:.*]]) in (%[[HALF]])
// CHECK:      arith.muli %[[X]], %c256
// CHECK:      tile.parallel {{.*}} in (%c128, %c32)
// CHECK:      tile.parallel {{.*}} in (%c32, %c256
// CHECK:      tile.gemm {{.*}} memref<128x32xf16>, memref<32x256xf16>, memref<128x256xf32>
// CHECK:      tile.parallel {{.*}} in (%c128, %c256
tile.kernel @product(%a: memref<128x32xf16>, %b: memref<?x?xf16>, %out: memref<?x?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %one = arith.constant 1.0 : f32
  tile.grid (%x) in (%n) {
    %start = arith.muli %x, %c128 : index
    %left = tile.alloc shared : memref<128x32xf16>
    %right = tile.alloc shared : memref<32x128xf16>
    %c = tile.alloc fragment : memref<128x128xf32>
    scf.for %k = %c0 to %c128 step %c32 {
      tile.parallel (%i, %j) in (%c128, %c32) {
        %v = memref.load %a[%i, %j] : memref<128x32xf16>
        memref.store %v, %left[%i, %j] : memref<128x32xf16>
      }
      tile.parallel (%i, %j) in (%c32, %c128) {
        %column = arith.addi %start, %j : index
        %v = memref.load %b[%i, %column] : memref<?x?xf16>
        memref.store %v, %right[%i, %j] : memref<32x128xf16>
      }
      tile.gemm %left[%c0, %c0], %right[%c0, %c0] depth(32) into %c
          : memref<128x32xf16>, memref<32x128xf16>, memref<128x128xf32>
    }
    // ONCE memref.store %one, %out[%c0, %c0] : memref<?x?xf32>
    tile.parallel (%i, %j) in (%c128, %c128) {
      %column = arith.addi %start, %j : index
      %sum = memref.load %c[%i, %j] : memref<128x128xf32>
      memref.store %sum, %out[%i, %column] : memref<?x?xf32>
    }
  }
}
