#ifndef TILE_TRANSFORMS_PASSES_TD
#define TILE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class TilePass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def BindParamsPass : TilePass<"tile-bind-params"> {
  let summary = "Replace each tile.param by its value";
  let description = [{
    A parameter takes the value given for its name, or else its default. It is an error to leave
    one unbound, to name one that no kernel has, or to give a value that its type cannot hold.
  }];
  let options = [ListOption<"params", "params", "std::string", "Values, each as NAME=VALUE">];
}

def ValuesToBuffersPass : TilePass<"tile-values-to-buffers"> {
  let summary = "Turn tiles that are values into parallel loops over buffers";
  let description = [{
    Loads and tiles that cross control flow get a fragment. Any other tile, masks among them, is
    recomputed at each coordinate where it is used. Masks become guards. A tile that a loop only
    advances by a uniform step is carried as a scalar. Prints and assertions learn their block.
  }];
}

def ExpandCopiesPass : TilePass<"tile-expand-copies"> {
  let summary = "Lower each tile.copy to a parallel loop";
}

def ExpandCollectivesPass : TilePass<"tile-expand-collectives"> {
  let summary = "Lower each tile.reduce and tile.scan to plain loops";
  let description = [{
    This is the CPU's lowering, which needs no threads. A reduction combines its elements as a tree,
    so that its rounding error grows as the GPU's does.
  }];
}

def ExpandGemmsPass : TilePass<"tile-expand-gemms"> {
  let summary = "Lower each tile.gemm to plain loops and plain products";
  let description = [{
    This is the CPU's lowering, which needs no threads. Loops widen and turn the operands. A product
    of f32 then stays, on whole matrices, for the math library. Marks of pipelining are dropped.
  }];
}

def FuseLoopsPass : TilePass<"tile-fuse-loops"> {
  let summary = "Join parallel loops, and remove the buffers between them";
  let description = [{
    Two loops of one shape are joined if no iteration of one touches what another iteration of the
    other writes, as when both walk an array by the same addresses to update it in place. A loop
    that fills a buffer for a broadcast is redone where it is read.
  }];
}

def AskFactsPass : TilePass<"tile-ask-facts"> {
  let summary = "List the launch-time facts that would let accesses be wide";
  let description = [{
    Adds a `tile.expect` for each fact that a contiguous access needs and that is not proved: an
    aligned base, a unit stride, or a stride, extent or scalar that is a multiple of the vector.
    The length of a 1-D array is never asked for, so one variant serves all lengths. A kernel with
    several loops also asks whether each array that it writes overlaps no other. Kernels that
    are planned or already have expectations are left alone.
  }];
}

def BindFactsPass : TilePass<"tile-bind-facts"> {
  let summary = "Answer the expectations with what a launch found";
  let description = [{
    `facts` has a `1` or a `0` for each `tile.expect` of the module, in order. A true one becomes
    a `tile.require`, and a false one is removed. Without `facts`, they all stay.
  }];
  let options = [Option<"facts", "facts", "std::string", "", "A 1 or 0 for each tile.expect">];
}

def FuseBlocksPass : TilePass<"tile-fuse-blocks"> {
  let summary = "Make one wide product of those of two neighbouring blocks";
  let description = [{
    Doubles the columns of a pipelined product of 128 x 128 and halves the grid, if each block's
    columns carry on from the last one's. It needs `auto`, warpgroups, and the fact that the smaller
    grid still fills the GPU.
  }];
  let options = [
    Option<"arch", "arch", "std::string", "\"sm_90a\"", "The GPU architecture">,
    Option<"schedule", "schedule", "std::string", "\"auto\"", "auto or exact">,
  ];
}

def TrimTilesPass : TilePass<"tile-trim-tiles"> {
  let summary = "Cut off the end of a tile that is known to be masked";
  let description = [{
    Where the facts prove that the last part of an axis only ever holds a fill value, the loops and
    fragments on that axis shrink. What the fill contributes to a reduction is computed once.
  }];
}

