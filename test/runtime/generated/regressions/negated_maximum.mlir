// A maximum over negated words, of which ptxas lost a negation. The products give it its shape.
tile.kernel @k(%n2_index: index, %n17_index: index, %a5: !tile.ptr<f8E4M3FN>, %n16_i32: i32, %a19: !tile.ptr<f8E5M2>, %a21: memref<?x?xf8E5M2, strided<[1, ?]>>, %a65: !tile.ptr<f16>, %a77: !tile.ptr<i32>, %n544_index: index, %a128: memref<?x?xi32, strided<[?, 1]>>) {
  %c128 = arith.constant 128 : index
  %c24 = arith.constant 24 : index
  %c20 = arith.constant 20 : index
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c0_f8E4M3FN = arith.constant 0.0 : f8E4M3FN
  %c0_f16 = arith.constant 0.0 : f16
  %c1 = arith.constant 1 : index
  %c16_i64 = arith.constant 16 : i64
  %c240_i64 = arith.constant 240 : i64
  %c0_f8E5M2 = arith.constant 0.0 : f8E5M2
  %c4_i32 = arith.constant 4 : i32
  %c353 = arith.constant 353 : index
  %c337 = arith.constant 337 : index
  %c32 = arith.constant 32 : index
  tile.grid (%x, %y) in (%n2_index, %n17_index) threads(%c128) {
    %v2 = arith.muli %x, %c24 : index
    %v3 = arith.muli %y, %c20 : index
    %v4 = arith.muli %c0, %c16 : index
    %b6 = tile.alloc fragment : memref<24x16xf8E4M3FN>
    tile.parallel (%i_7, %i_8) in (%c24, %c16) {
      %v10 = arith.addi %i_7, %v2 : index
      %v11 = arith.addi %i_8, %v4 : index
      %v12 = arith.index_cast %v10 : index to i32
      %v13 = arith.index_cast %v11 : index to i32
      %v14 = tile.offset %a5, %c0 : !tile.ptr<f8E4M3FN>, index
      %v15 = arith.muli %v12, %n16_i32 : i32
      %v16 = tile.offset %v14, %v15 : !tile.ptr<f8E4M3FN>, i32
      %v17 = tile.offset %v16, %v13 : !tile.ptr<f8E4M3FN>, i32
      %v18 = tile.load %v17 : !tile.ptr<f8E4M3FN> -> f8E4M3FN
      memref.store %v18, %b6[%i_7, %i_8] : memref<24x16xf8E4M3FN>
    }
    %b20 = tile.alloc shared : memref<128x16xf8E5M2>
    %b22 = tile.alloc shared : memref<20x128xf8E5M2>
    %b23 = tile.alloc fragment : memref<24x20xf16>
    tile.parallel (%i_24, %i_25) in (%c24, %c20) {
      memref.store %c0_f16, %b23[%i_24, %i_25] : memref<24x20xf16>
    }
    scf.for %v27 = %c0 to %n2_index step %c1 : index {
      tile.pipelined 3
      %v29 = arith.muli %v27, %c128 : index
      tile.parallel (%i_30, %i_31) in (%c128, %c16) {
        %v33 = arith.addi %i_30, %v29 : index
        %v34 = arith.addi %i_31, %v4 : index
        %v35 = arith.index_cast %c16_i64 : i64 to index
        %v36 = arith.remsi %v34, %v35 : index
        %v37 = arith.index_cast %v33 : index to i64
        %v38 = arith.index_cast %v36 : index to i64
        %v39 = tile.offset %a19, %c0 : !tile.ptr<f8E5M2>, index
        %v40 = arith.cmpi slt, %v37, %c240_i64 : i64
        %v41 = arith.muli %v37, %c16_i64 : i64
        %v42 = tile.offset %v39, %v41 : !tile.ptr<f8E5M2>, i64
        %v43 = tile.offset %v42, %v38 : !tile.ptr<f8E5M2>, i64
        %v44 = tile.load %v43 where %v40 else %c0_f8E5M2 : !tile.ptr<f8E5M2> -> f8E5M2
        memref.store %v44, %b20[%i_30, %i_31] : memref<128x16xf8E5M2>
      }
      %v45 = arith.muli %v27, %c128 : index
      tile.copy %a21[%v3, %v45] [20, 128] else %c0_f8E5M2 to %b22[%c0, %c0] [20, 128] : memref<?x?xf8E5M2, strided<[1, ?]>> to memref<20x128xf8E5M2>
      %b46 = tile.alloc fragment : memref<24x128xf16>
      tile.parallel (%i_47, %i_48) in (%c24, %c128) {
        memref.store %c0_f16, %b46[%i_47, %i_48] : memref<24x128xf16>
      }
      tile.gemm %b6[%c0, %c0], %b20[%c0, %c0] transposed depth(16) into %b46 : memref<24x16xf8E4M3FN>, memref<128x16xf8E5M2>, memref<24x128xf16>
      %b50 = tile.alloc fragment : memref<24x128xf8E4M3FN>
      tile.parallel (%i_51, %i_52) in (%c24, %c128) {
        %v54 = memref.load %b46[%i_51, %i_52] : memref<24x128xf16>
        %v55 = arith.fptosi %v54 : f16 to i32
        %v56 = arith.remsi %v55, %c4_i32 : i32
        %v57 = arith.trunci %v56 : i32 to i8
        %v58 = arith.sitofp %v57 : i8 to f8E4M3FN
        memref.store %v58, %b50[%i_51, %i_52] : memref<24x128xf8E4M3FN>
      }
      tile.parallel (%i_59, %i_60) in (%c24, %c20) {
        %v62 = memref.load %b23[%i_59, %i_60] : memref<24x20xf16>
        %v63 = arith.subf %c0_f16, %v62 : f16
        memref.store %v63, %b23[%i_59, %i_60] : memref<24x20xf16>
      }
      tile.gemm %b50[%c0, %c0], %b22[%c0, %c0] transposed depth(128) into %b23 : memref<24x128xf8E4M3FN>, memref<20x128xf8E5M2>, memref<24x20xf16>
      %v64 = arith.addi %v27, %c1 : index
      scf.yield
    }
    tile.parallel (%i_66, %i_67) in (%c24, %c20) {
      %v69 = memref.load %b23[%i_66, %i_67] : memref<24x20xf16>
      %v70 = arith.addi %i_66, %v2 : index
      %v71 = arith.addi %i_67, %v3 : index
      %v72 = tile.offset %a65, %c0 : !tile.ptr<f16>, index
      %v73 = arith.muli %v70, %c353 : index
      %v74 = tile.offset %v72, %v73 : !tile.ptr<f16>, index
      %v75 = arith.cmpi slt, %v71, %c337 : index
      %v76 = tile.offset %v74, %v71 : !tile.ptr<f16>, index
      tile.store %v69, %v76 where %v75 : f16 -> !tile.ptr<f16>
    }
    %v78 = tile.iota : tensor<16xi32>
    %v79 = tile.reshape %v78 : tensor<16xi32> to tensor<16x1xi32>
    %v80 = tile.broadcast %v79 : tensor<16x1xi32> to tensor<16x32xi32>
    %v81 = tile.iota : tensor<32xi32>
    %v82 = tile.broadcast %v81 : tensor<32xi32> to tensor<16x32xi32>
    %v83 = arith.muli %x, %c16 : index
    %v84 = arith.muli %y, %c32 : index
    %v85 = arith.index_cast %v80 : tensor<16x32xi32> to tensor<16x32xindex>
    %v86 = tile.broadcast %v83 : index to tensor<16x32xindex>
    %v87 = arith.addi %v85, %v86 : tensor<16x32xindex>
    %v88 = arith.index_cast %v82 : tensor<16x32xi32> to tensor<16x32xindex>
    %v89 = tile.broadcast %v84 : index to tensor<16x32xindex>
    %v90 = arith.addi %v88, %v89 : tensor<16x32xindex>
    %v91 = tile.offset %a77, %c0 : !tile.ptr<i32>, index
    %v92 = tile.broadcast %n544_index : index to tensor<16x32xindex>
    %v93 = arith.muli %v87, %v92 : tensor<16x32xindex>
    %v94 = tile.broadcast %v91 : !tile.ptr<i32> to tensor<16x32x!tile.ptr<i32>>
    %v95 = tile.offset %v94, %v93 : tensor<16x32x!tile.ptr<i32>>, tensor<16x32xindex>
    %v96 = tile.offset %v95, %v90 : tensor<16x32x!tile.ptr<i32>>, tensor<16x32xindex>
    %v97 = arith.constant dense<-7> : tensor<16x32xi32>
    %v98 = tile.load %v96 : tensor<16x32x!tile.ptr<i32>> -> tensor<16x32xi32>
    %v99 = tile.iota : tensor<16xi32>
    %v100 = tile.reshape %v99 : tensor<16xi32> to tensor<16x1xi32>
    %v101 = tile.broadcast %v100 : tensor<16x1xi32> to tensor<16x32xi32>
    %v102 = tile.iota : tensor<32xi32>
    %v103 = tile.broadcast %v102 : tensor<32xi32> to tensor<16x32xi32>
    %v104 = arith.muli %x, %c16 : index
    %v105 = arith.muli %y, %c32 : index
    %v106 = arith.index_cast %v101 : tensor<16x32xi32> to tensor<16x32xindex>
    %v107 = tile.broadcast %v104 : index to tensor<16x32xindex>
    %v108 = arith.addi %v106, %v107 : tensor<16x32xindex>
    %v109 = arith.index_cast %v103 : tensor<16x32xi32> to tensor<16x32xindex>
    %v110 = tile.broadcast %v105 : index to tensor<16x32xindex>
    %v111 = arith.addi %v109, %v110 : tensor<16x32xindex>
    %v112 = tile.offset %a77, %c0 : !tile.ptr<i32>, index
    %v113 = tile.broadcast %n544_index : index to tensor<16x32xindex>
    %v114 = arith.muli %v108, %v113 : tensor<16x32xindex>
    %v115 = tile.broadcast %v112 : !tile.ptr<i32> to tensor<16x32x!tile.ptr<i32>>
    %v116 = tile.offset %v115, %v114 : tensor<16x32x!tile.ptr<i32>>, tensor<16x32xindex>
    %v117 = tile.offset %v116, %v111 : tensor<16x32x!tile.ptr<i32>>, tensor<16x32xindex>
    %v118 = arith.constant dense<1> : tensor<16x32xi32>
    %v119 = tile.load %v117 : tensor<16x32x!tile.ptr<i32>> -> tensor<16x32xi32>
    %v120 = arith.constant dense<3> : tensor<16x32xi32>
    %v121 = arith.muli %v119, %v120 : tensor<16x32xi32>
    %v122 = arith.subi %v98, %v121 : tensor<16x32xi32>
    %v123 = tile.scan %v122 along(1) : tensor<16x32xi32> -> tensor<16x32xi32> {
      ^bb0(%v124: i32, %v125: i32):
      %v127 = arith.maxsi %v124, %v125 : i32
      tile.yield %v127 : i32
    }
    %v129 = arith.muli %x, %c16 : index
    %v130 = arith.muli %y, %c32 : index
    tile.write %v123, %a128[%v129, %v130] : tensor<16x32xi32> -> memref<?x?xi32, strided<[?, 1]>>
  }
}

