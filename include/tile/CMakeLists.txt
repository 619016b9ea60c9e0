file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/Dialect ${CMAKE_CURRENT_BINARY_DIR}/Transforms
                    ${CMAKE_CURRENT_BINARY_DIR}/Conversion)

set(LLVM_TARGET_DEFINITIONS Dialect/TileOps.td)
mlir_tablegen(Dialect/TileDialect.h.inc -gen-dialect-decls -dialect=tile)
mlir_tablegen(Dialect/TileDialect.cpp.inc -gen-dialect-defs -dialect=tile)
mlir_tablegen(Dialect/TileAttrs.h.inc -gen-attrdef-decls -attrdefs-dialect=tile)
mlir_tablegen(Dialect/TileAttrs.cpp.inc -gen-attrdef-defs -attrdefs-dialect=tile)
mlir_tablegen(Dialect/TileTypes.h.inc -gen-typedef-decls -typedefs-dialect=tile)
mlir_tablegen(Dialect/TileTypes.cpp.inc -gen-typedef-defs -typedefs-dialect=tile)
mlir_tablegen(Dialect/TileEnums.h.inc -gen-enum-decls)
mlir_tablegen(Dialect/TileEnums.cpp.inc -gen-enum-defs)
mlir_tablegen(Dialect/TileOps.h.inc -gen-op-decls)
mlir_tablegen(Dialect/TileOps.cpp.inc -gen-op-defs)

set(LLVM_TARGET_DEFINITIONS Transforms/Passes.td)
mlir_tablegen(Transforms/Passes.h.inc -gen-pass-decls -name TileTransforms)

set(LLVM_TARGET_DEFINITIONS Conversion/Passes.td)
mlir_tablegen(Conversion/Passes.h.inc -gen-pass-decls -name TileConversion)

set(LLVM_TARGET_DEFINITIONS Conversion/ToTilePasses.td)
mlir_tablegen(Conversion/ToTilePasses.h.inc -gen-pass-decls -name ToTile)

add_public_tablegen_target(TileGeneratedHeaders)
