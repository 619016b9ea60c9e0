// RUN: tile-opt %s --split-input-file --convert-tile-loops-to-llvm | FileCheck %s --implicit-check-not=unrealized_conversion_cast --implicit-check-not="{loop_annotation"

// Each argument is loaded through its pointer in `params`, and a bool is a byte.
// CHECK-LABEL: llvm.func @arguments(
// CHECK-SAME: %[[PARAMS:.*]]: !llvm.ptr, %{{.*}}: i64, %{{.*}}: i64)
// CHECK: %[[SLOT:.*]] = llvm.getelementptr %[[PARAMS]][3]
// CHECK-NEXT: %[[ADDRESS:.*]] = llvm.load %[[SLOT]] : !llvm.ptr -> !llvm.ptr
// CHECK-NEXT: %[[BYTE:.*]] = llvm.load %[[ADDRESS]] : !llvm.ptr -> i8
// CHECK: %[[FLAG:.*]] = llvm.icmp "ne" %[[BYTE]]
// CHECK: llvm.zext %[[FLAG]] : i1 to i8
func.func @arguments(%out: memref<i1>, %flag: i1, %first: index, %end: index) attributes {tile.blocks} {
  memref.store %flag, %out[] : memref<i1>
  return
}

// -----

// CHECK: #[[GROUP:.*]] = #llvm.access_group
// CHECK: #[[PARALLEL:.*]] = #llvm.loop_annotation<parallelAccesses = #[[GROUP]]>
// CHECK-LABEL: llvm.func @independent
// CHECK: llvm.load {{.*}} {access_groups = [#[[GROUP]]]} : !llvm.ptr -> f32
// CHECK: llvm.store {{.*}} {access_groups = [#[[GROUP]]]}
// CHECK: llvm.br {{.*}} {loop_annotation = #[[PARALLEL]]}
func.func @independent(%a: memref<?xf32>, %b: memref<?xf32>, %first: index, %end: index) attributes {tile.blocks} {
  %c1 = arith.constant 1 : index
  scf.for %i = %first to %end step %c1 {
    %x = memref.load %a[%i] : memref<?xf32>
    memref.store %x, %b[%i] : memref<?xf32>
  } {tile.independent}
  return
}

// -----

// The load may read what its own iteration has stored, so LLVM must keep checking the order.
// CHECK-LABEL: llvm.func @reads_back
func.func @reads_back(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>, %x: f32, %first: index, %end: index) attributes {tile.blocks} {
  %c1 = arith.constant 1 : index
  scf.for %i = %first to %end step %c1 {
    memref.store %x, %a[%i] : memref<?xf32>
    %y = memref.load %b[%i] : memref<?xf32>
    memref.store %y, %c[%i] : memref<?xf32>
  } {tile.independent}
  return
}

// -----

// CHECK-LABEL: llvm.func @raw
// CHECK: llvm.br {{.*}} {loop_annotation
func.func @raw(%a: !llvm.ptr, %b: !llvm.ptr, %c: !llvm.ptr, %first: i64, %end: i64) attributes {tile.blocks} {
  %c1 = arith.constant 1 : i64
  scf.for %i = %first to %end step %c1 : i64 {
    %p = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %q = llvm.getelementptr %b[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %r = llvm.getelementptr %c[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %x = llvm.load %p : !llvm.ptr -> f32
    llvm.store %x, %q : f32, !llvm.ptr
    llvm.store %x, %r : f32, !llvm.ptr
  } {tile.independent}
  return
}

// -----

// Neither two stores that may be to one array, nor any other effect, may be regrouped.
// CHECK-LABEL: llvm.func @ordered
llvm.func @report(i64)
func.func @ordered(%a: !llvm.ptr, %x: f32, %first: i64, %end: i64) attributes {tile.blocks} {
  %c1 = arith.constant 1 : i64
  scf.for %i = %first to %end step %c1 : i64 {
    %p = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %q = llvm.inttoptr %i : i64 to !llvm.ptr
    llvm.store %x, %p : f32, !llvm.ptr
    llvm.store %x, %q : f32, !llvm.ptr
  } {tile.independent}
  scf.for %i = %first to %end step %c1 : i64 {
    llvm.call @report(%i) : (i64) -> ()
  } {tile.independent}
  return
}

// -----

// CHECK: #[[NEVER:.*]] = #llvm.loop_unroll<disable = true>
// CHECK-DAG: #[[ROWS:.*]] = #llvm.loop_annotation<unroll = #[[NEVER]]>
// CHECK-DAG: #[[COLUMNS:.*]] = #llvm.loop_annotation<parallelAccesses
// CHECK-LABEL: llvm.func @nest
// CHECK: llvm.br {{.*}} {loop_annotation = #[[COLUMNS]]}
// CHECK: llvm.br {{.*}} {loop_annotation = #[[ROWS]]}
func.func @nest(%a: memref<?x?xf32>, %x: f32, %first: index, %end: index) attributes {tile.blocks} {
  %c1 = arith.constant 1 : index
  scf.for %i = %first to %end step %c1 {
    scf.for %j = %first to %end step %c1 {
      memref.store %x, %a[%i, %j] : memref<?x?xf32>
    } {tile.independent}
  }
  return
}

// -----

// In a parallel loop, LLVM would merge these loads into one that is not atomic.
// CHECK-LABEL: llvm.func @atomic_load
func.func @atomic_load(%a: !llvm.ptr, %b: memref<?xi32>, %first: index, %end: index) attributes {tile.blocks} {
  %c1 = arith.constant 1 : index
  scf.for %i = %first to %end step %c1 {
    %x = llvm.load %a atomic monotonic {alignment = 4 : i64} : !llvm.ptr -> i32
    memref.store %x, %b[%i] : memref<?xi32>
  } {tile.independent}
  return
}
