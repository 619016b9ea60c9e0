// Ops that combine the elements of a tile. Each takes tiles and gives tiles, or takes buffers and
// fills buffers.

#ifndef TILE_DIALECT_COLLECTIVEOPS_TD
#define TILE_DIALECT_COLLECTIVEOPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/TileDialect.td"

class Tile_CollectiveOp<string mnemonic, dag ownArguments, string ownFormat>
    : Tile_Op<mnemonic, [AttrSizedOperandSegments, SingleBlock,
                         DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let arguments = !con((ins Variadic<AnyTypeOf<[Tile_Tile, AnyStaticShapeMemRef]>>:$sources,
                            Variadic<AnyStaticShapeMemRef>:$targets,
                            Variadic<AnyStaticShapeMemRef>:$scratch),
                       ownArguments);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = "$sources" # ownFormat # [{
    `:` type($sources) (`into` $targets^ `:` type($targets))?
    (`through` $scratch^ `:` type($scratch))? (`->` type($results)^)? $combiner attr-dict
  }];
  let hasRegionVerifier = 1;
}

def Tile_ReduceOp : Tile_CollectiveOp<"reduce",
                                      (ins DenseI64ArrayAttr:$axes, UnitAttr:$commutative),
                                      " `over` $axes (`commutative` $commutative^)? "> {
  let summary = "Combines the elements along some axes";
  let description = [{
    The sources have one shape. The combiner takes an element of each source and then another of
    each, gives one of each, and may hold only arithmetic and branches. It must be associative.
    Elements are regrouped, but keep their row-major order unless the op is marked `commutative`.
    No initial value is needed, and each element counts once.

    The results lack the axes, which are listed in rising order; with none left they are scalars.
    Buffers are reduced `into` other buffers of that shape, give or take axes of extent 1. The
    compiler adds the shared memory that the threads go `through`.

    ```mlir
    %sums = tile.reduce %x over [1] commutative : tensor<8x64xf32> -> tensor<8xf32> {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      tile.yield %sum : f32
    }
    ```
  }];
}

def Tile_ScanOp : Tile_CollectiveOp<"scan", (ins I64Attr:$axis, UnitAttr:$reverse),
                                    " `along` `(` $axis `)` (`reverse` $reverse^)? "> {
  let summary = "Combines each element with all before it along an axis";
  let description = [{
    The combiner is as for `tile.reduce`, and its first operands are always the ones that the scan
    met first. A `reverse` scan starts from the end. A buffer may be scanned into itself.

    ```mlir
    tile.scan %x along(0) : memref<200xi32> into %x : memref<200xi32> {
    ^bb0(%a: i32, %b: i32):
      %sum = arith.addi %a, %b : i32
      tile.yield %sum : i32
    }
    ```
  }];
}

#endif
