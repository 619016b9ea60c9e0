// Assembly that a kernel's author wrote.

#ifndef TILE_DIALECT_INLINEPTXOPS_TD
#define TILE_DIALECT_INLINEPTXOPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/TileDialect.td"

def Tile_Registers : Variadic<Tile_ScalarOrTileOf<[I1, I16, I32, I64]>>;

def Tile_InlinePTXOp : Tile_Op<"inline_ptx", [Pure, Elementwise]> {
  let summary = "Computes each element with PTX instructions, on a GPU alone";
  let description = [{
    In the text, `$0`, `$1` and so on name the registers of the results and then of the operands.
    Each has its type's width, and an `i1` is a predicate.

    The compiler chooses which threads compute an element and how often, so the results must depend
    on the operands alone. The text may not branch, or use memory, special registers or other
    threads.

    ```mlir
    %high = tile.inline_ptx "mul.hi.u32 $0, $1, $1;" (%x) : (tensor<8xi32>) -> tensor<8xi32>
    ```
  }];
  let arguments = (ins StrAttr:$text, Tile_Registers:$inputs);
  let results = (outs Tile_Registers:$outputs);
  let assemblyFormat = "$text ` ` `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)";
  let hasVerifier = 1;
}

#endif
