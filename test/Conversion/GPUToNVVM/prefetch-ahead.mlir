// RUN: tile-opt %s --convert-tile-kernels-to-nvvm=arch=sm_90a | FileCheck %s --implicit-check-not=nvvm.prefetch
// RUN: tile-opt %s --convert-tile-kernels-to-nvvm=arch=sm_89 | FileCheck %s --check-prefix=OTHER --implicit-check-not=nvvm.prefetch
// RUN: tile-opt %s --convert-tile-kernels-to-nvvm=arch=sm_120 | FileCheck %s --check-prefix=OTHER --implicit-check-not=nvvm.prefetch

// Each kernel starts with a store, so that no load is prefetched ahead of the launch's wait.

// OTHER: llvm.func @reduces_a_row
gpu.module @kernels {
  // Blocks load 4 KiB, so the one 8 MiB ahead is 2048 later. It must exist and pass the mask.
  // CHECK-LABEL: llvm.func @reduces_a_row
  // CHECK: llvm.load {{.*}} -> vector<4xf32>
  // CHECK: %[[DISTANCE:.*]] = llvm.mlir.constant(2048 : index)
  // CHECK-NEXT: %[[LATER:.*]] = llvm.add %{{.*}}, %[[DISTANCE]]
  // CHECK-NEXT: nvvm.read.ptx.sreg.nctaid.x
  // CHECK: %[[EXISTS:.*]] = llvm.icmp "ult" %[[LATER]]
  // CHECK-NEXT: %[[INSIDE:.*]] = llvm.icmp "slt" %[[LATER]]
  // CHECK-NEXT: %[[RUNS:.*]] = llvm.and %[[EXISTS]], %[[INSIDE]]
  // CHECK: llvm.cond_br %[[RUNS]]
  // CHECK: llvm.mul %[[LATER]]
  // CHECK: nvvm.prefetch level = L2, %{{.*}} : !llvm.ptr<1>
  // CHECK: nvvm.shfl.sync
  gpu.func @reduces_a_row(%x: memref<?x1024xf32>, %out: memref<f32>, %rows: index) kernel
      attributes {known_block_size = array<i32: 256, 1, 1>} {
    %c4 = arith.constant 4 : index
    %all = arith.constant -1 : i32
    %one = arith.constant 1 : i32
    %last = arith.constant 31 : i32
    %zero = arith.constant 0.0 : f32
    %zeros = arith.constant dense<0.0> : vector<4xf32>
    memref.store %zero, %out[] : memref<f32>
    %row = gpu.block_id x
    %thread = gpu.thread_id x
    %column = arith.muli %thread, %c4 : index
    %inside = arith.cmpi slt, %row, %rows : index
    %run = scf.if %inside -> vector<4xf32> {
      %loaded = vector.load %x[%row, %column] : memref<?x1024xf32>, vector<4xf32>
      scf.yield %loaded : vector<4xf32>
    } else {
      scf.yield %zeros : vector<4xf32>
    }
    %own = vector.extract %run[0] : f32 from vector<4xf32>
    %other = nvvm.shfl.sync bfly %all, %own, %one, %last : f32 -> f32
    gpu.barrier
    memref.store %other, %out[] : memref<f32>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @has_no_barrier
  gpu.func @has_no_barrier(%x: memref<?x1024xf32>, %out: memref<f32>) kernel
      attributes {known_block_size = array<i32: 256, 1, 1>} {
    %c0 = arith.constant 0 : index
    %all = arith.constant -1 : i32
    %one = arith.constant 1 : i32
    %zero = arith.constant 0.0 : f32
    memref.store %zero, %out[] : memref<f32>
    %row = gpu.block_id x
    %run = vector.load %x[%row, %c0] : memref<?x1024xf32>, vector<4xf32>
    %own = vector.extract %run[0] : f32 from vector<4xf32>
    %other = nvvm.shfl.sync bfly %all, %own, %one, %one : f32 -> f32
    memref.store %other, %out[] : memref<f32>
    gpu.return
  }

  // Neither a row that all blocks share, nor one whose number must be loaded.
  // CHECK-LABEL: llvm.func @has_no_row_to_predict
  gpu.func @has_no_row_to_predict(%x: memref<?x1024xf32>, %out: memref<f32>, %rows: memref<?xindex>) kernel
      attributes {known_block_size = array<i32: 256, 1, 1>} {
    %c0 = arith.constant 0 : index
    %all = arith.constant -1 : i32
    %one = arith.constant 1 : i32
    %zero = arith.constant 0.0 : f32
    memref.store %zero, %out[] : memref<f32>
    %block = gpu.block_id x
    %row = memref.load %rows[%block] : memref<?xindex>
    %run = vector.load %x[%row, %c0] : memref<?x1024xf32>, vector<4xf32>
    %weights = vector.load %x[%c0, %c0] : memref<?x1024xf32>, vector<4xf32>
    %weighted = arith.mulf %run, %weights : vector<4xf32>
    %own = vector.extract %weighted[0] : f32 from vector<4xf32>
    %other = nvvm.shfl.sync bfly %all, %own, %one, %one : f32 -> f32
    gpu.barrier
    memref.store %other, %out[] : memref<f32>
    gpu.return
  }
}
