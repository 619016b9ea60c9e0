// RUN: tile-opt --tile-define-arithmetic %s -o %t
// RUN: FileCheck %s < %t
// RUN: tile-opt --tile-define-arithmetic %t | diff - %t

// CHECK-LABEL: @saturate(
// CHECK: %[[X:.*]] = arith.extf %{{.*}} : f16 to f32
// CHECK: arith.fptosi %[[X]] {tile.defined}
// CHECK: arith.cmpf oge, %[[X]]
// CHECK: arith.select %{{.*}}, %c127_i8
// CHECK: arith.cmpf olt, %[[X]]
// CHECK: arith.select %{{.*}}, %c-128_i8
// CHECK: arith.cmpf uno, %[[X]]
// CHECK: arith.select %{{.*}}, %c0_i8
func.func @saturate(%x: f16) -> i8 {
  %r = arith.fptosi %x : f16 to i8
  return %r : i8
}

// CHECK-LABEL: @double_rounds_once(
// CHECK: arith.truncf %{{.*}} : vector<4xf64> to vector<4xf32>
// CHECK: %[[BITS:.*]] = arith.ori
// CHECK: %[[ODD:.*]] = arith.bitcast %[[BITS]]
// CHECK: arith.truncf %[[ODD]] : vector<4xf32> to vector<4xbf16>
func.func @double_rounds_once(%x: vector<4xf64>) -> vector<4xbf16> {
  %r = arith.truncf %x : vector<4xf64> to vector<4xbf16>
  return %r : vector<4xbf16>
}

// CHECK-LABEL: @integer_rounds_once(
// CHECK: math.ctlz
// CHECK: %[[WIDE:.*]] = arith.sitofp %{{[0-9]+}} : i64 to f32
// CHECK: arith.truncf %[[WIDE]] : f32 to bf16
func.func @integer_rounds_once(%x: i64) -> bf16 {
  %r = arith.sitofp %x : i64 to bf16
  return %r : bf16
}

// f32 holds a difference of codes exactly.
// CHECK-LABEL: @small_integer(
// CHECK-NOT: math.ctlz
// CHECK: return
func.func @small_integer(%word: i32, %zero: i8) -> bf16 {
  %mask = arith.constant 15 : i32
  %code = arith.andi %word, %mask : i32
  %point = arith.extui %zero : i8 to i32
  %level = arith.subi %code, %point : i32
  %r = arith.sitofp %level : i32 to bf16
  return %r : bf16
}

// CHECK-LABEL: @integer_to_half(
// CHECK-NEXT: arith.uitofp %arg0 : i32 to f32
// CHECK-NEXT: arith.truncf
// CHECK-NEXT: return
func.func @integer_to_half(%x: i32) -> f16 {
  %r = arith.uitofp %x : i32 to f16
  return %r : f16
}

// CHECK-LABEL: @rounding_mode(
// CHECK: %[[NEAREST:.*]] = arith.truncf %arg0 : f32 to f16
// CHECK: %[[OVERSHOT:.*]] = arith.cmpf ogt
// CHECK: arith.select %[[OVERSHOT]], %{{.*}}, %[[NEAREST]]
func.func @rounding_mode(%x: f32) -> f16 {
  %r = arith.truncf %x toward_zero : f32 to f16
  return %r : f16
}

// CHECK-LABEL: @extrema(
// CHECK-NEXT: llvm.call_intrinsic "llvm.maximumnum"
// CHECK-NEXT: llvm.call_intrinsic "llvm.minimumnum"
// CHECK-NEXT: return
func.func @extrema(%a: f32, %b: f32) -> f32 {
  %p = arith.maxnumf %a, %b : f32
  %q = arith.minnumf %p, %b : f32
  return %q : f32
}

// CHECK-LABEL: @already_defined(
// CHECK-NEXT: arith.truncf
// CHECK-NEXT: arith.sitofp
// CHECK-NEXT: arith.maximumf
// CHECK-NEXT: arith.maxnumf
// CHECK-NEXT: arith.truncf
// CHECK-NEXT: return
func.func @already_defined(%x: f64, %n: i64) -> bf16 {
  %a = arith.truncf %x : f64 to f32
  %b = arith.sitofp %n : i64 to f32
  %p = arith.maximumf %a, %b : f32
  %q = arith.maxnumf %p, %b fastmath<nnan, nsz> : f32
  %r = arith.truncf %q : f32 to bf16
  return %r : bf16
}
