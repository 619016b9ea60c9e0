#include "SimulatedKernel.h"
#include "llvm/Support/FormatVariadic.h"

#include <gmock/gmock.h>

using testing::HasSubstr;

namespace {
struct SimulatedLaunch : testing::Test, SimulatedKernel {};
} // namespace

TEST_F(SimulatedLaunch, RunsEachThreadOnce) {
  // Numbers the threads of the grid with the special registers, last axis first.
  std::string body = "%n0 = add i32 0, 0\n";
  int step = 0;
  for (const char *index : {"ctaid.z", "ctaid.y", "ctaid.x", "tid.z", "tid.y", "tid.x"}) {
    body += llvm::formatv("%i{0} = call i32 @llvm.nvvm.read.ptx.sreg.{2}()\n"
                          "%e{0} = call i32 @llvm.nvvm.read.ptx.sreg.n{2}()\n"
                          "%m{0} = mul i32 %n{0}, %e{0}\n"
                          "%n{1} = add i32 %m{0}, %i{0}\n",
                          step, step + 1, index);
    ++step;
  }
  body += R"(
    call void @llvm.nvvm.griddepcontrol.launch.dependents()
    call void @llvm.nvvm.prefetch.global.L2(ptr addrspace(1) null)
    call void @llvm.nvvm.griddepcontrol.wait()
    %p = getelementptr i32, ptr %a, i32 %n6
    %old = atomicrmw add ptr %p, i32 1 monotonic
    %q = getelementptr i32, ptr %b, i32 %n6
    %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
    store i32 %lane, ptr %q)";
  ASSERT_EQ(run(body, {7, 3, 2}, {4, 3, 2}), "");
  for (int i = 0; i < kLength; ++i) {
    ASSERT_EQ(a[i], i < 42 * 24 ? 1 : 0) << i;
    ASSERT_EQ(b[i], i < 42 * 24 ? i % 42 % 32 : 0) << i;
  }
}

TEST_F(SimulatedLaunch, HasTheLimitsOfAGPU) {
  EXPECT_EQ(run("call void @llvm.trap()", {1, 1, 1}, {5, 0, 1}), "");
  EXPECT_EQ(run("", {600, 2, 1}),
            "a block has 600 x 2 x 1 threads, and the kernel takes 1 to 1024");
  EXPECT_EQ(run("", {1, 1, 1}, {1, 70000, 1}),
            "the grid has 70000 blocks along axis 1, and a GPU takes at most 65535");
}

TEST_F(SimulatedLaunch, ReportsWhatWouldEndTheProcess) {
  EXPECT_EQ(run("call void @llvm.trap(), !dbg !7", {1, 1, 1}),
            "kernel.py:7:5: thread 0 of block 0: a trap");
  EXPECT_THAT(run("%x = load i32, ptr %a\n"
                  "%q = sdiv i32 7, %x, !dbg !7\n"
                  "store i32 %q, ptr %b",
                  {1, 1, 1}),
              HasSubstr("kernel.py:7:5: thread 0 of block 0: an integer division by zero"));
}

TEST_F(SimulatedLaunch, NamesWhatItHasNoModelOf) {
  EXPECT_EQ(run("%x = call i32 @llvm.nvvm.read.ptx.sreg.smid(), !dbg !7\nstore i32 %x, ptr %a",
                {32, 1, 1}),
            "kernel.py:7:5: the simulator has no model of 'llvm.nvvm.read.ptx.sreg.smid'");
  EXPECT_EQ(run("call void asm sideeffect \"exit;\", \"\"(), !dbg !7", {1, 1, 1}),
            "kernel.py:7:5: the simulator has no model of inline PTX");
  declarations = "@shared = addrspace(3) global i32 poison";
  EXPECT_EQ(
      run("store i32 1, ptr addrspace(3) @shared, !dbg !7", {1, 1, 1}),
      "kernel.py:7:5: the simulator has no model of shared memory other than the dynamic one");
  declarations = "define void @again() noinline { call void @again() ret void }";
  EXPECT_EQ(run("call void @again()", {1, 1, 1}), "the simulator has no model of recursion");
}
