// Uses the C API as a C program would. api.test runs it.

#include "tile-c/Tile.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define CHECK_OK(call) checkOk(call, __LINE__)
#define CHECK_ERROR(call, kind, text) checkError(call, kind, text, __LINE__)

static void check(int holds, const char *text, int line) {
  if (holds)
    return;
  fprintf(stderr, "%s:%d: %s\n", __FILE__, line, text);
  exit(1);
}

static void checkOk(TileError *error, int line) {
  check(!error, error ? tileErrorGetText(error) : "", line);
}

static void checkError(TileError *error, TileErrorKind kind, const char *text, int line) {
  check(error != NULL, "expected an error", line);
  check(tileErrorGetKind(error) == kind && strstr(tileErrorGetText(error), text),
        tileErrorGetText(error), line);
  tileErrorDestroy(error);
}

static const char kScale[] =
    "tile.kernel @scale(%x: memref<?xf32> {tile.name = \"x\"}, %by: f32) {\n"
    "  %size = tile.param \"SIZE\" = 256 : index\n"
    "  %c0 = arith.constant 0 : index\n"
    "  %c1000 = arith.constant 1000 : index\n"
    "  %n = memref.dim %x, %c0 : memref<?xf32>\n"
    "  %short = arith.cmpi sle, %n, %c1000 : index\n"
    "  tile.require %short, \"x has {} elements\"(%n)\n"
    "      loc(callsite(\"helper\"(\"helper.py\":3:4) at \"main.py\":10:2))\n"
    "  %blocks = arith.ceildivsi %n, %size : index\n"
    "  tile.grid (%block) in (%blocks) threads(%size) {\n"
    "    %base = arith.muli %block, %size : index\n"
    "    tile.parallel (%i) in (%size) {\n"
    "      %at = arith.addi %base, %i : index\n"
    "      %old = memref.load %x[%at] : memref<?xf32>\n"
    "      %new = arith.mulf %old, %by : f32\n"
    "      memref.store %new, %x[%at] : memref<?xf32>\n"
    "    }\n"
    "  }\n"
    "}\n";

static TileError *create(TileCompileOptions options, TileProgram **program) {
  options.structSize = sizeof(options);
  return tileProgramCreate(kScale, strlen(kScale), &options, program);
}

static TileArgument vector(float *data, const int64_t *size, int32_t device) {
  return (TileArgument){TILE_ARGUMENT_ARRAY,
                        .array = {data, size, NULL, 1, TILE_DTYPE_FLOAT32, device}};
}

static TileError *triple(TileProgram *program, float *data, int64_t size, int32_t device,
                         const char *target) {
  TileArgument arguments[] = {vector(data, &size, device), {TILE_ARGUMENT_FLOAT, .floatValue = 3}};
  TileLaunchOptions options = {sizeof(options), .stream = (void *)64, .target = target};
  return tileProgramLaunch(program, arguments, 2, &options);
}

/// Runs on all but the last of 400 elements, from `first` on.
static void checkTriples(TileProgram *program, int first, const char *target) {
  _Alignas(16) float data[400];
  for (int i = 0; i < 400; ++i)
    data[i] = (float)i;
  CHECK_OK(triple(program, data + first, 399 - first, TILE_DEVICE_HOST, target));
  for (int i = 0; i < 400; ++i)
    CHECK(data[i] == (float)(i >= first && i < 399 ? 3 * i : i));
}

static void testSignature(TileProgram *program) {
  CHECK(strcmp(tileProgramGetName(program), "scale") == 0);
  CHECK(tileProgramGetArgumentCount(program) == 2 && !tileProgramGetArgumentInfo(program, 2));
  const TileArgumentInfo *x = tileProgramGetArgumentInfo(program, 0);
  CHECK(strcmp(x->name, "x") == 0 && x->rank == 1 && x->sizes[0] == TILE_DYNAMIC);
  CHECK(x->isWritten && !x->strides);
  const TileArgumentInfo *by = tileProgramGetArgumentInfo(program, 1);
  CHECK(strcmp(by->name, "1") == 0 && by->rank == -1);
  CHECK(strcmp(tileDTypeGetName(by->dtype), "float32") == 0 && tileDTypeGetSize(by->dtype) == 4);
}

