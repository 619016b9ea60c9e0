#ifndef TILE_DIALECT_ATOMICOPS_TD
#define TILE_DIALECT_ATOMICOPS_TD

include "mlir/IR/EnumAttr.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/TileDialect.td"

let cppNamespace = "::mlir::tilec" in {
def Tile_AtomicKind : I32EnumAttr<"AtomicKind", "what an atomic does", [
    I32EnumAttrCase<"Load", 0, "load">, I32EnumAttrCase<"Exchange", 1, "exchange">,
    I32EnumAttrCase<"CompareExchange", 2, "compare_exchange">, I32EnumAttrCase<"Add", 3, "add">,
    I32EnumAttrCase<"And", 4, "and">, I32EnumAttrCase<"Or", 5, "or">,
    I32EnumAttrCase<"Xor", 6, "xor">, I32EnumAttrCase<"Max", 7, "max">,
    I32EnumAttrCase<"Min", 8, "min">, I32EnumAttrCase<"UMax", 9, "umax">,
    I32EnumAttrCase<"UMin", 10, "umin">]>;

def Tile_MemoryOrder : I32EnumAttr<"MemoryOrder", "a memory order, as in C++", [
    I32EnumAttrCase<"Relaxed", 0, "relaxed">, I32EnumAttrCase<"Acquire", 1, "acquire">,
    I32EnumAttrCase<"Release", 2, "release">, I32EnumAttrCase<"AcqRel", 3, "acq_rel">,
    I32EnumAttrCase<"SeqCst", 4, "seq_cst">]>;

def Tile_MemoryScope : I32EnumAttr<"MemoryScope", "the threads that an atomic is atomic with", [
    I32EnumAttrCase<"Block", 0, "block">, I32EnumAttrCase<"Device", 1, "device">,
    I32EnumAttrCase<"System", 2, "system">]>;
}

def Tile_AtomicOp : Tile_Op<"atomic", [AttrSizedOperandSegments, Tile_MaskFits<"result">,
                                       OptionalTypesMatchWith<"the value has the result's type",
                                                              "result", "value", "$_self">,
                                       OptionalTypesMatchWith<"what is expected has the result's type",
                                                              "result", "expected", "$_self">,
                                       DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Updates an element, or each of a tile of them, in one step, and gives its old value";
  let description = [{
    The element is named by a pointer, or by indices into an array or a buffer. Where the mask is
    false or an index is outside, nothing happens and the result is zero. It happens once for each
    logical element, however many threads hold that.

    A `load` takes no value, and `compare_exchange` stores its value if the element has the bits that
    are expected. `max` and `min` are signed for integers, and for floats are `arith.maxnumf` and
    `arith.minnumf`. Outside a `tile.parallel`, the order covers all that the block does before and
    after.

    ```mlir
    %old = tile.atomic add relaxed device %counts[%bin : index] with %one : memref<?xi32> -> i32
    %held = tile.atomic compare_exchange acquire device %lock with %one if %zero
        : !tile.ptr<i32> -> i32
    ```
  }];
  let arguments = (ins Tile_AtomicKind:$kind, Tile_MemoryOrder:$order, Tile_MemoryScope:$scope,
                       AnyTypeOf<[AnyMemRef, Tile_ScalarOrTileOf<[Tile_PointerType]>]>:$memory,
                       Variadic<Tile_ScalarOrTileOf<[Index]>>:$indices, Optional<AnyType>:$value,
                       Optional<AnyType>:$expected, Optional<Tile_ScalarOrTileOf<[I1]>>:$mask);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $kind $order $scope $memory (`[` $indices^ `:` type($indices) `]`)? (`with` $value^)?
    (`if` $expected^)? (`where` $mask^)? attr-dict `:` type($memory) `->` type($result)
  }];
  let hasVerifier = 1;
}

#endif
