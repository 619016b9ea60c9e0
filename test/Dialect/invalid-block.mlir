// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @f(%n: index) {
  // expected-error @below {{must be inside a tile.grid}}
  tile.parallel (%i) in (%n) {
  }
  return
}

// -----

tile.kernel @k() {
  %c1 = arith.constant 1 : index
  tile.grid (%x) in (%c1) {
    // expected-error @below {{needs at least one axis}}
    tile.parallel () in () {
    }
  }
}

// -----

tile.kernel @k() {
  %c1 = arith.constant 1 : index
  tile.grid (%x) in (%c1) {
    // expected-error @below {{needs indices of type 'index', not 'i32'}}
    "tile.parallel"(%c1) ({
    ^body(%i: i32):
      tile.yield
    }) : (index) -> ()
  }
}

// -----

tile.kernel @k(%ok: i1) {
  %c1 = arith.constant 1 : index
  tile.grid (%x) in (%c1) {
    // expected-error @below {{may hold no block-wide op}}
    tile.guard %ok {
      // expected-note @below {{this tile.parallel is block-wide}}
      tile.parallel (%i) in (%c1) {
      }
    }
  }
}

// -----

tile.kernel @k(%ok: i1, %v: f32) {
  %c1 = arith.constant 1 : index
  tile.grid (%x) in (%c1) {
    %r = tile.guard %ok else %v : f32 {
      // expected-error @below {{gives ('index') to a tile.guard whose results are ('f32')}}
      tile.yield %c1 : index
    }
  }
}

// -----

tile.kernel @k() {
  %c1 = arith.constant 1 : index
  tile.grid (%x) in (%c1) {
      // expected-error @below {{may have a layout only as the outermost loop in a tile.group}}
      tile.parallel (%i) in (%c1) layout<register = [], thread = []> {
      }
  }
}

// -----

tile.kernel @k(%n: index, %ok: i1) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  tile.grid (%x) in (%c1) threads(%c1) {
    tile.group (%g) in 1 of 1 threads {
      // expected-error @below {{needs constant extents to have a layout}}
      tile.parallel (%i) in (%n) layout<register = [], thread = []> {
      }
    }
  }
}

// -----

tile.kernel @k(%n: index, %ok: i1) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  tile.grid (%x) in (%c1) threads(%c1) {
    tile.group (%g) in 1 of 1 threads {
      // expected-error @below {{does not give each iteration of (8) exactly one owner}}
      tile.parallel (%i) in (%c8) layout<register = [d0: 4 by 1], thread = []> {
      }
    }
  }
}

// -----

tile.kernel @k(%n: index, %ok: i1) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  tile.grid (%x) in (%c1) threads(%c1) {
    tile.group (%g) in 1 of 1 threads {
      // expected-error @below {{does not give each iteration of (8) exactly one owner}}
      tile.parallel (%i) in (%c8) layout<register = [d0: 4 by 1, d0: 4 by 2], thread = []> {
      }
    }
  }
}

// -----

tile.kernel @k(%n: index, %ok: i1) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  tile.grid (%x) in (%c1) threads(%c1) {
    tile.group (%g) in 1 of 1 threads {
      // expected-error @below {{has a layout for 8 threads in a group of 1}}
      tile.parallel (%i) in (%c8) layout<register = [], thread = [d0: 8 by 1]> {
      }
    }
  }
}

// -----

tile.kernel @k(%n: index, %ok: i1) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  tile.grid (%x) in (%c1) threads(%c1) {
    tile.group (%g) in 1 of 1 threads {
      // expected-error @below {{expected an axis, such as d0}}
      tile.parallel (%i) in (%c8) layout<register = [x: 8 by 1], thread = []> {
      }
    }
  }
}

// -----

tile.kernel @k(%n: index, %ok: i1) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  tile.grid (%x) in (%c1) threads(%c1) {
    // expected-error @below {{needs a grid with a constant 2 * 4 threads}}
    tile.group (%g) in 2 of 4 threads {
    }
  }
}

// -----

tile.kernel @k(%a: memref<f32>, %v: f32) {
  %c1 = arith.constant 1 : index
  tile.grid (%x) in (%c1) threads(%c1) {
    // expected-note @below {{this is outside it}}
    memref.store %v, %a[] : memref<f32>
    // expected-error @below {{must hold all of its block's work}}
    tile.group (%g) in 1 of 1 threads {
    }
  }
}

// -----

tile.kernel @k(%n: index, %ok: i1) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  tile.grid (%x) in (%c1) threads(%c1) {
    tile.group (%g) in 1 of 1 threads {
      // expected-error @below {{must be inside a distributed tile.group}}
      %t = tile.thread_id
    }
  }
}

// -----

tile.kernel @k() {
  %c1 = arith.constant 1 : index
  tile.grid (%x) in (%c1) {
    // expected-error @below {{must be inside a tile.group and outside any tile.parallel}}
    tile.barrier
  }
}
