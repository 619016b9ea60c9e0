// What a block does.

#ifndef TILE_DIALECT_BLOCKOPS_TD
#define TILE_DIALECT_BLOCKOPS_TD

include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/TileDialect.td"

def Tile_ParallelOp : Tile_Op<"parallel", [RecursiveMemoryEffects,
                                           SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Independent iterations over an n-D range";
  let description = [{
    Runs its body once for each point of the range, in any order and interleaving, so no
    iteration may read what another writes. Extents may be run-time values; if one is zero or
    negative, nothing runs. A loop inside another runs within one iteration of the outer.

    The compiler adds the attributes: `tail` marks the masked copy of a loop that has been split,
    and `layout` says which thread runs which iteration.

    ```mlir
    tile.parallel (%i, %j) in (%rows, %c128) {
      ...
    }
    ```
  }];
  let arguments = (ins Variadic<Index>:$extents, UnitAttr:$tail,
                       OptionalAttr<Tile_LayoutAttr>:$layout);
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$extents)>];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasCanonicalizer = 1;
  let extraClassDeclaration = [{
    ::mlir::Block::BlockArgListType getIndices() { return getBody()->getArguments(); }
    /// The extents, with `ShapedType::kDynamic` for those known only at run time.
    ::llvm::SmallVector<int64_t> getShape();
    /// Whether a block's threads share this loop, as no other `tile.parallel` holds it.
    bool isBlockWide();
  }];
}

def Tile_GuardOp : Tile_Op<"guard", [RecursiveMemoryEffects, RecursivelySpeculatable,
                                     NoRegionArguments, SingleBlockImplicitTerminator<"YieldOp">,
                                     AllTypesMatch<["fills", "results"]>]> {
  let summary = "Runs its region where a condition holds, else yields fill values";
  let description = [{
    A guard holds no block-wide op, so the compiler may turn it into a predicate, or split the
    loop around it into a full body and a tail.

    ```mlir
    %x = tile.guard %inside else %zero : f16 {
      %loaded = memref.load %a[%i] : memref<?xf16>
      tile.yield %loaded : f16
    }
    ```
  }];
  let arguments = (ins I1:$condition, Variadic<AnyType>:$fills);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 1;
  let builders = [
    OpBuilder<(ins "::mlir::Value":$condition, "::mlir::ValueRange":$fills,
                   CArg<"::llvm::function_ref<::llvm::SmallVector<::mlir::Value>()>", "nullptr">:$buildBody)>
  ];
  let assemblyFormat = "$condition (`else` $fills^ `:` type($fills))? $region attr-dict";
  let hasRegionVerifier = 1;
  let hasCanonicalizer = 1;
}

def Tile_YieldOp : Tile_Op<"yield", [Pure, Terminator,
                                     ParentOneOf<["GridOp", "GroupOp", "GuardOp", "ParallelOp",
                                                  "ReduceOp", "ScanOp"]>]> {
  let summary = "Ends a region";
  let description = [{
    Gives the results of a `tile.guard` or of a combiner. With no values it is left out of the text.
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let hasVerifier = 1;
}

#endif
