// Shapes that LLVM's NVPTX back end or ptxas compiles wrongly must not reach them.
// RUN: tile-translate %s --tile-to-ptx --arch=sm_90a -o %t.ptx
// RUN: FileCheck %s --implicit-check-not='{{[su]16x2}}' --implicit-check-not=mul.wide.s < %t.ptx
// RUN: %if ptxas %{ ptxas -arch=sm_90a %t.ptx -o %t.cubin %}

gpu.module @kernels {
  // A PTX shift sees 32 bits of its count, so the test of all 64 must stay.
  // CHECK-LABEL: .entry shift(
  // CHECK-DAG: setp.{{lt|gt}}.u64
  // CHECK-DAG: shl.b64
  // CHECK: selp.b64
  // CHECK: st.global.b64
  gpu.func @shift(%out: memref<i64>, %x: i64, %count: i64) kernel {
    %r = arith.shli %x, %count : i64
    memref.store %r, %out[] : memref<i64>
    gpu.return
  }

  // CHECK-LABEL: .entry shift_vector(
  // CHECK-COUNT-2: setp.{{lt|gt}}.u64
  gpu.func @shift_vector(%a: memref<2xi64>, %counts: memref<2xi64>) kernel {
    %c0 = arith.constant 0 : index
    %x = vector.load %a[%c0] {alignment = 16} : memref<2xi64>, vector<2xi64>
    %count = vector.load %counts[%c0] {alignment = 16} : memref<2xi64>, vector<2xi64>
    %r = arith.shrui %x, %count : vector<2xi64>
    vector.store %r, %a[%c0] {alignment = 16} : memref<2xi64>, vector<2xi64>
    gpu.return
  }

  // CHECK-LABEL: .entry own_guard(
  // CHECK-DAG: setp.{{lt|gt}}.u64
  // CHECK-DAG: shl.b32
  // CHECK: selp.b32
  gpu.func @own_guard(%out: memref<i32>, %x: i32, %count: i64) kernel {
    %width = arith.constant 32 : i64
    %zero = arith.constant 0 : i32
    %fits = arith.cmpi ult, %count, %width : i64
    %narrow = arith.trunci %count : i64 to i32
    %shifted = llvm.shl %x, %narrow : i32
    %r = arith.select %fits, %shifted, %zero : i32
    memref.store %r, %out[] : memref<i32>
    gpu.return
  }

  // As a signed product by 2^31, -1 would give +2^31.
  // CHECK-LABEL: .entry shift_into_sign(
  // CHECK: shl.b32
  gpu.func @shift_into_sign(%out: memref<i64>, %x: i32) kernel {
    %c31 = arith.constant 31 : i32
    %shifted = arith.shli %x, %c31 overflow<nsw> : i32
    %r = arith.extsi %shifted : i32 to i64
    memref.store %r, %out[] : memref<i64>
    gpu.return
  }

  // ptxas can drop the constant of a packed add, such as the step to the next float.
  // CHECK-LABEL: .entry round_away(
  // CHECK-COUNT-2: add.s16 %{{.*}}, 1;
  gpu.func @round_away(%a: memref<2xf32>, %out: memref<2xbf16>) kernel {
    %c0 = arith.constant 0 : index
    %x = vector.load %a[%c0] {alignment = 8} : memref<2xf32>, vector<2xf32>
    %r = arith.truncf %x to_nearest_away : vector<2xf32> to vector<2xbf16>
    vector.store %r, %out[%c0] {alignment = 4} : memref<2xbf16>, vector<2xbf16>
    gpu.return
  }

  // ptxas can lose a negation where it joins two maxima. Those of magnitudes need none.
  // CHECK-LABEL: .entry negated_maxima(
  // CHECK-COUNT-2: abs.s32
  // CHECK: neg.s32 [[NEGATED:%r[0-9]+]],
  // CHECK: xor.b32 [[HIDDEN:%r[0-9]+]], [[NEGATED]], zero;
  // CHECK: max.s32 {{.*}}[[HIDDEN]]
  gpu.func @negated_maxima(%a: memref<2xi32>, %out: memref<i32>, %y: i32) kernel {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0 : i32
    %x = vector.load %a[%c0] {alignment = 8} : memref<2xi32>, vector<2xi32>
    %magnitudes = math.absi %x : vector<2xi32>
    %largest = vector.reduction <maxsi>, %magnitudes : vector<2xi32> into i32
    %negated = arith.subi %zero, %y : i32
    %r = arith.maxsi %largest, %negated : i32
    memref.store %r, %out[] : memref<i32>
    gpu.return
  }

  // CHECK-LABEL: .entry narrow_integers(
  // CHECK-DAG: add.s16
  // CHECK-DAG: max.s16
  gpu.func @narrow_integers(%a: memref<8xi16>, %bytes: memref<2xi8>, %sum: memref<i16>) kernel {
    %c0 = arith.constant 0 : index
    %ones = arith.constant dense<1> : vector<8xi16>
    %x = vector.load %a[%c0] {alignment = 16} : memref<8xi16>, vector<8xi16>
    %next = arith.addi %x, %ones : vector<8xi16>
    %larger = arith.maxsi %x, %next : vector<8xi16>
    %r = math.absi %larger : vector<8xi16>
    vector.store %r, %a[%c0] {alignment = 16} : memref<8xi16>, vector<8xi16>
    %total = vector.reduction <add>, %x : vector<8xi16> into i16
    %least = vector.reduction <minui>, %x, %total : vector<8xi16> into i16
    memref.store %least, %sum[] : memref<i16>

    %threes = arith.constant dense<3> : vector<2xi8>
    %y = vector.load %bytes[%c0] {alignment = 2} : memref<2xi8>, vector<2xi8>
    %s = arith.addi %y, %threes : vector<2xi8>
    vector.store %s, %bytes[%c0] {alignment = 2} : memref<2xi8>, vector<2xi8>
    gpu.return
  }
}
