// RUN: tile-translate --tile-to-ptx %s \
// RUN:   | FileCheck %s --implicit-check-not="{{(ld|st)\.(v[0-9]|[bfsu][0-9])}}"
// RUN: %if ptxas %{ tile-translate --tile-to-cubin %s -o %t %}

// No access is generic, even through a pointer that was loaded and then carried by a loop.
// CHECK: .extern .shared .align 1024 .b8 [[SHARED:.*]][];
// CHECK: .entry follow(
// CHECK-NEXT: .param .u64
// CHECK-NEXT: .param .u64
// CHECK-NEXT: )
// CHECK-DAG: ld.global.b64
// CHECK-DAG: ld.global.v4.b32
// CHECK-DAG: st.shared.v4.b32
// CHECK-DAG: ld.shared.b32
// CHECK-DAG: st.global.b32
gpu.module @kernels {
  gpu.func @follow(%table: !tile.ptr<i64>, %n: index) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %thread = gpu.thread_id x
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %shared = memref.view %bytes[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<4xf32, #gpu.address_space<workgroup>>
    %address = tile.load %table : !tile.ptr<i64> -> i64
    %start = tile.cast_pointer %address : i64 to !tile.ptr<f32>
    %end = scf.for %i = %c0 to %n step %c1 iter_args(%p = %start) -> !tile.ptr<f32> {
      %x = tile.load %p : !tile.ptr<f32> -> vector<4xf32>
      vector.store %x, %shared[%c0] {alignment = 16} : memref<4xf32, #gpu.address_space<workgroup>>, vector<4xf32>
      gpu.barrier
      %y = memref.load %shared[%thread] : memref<4xf32, #gpu.address_space<workgroup>>
      tile.store %y, %p : f32 -> !tile.ptr<f32>
      %next = tile.offset %p, %c4 : !tile.ptr<f32>, index
      scf.yield %next : !tile.ptr<f32>
    }
    gpu.return
  }
}
