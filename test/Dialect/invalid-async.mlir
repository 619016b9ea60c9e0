// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @batch_outside_a_group() {
  // expected-error @below {{must be inside a tile.group and outside any tile.parallel}}
  tile.start_copies {
    %c0 = arith.constant 0 : index
  }
  return
}

// -----

func.func @odd_size(%a: memref<64x64xf16>, %ring: memref<64xf16>, %n: index) {
  // expected-error @below {{moves 4, 8 or 16 bytes, not 2}}
  tile.async_copy 2 from %a[%n, %n] to %ring[%n] : memref<64x64xf16> to memref<64xf16>
  return
}

// -----

func.func @from_a_number(%ring: memref<64xf16>, %n: index) {
  // expected-error @below {{reads a memref or through a pointer}}
  tile.async_copy 16 from %n[] to %ring[%n] : index to memref<64xf16>
  return
}

// -----

func.func @copy_outside_a_batch(%a: memref<64x64xf16>, %ring: memref<64xf16>, %n: index) {
  // expected-error @below {{must be inside a tile.start_copies of a distributed tile.group}}
  tile.async_copy 16 from %a[%n, %n] to %ring[%n] : memref<64x64xf16> to memref<64xf16>
  return
}

// -----

tile.kernel @source_index(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads distributed {
      %ring = tile.alloc shared : memref<64xf16>
      tile.start_copies {
        // expected-error @below {{has 1 indices for 'memref<64x64xf16>'}}
        tile.async_copy 16 from %a[%n] to %ring[%n] : memref<64x64xf16> to memref<64xf16>
      }
    }
  }
}

// -----

tile.kernel @target_index(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads distributed {
      %ring = tile.alloc shared : memref<64xf16>
      tile.start_copies {
        // expected-error @below {{has 2 indices for 'memref<64xf16>'}}
        tile.async_copy 16 from %a[%n, %n] to %ring[%n, %n] : memref<64x64xf16> to memref<64xf16>
      }
    }
  }
}

// -----

tile.kernel @map_of_a_number(%a: memref<64x64xf16>, %n: index, %x: i32) {
  // expected-error @below {{must describe one of the kernel's arrays}}
  %map = tile.tensor_map %n extents [%n, %n] strides [%n] box [64, 16] swizzle 128 : index
  tile.grid (%block) in (%n) {
  }
}

// -----

tile.kernel @missing_stride(%a: memref<64x64xf16>, %n: index, %x: i32) {
  // expected-error @below {{needs a box of 1 to 5 axes, an extent for each, and one stride fewer}}
  %map = tile.tensor_map %a extents [%n, %n] strides [] box [64, 16] swizzle 128 : memref<64x64xf16>
  tile.grid (%block) in (%n) {
  }
}

// -----

tile.kernel @tall_box(%a: memref<64x64xf16>, %n: index, %x: i32) {
  // expected-error @below {{needs a box with sides of 1 to 256}}
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 257] swizzle 128 : memref<64x64xf16>
  tile.grid (%block) in (%n) {
  }
}

// -----

tile.kernel @odd_swizzle(%a: memref<64x64xf16>, %n: index, %x: i32) {
  // expected-error @below {{needs a swizzle of 0, 32, 64 or 128 bytes}}
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 16] swizzle 16 : memref<64x64xf16>
  tile.grid (%block) in (%n) {
  }
}

// -----

tile.kernel @short_rows(%a: memref<64x64xf16>, %n: index, %x: i32) {
  // expected-error @below {{has rows of 8 bytes, but needs a multiple of 16}}
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [4, 16] swizzle 0 : memref<64x64xf16>
  tile.grid (%block) in (%n) {
  }
}

// -----

tile.kernel @rows_past_the_swizzle(%a: memref<64x64xf16>, %n: index, %x: i32) {
  // expected-error @below {{has rows of 128 bytes, but needs a multiple of 16 within its swizzle}}
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 16] swizzle 64 : memref<64x64xf16>
  tile.grid (%block) in (%n) {
  }
}

// -----

tile.kernel @long_step(%a: memref<64x64xf16>, %n: index, %x: i32) {
  // expected-error @below {{of patches needs 4 corners, and 2 steps of 1 to 8}}
  %map = tile.tensor_map %a extents [%n, %n, %n, %n] strides [%n, %n, %n] box [64, 16, 1, 1] swizzle 128
      patches [%n, %n, %n, %n] steps [1, 9] : memref<64x64xf16>
  tile.grid (%block) in (%n) {
  }
}

// -----

tile.kernel @deep_patches(%a: memref<64x64xf16>, %n: index, %x: i32) {
  // expected-error @below {{of patches needs a box of [channels, pixels, 1, 1]}}
  %map = tile.tensor_map %a extents [%n, %n, %n, %n] strides [%n, %n, %n] box [64, 16, 2, 1] swizzle 128
      patches [%n, %n, %n, %n] steps [1, 1] : memref<64x64xf16>
  tile.grid (%block) in (%n) {
  }
}

// -----

