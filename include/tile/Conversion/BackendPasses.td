// The last steps, to the LLVM dialect.

def LowerPointersPass : Pass<"tile-lower-pointers", "::mlir::ModuleOp"> {
  let summary = "Lower raw pointers and their accesses to the llvm dialect";
  let description = [{
    Each `!tile.ptr` becomes an `!llvm.ptr`, so a pointer argument is one 8-byte address. A
    `tile.offset` may be negative, and may leave its array. An access is aligned to its size, and
    inside a `gpu.module` it is to the global address space.

    Kernels must be functions by now, with no tile of pointers and no mask left.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect"];
}

def LowerAtomicsPass : Pass<"tile-lower-atomics", "::mlir::ModuleOp"> {
  let summary = "Lower tile.atomic to the llvm dialect";
  let description = [{
    Operands must be scalars, and kernels must have become functions.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"];
}

def ConvertKernelsToNVVMPass : Pass<"convert-tile-kernels-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Lower each gpu.module to the llvm and nvvm dialects";
  let description = [{
    Gives each kernel a symbol that is safe in PTX, its launch bounds, and line tables for the
    simulator's reports. No op becomes a call of libdevice: `tile-lower-math` runs first. Host code
    is left as it is, but for the names in `gpu.launch_func`.

    Where the architecture overlaps launches, each thread waits for the kernel before it just ahead
    of its first side effect. A short grid also lets the next kernel be scheduled at once, and
    prefetches its first loads. A module that is already lowered is only retargeted.
  }];
  let options = [Option<"arch", "arch", "std::string", "\"sm_90a\"", "The GPU architecture">];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::NVVM::NVVMDialect", "::mlir::scf::SCFDialect"];
}

def ConvertTileToLoopsPass : Pass<"convert-tile-to-loops", "::mlir::ModuleOp"> {
  let summary = "Turn each kernel into a function that runs a range of blocks on the CPU";
  let description = [{
    The function is marked `tile.blocks`. After the kernel's arguments it takes the first block and
    the end of the range, with blocks numbered along axis 0 first. A `tile.parallel` becomes a nest
    of `scf.for` whose innermost loop is marked `tile.independent`, and a `tile.guard` an `scf.if`.
    Host functions, requirements and expectations belong to the launch plan, and are dropped.

    Each `tile.alloc` moves to the function's entry, so that one buffer serves the whole range. The
    first 64 KB of buffers are on the stack, and the rest on the heap. A loop that only computes
    on long rows prefetches those that the block will store, and the next block will load.

    Parameters must be bound, and kernels must not be planned.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect"];
}

def ConvertLoopsToLLVMPass : Pass<"convert-tile-loops-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lower CPU kernels to the llvm dialect";
  let description = [{
    A function marked `tile.blocks` becomes `void symbol(void **params, int64_t first, int64_t end)`,
    where `params` points to each argument as for `cuLaunchKernel`. LLVM is told which loops it may
    vectorize without testing whether arguments overlap.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect"];
}
