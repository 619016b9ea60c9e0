// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-lower-atomics | FileCheck %s

// The CPU has one scope.
// CHECK-LABEL: @on_cpu
// CHECK-COUNT-2: llvm.mul
// CHECK: %[[P:.*]] = llvm.getelementptr
// CHECK: llvm.atomicrmw umax %[[P]], %{{.*}} acq_rel {alignment = 2 : i64} : !llvm.ptr, i16
// CHECK: llvm.load %{{.*}} atomic acquire {alignment = 8 : i64} : !llvm.ptr -> i64
// CHECK: arith.bitcast %{{.*}} : i64 to f64
// CHECK: llvm.cmpxchg %{{.*}} release monotonic
// CHECK: scf.while
// CHECK: arith.minnumf
// CHECK: llvm.cmpxchg %{{.*}} seq_cst seq_cst
func.func @on_cpu(%a: memref<?x?xi16, strided<[?, ?], offset: ?>>, %i: index, %v: i16, %p: !tile.ptr<f64>) {
  %0 = tile.atomic umax acq_rel block %a[%i, %i : index, index] with %v : memref<?x?xi16, strided<[?, ?], offset: ?>> -> i16
  %1 = tile.atomic load acquire device %p : !tile.ptr<f64> -> f64
  %2 = tile.atomic compare_exchange release device %p with %1 if %1 : !tile.ptr<f64> -> f64
  %3 = tile.atomic min seq_cst system %p with %2 : !tile.ptr<f64> -> f64
  return
}

// -----

// CHECK-LABEL: @on_gpu
// CHECK: llvm.atomicrmw fadd %{{.*}} syncscope("block") monotonic {{.*}} : !llvm.ptr<3>, f32
// CHECK: llvm.atomicrmw xchg %{{.*}}, %{{[0-9]+}} release {{.*}} : !llvm.ptr<1>, i32
// CHECK: scf.if
// CHECK: llvm.atomicrmw umin %{{.*}} syncscope("device") acquire
// CHECK: else
// CHECK: llvm.atomicrmw max %{{.*}} syncscope("device") acquire
// CHECK: scf.if
// CHECK: scf.while
gpu.module @kernels {
  gpu.func @on_gpu(%shared: memref<4xf32, #gpu.address_space<workgroup>>, %i: index, %p: !tile.ptr<f32>, %v: f32) {
    %0 = tile.atomic add relaxed block %shared[%i : index] with %v : memref<4xf32, #gpu.address_space<workgroup>> -> f32
    %1 = tile.atomic exchange release system %p with %v : !tile.ptr<f32> -> f32
    %2 = tile.atomic max acquire device %p with %v : !tile.ptr<f32> -> f32
    gpu.return
  }
}

// -----

tile.kernel @too_early(%p: !tile.ptr<i32>, %n: index) {
  tile.grid (%block) in (%n) {
    // expected-error @+1 {{is lowered only once its kernel has become a function}}
    %0 = tile.atomic load relaxed device %p : !tile.ptr<i32> -> i32
  }
}

// -----

func.func @masked(%p: !tile.ptr<i32>, %live: i1) {
  // expected-error @+1 {{has a mask or a tile, which must become a guard or a loop first}}
  %0 = tile.atomic load relaxed device %p where %live : !tile.ptr<i32> -> i32
  return
}

// -----

gpu.module @kernels {
  gpu.func @private() {
    %own = memref.alloca() : memref<i32>
    // expected-error @+1 {{cannot update a thread's own memory}}
    %0 = tile.atomic load relaxed device %own : memref<i32> -> i32
    gpu.return
  }
}
