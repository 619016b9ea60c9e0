// What the compiler's own ops cannot get wrong. test/runtime/simulator has the rest.

#include "SimulatedKernel.h"

#include <gmock/gmock.h>

using testing::HasSubstr;

namespace {
struct SimulatedProduct : testing::Test, SimulatedKernel {
  SimulatedProduct() {
    declarations = "@shared = external addrspace(3) global [0 x i8], align 1024";
    sharedBytes = 2048;
  }

  /// Shared memory holds bytes of 1.
  std::string runOnOnes(const std::string &body) {
    return run(R"(%cell = getelementptr <4 x i32>, ptr addrspace(3) @shared, i32 %tid
        store <4 x i32> splat (i32 16843009), ptr addrspace(3) %cell
        call void @llvm.nvvm.fence.proxy.async()
        call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
        %out = getelementptr i32, ptr %b, i32 %tid
        )" + body,
               {128, 1, 1});
  }
};
} // namespace

static const std::string kFence = "call void @llvm.nvvm.wgmma.fence.sync.aligned()\n";
static const std::string kCommit = "call void @llvm.nvvm.wgmma.commit_group.sync.aligned()\n";

static std::string waitFor(int pending) {
  return "call void @llvm.nvvm.wgmma.wait_group.sync.aligned(i64 " + std::to_string(pending) +
         ")\n";
}

/// Adds 32 to `sum`, or with `adds` of 0 gives just that. The first of the results is `{name}.0`.
static std::string multiply(const std::string &name, const std::string &sum, int adds = 1) {
  return name +
         R"( = call {i32, i32, i32, i32} asm sideeffect "wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 {$0, $1, $2, $3}, $8, $8, )" +
         std::to_string(adds) + R"(;", "=r,=r,=r,=r,0,1,2,3,l"(i32 )" + sum +
         ", i32 0, i32 0, i32 0, i64 0), !dbg !7\n" + name +
         ".0 = extractvalue {i32, i32, i32, i32} " + name + ", 0\n";
}

TEST_F(SimulatedProduct, AddsToItsSumsOnlyIfAsked) {
  for (int adds : {0, 1}) {
    std::string body = kFence + multiply("%d", "5", adds);
    body += kCommit + waitFor(0);
    EXPECT_EQ(runOnOnes(body + "store i32 %d.0, ptr %out"), "");
    EXPECT_EQ(b[127], 32 + (5 * adds));
  }
}

TEST_F(SimulatedProduct, NeedsAFence) {
  EXPECT_EQ(runOnOnes(multiply("%d", "0")),
            "kernel.py:7:5: thread 0 of block 0: no wgmma.fence comes before this wgmma");
  std::string write = "%x = load volatile i32, ptr %a\n";
  EXPECT_EQ(runOnOnes(write + kFence + multiply("%d", "%x")), "");
  EXPECT_THAT(
      runOnOnes(kFence + write + multiply("%d", "%x")),
      HasSubstr("no wgmma.fence stands between this wgmma and a write of one of its registers"));
}

TEST_F(SimulatedProduct, MayBeReadOnceItsOwnGroupHasEnded) {
  std::string two =
      kFence + multiply("%d", "0") + kCommit + multiply("%e", "0") + kCommit + waitFor(1);
  EXPECT_EQ(runOnOnes(two + "store i32 %d.0, ptr %out"), "");
  EXPECT_EQ(
      runOnOnes(two + "store i32 %e.0, ptr %out, !dbg !8"),
      "kernel.py:8:5: thread 0 of block 0: a use of an accumulator before any wait for its wgmma");
  EXPECT_THAT(runOnOnes(kFence + multiply("%d", "0") + waitFor(0) + "store i32 %d.0, ptr %out"),
              HasSubstr("before any wait"));
}

TEST_F(SimulatedProduct, MayGoIntoAVectorAtAnyTime) {
  std::string start = kFence + multiply("%d", "0") + kCommit +
                      "%v = insertelement <2 x i32> zeroinitializer, i32 %d.0, i32 1\n";
  std::string use =
      "%pair = getelementptr <2 x i32>, ptr %b, i32 %tid\nstore <2 x i32> %v, ptr %pair";
  EXPECT_EQ(runOnOnes(start + waitFor(0) + use), "");
  EXPECT_THAT(runOnOnes(start + use), HasSubstr("before any wait"));
}

TEST_F(SimulatedProduct, StaysInFlightRoundALoop) {
  a[0] = 3;
  auto loop = [](int pending) {
    return R"(%trips = load i32, ptr %a
        br label %top
      top:
        %k = phi i32 [0, %entry], [%next, %body]
        %sum = phi i32 [0, %entry], [%d.0, %body]
        %more = icmp slt i32 %k, %trips
        br i1 %more, label %body, label %end
      body:
        %next = add i32 %k, 1
        )" +
           kFence + multiply("%d", "%sum") + kCommit + waitFor(1) + "br label %top\nend:\n" +
           waitFor(pending) + "store i32 %sum, ptr %out";
  };
  EXPECT_EQ(runOnOnes(loop(0)), "");
  EXPECT_EQ(b[0], 96);
  EXPECT_THAT(runOnOnes(loop(1)), HasSubstr("before any wait"));
}

TEST_F(SimulatedProduct, HasNoModelOfAFormWithTheWrongRegisters) {
  auto mma = [&](const std::string &form) {
    return run(R"(%d = call {i32, i32} asm sideeffect "mma.sync.aligned.)" + form +
                   R"( {$0, $1}, {$2}, {$2}, {$2, $2};", "=r,=r,r"(i32 0), !dbg !7)",
               {32, 1, 1});
  };
  EXPECT_EQ(mma("m8n8k16.row.col.s32.s8.s8.s32"), "");
  for (const char *form : {"m16n8k16.row.col.s32.s8.s8.s32", "m8n8k16.row.col.s32.s8.e4m3.s32",
                           "m8n8k16.row.col.satfinite.s32.s8.s8.s32"})
    EXPECT_EQ(mma(form), "kernel.py:7:5: the simulator has no model of inline PTX");
}
