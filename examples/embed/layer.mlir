// out = relu(x @ weights + bias), in f16 with f32 sums, for matrices of any size.
#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

func.func @layer(%x: memref<?x?xf16> {tile.name = "x"},
                 %weights: memref<?x?xf16> {tile.name = "weights"},
                 %bias: memref<?xf16> {tile.name = "bias"},
                 %out: memref<?x?xf16> {tile.name = "out"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = memref.dim %x, %c0 : memref<?x?xf16>
  %columns = memref.dim %weights, %c1 : memref<?x?xf16>
  %sums = memref.alloc(%rows, %columns) : memref<?x?xf32>
  linalg.fill ins(%zero : f32) outs(%sums : memref<?x?xf32>)
  linalg.matmul ins(%x, %weights : memref<?x?xf16>, memref<?x?xf16>) outs(%sums : memref<?x?xf32>)
  linalg.generic {indexing_maps = [#all, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%sums, %bias : memref<?x?xf32>, memref<?xf16>) outs(%out : memref<?x?xf16>) {
  ^bb0(%sum: f32, %shift: f16, %old: f16):
    %wide = arith.extf %shift : f16 to f32
    %shifted = arith.addf %sum, %wide : f32
    %relu = arith.maximumf %shifted, %zero : f32
    %narrow = arith.truncf %relu : f32 to f16
    linalg.yield %narrow : f16
  }
  memref.dealloc %sums : memref<?x?xf32>
  return
}
