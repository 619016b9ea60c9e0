// RUN: tile-opt %s | tile-translate --tile-to-ptx --arch=sm_80 | FileCheck %s
// RUN: %if ptxas %{ tile-translate --tile-to-cubin %s -o %t %}

// Each copy has a scope for its names, and registers of the right widths.
// CHECK:      // begin inline asm
// CHECK-NEXT: {
// CHECK-NEXT: .reg .b32 t; brev.b32 t, [[X:%r[0-9]+]]; cvt.u16.u32 %rs{{[0-9]+}}, t; mul.wide.u32 %rd{{[0-9]+}}, t, [[X]];
// CHECK-NEXT: }
tile.kernel @reversed(%in: memref<1024xi32>, %low: memref<1024xi16>, %wide: memref<1024xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  tile.grid (%block) in (%c1) {
    %x = tile.read %in[%c0] else %zero : memref<1024xi32> -> tensor<1024xi32>
    %y:2 = tile.inline_ptx ".reg .b32 t; brev.b32 t, $2; cvt.u16.u32 $0, t; mul.wide.u32 $1, t, $2;" (%x)
        : (tensor<1024xi32>) -> (tensor<1024xi16>, tensor<1024xi64>)
    tile.write %y#0, %low[%c0] : tensor<1024xi16> -> memref<1024xi16>
    tile.write %y#1, %wide[%c0] : tensor<1024xi64> -> memref<1024xi64>
  }
}
