// The skeleton of attention, with nine facts. Tests make variants of it with `sed`.
tile.kernel @chain(%q: memref<?x64xf16>, %k: memref<?x64xf16>, %v: memref<?x64xf16>,
                   %list: memref<16xi32>, %out: memref<?x64xf32>, %blocks: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %zero = arith.constant 0.0 : f32
  tile.grid (%block) in (%blocks) {
    %top = arith.muli %block, %c128 : index
    %queries = tile.alloc shared "queries" : memref<128x64xf16>
    %keys = tile.alloc shared "keys" : memref<128x64xf16>
    %values = tile.alloc shared "values" : memref<128x64xf16>
    %scores = tile.alloc fragment "scores" : memref<128x128xf32>
    %weights = tile.alloc fragment "weights" : memref<128x128xf16>
    %result = tile.alloc fragment "result" : memref<128x64xf32>
    tile.parallel (%i, %j) in (%c128, %c64) {
      %row = arith.addi %top, %i : index
      %x = memref.load %q[%row, %j] : memref<?x64xf16>
      memref.store %x, %queries[%i, %j] : memref<128x64xf16>
    }
    scf.for %step = %c0 to %c16 step %c1 {
      %listed = memref.load %list[%step] : memref<16xi32>
      %number = arith.index_cast %listed : i32 to index
      %start = arith.muli %step, %c128 : index
      // OPEN
      tile.parallel (%i, %j) in (%c128, %c64) {
        %row = arith.addi %start, %i : index
        %x = memref.load %k[%row, %j] : memref<?x64xf16>
        memref.store %x, %keys[%i, %j] : memref<128x64xf16>
      }
      tile.parallel (%i, %j) in (%c128, %c64) {
        %row = arith.addi %start, %i : index
        %x = memref.load %v[%row, %j] : memref<?x64xf16>
        memref.store %x, %values[%i, %j] : memref<128x64xf16>
      }
      tile.parallel (%i, %j) in (%c128, %c128) {
        memref.store %zero, %scores[%i, %j] : memref<128x128xf32>
      }
      tile.gemm %queries[%c0, %c0], %keys[%c0, %c0] transposed depth(64) into %scores
          : memref<128x64xf16>, memref<128x64xf16>, memref<128x128xf32>
      tile.parallel (%i, %j) in (%c128, %c128) {
        %score = memref.load %scores[%i, %j] : memref<128x128xf32>
        %power = math.exp2 %score : f32
        memref.store %power, %scores[%i, %j] : memref<128x128xf32>
      }
      tile.parallel (%i, %j) in (%c128, %c64) {
        %sum = memref.load %result[%i, %j] : memref<128x64xf32>
        %decayed = math.sqrt %sum : f32
        memref.store %decayed, %result[%i, %j] : memref<128x64xf32>
      }
      tile.parallel (%i, %j) in (%c128, %c128) {
        %power = memref.load %scores[%i, %j] : memref<128x128xf32>
        %weight = arith.truncf %power : f32 to f16
        memref.store %weight, %weights[%i, %j] : memref<128x128xf16>
      }
      tile.gemm %weights[%c0, %c0], %values[%c0, %c0] depth(128) into %result
          : memref<128x128xf16>, memref<128x64xf16>, memref<128x64xf32>
      // CLOSE
    }
    tile.parallel (%i, %j) in (%c128, %c64) {
      %sum = memref.load %result[%i, %j] : memref<128x64xf32>
      %row = arith.addi %top, %i : index
      memref.store %sum, %out[%row, %j] : memref<?x64xf32>
    }
  }
}
