// Pairs of small integers become 16-bit floats with no instruction that converts.
// RUN: tile-translate %s --tile-to-ptx --arch=sm_90a -o %t.ptx
// RUN: FileCheck %s --implicit-check-not=cvt.rn < %t.ptx
// RUN: %if ptxas %{ ptxas -arch=sm_90a %t.ptx -o %t.cubin %}

gpu.module @kernels {
  // The halves of a byte go under the exponents of 1024 and 64, and the zero point joins those.
  // CHECK-LABEL: .entry halves(
  // CHECK: prmt.b32 %[[BYTES:r[0-9]+]], %{{.*}}, 1409311744,
  // CHECK-NEXT: and.b32 %[[CODES:r[0-9]+]], %[[BYTES]],
  // CHECK: sub.rn.f16x2 %[[LEVELS:r[0-9]+]], %[[CODES]],
  // CHECK: st.global.b32 {{.*}}, %[[LEVELS]];
  gpu.func @halves(%out: memref<2xf16>, %byte: i8, %zero: i8) kernel {
    %c0 = arith.constant 0 : index
    %shifts = arith.constant dense<[0, 4]> : vector<2xi8>
    %mask = arith.constant dense<15> : vector<2xi8>
    %both = vector.broadcast %byte : i8 to vector<2xi8>
    %shifted = arith.shrui %both, %shifts : vector<2xi8>
    %codes = arith.andi %shifted, %mask : vector<2xi8>
    %floats = arith.uitofp %codes : vector<2xi8> to vector<2xf16>
    %point = arith.uitofp %zero : i8 to f16
    %points = vector.broadcast %point : f16 to vector<2xf16>
    %levels = arith.subf %floats, %points : vector<2xf16>
    vector.store %levels, %out[%c0] {alignment = 4} : memref<2xf16>, vector<2xf16>
    gpu.return
  }

  // A byte does not fit the fraction of a bf16, so it is the difference of two floats.
  // CHECK-LABEL: .entry bytes(
  // CHECK: prmt.b32
  // CHECK-COUNT-2: lop3.b32
  // CHECK: sub.rn.bf16x2
  gpu.func @bytes(%out: memref<2xbf16>, %in: memref<2xi8>) kernel {
    %c0 = arith.constant 0 : index
    %codes = vector.load %in[%c0] {alignment = 2} : memref<2xi8>, vector<2xi8>
    %floats = arith.sitofp %codes : vector<2xi8> to vector<2xbf16>
    vector.store %floats, %out[%c0] {alignment = 4} : memref<2xbf16>, vector<2xbf16>
    gpu.return
  }

  // CHECK-LABEL: .entry too_wide(
  // CHECK-COUNT-2: cvt.rn.{{f16|f32}}.s16
  gpu.func @too_wide(%out: memref<2xf16>, %in: memref<2xi16>) kernel {
    %c0 = arith.constant 0 : index
    %codes = vector.load %in[%c0] {alignment = 4} : memref<2xi16>, vector<2xi16>
    %floats = arith.sitofp %codes : vector<2xi16> to vector<2xf16>
    vector.store %floats, %out[%c0] {alignment = 4} : memref<2xf16>, vector<2xf16>
    gpu.return
  }
}
