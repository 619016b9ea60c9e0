// The driver path, against test/mock/MockCuda.cpp.

#include "Plans.h"
#include "tile/Runtime/Assembler.h"
#include "tile/Runtime/CudaModule.h"

#include <cstdlib>
#include <thread>

#include <dlfcn.h>

namespace tile {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr const char *kPTX = R"(
.version 8.0
.target sm_90
.address_size 64
.visible .entry k() { ret; }
)";

class Cuda : public testing::Test {
protected:
  void SetUp() override {
    set("TILEC_PTXAS", "");
    set("TILEC_CACHE_SIZE", "0");
  }

  void TearDown() override {
    for (const char *name : changed)
      unsetenv(name);
  }

  void set(const char *name, const char *value) {
    setenv(name, value, /*overwrite=*/1);
    changed.push_back(name);
  }

  static std::string takeLog() {
    void *take = dlsym(dlopen(MOCK_CUDA, RTLD_NOW), "mockCudaTakeLog");
    return reinterpret_cast<const char *(*)()>(take)();
  }

  void start(const char *devices = "90") {
    set("MOCK_CUDA_DEVICES", devices);
    Result<std::unique_ptr<CudaDriver>> opened = CudaDriver::open(MOCK_CUDA);
    ASSERT_EQ(describe(opened), "ok");
    driver = std::move(*opened);
    takeLog();
  }

  Status queue(const CudaModule &code, int ordinal, int64_t blocks, intptr_t stream = 0) {
    BoundArguments bound(plan.signature);
    EXPECT_EQ(describe(bound.bind(std::array{integer(blocks)})), "ok");
    return code.launch(**driver->getDevice(ordinal), Evaluation(plan, bound),
                       std::bit_cast<void *>(stream));
  }

  /// What the driver was asked, or the error.
  std::string launch(int ordinal = 0, int64_t blocks = 5, intptr_t stream = 0) {
    Status status = queue(module, ordinal, blocks, stream);
    return status.failed() ? describe(status) : takeLog();
  }

  Plan plan = makePlan(R"($0 = "n" int64  %0 = scalar $0  %1 = const 2
                          launch "k"($0, %1) grid (%0, %1, %1) threads 96 overlaps)");
  CudaModule module{plan, kPTX, "sm_90", 90};
  std::unique_ptr<CudaDriver> driver;
  std::vector<const char *> changed;
};

TEST_F(Cuda, SaysWhyThereIsNoDriver) {
  EXPECT_THAT(describe(CudaDriver::open("libabsent.so.1")),
              HasSubstr("no NVIDIA driver was found: libabsent.so.1"));
  EXPECT_THAT(describe(CudaDriver::open("libm.so.6")), HasSubstr("not a working NVIDIA driver"));
  set("MOCK_CUDA_DEVICES", "");
  EXPECT_THAT(describe(CudaDriver::open(MOCK_CUDA)), HasSubstr("finds no GPU"));
  set("MOCK_CUDA_VERSION", "11080");
  EXPECT_THAT(describe(CudaDriver::open(MOCK_CUDA)),
              HasSubstr("supports CUDA 11.8, but tilec needs CUDA 12.0 or later"));
}

TEST_F(Cuda, AsksForSharedMemoryAboveTheDefault) {
  start();
  plan.launches.front().sharedBytes = 48 << 10;
  std::string log = launch();
  EXPECT_THAT(log, HasSubstr("stream 0 shared 49152"));
  EXPECT_THAT(log, testing::Not(HasSubstr("allow")));

  plan.launches.front().sharedBytes += 16;
  CudaModule larger(plan, kPTX, "sm_90", 90);
  set("MOCK_CUDA_REFUSE", "shared");
  EXPECT_THAT(describe(queue(larger, 0, 1)), HasSubstr("cannot give k 49168 bytes of shared"));
  set("MOCK_CUDA_REFUSE", "");
  EXPECT_EQ(describe(queue(larger, 0, 1)), "ok");
  EXPECT_THAT(takeLog(), HasSubstr("allow k shared 49168\nlaunch k"));
}