def SplitTransposesPass : TilePass<"tile-split-transposes"> {
  let summary = "Give a load its own loop if it runs along another axis than the stores";
  let description = [{
    Each loop can then follow its own memory, and the tile passes between them as a fragment.
  }];
}

def PlanPass : TilePass<"tile-plan"> {
  let summary = "Choose how many threads run a block";
  let description = [{
    Wraps a block's body in a `tile.group`. Under `auto`, a group has as many threads as give each
    one 16-byte vector of the largest loop, or a few if they reduce it, and is `mergeable` unless
    blocks may wait for each other. Under `exact`, the threads stay as written.
  }];
  let options = [
    Option<"arch", "arch", "std::string", "\"sm_90a\"", "The GPU architecture">,
    Option<"schedule", "schedule", "std::string", "\"auto\"", "auto or exact">,
  ];
}

def ChunkReductionsPass : TilePass<"tile-chunk-reductions"> {
  let summary = "Compute a large tile in chunks, if it is only reduced";
  let description = [{
    Where a thread would hold more than 32 elements, each chunk is combined into one of about 16 a
    thread, which is then reduced. It takes a combiner of one commutative op that has an identity.
  }];
}

def NarrowFragmentsPass : TilePass<"tile-narrow-fragments"> {
  let summary = "Hold a widened tile in 16 bits, if its largest or smallest element is sought";
  let description = [{
    That element is found among the narrow ones, two at a time, and each is widened where it is
    used. So the tile takes half the registers, and more blocks fit a multiprocessor.
  }];
  let options = [Option<"arch", "arch", "std::string", "\"sm_90a\"", "The GPU architecture">];
}

def AlignWindowsPass : TilePass<"tile-align-windows"> {
  let summary = "Keep accesses wide on rows that start off a 16-byte boundary";
  let description = [{
    Rotates an axis, in all loops that share fragments along it, by the distance from its first
    element back to a boundary. Each thread's runs of elements are then aligned windows of memory,
    and only those at a row's two ends are accessed element by element.
  }];
}

def PlaceOperandsPass : TilePass<"tile-place-operands"> {
  let summary = "Choose the unit for each product, and lay its buffers out for it";
  let description = [{
    Operands move to swizzled shared memory or stay in registers, padded where their shapes need it,
    and the accumulator gets the unit's layout. A remark tells which unit was chosen, and why no
    faster one.
  }];
  let options = [Option<"arch", "arch", "std::string", "\"sm_90a\"", "The GPU architecture">];
}

def StageResultsPass : TilePass<"tile-stage-results"> {
  let summary = "Pass what is stored from an accumulator's layout through shared memory";
  let description = [{
    In that layout a warp would store 16 bytes or less of each row. So the loop leaves its result in
    registers, already converted, and slabs of columns go through a swizzled buffer to a loop whose
    threads follow global memory.
  }];
  let options = [Option<"arch", "arch", "std::string", "\"sm_90a\"", "The GPU architecture">];
}

def PipelineLoopsPass : TilePass<"tile-pipeline-loops"> {
  let summary = "Let the copies of a loop run ahead of its work";
  let description = [{
    A shared buffer that each trip fills from global memory becomes a ring of stages, filled by
    asynchronous copies. A loop of several products overlaps them with its other work, and the
    blocks are put in an order that suits their loops. A remark tells how, or why not.
  }];
  let options = [
    Option<"arch", "arch", "std::string", "\"sm_90a\"", "The GPU architecture">,
    Option<"schedule", "schedule", "std::string", "\"auto\"", "auto or exact">,
  ];
}

def InferLayoutsPass : TilePass<"tile-infer-layouts"> {
  let summary = "Give each fragment, and each loop that touches one, a layout";
  let description = [{
    The largest loops take the layouts that suit their memory, and these spread through fragments
    across broadcasts, transposes, reshapes and reductions. It never fails: a loop that needs
    elements which other threads hold works on a copy of the fragment in shared memory, and a remark
    says so. Reductions and scans get the scratch memory that their layout needs.
  }];
}

