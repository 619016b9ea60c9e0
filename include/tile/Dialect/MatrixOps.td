// What products are lowered to. Only the compiler writes these ops.

#ifndef TILE_DIALECT_MATRIXOPS_TD
#define TILE_DIALECT_MATRIXOPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/TileDialect.td"

def Tile_StoreFragmentOp : Tile_Op<"store_fragment", [AllElementTypesMatch<["source", "target"]>]> {
  let summary = "Fills a shared buffer with some columns of a fragment";
  let description = [{
    The fragment is laid out as an accumulator of the tensor cores, and the columns start at
    `column`. `matrices` allows `tile.store_matrices`.

    ```mlir
    tile.store_fragment %c from 64 to %slab matrices : memref<64x128xf16> to memref<64x64xf16>
    ```
  }];
  let arguments = (ins Arg<AnyStaticShapeMemRef, "", [MemRead]>:$source,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$column,
                       Arg<AnyStaticShapeMemRef, "", [MemWrite]>:$target, UnitAttr:$matrices);
  let assemblyFormat = [{
    $source `from` $column `to` $target (`matrices` $matrices^)? attr-dict
    `:` type($source) `to` type($target)
  }];
  let hasVerifier = 1;
}

def Tile_FenceStoresOp : Tile_Op<"fence_stores"> {
  let summary = "Lets products on warpgroups see this thread's stores to shared memory";
  let description = [{
    It stands between the stores and the barrier before the product.
  }];
  let assemblyFormat = "attr-dict";
}

def Tile_UniformOp : Tile_Op<"uniform", [NoMemoryEffect]> {
  let summary = "A small number that all threads of a warp agree on";
  let description = [{
    Gives its operand, in a form that the hardware can keep once for the warp.

    ```mlir
    %same = tile.uniform %warp
    ```
  }];
  let arguments = (ins Index:$value);
  let results = (outs Index:$result);
  let assemblyFormat = "$value attr-dict";
}

def Tile_LoadMatricesOp : Tile_Op<"load_matrices"> {
  let summary = "A warp loads 1, 2 or 4 matrices of 8 rows of 16 bytes from shared memory";
  let description = [{
    Lane `8m + r` names row `r` of matrix `m`. Lane `4r + w` gets word `w` of row `r` of each
    matrix, or of its transpose as 16-bit elements.

    ```mlir
    %words:2 = tile.load_matrices %a[%row, %column] transposed : memref<16x16xf16> -> i32, i32
    ```
  }];
  let arguments = (ins Arg<AnyStaticShapeMemRef, "", [MemRead]>:$buffer, Variadic<Index>:$indices,
                       UnitAttr:$transposed);
  let results = (outs Variadic<I32>:$words);
  let assemblyFormat = [{
    $buffer `[` $indices `]` (`transposed` $transposed^)? attr-dict
    `:` type($buffer) `->` type($words)
  }];
  let hasVerifier = 1;
}

def Tile_StoreMatricesOp : Tile_Op<"store_matrices", [AttrSizedOperandSegments]> {
  let summary = "The reverse of `tile.load_matrices`";
  let description = [{
    ```mlir
    tile.store_matrices %first, %second to %c[%row, %column] : memref<16x16xf16>
    ```
  }];
  let arguments = (ins Variadic<I32>:$words, Arg<AnyStaticShapeMemRef, "", [MemWrite]>:$buffer,
                       Variadic<Index>:$indices);
  let assemblyFormat = "$words `to` $buffer `[` $indices `]` attr-dict `:` type($buffer)";
  let hasVerifier = 1;
}

def Tile_MmaOp : Tile_Op<"mma", [AttrSizedOperandSegments, NoMemoryEffect]> {
  let summary = "One instruction of a product on warps";
  let description = [{
    The operands are this lane's words of `a` and `b`, and its elements of the sum. Four of those
    make a product of 16 x 8, and two make one of 8 x 8. Each word of `b` adds 16 bytes of depth, or
    4 elements of f64.

    ```mlir
    %d:4 = tile.mma f16 [%a0, %a1], f16 [%b0] plus [%c0, %c1, %c2, %c3]
        : (i32, i32, i32, f32, f32, f32, f32) -> (f32, f32, f32, f32)
    ```
  }];
  let arguments = (ins TypeAttr:$a_type, Variadic<AnyTypeOf<[I32, F64]>>:$a,
                       TypeAttr:$b_type, Variadic<AnyTypeOf<[I32, F64]>>:$b,
                       Variadic<AnyTypeOf<[F16, F32, F64, I32]>>:$c);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    $a_type ` ` `[` $a `]` `,` $b_type ` ` `[` $b `]` `plus` ` ` `[` $c `]` attr-dict
    `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Tile_DescribeMatrixOp : Tile_Op<"describe_matrix", [Pure]> {
  let summary = "Tells a warpgroup where an operand starts in shared memory";
  let description = [{
    The buffer's panels are `width` bytes wide, under the swizzle that goes with that, and `pitch`
    bytes apart. The element is the first of 16 bytes, in a row that is a multiple of 8.

    ```mlir
    %first = tile.describe_matrix %a[%row, %column] width 128 pitch 8192 : memref<64x64xf16>
    ```
  }];
  let arguments = (ins AnyStaticShapeMemRef:$buffer, Variadic<Index>:$indices, I64Attr:$width,
                       ConfinedAttr<I64Attr, [IntPositive]>:$pitch);
  let results = (outs I64:$result);
  let assemblyFormat = [{
    $buffer `[` $indices `]` `width` $width `pitch` $pitch attr-dict `:` type($buffer)
  }];
  let hasVerifier = 1;
}

def Tile_StartGemmOp : Tile_Op<"start_gemm", [AttrSizedOperandSegments]> {
  let summary = "A warpgroup's part of a product, which runs until a `tile.wait_gemms` covers it";
  let description = [{
    `b` describes the operand of each step of 32 bytes of depth. `a` has the same for each tile of
    64 rows in turn, or four words in place of each description. `sums` holds this thread's
    registers, tile by tile. An operand is `across` if its rows in memory do not run along the depth.
    If it `clears`, the sums start from zero.

    ```mlir
    tile.start_gemm f16 [%a0, %a1], f16 [%b0, %b1] across into %c : memref<64xf32> from i64, i64
    ```
  }];
  let arguments = (ins TypeAttr:$a_type, Variadic<AnyTypeOf<[I32, I64]>>:$a, UnitAttr:$a_across,
                       TypeAttr:$b_type, Variadic<I64>:$b, UnitAttr:$b_across,
                       MemRefRankOf<[F16, F32, I32], [1]>:$sums, UnitAttr:$clears);
  let assemblyFormat = [{
    $a_type ` ` `[` $a `]` (`across` $a_across^)? `,` $b_type ` ` `[` $b `]` (`across` $b_across^)?
    `into` $sums (`clears` $clears^)? attr-dict `:` type($sums) `from` type($a)
  }];
  let hasVerifier = 1;
}

#endif
