#ifndef TILE_DIALECT_TILEOPS_H
#define TILE_DIALECT_TILEOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "tile/Layout/Layout.h"
#include "tile/Layout/SharedLayout.h"

#include "tile/Dialect/TileDialect.h.inc"

#include "tile/Dialect/TileEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "tile/Dialect/TileTypes.h.inc"

#define GET_ATTRDEF_CLASSES
#include "tile/Dialect/TileAttrs.h.inc"

#define GET_OP_CLASSES
#include "tile/Dialect/TileOps.h.inc"

namespace mlir::tilec {

/// The thread count of a grid that gives no hint.
constexpr int64_t kDefaultThreads = 128;

/// The most elements that a tile or a buffer may have.
constexpr int64_t kMaxTileElements = 1 << 20;

/// The most elements of one fragment or local buffer that a thread may hold.
constexpr int64_t kMaxThreadElements = 4096;

/// A smaller shared buffer is never swizzled.
constexpr int64_t kMinSwizzledBytes = 512;

/// Buffers start on a boundary of this many bytes.
constexpr int64_t kBufferAlignment = 16;

/// The threads that run in step, on every architecture so far.
constexpr int64_t kWarpSize = 32;
constexpr int64_t kWarpgroupSize = 4 * kWarpSize;

/// What a `tile.reduce` and a `tile.scan` have in common.
struct Collective {
  Operation *op;
  OperandRange sources, targets, scratch;
  SmallVector<int64_t> axes;

  static std::optional<Collective> of(Operation *op);
  bool isScan() const { return isa<ScanOp>(op); }
  bool isCommutative() const { return !isScan() && cast<ReduceOp>(op).getCommutative(); }
  bool isReverse() const { return isScan() && cast<ScanOp>(op).getReverse(); }
  Block &getCombiner() const { return op->getRegion(0).front(); }
  /// That of the sources.
  ArrayRef<int64_t> getShape() const { return cast<ShapedType>(sources[0].getType()).getShape(); }
  /// The axes of the sources that the results have.
  SmallVector<int> getKeptAxes() const;

  /// Builds the combiner's ops, on an element of each source and then another of each.
  SmallVector<Value> combine(OpBuilder &builder, ValueRange first, ValueRange second) const;
};

/// The types that arrays hold: bool, 8- to 64-bit integers, and 16- to 64-bit floats.
bool isArrayElementType(Type type);

/// The element type of a memref, or what a pointer or a tile of pointers points to. For any other
/// type, the type itself.
Type getStoredType(Type memory);

/// The bytes that an array or a buffer takes for one element.
int64_t getElementBytes(Type element);

/// `i1`, or a tile of it with the shape of `type`.
Type getMaskType(Type type);

/// The product of static extents, or INT64_MAX if that is less.
int64_t countElements(ArrayRef<int64_t> shape);

/// The shape without its axes of extent 1, or (1) if it has no others.
SmallVector<int64_t> squeeze(ArrayRef<int64_t> shape);

/// The bytes that a buffer takes, rounded up to `kBufferAlignment`, or to whole lines if it is
/// large enough to be swizzled.
int64_t getBufferBytes(AllocOp buffer);

/// The shared memory that each group needs for the buffers that have been given offsets.
int64_t getSharedBytes(GroupOp group);

/// The shared memory that a launch must give each physical block of a planned kernel.
int64_t getSharedBytes(KernelOp kernel);

/// The group of a planned kernel, or null before planning.
GroupOp getGroup(KernelOp kernel);

/// What messages call an argument: its `tile.name`, or else its position.
std::string getArgumentName(FunctionOpInterface function, unsigned index);

} // namespace mlir::tilec

#endif