def AllocateSharedPass : TilePass<"tile-allocate-shared"> {
  let summary = "Give each shared buffer its offset";
  let description = [{
    Buffers whose lives do not overlap share storage. It is an error to need more than a block has.
  }];
  let options = [Option<"arch", "arch", "std::string", "\"sm_90a\"", "The GPU architecture">];
}

def MergeBlocksPass : TilePass<"tile-merge-blocks"> {
  let summary = "Choose the physical grid";
  let description = [{
    Small `mergeable` groups share a physical block. The physical grid has one axis, so no logical
    axis has a limit. A remark tells what was chosen.
  }];
}

def PlaceBarriersPass : TilePass<"tile-place-barriers"> {
  let summary = "Keep the program order of a block's memory accesses";
  let description = [{
    Puts a `tile.barrier` between two ops of a group where one writes memory that the other may
    touch, also across the back edge of a loop.
  }];
}

def ChunkLoopsPass : TilePass<"tile-chunk-loops"> {
  let summary = "Cut large and dynamic parallel loops into chunks that fit in registers";
  let description = [{
    A block-wide `tile.parallel` with a run-time extent, or with too many iterations a thread,
    becomes serial loops around a static one. A ragged last chunk is guarded.
  }];
}

def InsertGuardsPass : TilePass<"tile-insert-guards"> {
  let summary = "Guard each access that is not proved in range";
  let description = [{
    Each axis is checked at both ends. A masked load gives zero, and a masked store is dropped.
  }];
  let options = [Option<"prove", "prove", "bool", "true", "If false, guard every access">];
}

def DropGuardsPass : TilePass<"tile-drop-guards"> {
  let summary = "Remove the conditions that the index analysis decides";
  let description = [{
    Simplifies each `tile.guard` and `scf.if` by the loop ranges, the conditions around it and the
    kernel's requirements. Signed divisions of values that cannot be negative become unsigned, and
    an index that fits 32 bits is converted to a float from those.
  }];
}

def SplitTailsPass : TilePass<"tile-split-tails"> {
  let summary = "Give full tiles a loop with no masks";
  let description = [{
    Finds a test, the same for the whole block, that implies the guards of a `tile.parallel` for
    every iteration. The loop is copied under it without those guards, and the original, marked
    `tail`, runs otherwise. Unanswered expectations join the test, and are then removed. In a serial
    loop, a choice between a float and a constant counts as a guard.
  }];
}

def AssignLayoutsPass : TilePass<"tile-assign-layouts"> {
  let summary = "Say which thread runs which iteration";
  let description = [{
    Gives each block-wide `tile.parallel` that has none a blocked layout: neighbouring threads go
    along the axis on which memory is contiguous, each with as wide a vector as is proved aligned.
    Loops that share a fragment share a layout.
  }];
}

def ChooseSwizzlesPass : TilePass<"tile-choose-swizzles"> {
  let summary = "Swizzle the shared buffers whose accesses would conflict in their banks";
  let description = [{
    Counts the bank conflicts of a warp under each swizzle, from the layouts of the loops.
  }];
}

def ApplySwizzlesPass : TilePass<"tile-apply-swizzles"> {
  let summary = "Spell out the addresses of swizzled buffers";
  let description = [{
    In a distributed group, each swizzled buffer becomes a plain one of one axis.
  }];
}

def NarrowDivisionsPass : TilePass<"tile-narrow-divisions"> {
  let summary = "Divide indices in 32 bits where they are proved to fit";
  let description = [{
    Applies to unsigned quotients and remainders that depend on the thread, as in a gather, but not
    to those by a power of two.
  }];
}

def VectorizePass : TilePass<"tile-vectorize"> {
  let summary = "Turn a group's code into each thread's, with accesses of up to 16 bytes";
  let description = [{
    Replaces each `tile.parallel` by the iterations that its layout gives this thread, op by op,
    so that all loads are in flight before the first is used. An access becomes a vector only if
    it is proved contiguous, aligned and masked as a whole; a remark says why not. A fragment
    shrinks to the thread's share. A store, print or assertion outside any loop is left to the
    group's first thread.
  }];
}

#endif
