// Errors, both as text for people and as parts for a front end that quotes its own source.

#ifndef TILE_C_ERROR_H
#define TILE_C_ERROR_H

#include "tile-c/Support.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Why a call failed. The caller owns it.
typedef struct TileError TileError;

typedef enum TileErrorKind {
  /// An option is wrong: an unknown target, architecture, schedule or entry.
  TILE_ERROR_OPTION = 1,
  /// The IR is invalid, a parameter is unbound, or the kernel cannot be compiled for the target.
  TILE_ERROR_COMPILE = 2,
  /// The arguments differ from the signature in number, kind or dtype. Nothing was launched.
  TILE_ERROR_ARGUMENT_TYPE = 3,
  /// An argument has the wrong shape, strides, device or value, a `tile.require` is false, or the
  /// grid is too large. Nothing was launched.
  TILE_ERROR_ARGUMENT_VALUE = 4,
  /// The driver, the GPU or `ptxas` is missing, unsuitable, or refused a call.
  TILE_ERROR_DEVICE = 5,
  /// The simulator found a fault while the kernel ran.
  TILE_ERROR_EXECUTION = 6,
  /// A bug in tilec.
  TILE_ERROR_INTERNAL = 7,
  /// A `tile.assert` failed on the CPU or in the simulator, and the launch stopped.
  TILE_ERROR_ASSERTION = 8,
  /// An artifact cannot be read, is damaged, needs a newer runtime, or lacks the function asked
  /// for.
  /// One that has no code for a processor gives `TILE_ERROR_DEVICE`.
  TILE_ERROR_ARTIFACT = 9,
} TileErrorKind;

typedef enum TileSeverity {
  TILE_SEVERITY_ERROR = 1,
  TILE_SEVERITY_WARNING = 2,
  /// Adds to the last diagnostic that is not a note.
  TILE_SEVERITY_NOTE = 3,
  TILE_SEVERITY_REMARK = 4,
} TileSeverity;

/// A place in a source file. Lines and columns count from 1, and 0 is unknown.
typedef struct TileLocation {
  const char *file;
  uint32_t line;
  uint32_t column;
  /// The name that an MLIR `NameLoc` gives the place, such as a function's, or "".
  const char *name;
} TileLocation;

/// One message. The error that it comes from owns it.
typedef struct TileDiagnostic TileDiagnostic;

TILE_API TileErrorKind tileErrorGetKind(const TileError *error);

/// All diagnostics, as lines of the form `file:line:column: error: message`.
TILE_API const char *tileErrorGetText(const TileError *error);

/// At least 1. The first diagnostic is the main error.
TILE_API size_t tileErrorGetDiagnosticCount(const TileError *error);
/// Null if `index` is out of range.
TILE_API const TileDiagnostic *tileErrorGetDiagnostic(const TileError *error, size_t index);

TILE_API void tileErrorDestroy(TileError *error);

TILE_API TileSeverity tileDiagnosticGetSeverity(const TileDiagnostic *diagnostic);

/// The message alone, with no place or severity.
TILE_API const char *tileDiagnosticGetMessage(const TileDiagnostic *diagnostic);

/// The length of the call chain; 0 if the diagnostic has no place.
TILE_API size_t tileDiagnosticGetLocationCount(const TileDiagnostic *diagnostic);

/// Location 0 is the place itself, and each next one is the call that led to the one before.
/// All fields are empty if `index` is out of range.
TILE_API TileLocation tileDiagnosticGetLocation(const TileDiagnostic *diagnostic, size_t index);

#ifdef __cplusplus
}
#endif

#endif
