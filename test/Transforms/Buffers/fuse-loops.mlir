// The facts end with whether `out` is unaliased.
// RUN: tile-opt %s --tile-specialize="facts=111111" | FileCheck %s --check-prefix=APART --implicit-check-not=tile.alloc
// RUN: tile-opt %s --tile-specialize="facts=111110" --tile-place-barriers | FileCheck %s --check-prefix=ALIASED
// RUN: tile-opt %s --tile-specialize="facts=111110" --tile-distribute | FileCheck %s --check-prefix=REGISTERS
// RUN: tile-opt %s --tile-to-gpu | mlir-opt | FileCheck %s --check-prefix=GPU --implicit-check-not=shared_memory

// APART: tile.parallel (%{{.*}}, %{{.*}}) in (%c16, %c64) {
// APART-NOT: tile.parallel
// APART-COUNT-2: memref.load
// APART-NOT: tile.parallel
// APART: memref.store
// APART-NOT: tile.parallel

// If `out` may overlap an input, every load must end before the first store. Each thread holds a
// copy of its part of the row, so nothing goes through shared memory.
// ALIASED: tile.alloc fragment layout<register = [d1: 4 by 1], thread = [d1: 16 by 4, d0: 16 by 1]> : memref<16x64xf32>
// ALIASED: tile.alloc fragment layout<register = [d0: 4 by 1], thread = [d0: 16 by 4]> : memref<64xf32>
// ALIASED: tile.barrier
// ALIASED-NEXT: tile.parallel (%{{.*}}, %{{.*}}) in (%c16, %c64) layout

// REGISTERS: tile.group (%{{.*}}) in 1 of 256 threads distributed
// REGISTERS: %[[X:.*]] = tile.alloc local : memref<4xf32>
// REGISTERS: vector.store %{{.*}}, %[[X]][%c0]
// REGISTERS: tile.barrier
// REGISTERS: vector.load %[[X]][%c0]

// GPU-COUNT-2: memref.alloca() {alignment = 16 : i64} : memref<4xf32>
// GPU: gpu.barrier
tile.kernel @add_row(%a: memref<?x?xf32>, %row: memref<?xf32>, %out: memref<?x?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0.0 : f32
  tile.grid (%block) in (%n) {
    %top = arith.muli %block, %c16 : index
    %x = tile.read %a[%top, %c0] else %zero : memref<?x?xf32> -> tensor<16x64xf32>
    %bias = tile.read %row[%c0] else %zero : memref<?xf32> -> tensor<64xf32>
    %biases = tile.broadcast %bias : tensor<64xf32> to tensor<16x64xf32>
    %sum = arith.addf %x, %biases : tensor<16x64xf32>
    tile.write %sum, %out[%top, %c0] : tensor<16x64xf32> -> memref<?x?xf32>
  }
}
