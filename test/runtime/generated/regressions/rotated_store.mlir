// A rotated store, for which LLVM's vectorizer dropped the test that its column does not wrap.
tile.kernel @k(%n3_index: index, %a2: !tile.ptr<i64>, %a3: memref<?x?xi64>, %a30: !tile.ptr<i16>, %n16_index: index, %a46: !tile.ptr<i16>, %a68: !tile.ptr<i32>, %a79: !tile.ptr<i32>, %n96_i32: i32, %a102: !tile.ptr<i32>, %n45_i32: i32, %n69_i32: i32) {
  %c3 = arith.constant 3 : index
  %p2 = tile.param "P2" = 2 : index
  %c512 = arith.constant 512 : index
  %c256 = arith.constant 256 : index
  %c32 = arith.constant 32 : index
  %c256_i32 = arith.constant 256 : i32
  %c32_i32 = arith.constant 32 : i32
  %c0 = arith.constant 0 : index
  %c69_i32 = arith.constant 69 : i32
  %cm7_i64 = arith.constant -7 : i64
  %c0_i64 = arith.constant 0 : i64
  %c1 = arith.constant 1 : index
  %c5_i8 = arith.constant 5 : i8
  %c6_i8 = arith.constant 6 : i8
  %c16 = arith.constant 16 : index
  %c2 = arith.constant 2 : index
  %c0_i16 = arith.constant 0 : i16
  %c112 = arith.constant 112 : index
  %c1_i32 = arith.constant 1 : i32
  %c0_i32 = arith.constant 0 : i32
  %c16_i32 = arith.constant 16 : i32
  tile.grid (%x, %y) in (%p2, %n3_index) threads(%c512) {
    %v0 = arith.muli %x, %c3 : index
    %v1 = arith.addi %v0, %y : index
    %b4 = tile.alloc fragment : memref<256x32xi64>
    tile.parallel (%i_5, %i_6) in (%c256, %c32) {
      %v8 = arith.index_cast %y : index to i32
      %v9 = arith.muli %v8, %c256_i32 : i32
      %v10 = arith.index_cast %x : index to i32
      %v11 = arith.muli %v10, %c32_i32 : i32
      %v12 = arith.index_cast %i_5 : index to i32
      %v13 = arith.addi %v12, %v9 : i32
      %v14 = arith.index_cast %i_6 : index to i32
      %v15 = arith.addi %v14, %v11 : i32
      %v16 = tile.offset %a2, %c0 : !tile.ptr<i64>, index
      %v17 = arith.muli %v13, %c69_i32 : i32
      %v18 = tile.offset %v16, %v17 : !tile.ptr<i64>, i32
      %v19 = tile.offset %v18, %v15 : !tile.ptr<i64>, i32
      %v20 = tile.load %v19 : !tile.ptr<i64> -> i64
      memref.store %v20, %b4[%i_5, %i_6] : memref<256x32xi64>
    }
    tile.parallel (%i_21, %i_22) in (%c32, %c256) {
      %v24 = memref.load %b4[%i_22, %i_21] : memref<256x32xi64>
      %v25 = arith.muli %x, %c32 : index
      %v26 = arith.muli %y, %c256 : index
      %v27 = arith.addi %i_21, %v25 : index
      %v28 = arith.addi %i_22, %v26 : index
      memref.store %v24, %a3[%v27, %v28] : memref<?x?xi64>
    }
    %b29 = tile.alloc fragment : memref<2xi16>
    %v31 = tile.iota : tensor<1xi32>
    %v32 = arith.muli %v1, %c1 : index
    %v33 = arith.index_cast %v31 : tensor<1xi32> to tensor<1xindex>
    %v34 = tile.offset %a30, %c0 : !tile.ptr<i16>, index
    %v35 = arith.muli %v32, %n16_index : index
    %v36 = tile.offset %v34, %v35 : !tile.ptr<i16>, index
    %v37 = tile.broadcast %v36 : !tile.ptr<i16> to tensor<1x!tile.ptr<i16>>
    %v38 = tile.offset %v37, %v33 : tensor<1x!tile.ptr<i16>>, tensor<1xindex>
    %v39 = arith.constant dense<1> : tensor<1xi16>
    %v40 = tile.load %v38 : tensor<1x!tile.ptr<i16>> -> tensor<1xi16>
    %v41 = tile.reshape %v40 : tensor<1xi16> to i16
    %v42 = arith.extsi %c5_i8 : i8 to i16
    %v43 = arith.addi %v41, %v42 : i16
    memref.store %v43, %b29[%c0] : memref<2xi16>
    %v44 = arith.extsi %c6_i8 : i8 to i16
    %v45 = arith.addi %v41, %v44 : i16
    memref.store %v45, %b29[%c1] : memref<2xi16>
    tile.parallel (%i_47, %i_48) in (%c16, %c32) {
      %v50 = arith.remsi %i_47, %c2 : index
      %v51 = memref.load %b29[%v50] : memref<2xi16>
      %v52 = arith.muli %x, %c16 : index
      %v53 = arith.muli %y, %c32 : index
      %v54 = arith.addi %i_47, %v52 : index
      %v55 = arith.addi %i_48, %v53 : index
      %v56 = tile.offset %a46, %c0 : !tile.ptr<i16>, index
      %v57 = arith.muli %v54, %c112 : index
      %v58 = tile.offset %v56, %v57 : !tile.ptr<i16>, index
      %v59 = tile.offset %v58, %v55 : !tile.ptr<i16>, index
      tile.store %v51, %v59 : i16 -> !tile.ptr<i16>
    }
    tile.parallel (%i_60, %i_61) in (%c16, %c32) {
      %v63 = arith.muli %i_60, %c32 : index
      %v64 = arith.addi %v63, %i_61 : index
      %v65 = arith.remsi %v64, %c2 : index
      %v66 = memref.load %b29[%v65] : memref<2xi16>
      %v67 = arith.extsi %v66 : i16 to i32
      %v71 = arith.remsi %i_61, %c2 : index
      %v72 = arith.index_cast %v71 : index to i32
      %v73 = tile.offset %a68, %c0 : !tile.ptr<i32>, index
      %v74 = arith.cmpi slt, %v72, %c1_i32 : i32
      %v75 = arith.cmpi sge, %v72, %c0_i32 : i32
      %v76 = arith.andi %v74, %v75 : i1
      %v77 = tile.offset %v73, %v72 : !tile.ptr<i32>, i32
      %v78 = tile.atomic add seq_cst system %v77 with %v67 where %v76 : !tile.ptr<i32> -> i32
    }
    %v80 = tile.iota : tensor<16xi32>
    %v81 = tile.reshape %v80 : tensor<16xi32> to tensor<16x1xi32>
    %v82 = tile.broadcast %v81 : tensor<16x1xi32> to tensor<16x32xi32>
    %v83 = tile.iota : tensor<32xi32>
    %v84 = tile.broadcast %v83 : tensor<32xi32> to tensor<16x32xi32>
    %v85 = arith.index_cast %x : index to i32
    %v86 = arith.muli %v85, %c16_i32 : i32
    %v87 = arith.index_cast %y : index to i32
    %v88 = arith.muli %v87, %c32_i32 : i32
    %v89 = tile.broadcast %v86 : i32 to tensor<16x32xi32>
    %v90 = arith.addi %v82, %v89 : tensor<16x32xi32>
    %v91 = tile.broadcast %v88 : i32 to tensor<16x32xi32>
    %v92 = arith.addi %v84, %v91 : tensor<16x32xi32>
    %v93 = tile.offset %a79, %c0 : !tile.ptr<i32>, index
    %v94 = tile.broadcast %n96_i32 : i32 to tensor<16x32xi32>
    %v95 = arith.muli %v90, %v94 : tensor<16x32xi32>
    %v96 = tile.broadcast %v93 : !tile.ptr<i32> to tensor<16x32x!tile.ptr<i32>>
    %v97 = tile.offset %v96, %v95 : tensor<16x32x!tile.ptr<i32>>, tensor<16x32xi32>
    %v98 = tile.offset %v97, %v92 : tensor<16x32x!tile.ptr<i32>>, tensor<16x32xi32>
    %v99 = arith.constant dense<1> : tensor<16x32xi32>
    %v100 = tile.load %v98 : tensor<16x32x!tile.ptr<i32>> -> tensor<16x32xi32>
    %v101 = tile.permute %v100 [0, 1] : tensor<16x32xi32> to tensor<16x32xi32>
    %v103 = tile.iota : tensor<16xindex>
    %v104 = tile.reshape %v103 : tensor<16xindex> to tensor<16x1xindex>
    %v105 = tile.broadcast %v104 : tensor<16x1xindex> to tensor<16x32xindex>
    %v106 = tile.iota : tensor<32xindex>
    %v107 = tile.broadcast %v106 : tensor<32xindex> to tensor<16x32xindex>
    %v108 = arith.constant dense<1> : tensor<16x32xindex>
    %v109 = arith.addi %v107, %v108 : tensor<16x32xindex>
    %v110 = arith.constant dense<32> : tensor<16x32xindex>
    %v111 = arith.remsi %v109, %v110 : tensor<16x32xindex>
    %v112 = arith.index_cast %y : index to i32
    %v113 = arith.muli %v112, %c16_i32 : i32
    %v114 = arith.index_cast %x : index to i32
    %v115 = arith.muli %v114, %c32_i32 : i32
    %v116 = arith.index_cast %v105 : tensor<16x32xindex> to tensor<16x32xi32>
    %v117 = tile.broadcast %v113 : i32 to tensor<16x32xi32>
    %v118 = arith.addi %v116, %v117 : tensor<16x32xi32>
    %v119 = arith.index_cast %v111 : tensor<16x32xindex> to tensor<16x32xi32>
    %v120 = tile.broadcast %v115 : i32 to tensor<16x32xi32>
    %v121 = arith.addi %v119, %v120 : tensor<16x32xi32>
    %v122 = tile.offset %a102, %c0 : !tile.ptr<i32>, index
    %v123 = tile.broadcast %n45_i32 : i32 to tensor<16x32xi32>
    %v124 = arith.cmpi slt, %v118, %v123 : tensor<16x32xi32>
    %v125 = tile.broadcast %n69_i32 : i32 to tensor<16x32xi32>
    %v126 = arith.muli %v118, %v125 : tensor<16x32xi32>
    %v127 = tile.broadcast %v122 : !tile.ptr<i32> to tensor<16x32x!tile.ptr<i32>>
    %v128 = tile.offset %v127, %v126 : tensor<16x32x!tile.ptr<i32>>, tensor<16x32xi32>
    %v129 = tile.offset %v128, %v121 : tensor<16x32x!tile.ptr<i32>>, tensor<16x32xi32>
    tile.store %v101, %v129 where %v124 : tensor<16x32xi32> -> tensor<16x32x!tile.ptr<i32>>
  }
}

