// Compiling and launching.
//
// A target is one of:
//   "cpu"        host arrays, on a thread pool
//   "sim:ARCH"   host arrays, through the GPU code for ARCH in the simulator
//   "cuda"       device arrays, compiled for the GPU that holds them
//   "cuda:ARCH"  device arrays, compiled for ARCH, such as sm_90a
// With none, device arrays run on "cuda", and host arrays on what TILEC_TARGET names at the time
// of the launch, or else on "cpu".

#ifndef TILE_C_PROGRAM_H
#define TILE_C_PROGRAM_H

#include "tile-c/Arguments.h"
#include "tile-c/Error.h"

#ifdef __cplusplus
extern "C" {
#endif

/// An entry point with its parameters bound. It compiles a variant for each target and each set
/// of launch-time facts at first need, and keeps it, also in the disk cache.
typedef struct TileProgram TileProgram;

/// Gets a diagnostic that lasts only for this call, on the thread that compiles. It must not use
/// the program.
typedef void (*TileDiagnosticHandler)(const TileDiagnostic *diagnostic, void *context);

typedef struct TileCompileOptions {
  size_t structSize;
  /// What diagnostics call the source, where the IR has no locations of its own.
  const char *sourceName;
  /// The host function or kernel to run. By default, the only function that launches, or else
  /// the only kernel.
  const char *entry;
  /// Values for `tile.param`, each as "NAME=VALUE".
  const char *const *params;
  size_t paramCount;
  /// Where launches run, unless they name a target of their own.
  const char *target;
  /// "auto" or "exact". By default, what TILEC_SCHEDULE names, or else "auto".
  const char *schedule;
  /// Nonzero keeps every guard and splits no tail on the CPU, which makes it an oracle.
  int32_t disableCpuOptimizations;
  /// Gets the messages of each compile that fails, and the remarks on each variant when it is first
  /// needed: which fast paths it takes, and why not others. The remarks cost another compile.
  TileDiagnosticHandler diagnosticHandler;
  void *diagnosticContext;
} TileCompileOptions;

/// Parses MLIR text or bytecode, verifies it and binds its parameters. For a target other than
/// "cuda" it also compiles the likeliest variant, so that its errors come now. It never starts
/// the driver. On failure, `*program` is null.
TILE_API TileError *tileProgramCreate(const char *source, size_t sourceSize,
                                      const TileCompileOptions *options, TileProgram **program);

/// Launches that are queued on a GPU, and graphs that captured one, stay valid.
TILE_API void tileProgramDestroy(TileProgram *program);

/// The entry's name.
TILE_API const char *tileProgramGetName(const TileProgram *program);

/// A size or stride that is known only at launch.
#define TILE_DYNAMIC INT64_MIN

/// One argument of the entry. The program owns it, and fields may be added at the end.
typedef struct TileArgumentInfo {
  /// Its `tile.name`, or else its position.
  const char *name;
  TileDType dtype;
  /// -1 for a scalar.
  int32_t rank;
  /// `rank` sizes, each of which may be `TILE_DYNAMIC`.
  const int64_t *sizes;
  /// `rank` strides, each of which may be `TILE_DYNAMIC`; null for a dense array.
  const int64_t *strides;
  /// Whether a kernel may write the array.
  int32_t isWritten;
  /// Whether the kernel takes only the array's address. `rank` is then 0, but any rank serves.
  int32_t isPointer;
} TileArgumentInfo;

TILE_API size_t tileProgramGetArgumentCount(const TileProgram *program);
/// Null if `index` is out of range.
TILE_API const TileArgumentInfo *tileProgramGetArgumentInfo(const TileProgram *program,
                                                            size_t index);

typedef struct TileLaunchOptions {
  size_t structSize;
  /// A `CUstream` of the arrays' device. Null is the legacy default stream. Host targets ignore it.
  void *stream;
  /// Overrides the program's target.
  const char *target;
} TileLaunchOptions;

/// Checks the arguments, compiles their variant if it is new, and runs it. If any check fails,
/// nothing is launched. On a GPU it returns once the work is queued, leaves the current device
/// as it was, and may be captured into a CUDA graph. On the host it returns when the work is done.
TILE_API TileError *tileProgramLaunch(TileProgram *program, const TileArgument *arguments,
                                      size_t argumentCount, const TileLaunchOptions *options);

/// Checks the arguments, and compiles and loads their variant, but launches nothing. Different
/// programs compile in parallel if they are prepared on different threads.
TILE_API TileError *tileProgramPrepare(TileProgram *program, const TileArgument *arguments,
                                       size_t argumentCount, const TileLaunchOptions *options);

/// Launches `runCount` times, and gives the time of each run. Every run works on a fresh copy of
/// the arrays that the kernel writes, so the arguments stay as they are. On a GPU it gives the
/// device's time from a cold cache, waits for the stream, and fails if that is being captured.
TILE_API TileError *tileProgramTime(TileProgram *program, const TileArgument *arguments,
                                    size_t argumentCount, const TileLaunchOptions *options,
                                    double *microseconds, size_t runCount);

typedef enum TileFormat {
  TILE_FORMAT_PTX = 1,
  /// Text, after optimization.
  TILE_FORMAT_LLVM_IR = 2,
  /// Needs a `ptxas` that takes the architecture.
  TILE_FORMAT_CUBIN = 3,
  /// The launch plan, as text.
  TILE_FORMAT_PLAN = 4,
  /// The name of each stage on a line of its own, in order: "source", then the passes.
  TILE_FORMAT_STAGES = 5,
  /// The MLIR after the stage that the options name.
  TILE_FORMAT_IR = 6,
  /// For people: the facts, schedule, access widths, buffers, registers and fast paths not taken.
  TILE_FORMAT_EXPLANATION = 7,
  /// An SVG picture of which thread holds which element of each fragment; empty if there are none.
  TILE_FORMAT_LAYOUTS = 8,
} TileFormat;

typedef struct TileEmitOptions {
  size_t structSize;
  /// Overrides the program's target. Only "cuda" starts the driver, to ask what the GPU is.
  const char *target;
  /// Picks the variant that a launch with these arguments would run; with a target that names an
  /// architecture, they may be on any device. Null picks the variant that assumes nothing.
  const TileArgument *arguments;
  size_t argumentCount;
  /// For `TILE_FORMAT_IR`.
  const char *stage;
} TileEmitOptions;

/// Gives a view of a variant. With no target, it is for where the arguments would run. With no
/// arguments either, or for the PTX of what would run on the CPU, it is for "cuda:sm_90a". On
/// failure, `*output` is null.
TILE_API TileError *tileProgramEmit(TileProgram *program, TileFormat format,
                                    const TileEmitOptions *options, TileBuffer **output);

/// How many variants have been compiled or loaded so far.
TILE_API size_t tileProgramGetVariantCount(const TileProgram *program);

#ifdef __cplusplus
}
#endif

#endif
