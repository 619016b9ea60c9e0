// Matrix products, and the loops that feed them.

#ifndef TILE_DIALECT_GEMMOPS_TD
#define TILE_DIALECT_GEMMOPS_TD

include "mlir/IR/EnumAttr.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/TileDialect.td"

def Tile_MatrixUnit : I32EnumAttr<"MatrixUnit", "what computes a product", [
    I32EnumAttrCase<"Threads", 0, "threads">, I32EnumAttrCase<"Warps", 1, "warps">,
    I32EnumAttrCase<"Warpgroups", 2, "warpgroups">]> {
  let cppNamespace = "::mlir::tilec";
}

def Tile_DotOp : Tile_Op<"dot", [Pure, AllTypesMatch<["addend", "result"]>]> {
  let summary = "The product of two matrices, plus a third";
  let description = [{
    The tiles have two axes, or three if the first is a batch. Types are as for `tile.gemm`.

    ```mlir
    %c = tile.dot %a, %b, %zeros : tensor<64x32xf16>, tensor<32x16xf16> -> tensor<64x16xf32>
    ```
  }];
  let arguments = (ins Tile_Tile:$a, Tile_Tile:$b, Tile_Tile:$addend, UnitAttr:$tf32);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $a `,` $b `,` $addend (`tf32` $tf32^)? attr-dict `:` type($a) `,` type($b) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_GemmOp : Tile_Op<"gemm", [AttrSizedOperandSegments]> {
  let summary = "Adds the product of two matrices to a third";
  let description = [{
    `c` is a whole buffer of M x N. `a` and `b` are rectangles of M x `depth` and `depth` x N in the
    last two axes of buffers, or the other way round if `transposed`. Each starts at its origin, and
    what lies outside its buffer reads as zero. All three are fragments or shared buffers.

    | `a` and `b` | `c` |
    |---|---|
    | f16, or 8-bit floats | f16 or f32 |
    | bf16, f32 | f32 |
    | f64 | f64 |
    | i8, which is signed | i32 |

    The order and the rounding of the sums are not fixed. `tf32` lets f32 operands lose all but 10
    bits of their fractions.

    The compiler adds the rest. `on` names the unit that the buffers have been laid out for, and
    `narrow` says that its instructions are 16 bytes deep, not 32. An `async` product
    only starts, and owns its three buffers until a `tile.wait_gemms` covers it. One that `clears`
    takes `c` for zero. Both are for warpgroups.

    ```mlir
    tile.gemm %a[%c0, %c0], %b[%c0, %c0] transposed depth(32) into %c
        : memref<64x32xf16>, memref<16x32xf16>, memref<64x16xf32>
    ```
  }];
  let arguments = (ins Arg<AnyStaticShapeMemRef, "", [MemRead]>:$a, Variadic<Index>:$a_origin,
                       Arg<AnyStaticShapeMemRef, "", [MemRead]>:$b, Variadic<Index>:$b_origin,
                       Arg<AnyStaticShapeMemRef, "", [MemRead, MemWrite]>:$c,
                       UnitAttr:$transpose_a, UnitAttr:$transpose_b,
                       ConfinedAttr<I64Attr, [IntPositive]>:$depth, UnitAttr:$tf32,
                       OptionalAttr<Tile_MatrixUnit>:$unit, UnitAttr:$async, UnitAttr:$narrow,
                       UnitAttr:$clears);
  let assemblyFormat = [{
    $a `[` $a_origin `]` (`transposed` $transpose_a^)? `,`
    $b `[` $b_origin `]` (`transposed` $transpose_b^)? `depth` `(` $depth `)` `into` $c
    (`tf32` $tf32^)? (`on` $unit^)? (`narrow` $narrow^)? (`async` $async^)? (`clears` $clears^)?
    attr-dict `:` type($a) `,` type($b) `,` type($c)
  }];
  let hasVerifier = 1;
}

def Tile_WaitGemmsOp : Tile_Op<"wait_gemms"> {
  let summary = "Waits until at most so many of this thread's async products are unfinished";
  let description = [{
    Products finish in order. One may add to the accumulator of another that is unfinished. The
    operands are the accumulators that may be touched again afterwards. Other threads' products may
    still be reading shared memory, until a barrier follows their waits.

    ```mlir
    tile.wait_gemms 0 for %c : memref<64x16xf32>
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$pending,
                       Variadic<AnyStaticShapeMemRef>:$accumulators);
  let assemblyFormat = "$pending attr-dict (`for` $accumulators^ `:` type($accumulators))?";
}

def Tile_TakeTurnOp : Tile_Op<"take_turn"> {
  let summary = "Waits until the warpgroup before this one has passed the turn";
  let description = [{
    A group of several warpgroups that has a `tile.producer` starts its products in turns, so that
    one works on its results while the tensor cores serve another. The first warpgroup begins. No
    barrier may stand between this op and its `tile.pass_turn`, and neither orders any memory.
  }];
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

def Tile_PassTurnOp : Tile_Op<"pass_turn"> {
  let summary = "Lets the next warpgroup past its `tile.take_turn`";
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

def Tile_PipelinedOp : Tile_Op<"pipelined"> {
  let summary = "Says that the copies of the loop around it should run ahead";
  let description = [{
    Stands directly in an `scf.for`, which stays a plain serial loop for every other pass. No result
    depends on it. The number of stages is a hint that only the `exact` schedule is held to, and a
    loop that feeds a product is pipelined without one.

    ```mlir
    tile.pipelined 3
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntPositive]>:$stages);
  let assemblyFormat = "$stages attr-dict";
}

#endif
