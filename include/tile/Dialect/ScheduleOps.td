// The physical schedule. Only the compiler writes these ops.

#ifndef TILE_DIALECT_SCHEDULEOPS_TD
#define TILE_DIALECT_SCHEDULEOPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/TileDialect.td"

// It declares no effects, so that a kernel which turns out to do nothing keeps its schedule.
def Tile_GroupOp : Tile_Op<"group", [HasParent<"GridOp">,
                                     SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Divides a physical block's threads into groups that each run the region";
  let description = [{
    Group `g` is the `size` threads from `g * size` on. Every `tile.parallel`, layout and barrier
    inside is relative to its group. A kernel that has this op is *planned*: its grid and thread
    count are the physical ones. `distributed` says that the region is already each thread's own
    code, not the group's. `mergeable` says that the grid is still the logical one, and that blocks
    may be renumbered and merged.

    ```mlir
    tile.group (%g) in 4 of 32 threads {
      ...
    }
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntPositive]>:$count,
                       ConfinedAttr<I64Attr, [IntPositive]>:$size, UnitAttr:$distributed,
                       UnitAttr:$mergeable);
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "int64_t":$count, "int64_t":$size)>];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::BlockArgument getIndex() { return getBody()->getArgument(0); }
    int64_t getThreads() { return static_cast<int64_t>(getSize()); }
    /// The size of the aligned sets of threads that can shuffle values.
    int64_t getLanes();
  }];
}

def Tile_ThreadIdOp : Tile_Op<"thread_id", [Pure]> {
  let summary = "This thread's index in its group";
  let description = [{
    Appears once a group's region has been distributed over its threads.
  }];
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

def Tile_ShuffleOp : Tile_Op<"shuffle", [AllTypesMatch<["value", "result"]>]> {
  let summary = "The value of the thread whose index differs from this one's in some bits";
  let description = [{
    All threads of a distributed group run it together. `flip` is below the largest power of two
    that divides both the group's size and a warp's.

    ```mlir
    %other = tile.shuffle %mine xor 16 : f32
    ```
  }];
  let arguments = (ins AnyTypeOf<[Index, AnySignlessInteger, AnyFloat]>:$value,
                       ConfinedAttr<I64Attr, [IntPositive]>:$flip);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value `xor` $flip attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def Tile_RotateOp : Tile_Op<"rotate", [Pure]> {
  let summary = "An index moved back by a few places, and round to the end if it falls below zero";
  let description = [{
    Gives `(index - skew) mod extent`, for an index below the extent and a skew below `width`. A
    loop that uses it runs the same iterations in another order, in which each thread's run of
    `width` starts on an aligned address.

    ```mlir
    %column = tile.rotate %j by %skew below 8 in 4096
    ```
  }];
  let arguments = (ins Index:$index, Index:$skew, ConfinedAttr<I64Attr, [IntPositive]>:$width,
                       ConfinedAttr<I64Attr, [IntPositive]>:$extent);
  let results = (outs Index:$result);
  let assemblyFormat = "$index `by` $skew `below` $width `in` $extent attr-dict";
  let hasVerifier = 1;
}

def Tile_BarrierOp : Tile_Op<"barrier"> {
  let summary = "Waits for all threads of the group, and orders their memory accesses";
  let description = [{
    The compiler places barriers to keep the program order of a block's ops.
  }];
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

#endif
