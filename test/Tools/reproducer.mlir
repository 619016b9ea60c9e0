// RUN: rm -rf %t && mkdir %t
// RUN: env TMPDIR=%t not tile-run %s --entry=unlowered --params=N=2 --size=2 2>&1 | FileCheck %s --check-prefixes=FAULT,ADVICE
// RUN: not tile-opt --run-reproducer %t/tilec-fault-*.mlir 2>&1 | FileCheck %s --check-prefix=FAULT
// RUN: rm %t/*
// RUN: env TMPDIR=%t not tile-run %s --entry=unlowered --params=N=2 --size=2 --target=sim:sm_80 2>&1 | FileCheck %s --check-prefixes=FAULT,ADVICE
// RUN: not tile-opt --run-reproducer %t/tilec-fault-*.mlir 2>&1 | FileCheck %s --check-prefix=FAULT
// RUN: rm %t/*
// RUN: env TMPDIR=%t not tile-translate %s --tile-to-ptx --params=N=2 2>&1 | FileCheck %s --check-prefixes=FAULT,ADVICE
// RUN: not tile-opt --run-reproducer %t/tilec-fault-*.mlir 2>&1 | FileCheck %s --check-prefix=FAULT

// FAULT: reproducer.mlir:[[#@LINE+6]]:10: error: failed to legalize operation 'arith.scaling_truncf'
// ADVICE: note: this is a fault of tilec. To replay it, run tile-opt --run-reproducer on {{.*}}tilec-fault-
tile.kernel @unlowered(%a: memref<?xf32>, %h: memref<?xf16>) {
  %n = tile.param "N" : index
  tile.grid (%b) in (%n) {
    %x = memref.load %a[%b] : memref<?xf32>
    %y = arith.scaling_truncf %x, %x : f32, f32 to f16
    memref.store %y, %h[%b] : memref<?xf16>
  }
}

// A user's own mistake leaves no file.
// RUN: rm %t/* && env TMPDIR=%t not tile-run %s --entry=too_large --target=sim:sm_80 2>&1 | FileCheck %s --check-prefix=OWN
// RUN: ls %t | count 0
// OWN: bytes of shared memory
tile.kernel @too_large(%a: memref<1xf32>) {
  %c0 = arith.constant 0 : index
  %n = tile.param "M" = 1 : index
  tile.grid (%b) in (%n) {
    %all = tile.alloc shared : memref<50000xf32>
    %x = memref.load %all[%b] : memref<50000xf32>
    memref.store %x, %a[%c0] : memref<1xf32>
  }
}
