// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @outside_a_grid(%x: tensor<4x4xf32>) {
  // expected-error @below {{must be inside a tile.grid and outside any tile.parallel}}
  %c = tile.dot %x, %x, %x : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @depths_differ(%a: tensor<4x8xf32>, %c: tensor<4x4xf32>) {
  // expected-error @below {{cannot multiply (4, 8) by (4, 4) to give (4, 4)}}
  %d = tile.dot %a, %c, %c : tensor<4x8xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @batches_differ(%b: tensor<3x4x4xf32>, %c: tensor<2x4x4xf32>) {
  // expected-error @below {{cannot multiply (2, 4, 4) by (3, 4, 4) to give (2, 4, 4)}}
  %d = tile.dot %c, %b, %c : tensor<2x4x4xf32>, tensor<3x4x4xf32> -> tensor<2x4x4xf32>
  return
}

// -----

func.func @mixed_operands(%a: tensor<4x4xf16>, %c: tensor<4x4xf32>) {
  // expected-error @below {{cannot add products of 'f16' and 'f32' to 'f32'}}
  %d = tile.dot %a, %c, %c : tensor<4x4xf16>, tensor<4x4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @narrow_sums(%x: tensor<4x4xbf16>) {
  // expected-error @below {{cannot add products of 'bf16' and 'bf16' to 'bf16'}}
  %d = tile.dot %x, %x, %x : tensor<4x4xbf16>, tensor<4x4xbf16> -> tensor<4x4xbf16>
  return
}

// -----

func.func @wide_integers(%x: tensor<4x4xi32>) {
  // expected-error @below {{cannot add products of 'i32' and 'i32' to 'i32'}}
  %d = tile.dot %x, %x, %x : tensor<4x4xi32>, tensor<4x4xi32> -> tensor<4x4xi32>
  return
}

// -----

func.func @tf32_of_halves(%x: tensor<4x4xf16>) {
  // expected-error @below {{may be tf32 only with operands of f32}}
  %d = tile.dot %x, %x, %x tf32 : tensor<4x4xf16>, tensor<4x4xf16> -> tensor<4x4xf16>
  return
}

// -----

tile.kernel @inside_a_loop(%n: index) {
  %c4 = arith.constant 4 : index
  tile.grid (%block) in (%n) {
    %x = tile.alloc shared : memref<4x4xf32>
    %c = tile.alloc fragment : memref<4x4xf32>
    tile.parallel (%i) in (%c4) {
      // expected-error @below {{outside any tile.parallel}}
      tile.gemm %x[%n, %n], %x[%n, %n] depth(4) into %c
          : memref<4x4xf32>, memref<4x4xf32>, memref<4x4xf32>
    }
  }
}

// -----

tile.kernel @global_operand(%x: memref<4x4xf32>, %n: index) {
  tile.grid (%block) in (%n) {
    %c = tile.alloc fragment : memref<4x4xf32>
    // expected-error @below {{takes only fragments and shared buffers}}
    tile.gemm %x[%n, %n], %x[%n, %n] depth(4) into %c
        : memref<4x4xf32>, memref<4x4xf32>, memref<4x4xf32>
  }
}

// -----

tile.kernel @into_an_operand(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<4x4xf32>
    // expected-error @below {{needs an accumulator of two axes that is not also an operand}}
    tile.gemm %x[%n, %n], %x[%n, %n] depth(4) into %x
        : memref<4x4xf32>, memref<4x4xf32>, memref<4x4xf32>
  }
}

// -----

tile.kernel @short_origin(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc shared : memref<2x4x4xf32>
    %c = tile.alloc fragment : memref<4x4xf32>
    // expected-error @below {{needs operands of two or more axes, with an origin on each}}
    tile.gemm %x[%n, %n, %n], %x[%n, %n] depth(4) into %c
        : memref<2x4x4xf32>, memref<2x4x4xf32>, memref<4x4xf32>
  }
}

// -----

tile.kernel @clearing_on_warps(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc shared : memref<16x16xf16>
    %c = tile.alloc fragment : memref<16x16xf32>
    // expected-error @below {{can clear its accumulator only on warpgroups}}
    tile.gemm %x[%n, %n], %x[%n, %n] depth(16) into %c on warps clears
        : memref<16x16xf16>, memref<16x16xf16>, memref<16x16xf32>
  }
}

// -----

func.func @turn_outside_a_group() {
  // expected-error @below {{must be a step of several whole warpgroups that have a tile.producer}}
  tile.take_turn
  return
}

// -----

tile.kernel @turn_without_a_producer(%n: index) {
  %threads = arith.constant 256 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 256 threads {
      // expected-error @below {{must be a step of several whole warpgroups that have a tile.producer}}
      tile.pass_turn
    }
  }
}

// -----

tile.kernel @turn_of_one_warpgroup(%n: index) {
  %threads = arith.constant 160 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %s = tile.alloc shared : memref<2xi64>
      tile.producer full %s empty %s : memref<2xi64>, memref<2xi64> {
      }
      // expected-error @below {{must be a step of several whole warpgroups that have a tile.producer}}
      tile.take_turn
    }
  }
}

// -----

tile.kernel @turn_of_warps(%n: index) {
  %threads = arith.constant 224 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 192 threads {
      %s = tile.alloc shared : memref<2xi64>
      tile.producer full %s empty %s : memref<2xi64>, memref<2xi64> {
      }
      // expected-error @below {{must be a step of several whole warpgroups that have a tile.producer}}
      tile.take_turn
    }
  }
}

// -----

tile.kernel @turn_of_the_producer(%n: index) {
  %threads = arith.constant 288 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 256 threads {
      %s = tile.alloc shared : memref<2xi64>
      tile.producer full %s empty %s : memref<2xi64>, memref<2xi64> {
        // expected-error @below {{must be a step of several whole warpgroups that have a tile.producer}}
        tile.take_turn
      }
    }
  }
}

// -----

tile.kernel @turn_of_an_iteration(%n: index) {
  %threads = arith.constant 288 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 256 threads {
      %s = tile.alloc shared : memref<2xi64>
      tile.producer full %s empty %s : memref<2xi64>, memref<2xi64> {
      }
      tile.parallel (%i) in (%n) {
        // expected-error @below {{must be a step of several whole warpgroups that have a tile.producer}}
        tile.take_turn
      }
    }
  }
}
