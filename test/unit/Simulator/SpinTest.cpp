#include "SimulatedKernel.h"

#include <gmock/gmock.h>

using testing::HasSubstr;

namespace {
struct SimulatedSpin : testing::Test, SimulatedKernel {};
} // namespace

/// Every thread adds one to `b[0]` under the lock `a[0]`, and passes `inside` as it holds it.
static std::string countUnderLock(const std::string &inside, const std::string &unlock) {
  return R"(br label %lock
    lock:
      %tried = cmpxchg ptr %a, i32 0, i32 1 acquire monotonic, !dbg !7
      %has = extractvalue {i32, i1} %tried, 1
      br i1 %has, label %held, label %lock
    held:
      %count = load i32, ptr %b
      )" +
         inside + "\n%more = add i32 %count, 1\nstore i32 %more, ptr %b\n" + unlock;
}

/// Each block counts itself in `a[0]`, and waits for all the others. `carry` is for each lap.
static std::string meetAllBlocks(const std::string &carry = "0") {
  return R"(%old = atomicrmw add ptr %a, i32 1 release
      %blocks = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
      br label %wait
    wait:
      %laps = phi i32 [0, %entry], [%next, %wait]
      %next = add i32 %laps, )" +
         carry + R"(
      %come = load atomic i32, ptr %a acquire, align 4, !dbg !7
      %all = icmp eq i32 %come, %blocks
      br i1 %all, label %go, label %wait
    go:
      %ignored = atomicrmw or ptr %b, i32 %next monotonic)";
}

TEST_F(SimulatedSpin, ALockGoesRound) {
  std::string pause = "%lane = and i32 %tid, 31\n%own = shl i32 1, %lane\n"
                      "call void @llvm.nvvm.bar.warp.sync(i32 %own)";
  EXPECT_EQ(run(countUnderLock(pause, "store atomic i32 0, ptr %a release, align 4"), {40, 1, 1},
                {5, 1, 1}),
            "");
  EXPECT_EQ(b[0], 200);
}

TEST_F(SimulatedSpin, ALockThatIsNeverFreedIsReported) {
  EXPECT_EQ(run(countUnderLock("", ""), {2, 1, 1}, {3, 1, 1}),
            "kernel.py:7:5: deadlock in block 0\n"
            "  thread 1 waits in a loop, for memory that no thread will change (kernel.py:7:5)\n"
            "  1 of 2 threads have exited\n"
            "  3 blocks wait in all");
}

TEST_F(SimulatedSpin, BlocksWaitForLaterOnes) {
  EXPECT_EQ(run(meetAllBlocks(), {1, 1, 1}, {200, 1, 1}), "");
  memory = {};
  EXPECT_EQ(run(meetAllBlocks(/*carry=*/"1"), {1, 1, 1}, {200, 1, 1}), "");
  memory = {};
  EXPECT_THAT(run(meetAllBlocks(), {1, 1, 1}, {1030, 1, 1}),
              HasSubstr("1024 blocks wait in all, and leave no room for the other 6 to start"));
}

TEST_F(SimulatedSpin, ALongLoopThatEndsIsNoDeadlock) {
  // It gives up after 100,000 tries, which it counts in a register and then in memory.
  for (const char *count :
       {"%next = add i32 %tries, 1", "%next = atomicrmw add ptr %b, i32 1 monotonic"})
    EXPECT_EQ(run(std::string(R"(br label %wait
      wait:
        %tries = phi i32 [0, %entry], [%next, %wait]
        %flag = load atomic i32, ptr %a monotonic, align 4
        )") + count + R"(
        %either = add i32 %flag, %next
        %stop = icmp uge i32 %either, 100000
        br i1 %stop, label %end, label %wait
      end:)",
                  {1, 1, 1}),
              "");
}
