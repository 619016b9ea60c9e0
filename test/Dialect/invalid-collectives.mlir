// RUN: tile-opt %s --split-input-file --verify-diagnostics

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<8xi32>
    %one = tile.alloc fragment : memref<1xi32>
    tile.parallel (%i) in (%n) {
      // expected-error @below {{outside any tile.parallel}}
      tile.reduce %x over [0] : memref<8xi32> into %one : memref<1xi32> {
      ^bb0(%b: i32, %c: i32):
        tile.yield %b : i32
      }
    }
  }
}

// -----

tile.kernel @k(%ok: i1, %n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<8xi32>
    // expected-error @below {{may hold no block-wide op}}
    tile.guard %ok {
      // expected-note @below {{is block-wide}}
      tile.scan %x along(0) : memref<8xi32> into %x : memref<8xi32> {
      ^bb0(%b: i32, %c: i32):
        tile.yield %b : i32
      }
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t = tile.iota : tensor<8xi32>
    // expected-error @below {{needs a result, or else a target}}
    tile.reduce %t over [0] : tensor<8xi32> {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<8xi32>
    %one = tile.alloc fragment : memref<1xi32>
    // expected-error @below {{needs a result, or else a target}}
    %r = tile.reduce %x over [0] : memref<8xi32> into %one : memref<1xi32> -> i32 {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<8xi32>
    // expected-error @below {{takes only tiles, or only fragments and shared buffers}}
    %r = tile.reduce %x over [0] : memref<8xi32> -> i32 {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t = tile.iota : tensor<8xi32>
    %x = tile.alloc fragment : memref<8xi32>
    // expected-error @below {{takes only tiles, or only fragments and shared buffers}}
    tile.scan %t along(0) : tensor<8xi32> into %x : memref<8xi32> {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<8xi32>
    %l = tile.alloc local : memref<8xi32>
    // expected-error @below {{takes only tiles, or only fragments and shared buffers}}
    tile.scan %l along(0) : memref<8xi32> into %x : memref<8xi32> {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<8xi32>
    %s = tile.alloc shared : memref<16xi32>
    // expected-error @below {{needs scratch memory for each source, or none}}
    tile.scan %x along(0) : memref<8xi32> into %x : memref<8xi32> through %s, %s : memref<16xi32>, memref<16xi32> {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %one = tile.alloc fragment : memref<1xi32>
    // expected-error @below {{may not write a buffer that it also uses}}
    tile.reduce %one over [0] : memref<1xi32> into %one : memref<1xi32> {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<8xi32>
    %y = tile.alloc fragment : memref<8xi32>
    // expected-error @below {{may not write a buffer that it also uses}}
    tile.scan %x, %y along(0) : memref<8xi32>, memref<8xi32> into %y, %x : memref<8xi32>, memref<8xi32> {
    ^bb0(%b: i32, %c: i32, %d: i32, %e: i32):
      tile.yield %b, %c : i32, i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t = tile.iota : tensor<8xi32>
    // expected-error @below {{needs rising axes below 1, not ()}}
    %r = tile.reduce %t over [] : tensor<8xi32> -> tensor<8xi32> {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t = tile.iota : tensor<8xi32>
    // expected-error @below {{needs rising axes below 1, not (1)}}
    %r = tile.reduce %t over [1] : tensor<8xi32> -> i32 {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t = tile.iota : tensor<8xi32>
    // expected-error @below {{needs rising axes below 1, not (-1)}}
    %r = tile.scan %t along(-1) : tensor<8xi32> -> tensor<8xi32> {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t24 = arith.constant dense<1> : tensor<2x4xi32>
    // expected-error @below {{needs rising axes below 2, not (1, 0)}}
    %r = tile.reduce %t24 over [1, 0] : tensor<2x4xi32> -> i32 {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t24 = arith.constant dense<1> : tensor<2x4xi32>
    // expected-error @below {{needs rising axes below 2, not (1, 1)}}
    %r = tile.reduce %t24 over [1, 1] : tensor<2x4xi32> -> tensor<2xi32> {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t = tile.iota : tensor<8xi32>
    %t4 = tile.iota : tensor<4xi32>
    // expected-error @below {{needs sources of numbers, all of one shape}}
    %r:2 = tile.reduce %t, %t4 over [0] : tensor<8xi32>, tensor<4xi32> -> i32, i32 {
    ^bb0(%b: i32, %c: i32, %d: i32, %e: i32):
      tile.yield %b, %c : i32, i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t24 = arith.constant dense<1> : tensor<2x4xi32>
    // expected-error @below {{gives 'i32' in the shape (2), not 'tensor<4xi32>'}}
    %r = tile.reduce %t24 over [1] : tensor<2x4xi32> -> tensor<4xi32> {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t = tile.iota : tensor<8xi32>
    // expected-error @below {{gives 'i32' in the shape (), not 'f32'}}
    %r = tile.reduce %t over [0] : tensor<8xi32> -> f32 {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %x = tile.alloc fragment : memref<8xi32>
    %s = tile.alloc shared : memref<16xi32>
    // expected-error @below {{gives 'i32' in the shape (8), not 'memref<16xi32>'}}
    tile.scan %x along(0) : memref<8xi32> into %s : memref<16xi32> {
    ^bb0(%b: i32, %c: i32):
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t = tile.iota : tensor<8xi32>
    // expected-error @below {{needs a combiner that takes ('i32') twice}}
    %r = tile.reduce %t over [0] : tensor<8xi32> -> i32 {
    ^bb0(%b: i32, %c: i32, %d: i32, %e: i32):
      tile.yield %b, %c : i32, i32
    }
  }
}

// -----

tile.kernel @k(%w: f32, %n: index) {
  tile.grid (%block) in (%n) {
    %t = tile.iota : tensor<8xi32>
    // expected-error @below {{needs a combiner that yields ('i32')}}
    %r = tile.reduce %t over [0] : tensor<8xi32> -> i32 {
    ^bb0(%b: i32, %c: i32):
      tile.yield %w : f32
    }
  }
}

// -----

tile.kernel @k(%a: memref<?xi32>, %n: index) {
  tile.grid (%block) in (%n) {
    %t = tile.iota : tensor<8xi32>
    %r = tile.reduce %t over [0] : tensor<8xi32> -> i32 {
    ^bb0(%b: i32, %c: i32):
      // expected-error @below {{a combiner may hold only scalar arithmetic and branches}}
      %d = memref.load %a[%n] : memref<?xi32>
      tile.yield %d : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t = tile.iota : tensor<8xi32>
    %r = tile.reduce %t over [0] : tensor<8xi32> -> i32 {
    ^bb0(%b: i32, %c: i32):
      // expected-error @below {{a combiner may hold only scalar arithmetic and branches}}
      %d = arith.addi %t, %t : tensor<8xi32>
      tile.yield %b : i32
    }
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t24 = arith.constant dense<1> : tensor<2x4xi32>
    %at = tile.iota : tensor<8xindex>
    // expected-error @below {{has 1 indices for an array of 2 axes}}
    %r = tile.take %t24[%at : tensor<8xindex>] : tensor<2x4xi32> -> tensor<8xi32>
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %t = tile.iota : tensor<8xi32>
    %at = tile.iota : tensor<8xindex>
    // expected-error @below {{has indices of shape (8) for a tile of shape (4)}}
    %r = tile.take %t[%at : tensor<8xindex>] : tensor<8xi32> -> tensor<4xi32>
  }
}
