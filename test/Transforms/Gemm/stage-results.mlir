// The facts: `out` is aligned, so are its rows, and it suits a tensor map.
// DEFINE: %{opt} = tile-opt %s --remarks-filter=tile
// RUN: %{opt} --tile-specialize="facts=111" 2>&1 | FileCheck %s
// RUN: %{opt} --tile-to-gpu="facts=111" | FileCheck %s --check-prefix=GPU
// RUN: %{opt} --tile-specialize="facts=101" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SLAB --implicit-check-not=tile.send_fragment
// RUN: %{opt} --tile-specialize="facts=111 arch=sm_80" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SLAB --implicit-check-not=tile.send_fragment
// DEFINE: %{order} = relaxed
// DEFINE: %{adding} = sed 's/memref.store %%v, .*/%%old = tile.atomic add %{order} device %%out[%%row, %%j : index, index] with %%sum : memref<?x?xf32> -> f32/; s/?x?xf16/?x?xf32/' %s \
// DEFINE:   | tile-opt --remarks-filter=tile --tile-specialize="facts=111" 2>&1
// RUN: %{adding} | FileCheck %s --check-prefix=ADDS --implicit-check-not=tile.barrier --implicit-check-not='written :'
// REDEFINE: %{order} = release
// RUN: %{adding} | FileCheck %s --check-prefix=ORDERED --implicit-check-not=tile.send_fragment

// Each trip may store over the one before, so every warp waits until its boxes have landed.
// CHECK:      the copy engine stores this result
// CHECK:      %[[MAP:.*]] = tile.tensor_map %arg0 {{.*}} box [64, 16] swizzle 128
// CHECK:      %[[SLOTS:.*]] = tile.alloc shared "a product's result"
// CHECK:      scf.for
// CHECK:        arith.truncf
// CHECK-NEXT:   memref.store %{{.*}}, %[[RESULT:.*]][
// CHECK:        tile.wait_boxes 0 %[[SLOTS]] written
// CHECK-NEXT:   tile.barrier
// CHECK-NEXT:   tile.send_fragment %[[RESULT]] through %[[SLOTS]] to %[[MAP]]
// CHECK:      tile.wait_boxes 0 %[[SLOTS]] :

// GPU:      nvvm.cp.async.bulk.wait_group 0{{$}}
// GPU-NEXT: nvvm.bar.warp.sync
// GPU-NEXT: gpu.barrier
// GPU:      nvvm.cp.async.bulk.tensor.global.shared.cta

// Additions need no order, unless they ask for one.
// ADDS: the copy engine adds this result
// ADDS: tile.send_fragment {{.*}} adds
// ORDERED: tile.atomic add release

// SLAB:      this result goes through shared memory
// SLAB:      tile.store_fragment %{{.*}} from 0 to %[[SLAB:[0-9]+]]
// SLAB-NEXT: tile.parallel
// SLAB:      %[[V:.*]] = memref.load %[[SLAB]]
// SLAB-NEXT: memref.store %[[V]], %arg0
tile.kernel @running(%out: memref<?x?xf16>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  tile.grid (%block) in (%c1) {
    %x = tile.alloc shared : memref<64x64xf16>
    %c = tile.alloc fragment : memref<64x64xf32>
    scf.for %k = %c0 to %n step %c1 {
      tile.gemm %x[%c0, %c0], %x[%c0, %c0] depth(64) into %c
          : memref<64x64xf16>, memref<64x64xf16>, memref<64x64xf32>
      tile.parallel (%i, %j) in (%c64, %c64) {
        %sum = memref.load %c[%i, %j] : memref<64x64xf32>
        %v = arith.truncf %sum : f32 to f16
        %row = arith.addi %k, %i : index
        memref.store %v, %out[%row, %j] : memref<?x?xf16>
      }
    }
  }
}