tile.kernel @patches_without_a_tap(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %map = tile.tensor_map %a extents [%n, %n, %n, %n] strides [%n, %n, %n] box [64, 16, 1, 1] swizzle 128
      patches [%n, %n, %n, %n] steps [1, 1] : memref<64x64xf16>
  %threads = arith.constant 160 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %signals = tile.alloc shared : memref<2xi64>
      %ring = tile.alloc shared : memref<16x64xf16>
      tile.producer full %signals empty %signals : memref<2xi64>, memref<2xi64> {
        // expected-error @below {{can only load patches, from 4 coordinates and 2 of a tap}}
        tile.load_box %map[%x, %x, %x, %x] to %ring[%n, %n] on %signals[%n]
            : memref<16x64xf16>, memref<2xi64>
      }
    }
  }
}

// -----

tile.kernel @partial_warp(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %threads = arith.constant 48 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 16 threads {
      %signals = tile.alloc shared : memref<2xi64>
      // expected-error @below {{must be the only one of a block that is one group of whole warps}}
      tile.producer full %signals empty %signals : memref<2xi64>, memref<2xi64> {
        %c0 = arith.constant 0 : index
      }
    }
  }
}

// -----

tile.kernel @mergeable(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %threads = arith.constant 160 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads mergeable {
      %signals = tile.alloc shared : memref<2xi64>
      // expected-error @below {{must be the only one of a block that is one group of whole warps}}
      tile.producer full %signals empty %signals : memref<2xi64>, memref<2xi64> {
        %c0 = arith.constant 0 : index
      }
    }
  }
}

// -----

tile.kernel @two_producers(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %threads = arith.constant 160 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %signals = tile.alloc shared : memref<2xi64>
      // expected-error @below {{must be the only one of a block that is one group of whole warps}}
      tile.producer full %signals empty %signals : memref<2xi64>, memref<2xi64> {
        %c0 = arith.constant 0 : index
      }
      tile.producer full %signals empty %signals : memref<2xi64>, memref<2xi64> {
        %c0 = arith.constant 0 : index
      }
    }
  }
}

// -----

tile.kernel @load_without_a_producer(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 16] swizzle 128 : memref<64x64xf16>
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %signals = tile.alloc shared : memref<2xi64>
      %ring = tile.alloc shared : memref<16x64xf16>
      // expected-error @below {{must be inside a tile.producer}}
      tile.load_box %map[%x, %x] to %ring[%n, %n] on %signals[%n]
          : memref<16x64xf16>, memref<2xi64>
    }
  }
}

// -----

tile.kernel @multicast_alone(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 16] swizzle 128 : memref<64x64xf16>
  %threads = arith.constant 160 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %signals = tile.alloc shared : memref<2xi64>
      %ring = tile.alloc shared : memref<16x64xf16>
      tile.producer full %signals empty %signals : memref<2xi64>, memref<2xi64> {
        // expected-error @below {{can multicast only if its producer is paired}}
        tile.load_box %map[%x, %x] to %ring[%n, %n] on %signals[%n] multicast
            : memref<16x64xf16>, memref<2xi64>
      }
    }
  }
}

// -----

tile.kernel @load_coordinate(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 16] swizzle 128 : memref<64x64xf16>
  %threads = arith.constant 160 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %signals = tile.alloc shared : memref<2xi64>
      %ring = tile.alloc shared : memref<16x64xf16>
      tile.producer full %signals empty %signals : memref<2xi64>, memref<2xi64> {
        // expected-error @below {{needs a tile.tensor_map, and a coordinate for each of its axes}}
        tile.load_box %map[%x] to %ring[%n, %n] on %signals[%n]
            : memref<16x64xf16>, memref<2xi64>
      }
    }
  }
}

// -----

tile.kernel @load_index(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 16] swizzle 128 : memref<64x64xf16>
  %threads = arith.constant 160 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %signals = tile.alloc shared : memref<2xi64>
      %ring = tile.alloc shared : memref<16x64xf16>
      tile.producer full %signals empty %signals : memref<2xi64>, memref<2xi64> {
        // expected-error @below {{has 1 indices for 'memref<16x64xf16>'}}
        tile.load_box %map[%x, %x] to %ring[%n] on %signals[%n]
            : memref<16x64xf16>, memref<2xi64>
      }
    }
  }
}

// -----

tile.kernel @send_coordinate(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 16] swizzle 128 : memref<64x64xf16>
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %c = tile.alloc fragment : memref<64x64xf16>
      %slots = tile.alloc shared : memref<4x16x64xf16>
      // expected-error @below {{needs a tile.tensor_map, and a coordinate for each of its axes}}
      tile.send_fragment %c through %slots to %map[%x] : memref<64x64xf16>, memref<4x16x64xf16>
    }
  }
}

// -----

tile.kernel @slots_are_not_boxes(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 16] swizzle 128 : memref<64x64xf16>
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %c = tile.alloc fragment : memref<64x64xf16>
      %slots = tile.alloc shared : memref<4x8x64xf16>
      // expected-error @below {{needs a matrix, and a row of slots that are each one of the map's boxes}}
      tile.send_fragment %c through %slots to %map[%x, %x] : memref<64x64xf16>, memref<4x8x64xf16>
    }
  }
}

