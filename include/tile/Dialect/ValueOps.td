// The value form: tiles as `tensor` values. `arith` and `math` ops apply to them elementwise, and
// `scf` ops carry them. `tile-values-to-buffers` removes it all.

#ifndef TILE_DIALECT_VALUEOPS_TD
#define TILE_DIALECT_VALUEOPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/TileDialect.td"

def Tile_IotaOp : Tile_Op<"iota", [Pure]> {
  let summary = "The tile 0, 1, 2, ...";
  let description = [{
    ```mlir
    %lanes = tile.iota : tensor<128xi32>
    ```
  }];
  let results = (outs StaticShapeTensorOf<[I8, I16, I32, I64, Index]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tile_BroadcastOp : Tile_Op<"broadcast", [Pure, SameOperandsAndResultElementType]> {
  let summary = "Repeats a scalar, or a tile along its missing and unit axes";
  let description = [{
    Shapes are matched from their last axes, as in NumPy.

    ```mlir
    %rows = tile.broadcast %row : tensor<64xf32> to tensor<8x64xf32>
    ```
  }];
  let arguments = (ins AnyType:$source);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
  let hasVerifier = 1;
}

def Tile_ReshapeOp : Tile_Op<"reshape", [Pure, SameOperandsAndResultElementType]> {
  let summary = "The same elements, in row-major order, under another shape";
  let description = [{
    A tile of one element may be reshaped to a scalar.

    ```mlir
    %column = tile.reshape %lanes : tensor<8xi32> to tensor<8x1xi32>
    ```
  }];
  let arguments = (ins Tile_Tile:$source);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
  let hasVerifier = 1;
}

def Tile_PermuteOp : Tile_Op<"permute", [Pure, SameOperandsAndResultElementType]> {
  let summary = "Reorders a tile's axes";
  let description = [{
    Axis `k` of the result is axis `order[k]` of the source.

    ```mlir
    %transposed = tile.permute %x [1, 0] : tensor<8x64xf32> to tensor<64x8xf32>
    ```
  }];
  let arguments = (ins Tile_Tile:$source, DenseI64ArrayAttr:$order);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$source $order attr-dict `:` type($source) `to` type($result)";
  let hasVerifier = 1;
}

def Tile_TakeOp : Tile_Op<"take", [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Picks the elements of a tile that tiles of indices name";
  let description = [{
    There is one tile of `index` for each axis of the source, each in the result's shape. An element
    outside the source is zero. Slices, splits, joins and assignments are all made of this.

    ```mlir
    %picked = tile.take %x[%rows, %columns : tensor<4xindex>, tensor<4xindex>]
        : tensor<8x64xf32> -> tensor<4xf32>
    ```
  }];
  let arguments = (ins Tile_Tile:$source, Variadic<StaticShapeTensorOf<[Index]>>:$indices);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $source `[` $indices `:` type($indices) `]` attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_ReadOp : Tile_Op<"read", [Tile_ElementOf<"array", "fill">,
                                   AllElementTypesMatch<["array", "result"]>,
                                   AllRanksMatch<["array", "result"]>]> {
  let summary = "Loads a rectangle of an array as a tile";
  let description = [{
    The origin counts elements. What lies outside the array reads as the fill.

    ```mlir
    %x = tile.read %a[%row, %column] else %zero : memref<?x?xf16> -> tensor<8x64xf16>
    ```
  }];
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$array, Variadic<Index>:$origin,
                       AnyType:$fill);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $array `[` $origin `]` `else` $fill attr-dict `:` type($array) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_WriteOp : Tile_Op<"write", [AllElementTypesMatch<["array", "value"]>,
                                     AllRanksMatch<["array", "value"]>]> {
  let summary = "Stores a tile to a rectangle of an array";
  let description = [{
    What would lie outside the array is dropped.

    ```mlir
    tile.write %x, %a[%row, %column] : tensor<8x64xf16> -> memref<?x?xf16>
    ```
  }];
  let arguments = (ins Tile_Tile:$value, Arg<AnyMemRef, "", [MemWrite]>:$array,
                       Variadic<Index>:$origin);
  let assemblyFormat = [{
    $value `,` $array `[` $origin `]` attr-dict `:` type($value) `->` type($array)
  }];
  let hasVerifier = 1;
}

def Tile_GatherOp : Tile_Op<"gather", [AllTypesMatch<["fill", "result"]>, Tile_MaskFits<"result">,
                                       AllElementTypesMatch<["array", "result"]>]> {
  let summary = "Loads the elements of an array that tiles of indices name";
  let description = [{
    There is one tile of `index` for each axis. An element that is masked, or outside the array on
    any axis, is taken from the fill.

    ```mlir
    %x = tile.gather %a[%rows : tensor<64xindex>] where %live else %zeros
        : memref<?xf16> -> tensor<64xf16>
    ```
  }];
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$array,
                       Variadic<StaticShapeTensorOf<[Index]>>:$indices,
                       StaticShapeTensorOf<[I1]>:$mask, Tile_Tile:$fill);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $array `[` ($indices^ `:` type($indices))? `]` `where` $mask `else` $fill attr-dict
    `:` type($array) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_ScatterOp : Tile_Op<"scatter", [Tile_MaskFits<"value">,
                                         AllElementTypesMatch<["array", "value"]>]> {
  let summary = "Stores a tile to the elements of an array that tiles of indices name";
  let description = [{
    An element that is masked or outside the array is dropped. Of several values for one place,
    any one stays.

    ```mlir
    tile.scatter %x, %a[%rows : tensor<64xindex>] where %live : tensor<64xf16> -> memref<?xf16>
    ```
  }];
  let arguments = (ins Tile_Tile:$value, Arg<AnyMemRef, "", [MemWrite]>:$array,
                       Variadic<StaticShapeTensorOf<[Index]>>:$indices,
                       StaticShapeTensorOf<[I1]>:$mask);
  let assemblyFormat = [{
    $value `,` $array `[` ($indices^ `:` type($indices))? `]` `where` $mask attr-dict
    `:` type($value) `->` type($array)
  }];
  let hasVerifier = 1;
}

#endif
