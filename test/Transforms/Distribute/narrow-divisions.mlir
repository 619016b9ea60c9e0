// RUN: tile-opt %s --tile-narrow-divisions --tile-narrow-divisions | FileCheck %s

tile.kernel @divisions(%n: index) {
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %c128 = arith.constant 128 : index
  %far = arith.constant 34000000 : index
  tile.grid (%block) in (%c8) threads(%c128) {
    tile.group (%g) in 1 of 128 threads distributed {
      %t = tile.thread_id
      // CHECK: arith.divui %{{.*}} : i32
      // CHECK: arith.remui %{{.*}} : i32
      %line = arith.divui %t, %c7 : index
      %y = arith.remui %line, %c7 : index

      // A power of two, a dividend that may be too large or negative, an unknown divisor, and a
      // quotient that all threads share.
      // CHECK-COUNT-5: arith.divui %{{.*}} : index
      %shifted = arith.divui %t, %c8 : index
      %large = arith.muli %t, %far : index
      %wide = arith.divui %large, %c7 : index
      %before = arith.subi %t, %c8 : index
      %wrapped = arith.divui %before, %c7 : index
      %unknown = arith.divui %t, %n : index
      %shared = arith.divui %block, %c7 : index
    }
  }
}