static void *runOnBothHostTargets(void *program) {
  checkTriples(program, 0, "cpu");
  checkTriples(program, 0, "sim:sm_80");
  return NULL;
}

static void testVariants(TileProgram *program) {
  CHECK(tileProgramGetVariantCount(program) == 0);
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i)
    CHECK(pthread_create(&threads[i], NULL, runOnBothHostTargets, program) == 0);
  for (int i = 0; i < 4; ++i)
    pthread_join(threads[i], NULL);
  CHECK(tileProgramGetVariantCount(program) == 2);

  // Another length needs no variant, and another alignment needs one only for a GPU.
  checkTriples(program, 4, "sim:sm_80");
  checkTriples(program, 1, NULL);
  CHECK(tileProgramGetVariantCount(program) == 2);
  setenv("TILEC_TARGET", "sim:sm_80", 1);
  checkTriples(program, 1, NULL);
  CHECK(tileProgramGetVariantCount(program) == 3);
  setenv("TILEC_TARGET", "tpu", 1);
  CHECK_ERROR(triple(program, NULL, 0, TILE_DEVICE_HOST, NULL), TILE_ERROR_OPTION, "TILEC_TARGET");
  unsetenv("TILEC_TARGET");
}

static void testLaunchErrors(TileProgram *program) {
  float data[1001] = {1};
  CHECK_ERROR(tileProgramLaunch(program, NULL, 0, NULL), TILE_ERROR_ARGUMENT_TYPE, "takes 2");
  CHECK_ERROR(triple(program, data, 1, 0, "cpu"), TILE_ERROR_ARGUMENT_VALUE,
              "is on cuda:0, but the target cpu takes arrays on the host");
  CHECK_ERROR(triple(program, data, 1, TILE_DEVICE_HOST, "cuda"), TILE_ERROR_ARGUMENT_VALUE,
              "takes arrays on a GPU");

  TileError *error = triple(program, data, 1001, TILE_DEVICE_HOST, NULL);
  CHECK(error && data[0] == 1);
  CHECK(tileErrorGetDiagnosticCount(error) == 1 && !tileErrorGetDiagnostic(error, 1));
  const TileDiagnostic *diagnostic = tileErrorGetDiagnostic(error, 0);
  CHECK(tileDiagnosticGetSeverity(diagnostic) == TILE_SEVERITY_ERROR);
  CHECK(strcmp(tileDiagnosticGetMessage(diagnostic), "x has 1001 elements") == 0);
  CHECK(tileDiagnosticGetLocationCount(diagnostic) == 2);
  TileLocation place = tileDiagnosticGetLocation(diagnostic, 0);
  CHECK(strcmp(place.file, "helper.py") == 0 && place.line == 3 && place.column == 4);
  CHECK(strcmp(place.name, "helper") == 0 && tileDiagnosticGetLocation(diagnostic, 1).line == 10);
  tileErrorDestroy(error);
}

static void testTiming(void) {
  TileProgram *program;
  CHECK_OK(create((TileCompileOptions){0}, &program));
  float data[] = {1, 2};
  int64_t size = 2;
  TileArgument arguments[] = {vector(data, &size, TILE_DEVICE_HOST), {TILE_ARGUMENT_INT}};
  CHECK_OK(tileProgramPrepare(program, arguments, 2, NULL));
  CHECK(tileProgramGetVariantCount(program) == 1);
  double times[] = {-1, -1, -1};
  CHECK_OK(tileProgramTime(program, arguments, 2, NULL, times, 2));
  CHECK(times[0] > 0 && times[1] > 0 && times[2] == -1 && data[0] == 1 && data[1] == 2);
  CHECK_ERROR(tileProgramTime(program, arguments, 1, NULL, times, 2), TILE_ERROR_ARGUMENT_TYPE,
              "takes 2");
  tileProgramDestroy(program);
}

