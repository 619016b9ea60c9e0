// Its facts, in order: `a` is aligned, so are its rows, `b` is, `out` is, `out` overlaps nothing,
// and each of the three suits a tensor map.
tile.kernel @product(%a: memref<?x?xf16>, %b: memref<?x256xf16>, %out: memref<?x256xf16>, %blocks: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %depth = memref.dim %a, %c1 : memref<?x?xf16>
  tile.grid (%block) in (%blocks) {
    %top = arith.muli %block, %c128 : index
    %x = tile.alloc shared "x" : memref<128x64xf16>
    %y = tile.alloc shared "y" : memref<64x256xf16>
    %c = tile.alloc fragment : memref<128x256xf32>
    scf.for %k = %c0 to %depth step %c64 {
      tile.pipelined 2
      tile.parallel (%i, %j) in (%c128, %c64) {
        %row = arith.addi %top, %i : index
        %column = arith.addi %k, %j : index
        %v = memref.load %a[%row, %column] : memref<?x?xf16>
        memref.store %v, %x[%i, %j] : memref<128x64xf16>
      }
      tile.parallel (%i, %j) in (%c64, %c256) {
        %row = arith.addi %k, %i : index
        %v = memref.load %b[%row, %j] : memref<?x256xf16>
        memref.store %v, %y[%i, %j] : memref<64x256xf16>
      }
      tile.gemm %x[%c0, %c0], %y[%c0, %c0] depth(64) into %c
          : memref<128x64xf16>, memref<64x256xf16>, memref<128x256xf32>
    }
    tile.parallel (%i, %j) in (%c128, %c256) {
      %sum = memref.load %c[%i, %j] : memref<128x256xf32>
      %v = arith.truncf %sum : f32 to f16
      %row = arith.addi %top, %i : index
      memref.store %v, %out[%row, %j] : memref<?x256xf16>
    }
  }
}
