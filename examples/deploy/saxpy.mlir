// y = a * x + y, for f32 arrays of any length.
tile.kernel @saxpy(%a: f32 {tile.name = "a"},
                   %x: memref<?xf32> {tile.name = "x"},
                   %y: memref<?xf32> {tile.name = "y"}) {
  %block_n = tile.param "BLOCK_N" = 1024 : index
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %y_length = memref.dim %y, %c0 : memref<?xf32>
  %fits = arith.cmpi eq, %y_length, %n : index
  tile.require %fits, "x has {} elements but y has {}"(%n, %y_length)

  %blocks = arith.ceildivsi %n, %block_n : index
  tile.grid (%block) in (%blocks) {
    %base = arith.muli %block, %block_n : index
    tile.parallel (%i) in (%block_n) {
      %at = arith.addi %base, %i : index
      %inside = arith.cmpi slt, %at, %n : index
      tile.guard %inside {
        %from = memref.load %x[%at] : memref<?xf32>
        %to = memref.load %y[%at] : memref<?xf32>
        %scaled = arith.mulf %a, %from : f32
        %sum = arith.addf %scaled, %to : f32
        memref.store %sum, %y[%at] : memref<?xf32>
      }
    }
  }
}