// argument: {"name": "n3_index", "dtype": "index", "value": 3}
// argument: {"name": "a2", "dtype": "i64", "storage": "a2", "shape": [768, 64], "strides": [69, 1], "skew": 0, "is_pointer": true, "limit": 100}
// argument: {"name": "a3", "dtype": "i64", "storage": "a3", "shape": [64, 768], "strides": [768, 1], "skew": 7, "is_pointer": false, "limit": 100}
// argument: {"name": "a30", "dtype": "i16", "storage": "a30", "shape": [6, 1], "strides": [16, 1], "skew": 0, "is_pointer": true, "limit": 100}
// argument: {"name": "n16_index", "dtype": "index", "value": 16}
// argument: {"name": "a46", "dtype": "i16", "storage": "a46", "shape": [32, 96], "strides": [112, 1], "skew": 0, "is_pointer": true, "limit": 100}
// argument: {"name": "a68", "dtype": "i32", "storage": "a68", "shape": [1], "strides": [1], "skew": 0, "is_pointer": true, "limit": 100}
// argument: {"name": "a79", "dtype": "i32", "storage": "a79", "shape": [32, 96], "strides": [96, 1], "skew": 0, "is_pointer": true, "limit": 100}
// argument: {"name": "n96_i32", "dtype": "i32", "value": 96}
// argument: {"name": "a102", "dtype": "i32", "storage": "a102", "shape": [45, 64], "strides": [69, 1], "skew": 0, "is_pointer": true, "limit": 100}
// argument: {"name": "n45_i32", "dtype": "i32", "value": 45}
// argument: {"name": "n69_i32", "dtype": "i32", "value": 69}

