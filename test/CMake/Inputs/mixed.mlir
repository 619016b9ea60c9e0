func.func private @print(f32)

func.func private @make(%size: index, %value: f32) -> memref<?xf32> {
  %buffer = memref.alloc(%size) : memref<?xf32>
  linalg.fill ins(%value : f32) outs(%buffer : memref<?xf32>)
  return %buffer : memref<?xf32>
}

func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %value = arith.constant 2.5 : f32
  %short = func.call @make(%c2, %value) : (index, f32) -> memref<?xf32>
  %long = func.call @make(%c3, %value) : (index, f32) -> memref<?xf32>
  linalg.map ins(%short : memref<?xf32>) outs(%short : memref<?xf32>) (%x: f32, %old: f32) {
    func.call @print(%x) : (f32) -> ()
    linalg.yield %x : f32 }
  linalg.copy ins(%short : memref<?xf32>) outs(%long : memref<?xf32>)
  return
}