// argument: {"name": "n2_index", "dtype": "index", "value": 2}
// argument: {"name": "n17_index", "dtype": "index", "value": 17}
// argument: {"name": "a5", "dtype": "f8E4M3FN", "storage": "a5", "shape": [48, 16], "strides": [16, 1], "skew": 0, "is_pointer": true, "limit": 13}
// argument: {"name": "n16_i32", "dtype": "i32", "value": 16}
// argument: {"name": "a19", "dtype": "f8E5M2", "storage": "a19", "shape": [240, 16], "strides": [16, 1], "skew": 0, "is_pointer": true, "limit": 7}
// argument: {"name": "a21", "dtype": "f8E5M2", "storage": "a21", "shape": [337, 240], "strides": [1, 337], "skew": 0, "is_pointer": false, "limit": 2}
// argument: {"name": "a65", "dtype": "f16", "storage": "a65", "shape": [48, 337], "strides": [353, 1], "skew": 0, "is_pointer": true, "limit": 100}
// argument: {"name": "a77", "dtype": "i32", "storage": "a77", "shape": [32, 544], "strides": [544, 1], "skew": 0, "is_pointer": true, "limit": 100}
// argument: {"name": "n544_index", "dtype": "index", "value": 544}
// argument: {"name": "a128", "dtype": "i32", "storage": "a128", "shape": [32, 544], "strides": [560, 1], "skew": 0, "is_pointer": false, "limit": 100}

