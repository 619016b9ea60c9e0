// A program on tensors: a layer with bias and ReLU, then the highest score of each row. The host
// code calls it in a loop, for batches of 1 and 3 rows, and prints the results.
#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>

func.func private @print(f32)

func.func private @classify(%x: tensor<?x40xf16>, %weights: tensor<40x4xf16>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %bias = arith.constant dense<[-100.0, 0.5, 2.0, -4.0]> : tensor<4xf32>
  %rows = tensor.dim %x, %c0 : tensor<?x40xf16>
  %empty = tensor.empty(%rows) : tensor<?x4xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x4xf32>) -> tensor<?x4xf32>
  %sums = linalg.matmul ins(%x, %weights : tensor<?x40xf16>, tensor<40x4xf16>)
                        outs(%zeros : tensor<?x4xf32>) -> tensor<?x4xf32>
  %scores = linalg.generic {indexing_maps = [#column, #all],
                            iterator_types = ["parallel", "parallel"]}
      ins(%bias : tensor<4xf32>) outs(%sums : tensor<?x4xf32>) {
  ^bb0(%shift: f32, %sum: f32):
    %shifted = arith.addf %sum, %shift : f32
    %relu = arith.maximumf %shifted, %zero : f32
    linalg.yield %relu : f32
  } -> tensor<?x4xf32>

  %column = tensor.empty(%rows) : tensor<?xf32>
  %lowest = linalg.fill ins(%zero : f32) outs(%column : tensor<?xf32>) -> tensor<?xf32>
  %best = linalg.reduce { arith.maximumf } ins(%scores : tensor<?x4xf32>)
                                           outs(%lowest : tensor<?xf32>) dimensions = [1]
  return %best : tensor<?xf32>
}

// Element (i, j) is (3 * i + j) % 7 - 2.
func.func private @pattern(%rows: index, %columns: index) -> tensor<?x?xf16> {
  %empty = tensor.empty(%rows, %columns) : tensor<?x?xf16>
  %filled = linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]}
      outs(%empty : tensor<?x?xf16>) {
  ^bb0(%old: f16):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %number = affine.apply affine_map<(i, j) -> ((3 * i + j) mod 7 - 2)>(%i, %j)
    %integer = arith.index_cast %number : index to i32
    %real = arith.sitofp %integer : i32 to f16
    linalg.yield %real : f16
  } -> tensor<?x?xf16>
  return %filled : tensor<?x?xf16>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c40 = arith.constant 40 : index
  %any_weights = func.call @pattern(%c40, %c4) : (index, index) -> tensor<?x?xf16>
  %weights = tensor.cast %any_weights : tensor<?x?xf16> to tensor<40x4xf16>
  scf.for %rows = %c1 to %c4 step %c2 {
    %any_x = func.call @pattern(%rows, %c40) : (index, index) -> tensor<?x?xf16>
    %x = tensor.cast %any_x : tensor<?x?xf16> to tensor<?x40xf16>
    %best = func.call @classify(%x, %weights) : (tensor<?x40xf16>, tensor<40x4xf16>) -> tensor<?xf32>
    scf.for %row = %c0 to %rows step %c1 {
      %score = tensor.extract %best[%row] : tensor<?xf32>
      func.call @print(%score) : (f32) -> ()
    }
  }
  return
}
