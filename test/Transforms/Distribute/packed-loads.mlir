// RUN: tile-opt %s --tile-vectorize --canonicalize --cse | FileCheck %s

// Four threads each take a byte of every word. `j % 2` is a constant, so the halves of a byte are
// shifted by constants, and they are converted as a pair.
// CHECK-LABEL: @bytes_of_words
// CHECK: %[[BYTES:.*]] = vector.load %{{.*}}[%{{.*}}, %c0] {alignment = 16 : i64} : memref<32x16xi8>, vector<16xi8>
// CHECK-NEXT: %[[WORDS:.*]] = vector.bitcast %[[BYTES]] : vector<16xi8> to vector<4xi32>
// CHECK-COUNT-4: arith.shrui %{{.*}}, %{{[0-9]+}} : i32
// CHECK-NOT: load
// CHECK-COUNT-4: arith.shrui %{{.*}}, %c4_i8 : i8
// CHECK-COUNT-4: arith.uitofp %{{.*}} : vector<2xi8> to vector<2xf16>
tile.kernel @bytes_of_words(%out: memref<32x32xf16>, %n: index) {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  tile.grid (%block) in (%n) threads(%c128) {
    tile.group (%group) in 1 of 128 threads {
      %codes = tile.alloc shared : memref<32x16xi8>
      tile.parallel (%i, %j) in (%c32, %c32)
          layout<register = [d1: 2 by 1, d1: 4 by 8], thread = [d1: 4 by 2, d0: 32 by 1]> {
        %column = arith.divui %j, %c2 : index
        %half = arith.remui %j, %c2 : index
        %bits = arith.muli %half, %c4 : index
        %shift = arith.index_cast %bits : index to i8
        %both = memref.load %codes[%i, %column] : memref<32x16xi8>
        %code = arith.shrui %both, %shift : i8
        %level = arith.uitofp %code : i8 to f16
        memref.store %level, %out[%i, %j] : memref<32x32xf16>
      }
    }
  }
}

// Here the threads want different words.
// CHECK-LABEL: @words_of_threads
// CHECK-NOT: vector.load
// CHECK-COUNT-4: memref.load
tile.kernel @words_of_threads(%out: memref<32x32xi8>, %n: index) {
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  tile.grid (%block) in (%n) threads(%c128) {
    tile.group (%group) in 1 of 128 threads {
      %codes = tile.alloc shared : memref<32x16xi8>
      tile.parallel (%i, %j) in (%c32, %c32)
          layout<register = [d1: 8 by 1], thread = [d1: 4 by 8, d0: 32 by 1]> {
        %column = arith.divui %j, %c2 : index
        %both = memref.load %codes[%i, %column] : memref<32x16xi8>
        memref.store %both, %out[%i, %j] : memref<32x32xi8>
      }
    }
  }
}
