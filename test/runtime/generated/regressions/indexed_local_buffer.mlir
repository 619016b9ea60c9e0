// LLVM turns a run-time index into a local buffer into a choice between two variables.
tile.kernel @k(%a3: memref<?x?xf64>, %a8: memref<?x?xf64>, %a17: memref<?x?xf64>, %a25: memref<?x?xf64>, %a29: memref<?x?xf64>) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c0_f64 = arith.constant 0.0 : f64
  %c2 = arith.constant 2 : index
  %c0 = arith.constant 0 : index
  tile.grid (%x) in (%c1) threads(%c1) {
    %b0 = tile.alloc fragment : memref<3xf64>
    tile.parallel (%i_1) in (%c3) {
      %v4 = arith.muli %x, %c1 : index
      %v5 = memref.load %a3[%v4, %i_1] : memref<?x?xf64>
      memref.store %v5, %b0[%i_1] : memref<3xf64>
    }
    tile.parallel (%i_6) in (%c3) {
      %v9 = arith.muli %x, %c1 : index
      %v10 = memref.load %a8[%v9, %i_6] : memref<?x?xf64>
      memref.store %v10, %b0[%i_6] : memref<3xf64>
    }
    %b11 = tile.alloc fragment : memref<2xf64>
    tile.parallel (%i_13) in (%c2) {
      %b15 = tile.alloc local : memref<2xf64>
      %v16 = memref.load %b0[%i_13] : memref<3xf64>
      memref.store %v16, %b15[%c0] : memref<2xf64>
      %v18 = arith.muli %x, %c1 : index
      %v19 = memref.load %a17[%v18, %i_13] : memref<?x?xf64>
      memref.store %v19, %b15[%c1] : memref<2xf64>
      %v20 = arith.andi %i_13, %c1 : index
      %v21 = memref.load %b15[%v20] : memref<2xf64>
      memref.store %v21, %b11[%i_13] : memref<2xf64>
    }
    %b22 = tile.alloc fragment : memref<2xf64>
    tile.parallel (%i_23) in (%c2) {
      %v26 = arith.muli %x, %c1 : index
      %v27 = memref.load %a25[%v26, %i_23] : memref<?x?xf64>
      %v28 = tile.atomic load relaxed device %b11[%i_23 : index] : memref<2xf64> -> f64
      memref.store %v28, %b22[%i_23] : memref<2xf64>
    }
    %v30 = arith.muli %x, %c1 : index
    tile.copy %b11[%c0] [2] else %c0_f64 to %a29[%v30, %c0] [1, 2] : memref<2xf64> to memref<?x?xf64>
  }
}

// argument: {"name": "a3", "dtype": "f64", "storage": "a3", "shape": [1, 3], "strides": [3, 1], "skew": 0, "is_pointer": false}
// argument: {"name": "a8", "dtype": "f64", "storage": "a8", "shape": [1, 3], "strides": [3, 1], "skew": 0, "is_pointer": false}
// argument: {"name": "a17", "dtype": "f64", "storage": "a17", "shape": [1, 2], "strides": [2, 1], "skew": 0, "is_pointer": false}
// argument: {"name": "a25", "dtype": "f64", "storage": "a25", "shape": [1, 2], "strides": [2, 1], "skew": 0, "is_pointer": false}
// argument: {"name": "a29", "dtype": "f64", "storage": "a29", "shape": [1, 2], "strides": [2, 1], "skew": 0, "is_pointer": false}

// numpy: c1 = index(1)
// numpy: c3 = index(3)
// numpy: c0_f64 = f64(0)
// numpy: c2 = index(2)
// numpy: c0 = index(0)
// numpy: for x, in map(index, np.ndindex(c1)):
// numpy:   live = i1(1)
// numpy:   b0 = np.zeros((3,), f64)
// numpy:   live2, i_1 = iterate(live, c3)
// numpy:   v4 = x * c1
// numpy:   v5 = load(a3, c0_f64, live2, v4, i_1)
// numpy:   store(b0, v5, live2, i_1)
// numpy:   live7, i_6 = iterate(live, c3)
// numpy:   v9 = x * c1
// numpy:   v10 = load(a8, c0_f64, live7, v9, i_6)
// numpy:   store(b0, v10, live7, i_6)
// numpy:   b11 = np.zeros((2,), f64)
// numpy:   live14, i_13 = iterate(live, c2)
// numpy:   b15 = np.zeros((2,) + live14.shape, f64)
// numpy:   v16 = load(b0, c0_f64, live14, i_13)
// numpy:   store(b15, v16, live14, c0, i_13)
// numpy:   v18 = x * c1
// numpy:   v19 = load(a17, c0_f64, live14, v18, i_13)
// numpy:   store(b15, v19, live14, c1, i_13)
// numpy:   v20 = i_13 & c1
// numpy:   v21 = load(b15, c0_f64, live14, v20, i_13)
// numpy:   store(b11, v21, live14, i_13)
// numpy:   b22 = np.zeros((2,), f64)
// numpy:   live24, i_23 = iterate(live, c2)
// numpy:   v26 = x * c1
// numpy:   v27 = load(a25, c0_f64, live24, v26, i_23)
// numpy:   v28 = atomic('load', b11, v27, None, live24, i_23)
// numpy:   store(b22, v28, live24, i_23)
// numpy:   v30 = x * c1
// numpy:   store(a29, load(b11, c0_f64, live, *rectangle([c0], (2,))).reshape((1, 2)), live, *rectangle([v30, c0], (1, 2)))
