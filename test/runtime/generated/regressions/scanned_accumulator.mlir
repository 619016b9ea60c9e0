// A scan in place, across warps, of a fragment that a product has given a layout.
tile.kernel @k(%a: memref<32x32xf16>, %out: memref<32x32xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %zero = arith.constant 0.0 : f32
  %zero_f16 = arith.constant 0.0 : f16
  tile.grid (%x) in (%c1) threads(%c128) {
    %s = tile.alloc shared : memref<32x32xf16>
    %c = tile.alloc fragment : memref<32x32xf32>
    tile.copy %a[%c0, %c0] [32, 32] else %zero_f16 to %s[%c0, %c0] [32, 32] : memref<32x32xf16> to memref<32x32xf16>
    tile.copy %out[%c0, %c0] [32, 32] else %zero to %c[%c0, %c0] [32, 32] : memref<32x32xf32> to memref<32x32xf32>
    tile.gemm %s[%c0, %c0], %s[%c0, %c0] depth(32) into %c : memref<32x32xf16>, memref<32x32xf16>, memref<32x32xf32>
    tile.scan %c along(0) : memref<32x32xf32> into %c : memref<32x32xf32> {
    ^bb0(%left: f32, %right: f32):
      %sum = arith.addf %left, %right : f32
      tile.yield %sum : f32
    }
    tile.copy %c[%c0, %c0] [32, 32] else %zero to %out[%c0, %c0] [32, 32] : memref<32x32xf32> to memref<32x32xf32>
  }
}

// argument: {"name": "a", "dtype": "f16", "storage": "a", "shape": [32, 32], "strides": [32, 1], "skew": 0, "is_pointer": false, "limit": 7}
// argument: {"name": "out", "dtype": "f32", "storage": "out", "shape": [32, 32], "strides": [32, 1], "skew": 0, "is_pointer": false, "limit": 7}

// numpy: out[:] = multiply(a, a, out, 2**24).cumsum(axis=0)
