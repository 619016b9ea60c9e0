tile_add_room(TileConversion USES_MLIR
  SOURCES
    Atomics/LowerAtomics.cpp
    Debug/LowerDebug.cpp
    GPUToNVVM/BufferScopes.cpp
    GPUToNVVM/KernelsToNVVM.cpp
    GPUToNVVM/LaunchOverlap.cpp
    GPUToNVVM/Prefetch.cpp
    GPUToNVVM/PrefetchAhead.cpp
    GPUToNVVM/Products.cpp
    Pointers/LowerPointers.cpp
    Scalars/DefineArithmetic.cpp
    Scalars/DefineFloatOps.cpp
    Scalars/DefineIntegerOps.cpp
    Scalars/FastMath.cpp
    Scalars/Float8.cpp
    Scalars/LowerMath.cpp
    TileToCPU/LoopsToLLVM.cpp
    TileToCPU/OutlineLoops.cpp
    TileToCPU/Products.cpp
    TileToCPU/TileToLoops.cpp
    TileToGPU/Buffers.cpp
    TileToGPU/Pipelines.cpp
    TileToGPU/Threads.cpp
    TileToGPU/TileToGPU.cpp
    TileToPlan/Entry.cpp
    TileToPlan/Expressions.cpp
    TileToPlan/TensorMaps.cpp
    TileToPlan/TileToPlan.cpp
    TileToPlan/Writes.cpp
    ToLLVM/LineTable.cpp
    ToLLVM/ToLLVM.cpp
    ToTile/EmitFused.cpp
    ToTile/Fusion.cpp
    ToTile/KernelBuilder.cpp
    ToTile/LinalgToTile.cpp
    ToTile/Products.cpp
    ToTile/Reductions.cpp
    ToTile/SCFToTile.cpp
    ToTile/StructuredOp.cpp
    ToTile/Tiling.cpp
    ToTile/Views.cpp
  LINK
    TileDialect TileRuntime TileTarget TileTransforms
    MLIRArithToLLVM MLIRArithTransforms MLIRControlFlowToLLVM MLIRFuncToLLVM MLIRGPUToNVVMTransforms
    MLIRGPUTransforms MLIRMathToLLVM MLIRMemRefToLLVM MLIRNVVMToLLVM MLIRSCFToControlFlow MLIRUBToLLVM
    MLIRVectorToLLVM MLIRLinalgDialect)
