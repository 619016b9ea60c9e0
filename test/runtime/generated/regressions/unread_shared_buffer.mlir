// A shared buffer that is only written to.
tile.kernel @k(%a1: memref<?x?x?xi32>) {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c0 = arith.constant 0 : index
  %c0_i32 = arith.constant 0 : i32
  %c2 = arith.constant 2 : index
  tile.grid (%x) in (%c1) threads(%c32) {
    %b0 = tile.alloc fragment : memref<2x1xi32>
    %v2 = arith.muli %x, %c1 : index
    tile.copy %a1[%v2, %c0, %c0] [1, 2, 1] else %c0_i32 to %b0[%c0, %c0] [2, 1] : memref<?x?x?xi32> to memref<2x1xi32>
    %b3 = tile.alloc shared : memref<2x1xi32>
    tile.parallel (%i_4, %i_5) in (%c2, %c1) {
      %v7 = memref.load %b0[%i_4, %i_5] : memref<2x1xi32>
      memref.store %v7, %b3[%i_4, %i_5] : memref<2x1xi32>
    }
    %b8 = tile.alloc fragment : memref<2xi32>
    %b9 = tile.alloc fragment : memref<2xi32>
    tile.reduce %b0, %b3 over [1] commutative : memref<2x1xi32>, memref<2x1xi32> into %b8, %b9 : memref<2xi32>, memref<2xi32> {
      ^bb0(%v12: i32, %v13: i32, %v14: i32, %v15: i32):
      %v17 = arith.minsi %v12, %v14 : i32
      %v18 = arith.xori %v13, %v15 : i32
      tile.yield %v17, %v18 : i32, i32
    }
  }
}

// argument: {"name": "a1", "dtype": "i32", "storage": "a1", "shape": [1, 2, 1], "strides": [2, 1, 1], "skew": 0, "is_pointer": false}

// numpy: c1 = index(1)
// numpy: c32 = index(32)
// numpy: c0 = index(0)
// numpy: c0_i32 = i32(0)
// numpy: c2 = index(2)
// numpy: for x, in map(index, np.ndindex(c1)):
// numpy:   live = i1(1)
// numpy:   b0 = np.zeros((2, 1), i32)
// numpy:   v2 = x * c1
// numpy:   store(b0, load(a1, c0_i32, live, *rectangle([v2, c0, c0], (1, 2, 1))).reshape((2, 1)), live, *rectangle([c0, c0], (2, 1)))
// numpy:   b3 = np.zeros((2, 1), i32)
// numpy:   live6, i_4, i_5 = iterate(live, c2, c1)
// numpy:   v7 = load(b0, c0_i32, live6, i_4, i_5)
// numpy:   store(b3, v7, live6, i_4, i_5)
// numpy:   b8 = np.zeros((2,), i32)
// numpy:   b9 = np.zeros((2,), i32)
// numpy:   def combine16(v12, v13, v14, v15):
// numpy:     v17 = np.minimum(v12, v14)
// numpy:     v18 = v13 ^ v15
// numpy:     return [v17, v18]
// numpy:   [v10, v11] = reduce(combine16, [1], b0, b3)
// numpy:   np.copyto(b8, v10.reshape((2,)), where=live)
// numpy:   np.copyto(b9, v11.reshape((2,)), where=live)