TEST_F(Cuda, EncodesAMapOfPatches) {
  start();
  Plan convolution = makePlan(R"($0 = "a" float32[?]
      %0 = const 16  %1 = const -1  %2 = const -2  %3 = const 0  %4 = const 3
      launch "k"($0) grid (%4, %4, %4) threads 32
      map $0 extents (%0, %0, %4, %4) strides (%0, %0, %0) box [8, 64, 1, 1] swizzle 32
      patches (%1, %2, %3, %4) steps [2, 3])");
  BoundArguments bound(convolution.signature);
  ASSERT_EQ(describe(bound.bind(std::array{array({4096})})), "ok");
  CudaModule code(convolution, kPTX, "sm_90", 90);
  ASSERT_EQ(describe(code.launch(**driver->getDevice(0), Evaluation(convolution, bound), nullptr)),
            "ok");
  EXPECT_THAT(takeLog(), HasSubstr("8 of 16, 64 of 16 by 64, 1 of 3 by 64, 1 of 3 by 64\n"
                                   "as patches, -1 to 0 by 2, -2 to 3 by 3\n"));
}

TEST_F(Cuda, LoadsOnceAndReadsTheStreamAtEachLaunch) {
  start();
  set("MOCK_CUDA_PARAMS", "2");
  EXPECT_EQ(launch(), "load linked sm_90 on 0\n"
                      "launch k on 0 grid 5x2x2 threads 96 stream 0 overlaps params 5 2\n");
  EXPECT_EQ(launch(0, 7, 64),
            "launch k on 0 grid 7x2x2 threads 96 stream 64 overlaps params 7 2\n");
}

TEST_F(Cuda, AnEmptyGridAsksForNothing) {
  start();
  EXPECT_EQ(launch(0, 0), "");
}

TEST_F(Cuda, OverlapsOnlyWhereThePlanAndTheDriverAllow) {
  start();
  plan.launches[0].overlaps = false;
  EXPECT_THAT(launch(), testing::EndsWith("stream 0\n"));
  plan.launches[0].overlaps = true;
  set("MOCK_CUDA_VERSION", "12020");
  std::unique_ptr<CudaDriver> first = std::move(driver);
  start();
  EXPECT_THAT(launch(), testing::EndsWith("stream 0\n"));
}

TEST_F(Cuda, FollowsTheArraysDeviceAndRestoresTheCurrentOne) {
  start("90 90 90");
  Status status = (*driver->getDevice(2))->withContext([&] {
    EXPECT_THAT(launch(1), HasSubstr("sm_90 on 1\nlaunch k on 1"));
    EXPECT_EQ(driver->getCurrentDevice().getOrdinal(), 2);
    EXPECT_THAT(launch(2), HasSubstr("sm_90 on 2\nlaunch k on 2"));
    set("MOCK_CUDA_REFUSE", "launch");
    EXPECT_THAT(launch(1), HasSubstr("cannot launch k on cuda:1 (Mock GPU"));
    EXPECT_EQ(driver->getCurrentDevice().getOrdinal(), 2);
    return Status();
  });
  EXPECT_EQ(describe(status), "ok");
  cuda::Context current = nullptr;
  driver->getAPI().ctxGetCurrent(&current);
  EXPECT_EQ(current, nullptr);
  EXPECT_THAT(describe(driver->getDevice(3)), HasSubstr("no device cuda:3; the last is cuda:2"));
}

TEST_F(Cuda, ThreadsThatRaceLoadOnce) {
  start();
  {
    std::array<std::jthread, 8> threads;
    for (std::jthread &thread : threads)
      thread = std::jthread([&] { EXPECT_EQ(describe(queue(module, 0, 1)), "ok"); });
  }
  EXPECT_THAT(takeLog(), testing::MatchesRegex("load [^\n]*\n(launch [^\n]*\n){8}"));
}

