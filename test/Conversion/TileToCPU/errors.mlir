// RUN: tile-opt %s --split-input-file --convert-tile-to-loops --convert-tile-loops-to-llvm --verify-diagnostics

tile.kernel @unbound() {
  // expected-error @below {{parameter 'N' is not bound}}
  %n = tile.param "N" = 4 : index
  tile.grid (%block) in (%n) {
  }
}

// -----

tile.kernel @planned(%n: index) {
  %c32 = arith.constant 32 : index
  tile.grid (%block) in (%n) threads(%c32) {
    // expected-error @below {{this kernel is already planned for a GPU}}
    tile.group (%g) in 1 of 32 threads {
    }
  }
}

// -----

// expected-error @below {{this kernel is already planned for a GPU}}
gpu.module @kernels {
}

// -----

// expected-error @below {{a function marked tile.blocks must have a body, and end in two index arguments}}
func.func @no_range(%x: f32) attributes {tile.blocks} {
  return
}

// -----

tile.kernel @unexpanded(%n: index) {
  %c0 = arith.constant 0 : index
  tile.grid (%block) in (%n) {
    %a = tile.alloc shared : memref<4x4xf16>
    %c = tile.alloc fragment : memref<4x4xf32>
    // expected-error @below {{needs tile-expand-gemms first}}
    tile.gemm %a[%c0, %c0], %a[%c0, %c0] depth(4) into %c
        : memref<4x4xf16>, memref<4x4xf16>, memref<4x4xf32>
  }
}
