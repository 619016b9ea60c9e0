// RUN: tile-opt %s --convert-linalg-to-tile --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tile.kernel --implicit-check-not=tile.launch

#each = affine_map<(i) -> (i)>
func.func private @opaque(f32) -> f32

// CHECK-LABEL: func.func @left
// CHECK:         linalg.exp
// CHECK:         linalg.softmax
// CHECK-COUNT-3: linalg.generic
// CHECK:         linalg.copy
// CHECK:         linalg.matvec
// CHECK:         linalg.exp
func.func @left(%t: tensor<8xf32>, %x: memref<8xf32>, %m: memref<8x8xf32>, %wide: memref<8xi128>) {
  // expected-remark @+1 {{'linalg.exp' is left in place, since it works on tensors: bufferize it first}}
  %0 = linalg.exp ins(%t : tensor<8xf32>) outs(%t : tensor<8xf32>) -> tensor<8xf32>
  // expected-remark @+1 {{it has no generic form}}
  linalg.softmax dimension(0) ins(%x : memref<8xf32>) outs(%x : memref<8xf32>)
  // expected-remark @+1 {{'func.call' is not supported in a kernel}}
  linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%x : memref<8xf32>) {
  ^bb0(%a: f32):
    %b = func.call @opaque(%a) : (f32) -> f32
    linalg.yield %b : f32
  }
  // expected-remark @+1 {{its body writes memory}}
  linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%x : memref<8xf32>) {
  ^bb0(%a: f32):
    %i = linalg.index 0 : index
    memref.store %a, %m[%i, %i] : memref<8x8xf32>
    linalg.yield %a : f32
  }
  // expected-remark @+1 {{an output is not indexed by exactly the parallel dimensions}}
  linalg.generic {indexing_maps = [#each], iterator_types = ["reduction"]} outs(%x : memref<8xf32>) {
  ^bb0(%a: f32):
    linalg.yield %a : f32
  }
  // expected-remark @+1 {{cannot take argument 3 of type 'memref<8xi128>'}}
  linalg.copy ins(%wide : memref<8xi128>) outs(%wide : memref<8xi128>)
  // expected-remark @+1 {{it reduces into a buffer that another operand may overlap}}
  linalg.matvec ins(%m, %x : memref<8x8xf32>, memref<8xf32>) outs(%x : memref<8xf32>)
  scf.forall (%i) in (1) {
    // expected-remark @+1 {{it is inside 'scf.forall'}}
    linalg.exp ins(%x : memref<8xf32>) outs(%x : memref<8xf32>)
  }
  return
}

// An op that cannot be converted does not keep its neighbour from it.
// CHECK-LABEL: tile.kernel @neighbour_exp
// CHECK:         tile.grid
// CHECK:         tile.parallel
// CHECK-LABEL: func.func @neighbour
// CHECK-NEXT:    tile.launch @neighbour_exp(%arg0)
// CHECK-NEXT:    linalg.copy
func.func @neighbour(%x: memref<8xf32>, %far: memref<8xf32, 3>) {
  linalg.exp ins(%x : memref<8xf32>) outs(%x : memref<8xf32>)
  // expected-remark @+1 {{arguments take no memory space}}
  linalg.copy ins(%x : memref<8xf32>) outs(%far : memref<8xf32, 3>)
  return
}
