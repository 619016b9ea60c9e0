// From upstream dialects to `tile`.

#ifndef TILE_CONVERSION_TOTILEPASSES_TD
#define TILE_CONVERSION_TOTILEPASSES_TD

include "mlir/Pass/PassBase.td"

class ToTilePass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let options = [
    Option<"fuse", "fuse", "bool", "true",
           "Join neighbouring linalg ops that pass each other single elements">,
    ListOption<"productTile", "product-tile", "int64_t",
               "The rows, columns and depth of a product's tile, in place of the pass's choice">
  ];
  let dependentDialects = ["::mlir::tilec::TileDialect", "::mlir::scf::SCFDialect"];
}

def ConvertLinalgToTilePass : ToTilePass<"convert-linalg-to-tile"> {
  let summary = "Turn linalg ops on memrefs into kernels and launches";
  let description = [{
    Each run of fused ops becomes a `tile.kernel`, and a `tile.launch` takes its place. A
    `memref.copy` counts as a linalg op. What cannot be converted stays, with a remark.
    [Embedding](../embedding.md#from-linalg) has the rules.
  }];
}

def ConvertSCFToTilePass : ToTilePass<"convert-scf-to-tile"> {
  let summary = "Turn nests of scf.forall and scf.parallel into kernels and launches";
  let description = [{
    The outer loop becomes the grid, and the parallel loops and linalg ops in it become the work of
    a block. A loop with neither is cut into tiles. What cannot be converted stays, with a remark.
    [Embedding](../embedding.md#from-parallel-loops) has the rules.
  }];
}

#endif