static void testCompileErrors(void) {
  TileProgram *program;
  TileCompileOptions named = {sizeof(named), .sourceName = "bad.mlir"};
  CHECK_ERROR(tileProgramCreate("\n  nonsense", 11, &named, &program), TILE_ERROR_COMPILE,
              "bad.mlir:2:3: error:");
  CHECK(!program);
  CHECK_ERROR(tileProgramCreate(NULL, 0, NULL, &program), TILE_ERROR_COMPILE, "no tile.kernel");
  CHECK_ERROR(create((TileCompileOptions){.entry = "x"}, &program), TILE_ERROR_OPTION, "'scale'");
  CHECK_ERROR(create((TileCompileOptions){.target = "sim:x"}, &program), TILE_ERROR_OPTION,
              "sm_80");
  CHECK_ERROR(create((TileCompileOptions){.schedule = "x"}, &program), TILE_ERROR_OPTION, "exact");
  const char *tooMany = "SIZE=2048";
  TileCompileOptions exact = {
      .params = &tooMany, .paramCount = 1, .target = "cuda:sm_80", .schedule = "exact"};
  CHECK_ERROR(create(exact, &program), TILE_ERROR_COMPILE, "1024");
}

static void testOptionsOfOtherVersions(void) {
  TileProgram *program;
  TileCompileOptions older = {offsetof(TileCompileOptions, entry), .entry = "not to be read"};
  CHECK_OK(tileProgramCreate(kScale, strlen(kScale), &older, &program));
  tileProgramDestroy(program);
  older.structSize = 0;
  CHECK_ERROR(tileProgramCreate("", 0, &older, &program), TILE_ERROR_OPTION, "structSize");

  struct {
    TileLaunchOptions known;
    size_t added;
  } newer = {{sizeof(newer)}, 0};
  CHECK_OK(create((TileCompileOptions){0}, &program));
  CHECK_ERROR(tileProgramLaunch(program, NULL, 0, &newer.known), TILE_ERROR_ARGUMENT_TYPE, "takes");
  newer.added = 1;
  CHECK_ERROR(tileProgramLaunch(program, NULL, 0, &newer.known), TILE_ERROR_OPTION, "lacks");
  tileProgramDestroy(program);
}

static int emits(TileProgram *program, TileFormat format, TileEmitOptions options,
                 const char *text) {
  TileBuffer *output;
  options.structSize = sizeof(options);
  CHECK_OK(tileProgramEmit(program, format, &options, &output));
  CHECK(strlen(tileBufferGetData(output)) == tileBufferGetSize(output));
  int found = strstr(tileBufferGetData(output), text) != NULL;
  tileBufferDestroy(output);
  return found;
}

static void testEmit(TileProgram *program) {
  CHECK(emits(program, TILE_FORMAT_PTX, (TileEmitOptions){0}, ".target sm_90a"));
  CHECK(emits(program, TILE_FORMAT_PLAN, (TileEmitOptions){0}, "launch \"scale\"($0, $1)"));
  CHECK(emits(program, TILE_FORMAT_LLVM_IR, (TileEmitOptions){.target = "cpu"}, "@scale("));

  _Alignas(16) float data[2];
  int64_t size = 1;
  TileArgument arguments[] = {vector(data, &size, TILE_DEVICE_HOST), {TILE_ARGUMENT_INT}};
  TileEmitOptions chosen = {sizeof(chosen), "cuda:sm_80", arguments, 2};
  CHECK(emits(program, TILE_FORMAT_PTX, chosen, "requires urem(x.address, 16) == 0"));
  arguments[0].array.data = data + 1;
  CHECK(!emits(program, TILE_FORMAT_PTX, chosen, "x.address"));
  CHECK(emits(program, TILE_FORMAT_EXPLANATION, chosen, "no:  the address of x is a multiple"));
  CHECK(emits(program, TILE_FORMAT_STAGES, chosen, "\ntile-plan\n"));
  CHECK(emits(program, TILE_FORMAT_IR, (TileEmitOptions){.stage = "tile-plan"}, "tile.group"));

  TileBuffer *output;
  CHECK_ERROR(tileProgramEmit(program, TILE_FORMAT_CUBIN, &chosen, &output), TILE_ERROR_DEVICE,
              "no ptxas");
  CHECK_ERROR(tileProgramEmit(program, TILE_FORMAT_IR, NULL, &output), TILE_ERROR_OPTION,
              "the stages are source, ");
  chosen.target = "cpu";
  CHECK_ERROR(tileProgramEmit(program, TILE_FORMAT_PTX, &chosen, &output), TILE_ERROR_OPTION,
              "no PTX");
}

