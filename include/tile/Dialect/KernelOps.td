// A kernel, and all that its launch evaluates.

#ifndef TILE_DIALECT_KERNELOPS_TD
#define TILE_DIALECT_KERNELOPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/TileDialect.td"

def Tile_KernelOp : Tile_Op<"kernel", [FunctionOpInterface, IsolatedFromAbove,
                                       HasParent<"::mlir::ModuleOp">]> {
  let summary = "A function that runs as a grid of blocks";
  let description = [{
    The arguments are scalars, pointers and memrefs. A memref with no layout is dense and row-major;
    one with a `strided` layout takes any non-negative strides that match it. Arguments may alias.
    An access outside a memref's extents is masked: a load gives zero and a store is dropped.

    The body is a *prologue* that ends in a `tile.grid`. The launch evaluates the prologue on the
    host, so it reads no memory, and what reaches the grid or a condition is integer arithmetic on
    arguments, extents, strides and parameters. Blocks may use its values too.

    `index` arithmetic is exact: it must not overflow 64 bits. Other integers wrap.

    ```mlir
    tile.kernel @zero(%out: memref<?xf32>) {
      %c0 = arith.constant 0 : index
      %n = memref.dim %out, %c0 : memref<?xf32>
      tile.grid (%block) in (%n) {
        %zero = arith.constant 0.0 : f32
        memref.store %zero, %out[%block] : memref<?xf32>
      }
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs);
  let regions = (region SizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    GridOp getGrid();
    ::llvm::ArrayRef<::mlir::Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ::llvm::ArrayRef<::mlir::Type> getResultTypes() { return getFunctionType().getResults(); }
    ::mlir::Region *getCallableRegion() { return &getBody(); }
  }];
}

def Tile_ParamOp : Tile_Op<"param", [Pure, HasParent<"KernelOp">]> {
  let summary = "A named compile-time parameter";
  let description = [{
    Specialization replaces it by the value given for its name, or else by its default.

    ```mlir
    %block_n = tile.param "BLOCK_N" = 1024 : index
    %scale = tile.param "SCALE" : f32
    ```
  }];
  let arguments = (ins StrAttr:$param_name, OptionalAttr<TypedAttrInterface>:$default_value);
  let results = (outs AnyTypeOf<[Index, AnySignlessInteger, AnyFloat]>:$result);
  let assemblyFormat = "$param_name `` custom<DefaultAndType>($default_value, type($result)) attr-dict";
  let hasVerifier = 1;
}

def Tile_GridOp : Tile_Op<"grid", [Terminator, HasParent<"KernelOp">, AttrSizedOperandSegments,
                                   RecursiveMemoryEffects,
                                   SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "The blocks of a kernel";
  let description = [{
    Runs its body once for each block of a grid of one to three axes, in any order. If an extent
    is zero or negative, nothing runs. `threads` is a hint, 128 if absent, that must be constant
    once parameters are bound; only the `exact` schedule is held to it.

    A block's ops take effect in program order, and an op outside any `tile.parallel` takes effect
    once a block.

    ```mlir
    tile.grid (%x, %y) in (%columns, %rows) threads(%c256) {
      ...
    }
    ```
  }];
  let arguments = (ins Variadic<Index>:$extents, Optional<Index>:$threads);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    custom<GridBody>($extents, $threads, $region) attr-dict
  }];
  let hasVerifier = 1;
}

def Tile_LaunchOp : Tile_Op<"launch", [DeclareOpInterfaceMethods<SymbolUserOpInterface>,
                                       MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Runs a kernel from a host function";
  let description = [{
    Launches take effect in order. They lower to a launch plan or to `gpu.launch_func`.

    ```mlir
    tile.launch @vector_add(%a, %b, %c) : memref<?xf16>, memref<?xf16>, memref<?xf16>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyType>:$arguments);
  let assemblyFormat = "$kernel `(` $arguments `)` attr-dict (`:` type($arguments)^)?";
  let hasVerifier = 1;
}

def Tile_RequireOp : Tile_Op<"require"> {
  let summary = "A condition that the launch checks";
  let description = [{
    Stands in a kernel's prologue or in a host function. If the condition is false, nothing is
    launched, and the error is the message with each `{}` replaced by the next value. In a kernel,
    the compiler relies on the condition.

    ```mlir
    tile.require %same, "a has {} elements but b has {}"(%n, %m)
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<Index>:$values);
  let assemblyFormat = "$condition `,` $message (`(` $values^ `)`)? attr-dict";
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def Tile_ExpectOp : Tile_Op<"expect", [HasParent<"KernelOp">]> {
  let summary = "A fact that would make the code faster, and that a launch can test";
  let description = [{
    A launch plan evaluates the expectations and picks the variant that was compiled for the
    answers, in which each true one has become a `tile.require`. Those left unanswered are tested
    by the kernel itself, along with its tails, unless they are `launch_only`. They never change a
    result.

    ```mlir
    tile.expect %aligned, "a is 16-byte aligned"
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$description, UnitAttr:$launch_only);
  let assemblyFormat = "$condition `,` $description (`launch_only` $launch_only^)? attr-dict";
}

def Tile_UnaliasedOp : Tile_Op<"unaliased", [Pure, HasParent<"KernelOp">]> {
  let summary = "Whether no other argument's array overlaps this one's";
  let description = [{
    Only a launch can evaluate it, so only `tile.expect` and `tile.require` may use it.

    ```mlir
    %alone = tile.unaliased %out : memref<?xf16>
    ```
  }];
  let arguments = (ins AnyTypeOf<[AnyMemRef, Tile_PointerType]>:$argument);
  let results = (outs I1:$result);
  let assemblyFormat = "$argument attr-dict `:` type($argument)";
  let hasVerifier = 1;
}

#endif
