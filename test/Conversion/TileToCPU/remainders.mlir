// RUN: sed s/EXTENT/47/ %s | tile-opt --convert-tile-loops-to-llvm | FileCheck %s
// RUN: sed s/EXTENT/43/ %s | tile-opt --convert-tile-loops-to-llvm | FileCheck %s --check-prefix=WHOLE
// RUN: sed 's/EXTENT/47/; s/llvm.call @tile.math.exp.f32(%%x).*/arith.negf %%x : f32/' %s \
// RUN:   | tile-opt --convert-tile-loops-to-llvm | FileCheck %s --check-prefix=WHOLE

// The last 7 of 47 elements take one vector with a mask. That does not pay for 3, or with no math
// function.

// CHECK: #[[MASKS:.*]] = #llvm.loop_vectorize<predicateEnable = true>
// CHECK: #[[MASKED:.*]] = #llvm.loop_annotation<vectorize = #[[MASKS]]
// CHECK-DAG: %[[END:.*]] = llvm.mlir.constant(47 : index)
// CHECK-DAG: %[[SPLIT:.*]] = llvm.mlir.constant(40 : index)
// CHECK: llvm.icmp "slt" %{{.*}}, %[[SPLIT]]
// CHECK: llvm.call @tile.math.exp.f32
// CHECK: llvm.br ^{{.*}}(%[[SPLIT]] : i64)
// CHECK: llvm.icmp "slt" %{{.*}}, %[[END]]
// CHECK: llvm.call @tile.math.exp.f32
// CHECK: llvm.br {{.*}} {loop_annotation = #[[MASKED]]}

// WHOLE-NOT: predicateEnable
// WHOLE: llvm.store
// WHOLE-NOT: llvm.store
llvm.func @tile.math.exp.f32(f32) -> f32

func.func @row(%a: memref<?xf32>, %first: index, %end: index) attributes {tile.blocks} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %extent = arith.constant EXTENT : index
  scf.for %i = %c0 to %extent step %c1 {
    %x = memref.load %a[%i] : memref<?xf32>
    %y = llvm.call @tile.math.exp.f32(%x) : (f32) -> f32
    memref.store %y, %a[%i] : memref<?xf32>
  } {tile.independent}
  return
}