static void testCache(void) {
  uint64_t entries, bytes, hits, misses, missesAfter;
  CHECK_OK(tileCacheMeasure(&entries, &bytes));
  CHECK(entries > 0 && bytes <= tileCacheGetLimit());

  TileProgram *program;
  tileCacheGetLookups(&hits, &misses);
  CHECK_OK(create((TileCompileOptions){.target = "cuda:sm_90a"}, &program));
  tileProgramDestroy(program);
  tileCacheGetLookups(&hits, &missesAfter);
  CHECK(missesAfter == misses);

  uint64_t removed;
  CHECK_OK(tileCacheClear(&removed, &bytes));
  CHECK(removed == entries);

  TileCacheClaim *claim = tileCacheTryClaim("key");
  CHECK(claim && !tileCacheTryClaim("key"));
  TileCacheClaim *other = tileCacheTryClaim("another key");
  tileCacheClaimDestroy(claim);
  claim = tileCacheTryClaim("key");
  CHECK(claim && other);
  tileCacheClaimDestroy(claim);
  tileCacheClaimDestroy(other);

  CHECK(!tileCacheLoad("key"));
  tileCacheStore("key", "value");
  TileBuffer *value = tileCacheLoad("key");
  CHECK(value && strcmp(tileBufferGetData(value), "value") == 0);
  tileBufferDestroy(value);
}

static void testDevices(TileProgram *program) {
  int32_t count, device;
  const TileDeviceInfo *info;
  float data[4];
  CHECK_OK(tileCudaGetDeviceCount(&count));
  CHECK_OK(tileCudaGetPointerDevice(data, &device));
  CHECK_OK(tileCudaGetDeviceInfo(device, &info));
  CHECK(count == 2 && device == 1 && info->computeCapability == 80 && info->driverVersion == 13000);
  CHECK_OK(triple(program, data, 4, 0, NULL));
  CHECK_OK(triple(program, data, 4, 1, NULL));
  CHECK_OK(triple(program, NULL, 0, 1, NULL));
  CHECK_ERROR(triple(program, data, 4, 2, NULL), TILE_ERROR_DEVICE, "no device cuda:2");
}

typedef struct Heard {
  int schedules, errors;
} Heard;

static void hear(const TileDiagnostic *diagnostic, void *context) {
  Heard *heard = context;
  TileSeverity severity = tileDiagnosticGetSeverity(diagnostic);
  heard->errors += severity == TILE_SEVERITY_ERROR;
  if (strstr(tileDiagnosticGetMessage(diagnostic), "a block written for 256 threads")) {
    CHECK(severity == TILE_SEVERITY_REMARK && tileDiagnosticGetLocation(diagnostic, 0).line == 10);
    ++heard->schedules;
  }
}

static void testDiagnosticHandler(void) {
  Heard heard = {0};
  TileCompileOptions options = {
      .target = "sim:sm_80", .diagnosticHandler = hear, .diagnosticContext = &heard};
  TileProgram *program;
  // The second finds the variant in the cache.
  for (int count = 1; count <= 2; ++count) {
    CHECK_OK(create(options, &program));
    checkTriples(program, 0, NULL);
    tileProgramDestroy(program);
    CHECK(heard.schedules == count && heard.errors == 0);
  }
  options.entry = "missing";
  CHECK_ERROR(create(options, &program), TILE_ERROR_OPTION, "missing");
  CHECK(heard.errors == 1);
}

int main(void) {
  CHECK(strchr(tileGetVersion(), '.') != NULL);
  CHECK(strncmp(tileGetArchitectureName(0), "sm_", 3) == 0 && !tileGetArchitectureName(1000));
  testTiming();
  testCompileErrors();
  testDiagnosticHandler();
  testOptionsOfOtherVersions();

  TileProgram *program;
  CHECK_OK(create((TileCompileOptions){.target = "cuda:sm_90a"}, &program));
  CHECK(tileProgramGetVariantCount(program) == 1);
  tileProgramDestroy(program);

  CHECK_OK(create((TileCompileOptions){0}, &program));
  testSignature(program);
  testVariants(program);
  testLaunchErrors(program);
  testEmit(program);
  testCache();
  if (!dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD))
    puts("the driver has not been opened");
  testDevices(program);
  tileProgramDestroy(program);
  puts("done");
  return 0;
}
