// RUN: tile-opt %s --split-input-file --verify-diagnostics

tile.kernel @k(%a: memref<?xi32>, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{needs a value unless it is a load}}
    %old = tile.atomic add relaxed device %a[%n : index] : memref<?xi32> -> i32
  }
}

// -----

tile.kernel @k(%a: memref<?xi32>, %v: i32, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{needs a value unless it is a load}}
    %old = tile.atomic load relaxed device %a[%n : index] with %v : memref<?xi32> -> i32
  }
}

// -----

tile.kernel @k(%a: memref<?xi32>, %v: i32, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{an expected one only to compare}}
    %old = tile.atomic compare_exchange relaxed device %a[%n : index] with %v : memref<?xi32> -> i32
  }
}

// -----

tile.kernel @k(%a: memref<?xi32>, %v: i32, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{an expected one only to compare}}
    %old = tile.atomic add relaxed device %a[%n : index] with %v if %v : memref<?xi32> -> i32
  }
}

// -----

tile.kernel @k(%a: memref<?xi32>, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{cannot release with a load}}
    %old = tile.atomic load release device %a[%n : index] : memref<?xi32> -> i32
  }
}

// -----

tile.kernel @k(%a: memref<?xi32>, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{cannot release with a load}}
    %old = tile.atomic load acq_rel device %a[%n : index] : memref<?xi32> -> i32
  }
}

// -----

tile.kernel @k(%a: memref<?xi32>, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{has 0 indices for 1 axes}}
    %old = tile.atomic load relaxed device %a : memref<?xi32> -> i32
  }
}

// -----

tile.kernel @k(%p: !tile.ptr<i32>, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{has 1 indices for 0 axes}}
    %old = tile.atomic load relaxed device %p[%n : index] : !tile.ptr<i32> -> i32
  }
}

// -----

tile.kernel @k(%a: memref<?xi32>, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{gives 'f32' from memory of 'i32'}}
    %old = tile.atomic load relaxed device %a[%n : index] : memref<?xi32> -> f32
  }
}

// -----

tile.kernel @k(%a: memref<?xi32>, %n: index) {
  tile.grid (%block) in (%n) {
    %at = tile.iota : tensor<8xindex>
    // expected-error @below {{gives 'i32' from the places 'tensor<8xindex>'}}
    %old = tile.atomic load relaxed device %a[%at : tensor<8xindex>] : memref<?xi32> -> i32
  }
}

// -----

tile.kernel @k(%p: !tile.ptr<i32>, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{gives 'tensor<8xi32>' from the places}}
    %old = tile.atomic load relaxed device %p : !tile.ptr<i32> -> tensor<8xi32>
  }
}

// -----

tile.kernel @k(%f: memref<?xf32>, %w: f32, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @below {{has no xor of 'f32'}}
    %old = tile.atomic xor relaxed device %f[%n : index] with %w : memref<?xf32> -> f32
  }
}

// -----

tile.kernel @k(%n: index) {
  tile.grid (%block) in (%n) {
    %flags = tile.alloc shared : memref<8xi1>
    // expected-error @below {{has no load of 'i1'}}
    %old = tile.atomic load relaxed block %flags[%n : index] : memref<8xi1> -> i1
  }
}

// -----

tile.kernel @k(%v: i32, %n: index) {
  tile.grid (%block) in (%n) {
    %l = tile.alloc local : memref<8xi32>
    // expected-error @below {{cannot update a local buffer}}
    %old = tile.atomic add relaxed block %l[%n : index] with %v : memref<8xi32> -> i32
  }
}
