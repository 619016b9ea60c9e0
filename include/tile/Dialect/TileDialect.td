#ifndef TILE_DIALECT_TILEDIALECT_TD
#define TILE_DIALECT_TILEDIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::mlir::tilec";
  let summary = "Kernels written a block at a time, with no word on which thread does what";
  let description = [{
    Scalars use `arith` and `math`, control flow uses `scf`, and memory uses `memref`. This
    dialect adds only what they lack.

    Arguments of a `tile.kernel` or of a host function take two optional attributes:

    | Attribute | Meaning |
    |---|---|
    | `tile.name = "A"` | What messages call the argument. |
    | `tile.dtype = "uint8"` | The dtype that a launch must pass, where the signless type does not say: `bool` (for `i8`), `uint8`, `uint16`, `uint32` or `uint64`. |
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let hasRegionArgAttrVerify = 1;
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral kNameAttr = "tile.name";
    static constexpr ::llvm::StringLiteral kDTypeAttr = "tile.dtype";
  }];
}

class Tile_Op<string mnemonic, list<Trait> traits = []> : Op<Tile_Dialect, mnemonic, traits>;

def Tile_PointerType : TypeDef<Tile_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "pointer";
  let description = [{
    The address of an element in global memory, such as `!tile.ptr<f16>`. A pointer argument takes
    any array of that dtype, and what is derived from it may reach only the span of that array.
  }];
  let parameters = (ins "::mlir::Type":$pointee);
  let assemblyFormat = "`<` $pointee `>`";
  let genVerifyDecl = 1;
}

def Tile_Tile : StaticShapeTensorOf<[AnyType]>;

class Tile_ScalarOrTileOf<list<Type> types> : AnyTypeOf<types # [StaticShapeTensorOf<types>]>;

class Tile_MaskFits<string shaped> : OptionalTypesMatchWith<
    "the mask has the shape of the " # shaped, shaped, "mask", "::mlir::tilec::getMaskType($_self)">;

class Tile_ElementOf<string array, string scalar> : TypesMatchWith<
    "the " # scalar # " has the element type of the " # array, array, scalar,
    "::mlir::getElementTypeOrSelf($_self)">;

def Tile_LayoutAttr : AttrDef<Tile_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "Which thread holds which element of a tile, and in which register";
  let description = [{
    A register number and a thread number are each read as mixed-radix digits, lowest first.
    `d0: 128 by 8` is a digit of radix 128 whose every step moves 8 elements along axis 0.
    Coordinates past the tile's end are padding. Threads that differ only in a digit such as
    `copies: 4` hold the same elements, and threads past the last digit start again from the first.

    ```mlir
    #tile.layout<register = [d0: 8 by 1], thread = [d0: 128 by 8]>
    ```
  }];
  let parameters = (ins AttrParameter<"::tile::Layout", "", "const ::tile::Layout &">:$value);
  let hasCustomAssemblyFormat = 1;
}

def Tile_SharedLayoutAttr : AttrDef<Tile_Dialect, "SharedLayout"> {
  let mnemonic = "shared";
  let summary = "Where the elements of a buffer lie in shared memory";
  let description = [{
    The last two axes are cut into panels of `panel` columns, each row-major; 0 keeps rows whole.
    Then `bits` bits of each byte offset, from bit 4 up, are flipped by those `shift` places higher.

    ```mlir
    #tile.shared<panel = 64, bits = 3, shift = 3>
    ```
  }];
  let parameters = (ins "int64_t":$panel, "int":$bits, "int":$shift);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    ::tile::SharedLayout getValue() const { return {getPanel(), getBits(), getShift()}; }
  }];
}

#endif
