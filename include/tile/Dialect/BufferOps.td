// A block's own memory.

#ifndef TILE_DIALECT_BUFFEROPS_TD
#define TILE_DIALECT_BUFFEROPS_TD

include "mlir/IR/EnumAttr.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/TileDialect.td"

def Tile_Space : I32EnumAttr<"Space", "where a block's buffer lives", [
    I32EnumAttrCase<"Fragment", 0, "fragment">, I32EnumAttrCase<"Shared", 1, "shared">,
    I32EnumAttrCase<"Local", 2, "local">]> {
  let cppNamespace = "::mlir::tilec";
}

def Tile_AllocOp : Tile_Op<"alloc"> {
  let summary = "A buffer of the block, not initialized";
  let description = [{
    A `fragment` is spread over the threads' registers, and a `shared` buffer is in shared memory.
    Both may be indexed in any way: where some thread needs an element of a fragment that another
    holds, the compiler passes it through shared memory.

    Each thread has the whole of a `local` buffer. One that is made in a `tile.parallel` belongs to
    the iteration. Any other is the block's, and parallel loops may only read it.

    `label` is what reports call the buffer. The compiler adds the other attributes: a fragment's
    `layout`, and a shared buffer's `swizzle` and its byte `offset` in the group's memory.

    ```mlir
    %x = tile.alloc fragment : memref<8x64xf16>
    ```
  }];
  let arguments = (ins Tile_Space:$space, OptionalAttr<StrAttr>:$label,
                       OptionalAttr<Tile_LayoutAttr>:$layout,
                       OptionalAttr<Tile_SharedLayoutAttr>:$swizzle,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$offset);
  let builders = [OpBuilder<(ins "::mlir::MemRefType":$type, "Space":$space,
                                 CArg<"::mlir::StringAttr", "nullptr">:$label), [{
    build($_builder, $_state, type, space, label, nullptr, nullptr, nullptr);
  }]>];
  let results = (outs Res<AnyStaticShapeMemRef, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    $space ($label^)? (`layout` `` $layout^)? (`swizzle` `` $swizzle^)? (`at` $offset^)? attr-dict
    `:` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_CopyOp : Tile_Op<"copy", [AttrSizedOperandSegments, Tile_ElementOf<"source", "fill">,
                                   AllElementTypesMatch<["source", "target"]>]> {
  let summary = "Moves a rectangle from one array or buffer to another";
  let description = [{
    Each side gives an origin and sizes. The sizes must agree once those of 1 are left out. What
    lies outside the source reads as the fill, and what would lie outside the target is dropped.
    The two rectangles may not overlap.

    ```mlir
    tile.copy %a[%row, %column] [1, 64] else %zero to %x[%c0] [64]
        : memref<?x?xf16> to memref<64xf16>
    ```
  }];
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$source, Variadic<Index>:$source_origin,
                       DenseI64ArrayAttr:$source_sizes, AnyType:$fill,
                       Arg<AnyMemRef, "", [MemWrite]>:$target, Variadic<Index>:$target_origin,
                       DenseI64ArrayAttr:$target_sizes);
  let assemblyFormat = [{
    $source `[` $source_origin `]` $source_sizes `else` $fill
    `to` $target `[` $target_origin `]` $target_sizes attr-dict `:` type($source) `to` type($target)
  }];
  let hasVerifier = 1;
}

#endif