// -----

tile.kernel @store_coordinate(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 16] swizzle 128 : memref<64x64xf16>
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads distributed {
      %ring = tile.alloc shared : memref<16x64xf16>
      // expected-error @below {{needs a tile.tensor_map, and a coordinate for each of its axes}}
      tile.store_box %ring[%n, %n] to %map[%x] : memref<16x64xf16>
    }
  }
}

// -----

tile.kernel @store_index(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 16] swizzle 128 : memref<64x64xf16>
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads distributed {
      %ring = tile.alloc shared : memref<16x64xf16>
      // expected-error @below {{has 1 indices for 'memref<16x64xf16>'}}
      tile.store_box %ring[%n] to %map[%x, %x] : memref<16x64xf16>
    }
  }
}

// -----

tile.kernel @no_blocks(%n: index) {
  %threads = arith.constant 160 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %s = tile.alloc shared : memref<2xi64>
      // expected-error @below {{needs 1 to 32 blocks}}
      tile.producer full %s empty %s blocks 0 : memref<2xi64>, memref<2xi64> {
      }
    }
  }
}

// -----

tile.kernel @many_blocks(%n: index) {
  %threads = arith.constant 160 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %s = tile.alloc shared : memref<2xi64>
      // expected-error @below {{needs 1 to 32 blocks}}
      tile.producer full %s empty %s blocks 33 : memref<2xi64>, memref<2xi64> {
      }
    }
  }
}

// -----

tile.kernel @registers_without_blocks(%n: index) {
  %threads = arith.constant 384 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 256 threads {
      %s = tile.alloc shared : memref<2xi64>
      // expected-error @below {{can hand registers over only to whole warpgroups, with a number of blocks}}
      tile.producer full %s empty %s registers 232 : memref<2xi64>, memref<2xi64> {
      }
    }
  }
}

// -----

tile.kernel @registers_for_warps(%n: index) {
  %threads = arith.constant 192 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 64 threads {
      %s = tile.alloc shared : memref<2xi64>
      // expected-error @below {{can hand registers over only to whole warpgroups, with a number of blocks}}
      tile.producer full %s empty %s blocks 1 registers 232 : memref<2xi64>, memref<2xi64> {
      }
    }
  }
}

// -----

tile.kernel @odd_registers(%n: index) {
  %threads = arith.constant 384 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 256 threads {
      %s = tile.alloc shared : memref<2xi64>
      // expected-error @below {{cannot give each thread 228 registers}}
      tile.producer full %s empty %s blocks 1 registers 228 : memref<2xi64>, memref<2xi64> {
      }
    }
  }
}

// -----

tile.kernel @fewer_registers_than_at_launch(%n: index) {
  %threads = arith.constant 384 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 256 threads {
      %s = tile.alloc shared : memref<2xi64>
      // expected-error @below {{cannot give each thread 160 registers}}
      tile.producer full %s empty %s blocks 1 registers 160 : memref<2xi64>, memref<2xi64> {
      }
    }
  }
}

// -----

tile.kernel @too_many_registers(%n: index) {
  %threads = arith.constant 384 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 256 threads {
      %s = tile.alloc shared : memref<2xi64>
      // expected-error @below {{cannot give each thread 248 registers}}
      tile.producer full %s empty %s blocks 1 registers 248 : memref<2xi64>, memref<2xi64> {
      }
    }
  }
}

// -----

tile.kernel @no_warpgroup_to_hand_over(%n: index) {
  %threads = arith.constant 288 : index
  tile.grid (%block) in (%n) threads(%threads) {
    // expected-error @below {{needs a grid with a constant 1 * 256 threads and those of its producer}}
    tile.group (%g) in 1 of 256 threads {
      %s = tile.alloc shared : memref<2xi64>
      tile.producer full %s empty %s blocks 1 registers 232 : memref<2xi64>, memref<2xi64> {
      }
    }
  }
}

// -----

tile.kernel @fragment_adds_halves(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 16] swizzle 128 : memref<64x64xf16>
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads {
      %c = tile.alloc fragment : memref<64x64xf16>
      %slots = tile.alloc shared : memref<4x16x64xf16>
      // expected-error @below {{can add only f32 and i32, not 'f16'}}
      tile.send_fragment %c through %slots to %map[%x, %x] adds : memref<64x64xf16>, memref<4x16x64xf16>
    }
  }
}

// -----

tile.kernel @box_adds_halves(%a: memref<64x64xf16>, %n: index, %x: i32) {
  %map = tile.tensor_map %a extents [%n, %n] strides [%n] box [64, 16] swizzle 128 : memref<64x64xf16>
  %threads = arith.constant 128 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 128 threads distributed {
      %slot = tile.alloc shared : memref<16x64xf16>
      // expected-error @below {{can add only f32 and i32, not 'f16'}}
      tile.store_box %slot[%n, %n] to %map[%x, %x] adds : memref<16x64xf16>
    }
  }
}
