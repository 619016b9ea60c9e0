#include "SimulatedKernel.h"

#include <gmock/gmock.h>

using testing::HasSubstr;

namespace {
struct SimulatedBarrier : testing::Test, SimulatedKernel {
  /// Each thread writes `a[tid] = tid + 1`, passes `barrier`, and copies `a[tid ^ flip]` to
  /// `b[tid]`. Returns how many threads saw their partner's write.
  int exchange(const std::string &barrier, int threads, int flip) {
    memory = {};
    EXPECT_EQ(run("%p = getelementptr i32, ptr %a, i32 %tid\n"
                  "%mine = add i32 %tid, 1\n"
                  "store i32 %mine, ptr %p\n" +
                      barrier + "\n%partner = xor i32 %tid, " + std::to_string(flip) +
                      "\n%q = getelementptr i32, ptr %a, i32 %partner\n"
                      "%theirs = load i32, ptr %q\n"
                      "%r = getelementptr i32, ptr %b, i32 %tid\n"
                      "store i32 %theirs, ptr %r",
                  {threads, 1, 1}),
              "");
    int seen = 0;
    for (int thread = 0; thread < threads; ++thread)
      seen += b[thread] == (thread ^ flip) + 1;
    return seen;
  }
};
} // namespace

static std::string syncBlock(const std::string &barrier = "0") {
  return "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 " + barrier + ")";
}

static std::string syncThreads(const std::string &barrier, int count) {
  return "call void @llvm.nvvm.barrier.cta.sync.aligned.count(i32 " + barrier + ", i32 " +
         std::to_string(count) + ")";
}

static std::string syncWarp(const std::string &mask) {
  return "call void @llvm.nvvm.bar.warp.sync(i32 " + mask + ")";
}

static std::string exitFrom(int thread) {
  return "%leaves = icmp uge i32 %tid, " + std::to_string(thread) +
         "\nbr i1 %leaves, label %exit, label %stay\nexit:\nret void\nstay:\n";
}

TEST_F(SimulatedBarrier, OrdersAWholeBlock) {
  EXPECT_EQ(exchange(syncBlock(), 1024, 1023), 1024);
  EXPECT_EQ(exchange(syncBlock(), 100, 3), 100);
}

TEST_F(SimulatedBarrier, OrdersNamedGroups) {
  EXPECT_EQ(exchange("%group = lshr i32 %tid, 6\n" + syncThreads("%group", 64), 256, 63), 256);
}

TEST_F(SimulatedBarrier, OrdersPartsOfAWarp) {
  std::string barrier = "%first = and i32 %tid, 24\n%mask = shl i32 255, %first\n";
  EXPECT_EQ(exchange(barrier + syncWarp("%mask"), 72, 7), 72);
}

TEST_F(SimulatedBarrier, DoesNotWaitForThreadsThatHaveExited) {
  EXPECT_EQ(exchange(exitFrom(40) + syncBlock(), 128, 7), 40);
  EXPECT_EQ(exchange(exitFrom(40) + syncThreads("1", 64), 128, 7), 40);
  EXPECT_EQ(exchange(exitFrom(8) + syncWarp("-1"), 32, 7), 8);
}

TEST_F(SimulatedBarrier, WorksInALoopAndInManyBlocks) {
  // Each block rotates its 64 elements by one, ten times.
  for (int i = 0; i < kLength; ++i)
    a[i] = i;
  ASSERT_EQ(run(R"(
      %row = getelementptr [64 x i32], ptr %a, i32 %block
      %after = add i32 %tid, 1
      %next = and i32 %after, 63
      %from = getelementptr i32, ptr %row, i32 %next
      %to = getelementptr i32, ptr %row, i32 %tid
      br label %loop
    loop:
      %step = phi i32 [0, %entry], [%done, %loop]
      %x = load i32, ptr %from
      )" + syncBlock() +
                    "\nstore i32 %x, ptr %to\n" + syncBlock() + R"(
      %done = add i32 %step, 1
      %more = icmp ult i32 %done, 10
      br i1 %more, label %loop, label %end
    end:)",
                {64, 1, 1}, {16, 1, 1}),
            "");
  for (int i = 0; i < kLength; ++i)
    ASSERT_EQ(a[i], (i / 64 * 64) + ((i + 10) % 64)) << i;
}

TEST_F(SimulatedBarrier, ReportsDeadlock) {
  EXPECT_EQ(run("%low = icmp ult i32 %tid, 32\n"
                "br i1 %low, label %one, label %other\none:\n" +
                    syncBlock() + ", !dbg !7\nret void\nother:\n" + syncThreads("1", 96) +
                    ", !dbg !8",
                {96, 1, 1}, {3, 1, 1}),
            "kernel.py:7:5: deadlock in block 0\n"
            "  thread 0 and 31 more wait at barrier 0 for the whole block (kernel.py:7:5)\n"
            "  thread 32 and 63 more wait at barrier 1 for 96 threads (kernel.py:8:5)");
  EXPECT_THAT(run(exitFrom(32) + syncThreads("1", 64), {64, 1, 1}),
              HasSubstr("32 of 64 threads have exited"));
  EXPECT_THAT(
      run("%odd = shl i32 %tid, 8\n%mask = or i32 %odd, 7\n" + syncWarp("%mask"), {2, 1, 1}),
      HasSubstr("thread 1 waits at a warp barrier for lanes 0x00000107"));
}

TEST_F(SimulatedBarrier, ReportsOperandsThatPTXLeavesUndefined) {
  EXPECT_THAT(run(syncBlock("%tid"), {32, 1, 1}),
              HasSubstr("thread 16 of block 0: there is no barrier 16"));
  EXPECT_THAT(run(syncThreads("1", 48), {64, 1, 1}), HasSubstr("not a whole number of warps"));
  EXPECT_THAT(run(syncWarp("15"), {5, 1, 1}), HasSubstr("leave out its own lane 4"));
}

TEST_F(SimulatedBarrier, AFaultStopsThreadsThatWait) {
  arrays[0].sizes = {10};
  EXPECT_THAT(run(syncBlock() + "\n%p = getelementptr i32, ptr %a, i32 %tid\nstore i32 1, ptr %p",
                  {64, 1, 1}),
              HasSubstr("thread 10 of block 0: out-of-bounds"));
  EXPECT_EQ(a[11], 0);
}
