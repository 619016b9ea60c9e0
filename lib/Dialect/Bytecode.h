#ifndef TILE_LIB_DIALECT_BYTECODE_H
#define TILE_LIB_DIALECT_BYTECODE_H

#include "mlir/Bytecode/BytecodeImplementation.h"

namespace mlir::tilec {

/// Bytecode holds an op's attributes by position, so raise this with any change to an op's
/// arguments, and teach `upgradeFromVersion` and the op's `readProperties` the old form.
constexpr uint64_t kBytecodeVersion = 1;

/// Stamps bytecode with the dialect's version, and refuses a later one.
struct BytecodeVersioning : BytecodeDialectInterface {
  explicit BytecodeVersioning(Dialect *dialect) : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const override {
    writer.writeVarInt(kBytecodeVersion);
  }

  std::unique_ptr<DialectVersion> readVersion(DialectBytecodeReader &reader) const override {
    uint64_t version = 0;
    if (failed(reader.readVarInt(version)))
      return nullptr;
    if (version == kBytecodeVersion)
      return std::make_unique<DialectVersion>();
    reader.emitError() << "this bytecode has version " << version
                       << " of the tile dialect, but this tilec reads version " << kBytecodeVersion;
    return nullptr;
  }
};

} // namespace mlir::tilec

#endif
