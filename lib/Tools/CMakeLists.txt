tile_add_room(TileTools USES_MLIR
  SOURCES
    DeviceCopies.cpp
    Files.cpp
    HostArray.cpp
    LanguageServer.cpp
    Npy.cpp
    Run.cpp
    RunArguments.cpp
    Translate.cpp
  LINK TileCompiler MLIRLspServerLib LLVMSupportLSP)
