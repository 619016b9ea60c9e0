// RUN: tile-translate --tile-to-ptx --arch=sm_90a %s | FileCheck %s --check-prefixes=CHECK,NEW
// RUN: tile-translate --tile-to-ptx --arch=sm_75 %s | FileCheck %s --check-prefix=OLD
// RUN: %if ptxas %{ tile-translate --tile-to-cubin --arch=sm_75 %s -o %t %}

// OLD-NOT: tanh.approx
gpu.module @kernels {
  // CHECK-LABEL: .entry functions(
  // CHECK: mul.rn.f32 {{.*}}, 0f3FB8AA3B
  // CHECK: ex2.approx.f32
  // CHECK: ex2.approx.ftz.f32
  // CHECK: lg2.approx.f32
  // CHECK: mul.rn.f32 {{.*}}, 0f3F317218
  // CHECK: rsqrt.approx.f32
  // CHECK: sqrt.approx.f32
  // CHECK: sin.approx.f32
  // CHECK: cos.approx.f32
  // NEW: tanh.approx.f32
  // CHECK: sqrt.rn.f32
  // CHECK: div.rn.f32
  gpu.func @functions(%p: !tile.ptr<f32>, %x: f32) kernel {
    %0 = math.exp %x fastmath<afn> : f32
    %1 = math.exp2 %0 fastmath<afn> : f32
    %2 = math.log %1 fastmath<afn> : f32
    %3 = math.rsqrt %2 fastmath<afn> : f32
    %4 = math.sqrt %3 fastmath<afn> : f32
    %5 = math.sin %4 fastmath<afn> : f32
    %6 = math.cos %5 fastmath<afn> : f32
    %7 = math.tanh %6 fastmath<afn> : f32
    %8 = math.sqrt %7 : f32
    %9 = arith.divf %8, %x : f32
    tile.store %9, %p : f32 -> !tile.ptr<f32>
    gpu.return
  }

  // CHECK-LABEL: .entry shared_divisor(
  // CHECK: rcp.approx.ftz.f32
  // CHECK-NOT: rcp
  // CHECK-COUNT-5: mul.rn.f32
  // CHECK-NOT: {{rcp|mul|div}}.
  // CHECK: ret;
  gpu.func @shared_divisor(%p: !tile.ptr<f32>, %sum: f32) kernel {
    %x = tile.load %p : !tile.ptr<f32> -> vector<4xf32>
    %sums = vector.broadcast %sum : f32 to vector<4xf32>
    %y = arith.divf %x, %sums fastmath<afn, arcp> : vector<4xf32>
    tile.store %y, %p : vector<4xf32> -> !tile.ptr<f32>
    gpu.return
  }

  // An integer needs no scaling into the reciprocal's range.
  // CHECK-LABEL: .entry mean(
  // CHECK-NOT: selp
  // CHECK: rcp.approx.ftz.f32
  // CHECK-NOT: selp
  // CHECK: mul.rn.f32
  // CHECK-NOT: mul.
  // CHECK: ret;
  gpu.func @mean(%p: !tile.ptr<f32>, %sum: f32, %count: i32) kernel {
    %divisor = arith.sitofp %count : i32 to f32
    %mean = arith.divf %sum, %divisor fastmath<afn> : f32
    tile.store %mean, %p : f32 -> !tile.ptr<f32>
    gpu.return
  }

  // Only with `contract` is the argument of exp2 rounded once.
  // CHECK-LABEL: .entry powers(
  // CHECK: fma.rn.f32 %[[FUSED:.*]], %r{{.*}}, %r{{.*}}, %r
  // CHECK: ex2.approx.ftz.f32 {{.*}}, %[[FUSED]];
  // CHECK: sub.rn.f32 %[[ROUNDED:.*]], %r{{.*}}, %r
  // CHECK: ex2.approx.ftz.f32 {{.*}}, %[[ROUNDED]];
  gpu.func @powers(%p: !tile.ptr<f32>, %x: f32, %factor: f32, %peak: f32) kernel {
    %0 = arith.mulf %x, %factor : f32
    %1 = arith.subf %0, %peak : f32
    %2 = math.exp2 %1 fastmath<afn, contract> : f32
    %3 = arith.mulf %2, %factor : f32
    %4 = arith.subf %3, %peak : f32
    %5 = math.exp2 %4 fastmath<afn> : f32
    tile.store %5, %p : f32 -> !tile.ptr<f32>
    gpu.return
  }

  // What else a softmax does is an instruction an element, or less.
  // CHECK-LABEL: .entry exact(
  // CHECK: ld.global
  // CHECK-COUNT-2: cvt.f32.f16
  // CHECK-NOT: {{setp|selp}}
  // CHECK-COUNT-2: max.f32
  // CHECK-NOT: {{setp|selp}}
  // CHECK-COUNT-2: min.NaN.f32
  // CHECK-NOT: {{setp|selp}}
  // CHECK: cvt.rn.f16x2.f32
  gpu.func @exact(%p: !tile.ptr<f16>, %bound: f32) kernel {
    %halves = tile.load %p : !tile.ptr<f16> -> vector<2xf16>
    %bounds = vector.broadcast %bound : f32 to vector<2xf32>
    %0 = arith.extf %halves : vector<2xf16> to vector<2xf32>
    %1 = arith.maxnumf %0, %bounds : vector<2xf32>
    %2 = arith.minimumf %1, %0 : vector<2xf32>
    %3 = arith.truncf %2 : vector<2xf32> to vector<2xf16>
    tile.store %3, %p : vector<2xf16> -> !tile.ptr<f16>
    gpu.return
  }
}
