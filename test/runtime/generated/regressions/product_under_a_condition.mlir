tile.kernel @k(%n163_index: index, %a1: memref<?x?xf16>, %a2: memref<?x?xf16>, %a5: memref<?x?xi8>, %a22: memref<?x?xf32>) {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %c64 = arith.constant 64 : index
  %c0 = arith.constant 0 : index
  %c0_i8 = arith.constant 0 : i8
  %c0_i32 = arith.constant 0 : i32
  %c0_f16 = arith.constant 0.0 : f16
  tile.grid (%x) in (%c1) threads(%c128) {
    %v0 = arith.muli %x, %c64 : index
    %v3 = arith.constant dense<0.0> : tensor<64x32xf32>
    %v4 = arith.ceildivsi %n163_index, %c64 : index
    %v9 = scf.for %v6 = %c0 to %v4 step %c1 iter_args(%v8 = %v3) -> (tensor<64x32xf32>) : index {
      %v10 = arith.muli %v6, %c64 : index
      %v11 = arith.muli %x, %c1 : index
      %v12 = memref.load %a5[%v11, %v6] : memref<?x?xi8>
      %v13 = arith.extsi %v12 : i8 to i32
      %v14 = arith.cmpi ne, %v13, %c0_i32 : i32
      %v15 = scf.if %v14 -> (tensor<64x32xf32>) {
        %v17 = tile.read %a1[%v0, %v10] else %c0_f16 : memref<?x?xf16> -> tensor<64x64xf16>
        %v18 = tile.read %a2[%v10, %c0] else %c0_f16 : memref<?x?xf16> -> tensor<64x32xf16>
        %v19 = tile.dot %v17, %v18, %v8 : tensor<64x64xf16>, tensor<64x32xf16> -> tensor<64x32xf32>
        scf.yield %v19 : tensor<64x32xf32>
      } else {
        scf.yield %v8 : tensor<64x32xf32>
      }
      %v21 = arith.addi %v6, %c1 : index
      scf.yield %v15 : tensor<64x32xf32>
    }
    tile.write %v9, %a22[%v0, %c0] : tensor<64x32xf32> -> memref<?x?xf32>
  }
}

// argument: {"name": "n163_index", "dtype": "index", "value": 163}
// argument: {"name": "a1", "dtype": "f16", "storage": "a1", "shape": [48, 163], "strides": [163, 1], "skew": 0, "is_pointer": false, "limit": 3, "lowest": null}
// argument: {"name": "a2", "dtype": "f16", "storage": "a2", "shape": [163, 32], "strides": [32, 1], "skew": 0, "is_pointer": false, "limit": 3, "lowest": null}
// argument: {"name": "a5", "dtype": "i8", "storage": "a5", "shape": [1, 3], "strides": [3, 1], "skew": 0, "is_pointer": false, "limit": 1, "lowest": 0}
// argument: {"name": "a22", "dtype": "f32", "storage": "a22", "shape": [48, 32], "strides": [32, 1], "skew": 0, "is_pointer": false, "limit": 100, "lowest": null}

// numpy: c1 = index(1)
// numpy: c128 = index(128)
// numpy: c64 = index(64)
// numpy: c0 = index(0)
// numpy: c0_i8 = i8(0)
// numpy: c0_i32 = i32(0)
// numpy: c0_f16 = f16(0)
// numpy: for x, in map(index, np.ndindex(c1)):
// numpy:   live = i1(1)
// numpy:   v0 = x * c64
// numpy:   v3 = np.full((64, 32), 0, f32)
// numpy:   v4 = -(-n163_index // c64)
// numpy:   v6, v8 = c0, v3
// numpy:   while (live7 := live & (v6 < v4)).any():
// numpy:     v10 = v6 * c64
// numpy:     v11 = x * c1
// numpy:     v12 = load(a5, c0_i8, live7, v11, v6)
// numpy:     v13 = v12.astype(i32)
// numpy:     v14 = v13 != c0_i32
// numpy:     live16 = live7 & v14
// numpy:     v17 = load(a1, c0_f16, live16, *rectangle([v0, v10], (64, 64)))
// numpy:     v18 = load(a2, c0_f16, live16, *rectangle([v10, c0], (64, 32)))
// numpy:     v19 = multiply(v17, v18, v8, 16777216)
// numpy:     live20 = live7 & ~v14
// numpy:     v15 = np.where(v14, v19, v8)
// numpy:     v21 = v6 + c1
// numpy:     v6, v8 = v21, np.where(live7, v15, v8)
// numpy:   v9 = v8
// numpy:   store(a22, v9, live, *rectangle([v0, c0], (64, 32)))

// sim:sm_90a, auto: thread 0 of block 0: a use of an accumulator before any wait for its wgmma
// <mlir 8fc58649>:22:16: error: thread 0 of block 0: a use of an accumulator before any wait for its wgmma
//     %v19 = tile.dot %v17, %v18, %v8 : tensor<64x64xf16>, tensor<64x32xf16> -> tensor<64x32xf32>
//            ^
