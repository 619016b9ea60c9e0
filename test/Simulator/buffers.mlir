// A shared buffer's label and extent reach its accesses in LLVM IR, and leave no trace in the PTX.

// RUN: tile-opt %s --tile-to-gpu="schedule=exact" > %t.mlir
// RUN: tile-translate --tile-to-llvmir %t.mlir | FileCheck %s
// RUN: tile-translate --tile-to-ptx %t.mlir > %t.ptx
// RUN: sed -i 's/{tile.buffer = "[^"]*"}//' %t.mlir
// RUN: tile-translate --tile-to-llvmir %t.mlir | not grep alias.scope
// RUN: tile-translate --tile-to-ptx %t.mlir | diff %t.ptx -

// CHECK: store {{.*}} ptr addrspace(3) {{.*}} !alias.scope ![[LIST:[0-9]+]]
// CHECK: load {{.*}} ptr addrspace(3) {{.*}} !alias.scope ![[LIST]]
// CHECK: ![[LIST]] = !{![[SCOPE:[0-9]+]]}
// CHECK: ![[SCOPE]] = {{.*}} !"id=0 offset=0 bytes=200 stride=208 threads=64 label=my row"}
tile.kernel @reverse(%a: memref<50xf32>) {
  %c1 = arith.constant 1 : index
  %c49 = arith.constant 49 : index
  %c50 = arith.constant 50 : index
  %c64 = arith.constant 64 : index
  tile.grid (%block) in (%c1) threads(%c64) {
    %row = tile.alloc shared "my row" : memref<50xf32>
    tile.parallel (%i) in (%c50) {
      %x = memref.load %a[%i] : memref<50xf32>
      memref.store %x, %row[%i] : memref<50xf32>
    }
    tile.parallel (%i) in (%c50) {
      %j = arith.subi %c49, %i : index
      %x = memref.load %row[%j] : memref<50xf32>
      memref.store %x, %a[%i] : memref<50xf32>
    }
  }
}
