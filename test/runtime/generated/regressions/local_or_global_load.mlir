// LLVM merges the last loads of the two arms, so one address may be local or global.
tile.kernel @k(%a4: memref<?x?x?xi8>, %a7: memref<?x?x?xi8>, %n1_index: index, %a15: memref<?x?x?xi8>, %a18: memref<?x?x?xi8>, %a24: memref<?x?x?xi8>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c0 = arith.constant 0 : index
  %c0_i8 = arith.constant 0 : i8
  %c32 = arith.constant 32 : index
  tile.grid (%x) in (%c1) threads(%c1) {
    %b0 = tile.alloc shared : memref<1x32xi8>
    scf.for %v2 = %c0 to %c2 step %c1 : index {
      tile.pipelined 2
      %v5 = arith.muli %x, %c1 : index
      tile.copy %a4[%v5, %c0, %c0] [1, 1, 32] else %c0_i8 to %b0[%c0, %c0] [1, 32] : memref<?x?x?xi8> to memref<1x32xi8>
      %v6 = arith.addi %v2, %c1 : index
      scf.yield
    }
    tile.parallel (%i_8, %i_9) in (%c1, %c32) {
      %v11 = arith.cmpi sle, %n1_index, %i_8 : index
      %v12 = scf.if %v11 -> (i8) {
        %b14 = tile.alloc local : memref<2xi8>
        %v16 = arith.muli %x, %c1 : index
        %v17 = memref.load %a15[%v16, %i_8, %i_9] : memref<?x?x?xi8>
        memref.store %v17, %b14[%c0] : memref<2xi8>
        %v19 = arith.muli %x, %c1 : index
        %v20 = memref.load %a18[%v19, %i_8, %i_9] : memref<?x?x?xi8>
        memref.store %v20, %b14[%c1] : memref<2xi8>
        %v21 = arith.andi %i_9, %c1 : index
        %v22 = memref.load %b14[%v21] : memref<2xi8>
        scf.yield %v22 : i8
      } else {
        %v25 = arith.muli %x, %c1 : index
        %v26 = memref.load %a24[%v25, %i_8, %i_9] : memref<?x?x?xi8>
        scf.yield %v26 : i8
      }
      %v27 = arith.muli %x, %c1 : index
      memref.store %v12, %a7[%v27, %i_8, %i_9] : memref<?x?x?xi8>
    }
  }
}

// argument: {"name": "a4", "dtype": "i8", "storage": "a4", "shape": [1, 1, 32], "strides": [32, 32, 1], "skew": 0, "is_pointer": false, "limit": 100}
// argument: {"name": "a7", "dtype": "i8", "storage": "a7", "shape": [1, 1, 29], "strides": [29, 29, 1], "skew": 0, "is_pointer": false, "limit": 100}
// argument: {"name": "n1_index", "dtype": "index", "value": 1}
// argument: {"name": "a15", "dtype": "i8", "storage": "a15", "shape": [1, 1, 32], "strides": [32, 32, 1], "skew": 0, "is_pointer": false, "limit": 100}
// argument: {"name": "a18", "dtype": "i8", "storage": "a18", "shape": [1, 1, 32], "strides": [32, 32, 1], "skew": 0, "is_pointer": false, "limit": 100}
// argument: {"name": "a24", "dtype": "i8", "storage": "a24", "shape": [1, 1, 32], "strides": [32, 32, 1], "skew": 0, "is_pointer": false, "limit": 100}

// numpy: c1 = index(1)
// numpy: c2 = index(2)
// numpy: c0 = index(0)
// numpy: c0_i8 = i8(0)
// numpy: c32 = index(32)
// numpy: for x, in map(index, np.ndindex(c1)):
// numpy:   live = i1(1)
// numpy:   b0 = np.zeros((1, 32), i8)
// numpy:   v2 = c0
// numpy:   while (live3 := live & (v2 < c2)).any():
// numpy:     v5 = x * c1
// numpy:     store(b0, load(a4, c0_i8, live3, *rectangle([v5, c0, c0], (1, 1, 32))).reshape((1, 32)), live3, *rectangle([c0, c0], (1, 32)))
// numpy:     v6 = v2 + c1
// numpy:     v2 = v6
// numpy:   live10, i_8, i_9 = iterate(live, c1, c32)
// numpy:   v11 = n1_index <= i_8
// numpy:   live13 = live10 & v11
// numpy:   b14 = np.zeros((2,) + live13.shape, i8)
// numpy:   v16 = x * c1
// numpy:   v17 = load(a15, c0_i8, live13, v16, i_8, i_9)
// numpy:   store(b14, v17, live13, c0, *np.indices(live13.shape))
// numpy:   v19 = x * c1
// numpy:   v20 = load(a18, c0_i8, live13, v19, i_8, i_9)
// numpy:   store(b14, v20, live13, c1, *np.indices(live13.shape))
// numpy:   v21 = i_9 & c1
// numpy:   v22 = load(b14, c0_i8, live13, v21, *np.indices(live13.shape))
// numpy:   live23 = live10 & ~v11
// numpy:   v25 = x * c1
// numpy:   v26 = load(a24, c0_i8, live23, v25, i_8, i_9)
// numpy:   v12 = np.where(v11, v22, v26)
// numpy:   v27 = x * c1
// numpy:   store(a7, v12, live10, v27, i_8, i_9)