// numpy: c3 = index(3)
// numpy: p2 = index(2)
// numpy: c512 = index(512)
// numpy: c256 = index(256)
// numpy: c32 = index(32)
// numpy: c256_i32 = i32(256)
// numpy: c32_i32 = i32(32)
// numpy: c0 = index(0)
// numpy: c69_i32 = i32(69)
// numpy: cm7_i64 = i64(-7)
// numpy: c0_i64 = i64(0)
// numpy: c1 = index(1)
// numpy: c5_i8 = i8(5)
// numpy: c6_i8 = i8(6)
// numpy: c16 = index(16)
// numpy: c2 = index(2)
// numpy: c0_i16 = i16(0)
// numpy: c112 = index(112)
// numpy: c1_i32 = i32(1)
// numpy: c0_i32 = i32(0)
// numpy: c16_i32 = i32(16)
// numpy: for x, y, in map(index, np.ndindex(p2, n3_index)):
// numpy:   live = i1(1)
// numpy:   v0 = x * c3
// numpy:   v1 = v0 + y
// numpy:   b4 = np.zeros((256, 32), i64)
// numpy:   live7, i_5, i_6 = iterate(live, c256, c32)
// numpy:   v8 = y.astype(i32)
// numpy:   v9 = v8 * c256_i32
// numpy:   v10 = x.astype(i32)
// numpy:   v11 = v10 * c32_i32
// numpy:   v12 = i_5.astype(i32)
// numpy:   v13 = v12 + v9
// numpy:   v14 = i_6.astype(i32)
// numpy:   v15 = v14 + v11
// numpy:   v16 = index(0)
// numpy:   v17 = v13 * c69_i32
// numpy:   v18 = v16 + v17
// numpy:   v19 = v18 + v15
// numpy:   v20 = load(a2, cm7_i64, live7, v19)
// numpy:   store(b4, v20, live7, i_5, i_6)
// numpy:   live23, i_21, i_22 = iterate(live, c32, c256)
// numpy:   v24 = load(b4, c0_i64, live23, i_22, i_21)
// numpy:   v25 = x * c32
// numpy:   v26 = y * c256
// numpy:   v27 = i_21 + v25
// numpy:   v28 = i_22 + v26
// numpy:   store(a3, v24, live23, v27, v28)
// numpy:   b29 = np.zeros((2,), i16)
// numpy:   v31 = np.arange(1, dtype=i32)
// numpy:   v32 = v1 * c1
// numpy:   v33 = v31.astype(index)
// numpy:   v34 = index(0)
// numpy:   v35 = v32 * n16_index
// numpy:   v36 = v34 + v35
// numpy:   v37 = np.broadcast_to(v36, (1,))
// numpy:   v38 = v37 + v33
// numpy:   v39 = np.full((1,), 1, i16)
// numpy:   v40 = load(a30, v39, live, v38)
// numpy:   v41 = v40.reshape(())
// numpy:   v42 = c5_i8.astype(i16)
// numpy:   v43 = v41 + v42
// numpy:   store(b29, v43, live, c0)
// numpy:   v44 = c6_i8.astype(i16)
// numpy:   v45 = v41 + v44
// numpy:   store(b29, v45, live, c1)
// numpy:   live49, i_47, i_48 = iterate(live, c16, c32)
// numpy:   v50 = np.fmod(i_47, c2)
// numpy:   v51 = load(b29, c0_i16, live49, v50)
// numpy:   v52 = x * c16
// numpy:   v53 = y * c32
// numpy:   v54 = i_47 + v52
// numpy:   v55 = i_48 + v53
// numpy:   v56 = index(0)
// numpy:   v57 = v54 * c112
// numpy:   v58 = v56 + v57
// numpy:   v59 = v58 + v55
// numpy:   store(a46, v51, live49, v59)
// numpy:   live62, i_60, i_61 = iterate(live, c16, c32)
// numpy:   v63 = i_60 * c32
// numpy:   v64 = v63 + i_61
// numpy:   v65 = np.fmod(v64, c2)
// numpy:   v66 = load(b29, c0_i16, live62, v65)
// numpy:   v67 = v66.astype(i32)
// numpy:   v71 = np.fmod(i_61, c2)
// numpy:   v72 = v71.astype(i32)
// numpy:   v73 = index(0)
// numpy:   v74 = v72 < c1_i32
// numpy:   v75 = v72 >= c0_i32
// numpy:   v76 = v74 & v75
// numpy:   v77 = v73 + v72
// numpy:   v78 = atomic('add', a68, v67, None, live62 & v76, v77)
// numpy:   v80 = np.arange(16, dtype=i32)
// numpy:   v81 = v80.reshape((16, 1))
// numpy:   v82 = np.broadcast_to(v81, (16, 32))
// numpy:   v83 = np.arange(32, dtype=i32)
// numpy:   v84 = np.broadcast_to(v83, (16, 32))
// numpy:   v85 = x.astype(i32)
// numpy:   v86 = v85 * c16_i32
// numpy:   v87 = y.astype(i32)
// numpy:   v88 = v87 * c32_i32
// numpy:   v89 = np.broadcast_to(v86, (16, 32))
// numpy:   v90 = v82 + v89
// numpy:   v91 = np.broadcast_to(v88, (16, 32))
// numpy:   v92 = v84 + v91
// numpy:   v93 = index(0)
// numpy:   v94 = np.broadcast_to(n96_i32, (16, 32))
// numpy:   v95 = v90 * v94
// numpy:   v96 = np.broadcast_to(v93, (16, 32))
// numpy:   v97 = v96 + v95
// numpy:   v98 = v97 + v92
// numpy:   v99 = np.full((16, 32), 1, i32)
// numpy:   v100 = load(a79, v99, live, v98)
// numpy:   v101 = v100.transpose([0, 1])
// numpy:   v103 = np.arange(16, dtype=index)
// numpy:   v104 = v103.reshape((16, 1))
// numpy:   v105 = np.broadcast_to(v104, (16, 32))
// numpy:   v106 = np.arange(32, dtype=index)
// numpy:   v107 = np.broadcast_to(v106, (16, 32))
// numpy:   v108 = np.full((16, 32), 1, index)
// numpy:   v109 = v107 + v108
// numpy:   v110 = np.full((16, 32), 32, index)
// numpy:   v111 = np.fmod(v109, v110)
// numpy:   v112 = y.astype(i32)
// numpy:   v113 = v112 * c16_i32
// numpy:   v114 = x.astype(i32)
// numpy:   v115 = v114 * c32_i32
// numpy:   v116 = v105.astype(i32)
// numpy:   v117 = np.broadcast_to(v113, (16, 32))
// numpy:   v118 = v116 + v117
// numpy:   v119 = v111.astype(i32)
// numpy:   v120 = np.broadcast_to(v115, (16, 32))
// numpy:   v121 = v119 + v120
// numpy:   v122 = index(0)
// numpy:   v123 = np.broadcast_to(n45_i32, (16, 32))
// numpy:   v124 = v118 < v123
// numpy:   v125 = np.broadcast_to(n69_i32, (16, 32))
// numpy:   v126 = v118 * v125
// numpy:   v127 = np.broadcast_to(v122, (16, 32))
// numpy:   v128 = v127 + v126
// numpy:   v129 = v128 + v121
// numpy:   store(a102, v101, live & v124, v129)
