// RUN: tile-opt %s --convert-linalg-to-tile --split-input-file --verify-diagnostics | FileCheck %s
// RUN: tile-opt %s --convert-linalg-to-tile=fuse=false --split-input-file \
// RUN:   | FileCheck %s --check-prefix=APART
// RUN: not tile-opt %s --convert-linalg-to-tile=product-tile=64,0,64 --split-input-file 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OPTION

// OPTION: error: 'product-tile' needs rows, columns and depth, each from 2 to 1024

// Sizes are checked, and the tail is guarded. One op promises that its points are independent.
// CHECK-LABEL: tile.kernel @add_add
// CHECK:         tile.require {{.*}} "axis 0 of a has {} elements but axis 0 of argument 1 has {}"
// CHECK-NOT:     tile.unaliased
// CHECK:         tile.parallel ({{.*}}) in (%c2048)
// CHECK:           tile.guard
// CHECK:             arith.addf
// CHECK-LABEL: func.func @add
// CHECK-NEXT:    tile.launch @add_add(%arg0, %arg1)
// CHECK-NEXT:    return
func.func @add(%a: memref<?xf32> {tile.name = "a"}, %b: memref<?xf32>) {
  linalg.add ins(%a, %a : memref<?xf32>, memref<?xf32>) outs(%b : memref<?xf32>)
  return
}

// -----

// The temporary goes. The product is summed in f32, and `b` is read as it lies in memory.
// CHECK-LABEL: tile.kernel @layer_matmul
// CHECK:         tile.unaliased %arg2
// CHECK:         tile.alloc fragment "sums" : memref<128x64xf32>
// CHECK:         scf.for
// CHECK-NOT:       tile.guard
// CHECK:           tile.gemm {{.*}} transposed depth(64)
// CHECK:         tile.parallel
// CHECK:           arith.truncf
// CHECK:           math.exp
// CHECK-LABEL: func.func @layer
// CHECK-NEXT:    tile.launch @layer_matmul(%arg0, %arg1, %arg2)
// CHECK-NEXT:    return

// APART-LABEL:   func.func @layer
// APART:           memref.alloc
// APART-COUNT-3:   tile.launch
// APART:           memref.dealloc
func.func @layer(%a: memref<256x128xf16>, %b: memref<64x128xf16>, %c: memref<256x64xf16>) {
  %zero = arith.constant 0.0 : f16
  %t = memref.alloc() : memref<256x64xf16>
  linalg.fill ins(%zero : f16) outs(%t : memref<256x64xf16>)
  linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                 affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %b : memref<256x128xf16>, memref<64x128xf16>) outs(%t : memref<256x64xf16>)
  linalg.exp ins(%t : memref<256x64xf16>) outs(%c : memref<256x64xf16>)
  memref.dealloc %t : memref<256x64xf16>
  return
}

// -----

// A promise of no overflow does not hold for another order.
// CHECK-LABEL: tile.kernel @sum_reduce
// CHECK-NOT:     overflow
// CHECK:         tile.reduce {{.*}} over [1] commutative
// CHECK-NOT:     overflow
// CHECK-LABEL: func.func @sum
func.func @sum(%x: memref<?x?xi32>, %y: memref<?xi32>) {
  linalg.reduce ins(%x : memref<?x?xi32>) outs(%y : memref<?xi32>) dimensions = [1]
    (%a: i32, %b: i32) {
      %sum = arith.addi %a, %b overflow<nsw> : i32
      linalg.yield %sum : i32
    }
  return
}

// -----

// A buffer that something else reads is stored, and so is one that the next trip reads.
// CHECK-LABEL: func.func @kept
// CHECK:         %[[SEEN:.*]] = memref.alloc
// CHECK:         %[[CARRIED:.*]] = memref.alloc
// CHECK:         tile.launch @kept_exp(%arg0, %[[SEEN]])
// CHECK:         scf.for
// CHECK-NEXT:      tile.launch @kept_copy(%[[CARRIED]], %arg0)
// CHECK-NEXT:    }
func.func @kept(%x: memref<8xf32>, %n: index) -> memref<8xf32> {
  %c1 = arith.constant 1 : index
  %seen = memref.alloc() : memref<8xf32>
  %carried = memref.alloc() : memref<8xf32>
  linalg.exp ins(%x : memref<8xf32>) outs(%seen : memref<8xf32>)
  linalg.exp ins(%seen : memref<8xf32>) outs(%x : memref<8xf32>)
  scf.for %i = %c1 to %n step %c1 {
    linalg.add ins(%carried, %x : memref<8xf32>, memref<8xf32>) outs(%carried : memref<8xf32>)
    linalg.copy ins(%carried : memref<8xf32>) outs(%x : memref<8xf32>)
  }
  return %seen : memref<8xf32>
}

// -----

// Nothing is fused across a host's access, into an operand of a product, or through two views.
// CHECK-LABEL:   func.func @unfused
// CHECK-NEXT:      tile.launch
// CHECK-NEXT:      memref.load
// CHECK-COUNT-3:   tile.launch
// CHECK-NEXT:      return
func.func @unfused(%a: memref<8x8xf32>, %c: memref<8x8xf32>, %i: index) -> f32 {
  linalg.exp ins(%c : memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  %seen = memref.load %c[%i, %i] : memref<8x8xf32>
  linalg.matmul ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  linalg.exp ins(%c : memref<8x8xf32>) outs(%a : memref<8x8xf32>)
  %turned = memref.transpose %a (i, j) -> (j, i) : memref<8x8xf32> to memref<8x8xf32, strided<[1, 8]>>
  linalg.add ins(%a, %turned : memref<8x8xf32>, memref<8x8xf32, strided<[1, 8]>>)
             outs(%c : memref<8x8xf32>)
  return %seen : f32
}

// -----

// The body may measure a temporary.
// CHECK-LABEL: func.func @measured
// CHECK-NEXT:    tile.launch @measured_generic(%arg0, %arg1)
// CHECK-NEXT:    return
func.func @measured(%y: memref<?xi64>, %n: index) {
  %c0 = arith.constant 0 : index
  %unused = memref.alloc(%n) : memref<?xi64>
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
                  iterator_types = ["parallel"]} outs(%y, %unused : memref<?xi64>, memref<?xi64>) {
  ^bb0(%a: i64, %b: i64):
    %size = memref.dim %unused, %c0 : memref<?xi64>
    %int = arith.index_cast %size : index to i64
    linalg.yield %int, %int : i64, i64
  }
  return
}
