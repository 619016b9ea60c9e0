// RUN: tile-opt %s --split-input-file --verify-diagnostics

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{may have a layout only as a fragment, and a swizzle or offset if shared}}
    %b = tile.alloc shared layout<register = [d0: 8 by 1], thread = []> : memref<8xi32>
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{may have a layout only as a fragment, and a swizzle or offset if shared}}
    %b = tile.alloc fragment swizzle<panel = 0, bits = 3, shift = 3> : memref<8xi32>
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{may have a layout only as a fragment, and a swizzle or offset if shared}}
    %b = tile.alloc local at 16 : memref<8xi32>
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{does not give each element exactly one owner}}
    %b = tile.alloc fragment layout<register = [d0: 4 by 1], thread = [copies: 2]> : memref<8xi32>
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{does not give each element exactly one owner}}
    %b = tile.alloc fragment layout<register = [d0: 8 by 1], thread = [d1: 2 by 1]> : memref<8xi32>
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{does not give each element exactly one owner}}
    %b = tile.alloc fragment layout<register = [], thread = [copies: 0, d0: 8 by 1]> : memref<8xi32>
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{has a swizzle that does not fit its shape}}
    %b = tile.alloc shared swizzle<panel = 3, bits = 0, shift = 3> : memref<8x8xi32>
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{has a swizzle that does not fit its shape}}
    %b = tile.alloc shared swizzle<panel = 0, bits = 3, shift = 2> : memref<8xi32>
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{needs an offset that is a multiple of 16}}
    %b = tile.alloc shared at 8 : memref<8xi32>
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{whose value is non-negative}}
    %b = tile.alloc shared at -16 : memref<8xi32>
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{gives each thread 4097 elements, and the limit is 4096}}
    %b = tile.alloc local : memref<4097xi32>
  }
}

// -----

tile.kernel @k(%n: index) {
  // expected-error @below {{must be inside a tile.grid}}
  %b = tile.alloc local : memref<8xi32>
  tile.grid (%block) in (%n) {
  }
}

// -----

tile.kernel @k(%v: i32, %n: index) {
  tile.grid (%block) in (%n) {
    %l = tile.alloc local : memref<8xi32>
    tile.parallel (%i) in (%n) {
      // expected-error @below {{writes a local buffer of the block from parallel iterations}}
      memref.store %v, %l[%i] : memref<8xi32>
    }
  }
}

// -----

tile.kernel @k(%a: memref<?xi32>, %v: i32, %n: index) {
  tile.grid (%block) in (%n) {
    %l = tile.alloc local : memref<8xi32>
    // expected-error @below {{writes a local buffer of the block from parallel iterations}}
    tile.copy %a[%n] [8] else %v to %l[%n] [8] : memref<?xi32> to memref<8xi32>
  }
}

// -----

tile.kernel @k(%ok: i1, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{may hold no block-wide op}}
    tile.guard %ok {
      // expected-note @below {{is block-wide}}
      %b = tile.alloc fragment : memref<8xi32>
    }
  }
}

// -----

tile.kernel @k(%v: i32, %n: index) {
  %threads = arith.constant 32 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 32 threads {
      // expected-error @below {{must be inside a distributed tile.group}}
      %other = tile.shuffle %v xor 1 : i32
    }
  }
}

// -----

tile.kernel @k(%v: i32, %n: index) {
  %threads = arith.constant 48 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 48 threads distributed {
      // expected-error @below {{reaches past the group's sets of 16 lanes}}
      %other = tile.shuffle %v xor 16 : i32
    }
  }
}

// -----

tile.kernel @k(%v: i32, %ok: i1, %n: index) {
  %threads = arith.constant 32 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 32 threads distributed {
      // expected-error @below {{may hold no block-wide op}}
      tile.guard %ok {
        // expected-note @below {{is block-wide}}
        %other = tile.shuffle %v xor 1 : i32
      }
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  %threads = arith.constant 32 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 32 threads {
      // expected-error @below {{must be inside a tile.parallel of a tile.group}}
      %j = tile.rotate %n by %n below 8 in 64
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    tile.parallel (%i) in (%n) {
      // expected-error @below {{must be inside a tile.parallel of a tile.group}}
      %j = tile.rotate %i by %n below 8 in 64
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  %threads = arith.constant 32 : index
  tile.grid (%block) in (%n) threads(%threads) {
    tile.group (%g) in 1 of 32 threads {
      tile.parallel (%i) in (%n) {
        // expected-error @below {{needs a width within its extent}}
        %j = tile.rotate %i by %n below 8 in 4
      }
    }
  }
}
