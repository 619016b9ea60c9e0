// RUN: tile-opt %s --tile-plan --tile-place-operands --tile-place-operands --cse \
// RUN:   --remarks-filter=tile 2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=WHY < %t
// RUN: tile-opt %s --tile-specialize="facts=11111111111" --remarks-filter=tile 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WHOLE

// The weights are `b`, and their loop reads global memory. The product is transposed, each byte of
// codes is copied once, and the scales of 64 trips are loaded together.
// CHECK-LABEL: @second_operand
// CHECK: %[[X:.*]] = tile.alloc shared {{.*}} : memref<16x64xf16>
// CHECK: %[[W:.*]] = tile.alloc fragment "weights" layout<{{.*}}> : memref<64x64xf16>
// CHECK: %[[C:.*]] = tile.alloc fragment layout<{{.*}}> : memref<64x16xf32>
// CHECK: %[[SCALES:.*]] = tile.alloc shared "a copy of scales" : memref<64x72xf16>
// CHECK: scf.for %[[TRIP:.*]] = %c0 to %[[TRIPS:.*]] step
// CHECK:   %[[CODES:.*]] = tile.alloc shared "a copy of codes" swizzle<panel = 32, {{.*}} : memref<64x32xi8>
// CHECK:   tile.parallel {{.*}} in (%c64, %c32)
// CHECK:     memref.store %{{.*}}, %[[CODES]]
// CHECK:   %[[PLACE:.*]] = arith.remui %[[TRIP]], %c64
// CHECK:   scf.if
// CHECK:       %[[RUNS:.*]] = arith.cmpi slt, %{{.*}}, %[[TRIPS]]
// CHECK:       tile.guard %[[RUNS]]
// CHECK:       memref.store %{{.*}}, %[[SCALES]]
// CHECK:     tile.barrier
// CHECK:   tile.parallel (%[[K:.*]], %[[N:.*]]) in (%c64, %c64) layout<
// CHECK:     memref.load %[[CODES]][%[[N]],
// CHECK:     memref.load %[[SCALES]][%[[N]], %[[PLACE]]]
// CHECK:     memref.store %{{.*}}, %[[W]][%[[N]], %[[K]]]
// CHECK:   tile.gemm %[[W]][%c0, %c0], %[[X]][%c0, %c0] transposed depth(64) into %[[C]] on warpgroups
// WHY: a copy of scales is loaded for 64 trips at a time
// WHY: this product is transposed
// WHY: weights is unpacked in the registers that this product reads
// WHOLE: stages of 4096 bytes, which the copy engine fills
tile.kernel @second_operand(%x: memref<16x8192xf16>, %codes: memref<64x4096xi8> {tile.name = "codes"},
                            %scales: memref<64x128xf16> {tile.name = "scales"}, %trips: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  tile.grid (%block) in (%c1) {
    %inputs = tile.alloc shared : memref<16x64xf16>
    %weights = tile.alloc fragment "weights" : memref<64x64xf16>
    %c = tile.alloc fragment : memref<16x64xf32>
    scf.for %trip = %c0 to %trips step %c1 {
      %first = arith.muli %trip, %c64 : index
      tile.parallel (%m, %k) in (%c16, %c64) {
        %at = arith.addi %first, %k : index
        %v = memref.load %x[%m, %at] : memref<16x8192xf16>
        memref.store %v, %inputs[%m, %k] : memref<16x64xf16>
      }
      tile.parallel (%k, %n) in (%c64, %c64) {
        %at = arith.addi %first, %k : index
        %half = arith.floordivsi %at, %c2 : index
        %code = memref.load %codes[%n, %half] : memref<64x4096xi8>
        %level = arith.sitofp %code : i8 to f16
        %scale = memref.load %scales[%n, %trip] : memref<64x128xf16>
        %weight = arith.mulf %level, %scale : f16
        memref.store %weight, %weights[%k, %n] : memref<64x64xf16>
      }
      tile.gemm %inputs[%c0, %c0], %weights[%c0, %c0] depth(64) into %c
          : memref<16x64xf16>, memref<64x64xf16>, memref<16x64xf32>
    }
  }
}

// A short loop has its scales before it starts, but not those that it may write.
// CHECK-LABEL: @few_trips
// CHECK: tile.alloc shared "a copy of kept" : memref<64x16xf16>
// CHECK-NOT: a copy of
// CHECK: tile.barrier
// CHECK-NEXT: scf.for
// CHECK-NOT: a copy of
// CHECK: memref.load %arg1[
// CHECK: tile.gemm
tile.kernel @few_trips(%kept: memref<64x8xf16> {tile.name = "kept"},
                       %written: memref<64x8xf16> {tile.name = "written"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %apart = tile.unaliased %written : memref<64x8xf16>
  tile.require %apart, "apart"
  tile.grid (%block) in (%c1) {
    %codes = tile.alloc shared : memref<64x64xi8>
    %a = tile.alloc fragment : memref<64x64xf16>
    %b = tile.alloc shared : memref<64x16xf16>
    %c = tile.alloc fragment : memref<64x16xf32>
    scf.for %trip = %c0 to %c8 step %c1 {
      tile.parallel (%i, %k) in (%c64, %c64) {
        %code = memref.load %codes[%i, %k] : memref<64x64xi8>
        %level = arith.sitofp %code : i8 to f16
        %scale = memref.load %kept[%i, %trip] : memref<64x8xf16>
        %bias = memref.load %written[%i, %trip] : memref<64x8xf16>
        %weight = math.fma %level, %scale, %bias : f16
        memref.store %weight, %a[%i, %k] : memref<64x64xf16>
      }
      tile.gemm %a[%c0, %c0], %b[%c0, %c0] depth(64) into %c
          : memref<64x64xf16>, memref<64x16xf16>, memref<64x16xf32>
      %any = memref.load %b[%c0, %c0] : memref<64x16xf16>
      memref.store %any, %written[%c1, %c1] : memref<64x8xf16>
    }
  }
}

// Four warps cannot have whole rows of 32, so the operand goes through shared memory.
// CHECK-LABEL: @too_few_rows
// CHECK: tile.alloc shared "a" swizzle
tile.kernel @too_few_rows(%n: index) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  tile.grid (%block) in (%n) {
    %codes = tile.alloc shared : memref<32x32xi8>
    %a = tile.alloc fragment "a" : memref<32x32xf16>
    %b = tile.alloc shared : memref<32x32xf16>
    %c = tile.alloc fragment : memref<32x32xf32>
    tile.parallel (%i, %k) in (%c32, %c32) {
      %code = memref.load %codes[%i, %k] : memref<32x32xi8>
      %level = arith.sitofp %code : i8 to f16
      memref.store %level, %a[%i, %k] : memref<32x32xf16>
    }
    tile.gemm %a[%c0, %c0], %b[%c0, %c0] depth(32) into %c
        : memref<32x32xf16>, memref<32x32xf16>, memref<32x32xf32>
  }
}
