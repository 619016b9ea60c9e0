// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @past_the_end(%c: memref<64x96xf16>, %slab: memref<64x64xf16>) {
  // expected-error @+1 {{cannot fill (64, 64) from column 64 of (64, 96)}}
  tile.store_fragment %c from 64 to %slab : memref<64x96xf16> to memref<64x64xf16>
  return
}

// -----

func.func @three_matrices(%a: memref<256xf16>, %i: index) {
  // expected-error @+1 {{moves 1, 2 or 4 matrices, not 3}}
  %words:3 = tile.load_matrices %a[%i] : memref<256xf16> -> i32, i32, i32
  return
}

// -----

func.func @missing_index(%a: memref<16x16xf16>, %i: index, %word: i32) {
  // expected-error @+1 {{needs an index for each of the buffer's 2 axes}}
  tile.store_matrices %word to %a[%i] : memref<16x16xf16>
  return
}

// -----

func.func @no_such_shape(%w: i32, %c: f32) {
  // expected-error @+1 {{has no form with 2 and 1 words and 2 sums}}
  %d:2 = tile.mma f16 [%w, %w], f16 [%w] plus [%c, %c] : (i32, i32, i32, f32, f32) -> (f32, f32)
  return
}

// -----

func.func @mixed_operands(%w: i32, %c: f32) {
  // expected-error @+1 {{cannot multiply 'f16' by 'bf16'}}
  %d:2 = tile.mma f16 [%w], bf16 [%w] plus [%c, %c] : (i32, i32, f32, f32) -> (f32, f32)
  return
}

// -----

func.func @other_results(%w: i32) {
  // expected-error @+1 {{needs sums and results of one type and number}}
  %d = tile.mma i8 [%w], i8 [%w] plus [%w, %w] : (i32, i32, i32, i32) -> i32
  return
}

// -----

func.func @narrow_panels(%a: memref<256xf16>, %i: index) {
  // expected-error @+1 {{needs panels of 32, 64 or 128 bytes, not 16}}
  %first = tile.describe_matrix %a[%i] width 16 pitch 128 : memref<256xf16>
  return
}

// -----

func.func @bytes_across(%d: i64, %c: memref<8xi32>) {
  // expected-error @+1 {{reads across only 16-bit elements in shared memory}}
  tile.start_gemm i8 [%d], i8 [%d] across into %c : memref<8xi32> from i64
  return
}

// -----

func.func @mixed_forms(%d: i64, %w: i32, %c: memref<8xf32>) {
  // expected-error @+1 {{with all of 'a' in one form}}
  tile.start_gemm f16 [%d, %w], f16 [%d] into %c : memref<8xf32> from i64, i32
  return
}

// -----

func.func @too_wide(%d: i64, %c: memref<132xf32>) {
  // expected-error @+1 {{needs whole tiles of 64 rows, and of 8 to 256 columns in steps of 8}}
  tile.start_gemm f16 [%d], f16 [%d] into %c : memref<132xf32> from i64
  return
}

// -----

func.func @no_warpgroup_doubles(%d: i64, %c: memref<8xf32>) {
  // expected-error @+1 {{cannot multiply 'f64' by 'f64'}}
  tile.start_gemm f64 [%d], f64 [%d] into %c : memref<8xf32> from i64
  return
}

// -----

func.func @registers_across(%d: i64, %w: i32, %c: memref<8xf32>) {
  // expected-error @+1 {{reads across only 16-bit elements in shared memory}}
  tile.start_gemm f16 [%w, %w, %w, %w] across, f16 [%d] into %c
      : memref<8xf32> from i32, i32, i32, i32
  return
}

// -----

func.func @fewer_steps_of_a(%d: i64, %c: memref<8xf32>) {
  // expected-error @+1 {{needs whole tiles of 64 rows}}
  tile.start_gemm f16 [%d], f16 [%d, %d] into %c : memref<8xf32> from i64
  return
}

// -----

func.func @three_stored(%a: memref<256xf16>, %i: index, %w: i32) {
  // expected-error @+1 {{moves 1, 2 or 4 matrices, not 3}}
  tile.store_matrices %w, %w, %w to %a[%i] : memref<256xf16>
  return
}

// -----

func.func @loaded_without_an_index(%a: memref<16x16xf16>, %i: index) {
  // expected-error @+1 {{needs an index for each of the buffer's 2 axes}}
  %word = tile.load_matrices %a[%i] : memref<16x16xf16> -> i32
  return
}

// -----

func.func @described_without_an_index(%a: memref<16x16xf16>, %i: index) {
  // expected-error @+1 {{needs an index for each of the buffer's 2 axes}}
  %first = tile.describe_matrix %a[%i] width 32 pitch 512 : memref<16x16xf16>
  return
}
