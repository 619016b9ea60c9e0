// What a launch is given. These structs are passed in arrays, so their layout is fixed.

#ifndef TILE_C_ARGUMENTS_H
#define TILE_C_ARGUMENTS_H

#include "tile-c/Support.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum TileDType {
  /// A dtype that tilec lacks. No parameter takes it, and the error names the argument.
  TILE_DTYPE_OTHER = 0,
  /// One byte, 0 or 1.
  TILE_DTYPE_BOOL = 1,
  TILE_DTYPE_INT8 = 2,
  TILE_DTYPE_INT16 = 3,
  TILE_DTYPE_INT32 = 4,
  /// Also MLIR's `index`.
  TILE_DTYPE_INT64 = 5,
  TILE_DTYPE_UINT8 = 6,
  TILE_DTYPE_UINT16 = 7,
  TILE_DTYPE_UINT32 = 8,
  TILE_DTYPE_UINT64 = 9,
  TILE_DTYPE_FLOAT16 = 10,
  TILE_DTYPE_BFLOAT16 = 11,
  TILE_DTYPE_FLOAT32 = 12,
  TILE_DTYPE_FLOAT64 = 13,
  /// It has no infinity.
  TILE_DTYPE_FLOAT8_E4M3FN = 14,
  TILE_DTYPE_FLOAT8_E5M2 = 15,
} TileDType;

/// NumPy's and PyTorch's name for the dtype, such as "float16".
TILE_API const char *tileDTypeGetName(TileDType dtype);
/// Bytes an element; 0 for `TILE_DTYPE_OTHER`.
TILE_API size_t tileDTypeGetSize(TileDType dtype);

/// The `device` of an array in host memory.
#define TILE_DEVICE_HOST (-1)

/// In `flags`: a kernel that writes the array is refused.
#define TILE_ARRAY_READ_ONLY 1u

/// A view of memory that the caller owns. Nothing is copied.
typedef struct TileArray {
  /// The first element. It may be null if the array is empty.
  void *data;
  const int64_t *sizes;
  /// In elements. Null means dense and row-major.
  const int64_t *strides;
  int32_t rank;
  TileDType dtype;
  /// `TILE_DEVICE_HOST`, or the ordinal of a CUDA device.
  int32_t device;
  uint32_t flags;
} TileArray;

typedef enum TileArgumentKind {
  /// What a zeroed argument is. No parameter takes it.
  TILE_ARGUMENT_NONE = 0,
  TILE_ARGUMENT_ARRAY = 1,
  /// Serves a parameter of any integer type that holds the value (bool takes 0 and 1), or of any
  /// float type.
  TILE_ARGUMENT_INT = 2,
  /// The same, for values that may pass `INT64_MAX`.
  TILE_ARGUMENT_UINT = 3,
  /// Serves a parameter of any float type. It is rounded once, to nearest even, and saturates
  /// in an 8-bit float.
  TILE_ARGUMENT_FLOAT = 4,
} TileArgumentKind;

typedef struct TileArgument {
  TileArgumentKind kind;
  union {
    TileArray array;
    int64_t intValue;
    uint64_t uintValue;
    double floatValue;
  };
} TileArgument;

#ifdef __cplusplus
}
#endif

#endif
