// RUN: tile-translate --tile-to-ptx --arch=sm_75 %s | FileCheck %s --check-prefixes=CHECK,OLD
// RUN: tile-translate --tile-to-ptx --arch=sm_90a %s | FileCheck %s --check-prefixes=CHECK,NEW
// RUN: %if ptxas %{ tile-translate --tile-to-cubin --arch=sm_75 %s -o %t %}
// RUN: %if ptxas %{ tile-translate --tile-to-cubin --arch=sm_90a %s -o %t %}

gpu.module @kernels {
  // CHECK-LABEL: .entry orders(
  // CHECK: red.relaxed.gpu.global.add.u32 [
  // CHECK: red.release.sys.global.max.s32 [
  // CHECK: atom.acquire.cta.global.min.u32
  // CHECK: atom.relaxed.gpu.global.exch.b32
  // CHECK: atom.relaxed.gpu.global.xor.b32 [[OLD:%r[0-9]+]],
  // CHECK: fence.sc.gpu
  // CHECK: atom.acq_rel.gpu.global.and.b32 {{.*}}, [[OLD]];
  // CHECK: atom.acq_rel.sys.global.cas.b32
  // CHECK: ld.acquire.gpu.global.b32
  // CHECK: red.relaxed.cta.shared.or.b32 [
  gpu.func @orders(%p: !tile.ptr<i32>, %v: i32, %i: index) kernel {
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %shared = memref.view %bytes[%i][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<4xi32, #gpu.address_space<workgroup>>
    %0 = tile.atomic add relaxed device %p with %v : !tile.ptr<i32> -> i32
    %1 = tile.atomic max release system %p with %v : !tile.ptr<i32> -> i32
    %2 = tile.atomic umin acquire block %p with %v : !tile.ptr<i32> -> i32
    %3 = tile.atomic exchange relaxed device %p with %v : !tile.ptr<i32> -> i32
    %4 = tile.atomic xor relaxed device %p with %v : !tile.ptr<i32> -> i32
    %5 = tile.atomic and seq_cst device %p with %4 : !tile.ptr<i32> -> i32
    %6 = tile.atomic compare_exchange acq_rel system %p with %v if %5 : !tile.ptr<i32> -> i32
    %7 = tile.atomic load acquire device %p : !tile.ptr<i32> -> i32
    %8 = tile.atomic or relaxed block %shared[%i : index] with %7 : memref<4xi32, #gpu.address_space<workgroup>> -> i32
    gpu.return
  }

  // CHECK-LABEL: .entry floats(
  // CHECK: red.relaxed.gpu.global.add.noftz.f16 [
  // OLD: atom.relaxed.gpu.global.cas.b16
  // NEW: red.relaxed.gpu.global.add.noftz.bf16 [
  // CHECK: red.relaxed.gpu.global.add.f32 [
  // CHECK: red.relaxed.gpu.global.add.f64 [
  // CHECK-DAG: atom.relaxed.gpu.global.max.s64
  // CHECK-DAG: atom.relaxed.gpu.global.min.u64
  gpu.func @floats(%ph: !tile.ptr<f16>, %h: f16, %pb: !tile.ptr<bf16>, %b: bf16, %pf: !tile.ptr<f32>, %f: f32, %pd: !tile.ptr<f64>, %d: f64) kernel {
    %0 = tile.atomic add relaxed device %ph with %h : !tile.ptr<f16> -> f16
    %1 = tile.atomic add relaxed device %pb with %b : !tile.ptr<bf16> -> bf16
    %2 = tile.atomic add relaxed device %pf with %f : !tile.ptr<f32> -> f32
    %3 = tile.atomic add relaxed device %pd with %d : !tile.ptr<f64> -> f64
    %4 = tile.atomic max relaxed device %pd with %d : !tile.ptr<f64> -> f64
    gpu.return
  }

  // Two bytes are swapped alone. One byte needs its word, and fences for its order.
  // CHECK-LABEL: .entry narrow(
  // CHECK: ld.relaxed.sys.global.b16
  // CHECK: atom.acq_rel.sys.global.cas.b16
  // CHECK-DAG: fence.acq_rel.gpu
  // CHECK-DAG: atom.relaxed.gpu.global.cas.b32
  // CHECK-DAG: fence.acq_rel.gpu
  gpu.func @narrow(%ps: !tile.ptr<i16>, %s: i16, %pc: !tile.ptr<i8>, %c: i8) kernel {
    %0 = tile.atomic add acq_rel system %ps with %s : !tile.ptr<i16> -> i16
    %1 = tile.atomic or acq_rel device %pc with %c : !tile.ptr<i8> -> i8
    gpu.return
  }
}