TEST_F(Cuda, AFirstLaunchMayBeCaptured) {
  start();
  set("MOCK_CUDA_CAPTURING", "1");
  EXPECT_THAT(launch(), HasSubstr("launch k"));
  int mode = 0;
  driver->getAPI().exchangeCaptureMode(&mode);
  EXPECT_EQ(mode, 0) << "the thread's capture mode must be restored";
}

TEST_F(Cuda, CodeMustSuitTheDevice) {
  start("89 120");
  EXPECT_THAT(launch(0), HasSubstr("code for sm_90 needs compute capability 9.0 or later, so it "
                                   "cannot run on cuda:0 (Mock GPU, compute capability 8.9)"));
  EXPECT_THAT(launch(1), HasSubstr("launch k on 1"));
  EXPECT_THAT(describe(queue(CudaModule(plan, kPTX, "sm_90a", 90), 1, 1)),
              HasSubstr("sm_90a needs compute capability 9.0, so"));
}

TEST_F(Cuda, RefusedPTXNamesTheVersions) {
  start();
  set("MOCK_CUDA_REFUSE", "ptx");
  EXPECT_EQ(launch(),
            "error: cannot load PTX 8.0 for sm_90 on cuda:0 (Mock GPU, compute capability "
            "9.0) with a driver for CUDA 13.0: unsupported toolchain (CUDA_ERROR_MOCK)\n"
            "note: the driver's log\n");
}

TEST_F(Cuda, AnAssemblerThatFailsLeavesItToTheDriver) {
  start();
  EXPECT_THAT(describe(assemble(kPTX, "sm_90")), HasSubstr("none was found"));
  set("TILEC_PTXAS", "/absent/ptxas");
  EXPECT_THAT(describe(assemble(kPTX, "sm_90")), HasSubstr("/absent/ptxas: No such file"));
  set("TILEC_PTXAS", "/bin/true");
  EXPECT_THAT(describe(assemble(kPTX, "sm_90")), HasSubstr("it gave no cubin"));
  EXPECT_THAT(launch(), StartsWith("load linked"));
}

TEST_F(Cuda, ADriverThatCannotLinkLoadsThePTX) {
  start();
  set("MOCK_CUDA_REFUSE", "link");
  EXPECT_THAT(launch(), StartsWith("load ptx sm_90"));
}

TEST_F(Cuda, CodeThatCallsARoutineIsNotLinked) {
  start();
  std::string ptx = kPTX;
  ptx.insert(ptx.find("ret;"), ".reg .f32 x; div.rn.f32 x, x, x; ");
  EXPECT_EQ(describe(queue(CudaModule(plan, ptx, "sm_90", 90), 0, 1)), "ok");
  EXPECT_THAT(takeLog(), StartsWith("load ptx sm_90"));
}

TEST_F(Cuda, PtxasServesWhenChosenOrWhenTheDriverRefuses) {
  unsetenv("TILEC_PTXAS");
  std::vector<std::string> assemblers = findAssemblers();
  if (assemblers.empty())
    GTEST_SKIP() << "needs ptxas";
  start("90 90 90 120");
  EXPECT_THAT(launch(0), StartsWith("load linked"));
  set("MOCK_CUDA_REFUSE", "ptx");
  EXPECT_THAT(launch(1), StartsWith("load cubin"));
  set("MOCK_CUDA_REFUSE", "");
  set("TILEC_PTXAS", assemblers.front().c_str());
  EXPECT_THAT(launch(2), StartsWith("load cubin"));
  EXPECT_THAT(launch(3), StartsWith("load linked"));
  set("MOCK_CUDA_REFUSE", "cubin");
  EXPECT_EQ(describe(queue(CudaModule(plan, kPTX, "sm_90", 90), 0, 1)), "ok");
  EXPECT_THAT(takeLog(), StartsWith("load ptx"));
  EXPECT_THAT(describe(assemble(kPTX, "sm_90; echo")), HasSubstr("'sm_90; echo'"));
}

} // namespace
} // namespace tile
