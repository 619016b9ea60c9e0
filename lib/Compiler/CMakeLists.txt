tile_add_room(TileCompiler USES_MLIR
  SOURCES
    CachingCompiler.cpp
    CodeGen.cpp
    Export/ArtifactBuilder.cpp
    Export/Header.cpp
    Export/ObjectFile.cpp
    Export/Plans.cpp
    Export/Variants.cpp
    Inspect/Buffers.cpp
    Inspect/Dump.cpp
    Inspect/Emit.cpp
    Inspect/Explain.cpp
    Inspect/Picture.cpp
    Inspect/Trace.cpp
    OptMain.cpp
    Pipelines.cpp
    Program.cpp
    ProgramSource.cpp
    Screening.cpp
    Reproducer.cpp
    Source.cpp
    Target.cpp
    Variant.cpp
    VariantCompiler.cpp
  LINK
    TileConversion TileRuntime TileSimulator TileTransforms
    MLIRBuiltinToLLVMIRTranslation MLIRGPUToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation
    MLIRNVVMToLLVMIRTranslation MLIROptLib MLIRParser MLIRTransforms)
set_source_files_properties(Export/ArtifactBuilder.cpp PROPERTIES
  COMPILE_DEFINITIONS TILE_VERSION="${PROJECT_VERSION}")