// numpy: c128 = index(128)
// numpy: c24 = index(24)
// numpy: c20 = index(20)
// numpy: c0 = index(0)
// numpy: c16 = index(16)
// numpy: c0_f8E4M3FN = f8E4M3FN(0)
// numpy: c0_f16 = f16(0)
// numpy: c1 = index(1)
// numpy: c16_i64 = i64(16)
// numpy: c240_i64 = i64(240)
// numpy: c0_f8E5M2 = f8E5M2(0)
// numpy: c4_i32 = i32(4)
// numpy: c353 = index(353)
// numpy: c337 = index(337)
// numpy: c32 = index(32)
// numpy: for x, y, in map(index, np.ndindex(n2_index, n17_index)):
// numpy:   live = i1(1)
// numpy:   v2 = x * c24
// numpy:   v3 = y * c20
// numpy:   v4 = c0 * c16
// numpy:   b6 = np.zeros((24, 16), f8E4M3FN)
// numpy:   live9, i_7, i_8 = iterate(live, c24, c16)
// numpy:   v10 = i_7 + v2
// numpy:   v11 = i_8 + v4
// numpy:   v12 = v10.astype(i32)
// numpy:   v13 = v11.astype(i32)
// numpy:   v14 = index(0)
// numpy:   v15 = v12 * n16_i32
// numpy:   v16 = v14 + v15
// numpy:   v17 = v16 + v13
// numpy:   v18 = load(a5, c0_f8E4M3FN, live9, v17)
// numpy:   store(b6, v18, live9, i_7, i_8)
// numpy:   b20 = np.zeros((128, 16), f8E5M2)
// numpy:   b22 = np.zeros((20, 128), f8E5M2)
// numpy:   b23 = np.zeros((24, 20), f16)
// numpy:   live26, i_24, i_25 = iterate(live, c24, c20)
// numpy:   store(b23, c0_f16, live26, i_24, i_25)
// numpy:   v27 = c0
// numpy:   while (live28 := live & (v27 < n2_index)).any():
// numpy:     v29 = v27 * c128
// numpy:     live32, i_30, i_31 = iterate(live28, c128, c16)
// numpy:     v33 = i_30 + v29
// numpy:     v34 = i_31 + v4
// numpy:     v35 = c16_i64.astype(index)
// numpy:     v36 = np.fmod(v34, v35)
// numpy:     v37 = v33.astype(i64)
// numpy:     v38 = v36.astype(i64)
// numpy:     v39 = index(0)
// numpy:     v40 = v37 < c240_i64
// numpy:     v41 = v37 * c16_i64
// numpy:     v42 = v39 + v41
// numpy:     v43 = v42 + v38
// numpy:     v44 = load(a19, c0_f8E5M2, live32 & v40, v43)
// numpy:     store(b20, v44, live32, i_30, i_31)
// numpy:     v45 = v27 * c128
// numpy:     store(b22, load(a21, c0_f8E5M2, live28, *rectangle([v3, v45], (20, 128))).reshape((20, 128)), live28, *rectangle([c0, c0], (20, 128)))
// numpy:     b46 = np.zeros((24, 128), f16)
// numpy:     live49, i_47, i_48 = iterate(live28, c24, c128)
// numpy:     store(b46, c0_f16, live49, i_47, i_48)
// numpy:     np.copyto(b46, multiply(load(b6, 0, live28, *rectangle([c0, c0], (24, 16))).reshape((24, 16)), load(b20, 0, live28, *rectangle([c0, c0], (128, 16))).reshape((128, 16)).T, b46, 2048), where=live28)
// numpy:     b50 = np.zeros((24, 128), f8E4M3FN)
// numpy:     live53, i_51, i_52 = iterate(live28, c24, c128)
// numpy:     v54 = load(b46, c0_f16, live53, i_51, i_52)
// numpy:     v55 = v54.astype(i32)
// numpy:     v56 = np.fmod(v55, c4_i32)
// numpy:     v57 = v56.astype(i8)
// numpy:     v58 = v57.astype(f8E4M3FN)
// numpy:     store(b50, v58, live53, i_51, i_52)
// numpy:     live61, i_59, i_60 = iterate(live28, c24, c20)
// numpy:     v62 = load(b23, c0_f16, live61, i_59, i_60)
// numpy:     v63 = c0_f16 - v62
// numpy:     store(b23, v63, live61, i_59, i_60)
// numpy:     np.copyto(b23, multiply(load(b50, 0, live28, *rectangle([c0, c0], (24, 128))).reshape((24, 128)), load(b22, 0, live28, *rectangle([c0, c0], (20, 128))).reshape((20, 128)).T, b23, 2048), where=live28)
// numpy:     v64 = v27 + c1
// numpy:     v27 = v64
// numpy:   live68, i_66, i_67 = iterate(live, c24, c20)
// numpy:   v69 = load(b23, c0_f16, live68, i_66, i_67)
// numpy:   v70 = i_66 + v2
// numpy:   v71 = i_67 + v3
// numpy:   v72 = index(0)
// numpy:   v73 = v70 * c353
// numpy:   v74 = v72 + v73
// numpy:   v75 = v71 < c337
// numpy:   v76 = v74 + v71
// numpy:   store(a65, v69, live68 & v75, v76)
// numpy:   v78 = np.arange(16, dtype=i32)
// numpy:   v79 = v78.reshape((16, 1))
// numpy:   v80 = np.broadcast_to(v79, (16, 32))
// numpy:   v81 = np.arange(32, dtype=i32)
// numpy:   v82 = np.broadcast_to(v81, (16, 32))
// numpy:   v83 = x * c16
// numpy:   v84 = y * c32
// numpy:   v85 = v80.astype(index)
// numpy:   v86 = np.broadcast_to(v83, (16, 32))
// numpy:   v87 = v85 + v86
// numpy:   v88 = v82.astype(index)
// numpy:   v89 = np.broadcast_to(v84, (16, 32))
// numpy:   v90 = v88 + v89
// numpy:   v91 = index(0)
// numpy:   v92 = np.broadcast_to(n544_index, (16, 32))
// numpy:   v93 = v87 * v92
// numpy:   v94 = np.broadcast_to(v91, (16, 32))
// numpy:   v95 = v94 + v93
// numpy:   v96 = v95 + v90
// numpy:   v97 = np.full((16, 32), -7, i32)
// numpy:   v98 = load(a77, v97, live, v96)
// numpy:   v99 = np.arange(16, dtype=i32)
// numpy:   v100 = v99.reshape((16, 1))
// numpy:   v101 = np.broadcast_to(v100, (16, 32))
// numpy:   v102 = np.arange(32, dtype=i32)
// numpy:   v103 = np.broadcast_to(v102, (16, 32))
// numpy:   v104 = x * c16
// numpy:   v105 = y * c32
// numpy:   v106 = v101.astype(index)
// numpy:   v107 = np.broadcast_to(v104, (16, 32))
// numpy:   v108 = v106 + v107
// numpy:   v109 = v103.astype(index)
// numpy:   v110 = np.broadcast_to(v105, (16, 32))
// numpy:   v111 = v109 + v110
// numpy:   v112 = index(0)
// numpy:   v113 = np.broadcast_to(n544_index, (16, 32))
// numpy:   v114 = v108 * v113
// numpy:   v115 = np.broadcast_to(v112, (16, 32))
// numpy:   v116 = v115 + v114
// numpy:   v117 = v116 + v111
// numpy:   v118 = np.full((16, 32), 1, i32)
// numpy:   v119 = load(a77, v118, live, v117)
// numpy:   v120 = np.full((16, 32), 3, i32)
// numpy:   v121 = v119 * v120
// numpy:   v122 = v98 - v121
// numpy:   def combine126(v124, v125):
// numpy:     v127 = np.maximum(v124, v125)
// numpy:     return [v127]
// numpy:   [v123] = scan(combine126, 1, False, v122)
// numpy:   v129 = x * c16
// numpy:   v130 = y * c32
// numpy:   store(a128, v123, live, *rectangle([v129, v130], (16, 32)))
