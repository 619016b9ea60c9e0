// What shuffles and votes compute is tested beside a GPU, in test/runtime/simulator.

#include "SimulatedKernel.h"

#include <gmock/gmock.h>

using testing::HasSubstr;

namespace {
struct SimulatedWarp : testing::Test, SimulatedKernel {
  /// The first `live` threads of a warp put the index of lane `tid ^ flip` in `a`.
  std::string shuffle(int live, const std::string &mask, int flip) {
    return run("%stays = icmp ult i32 %tid, " + std::to_string(live) +
                   "\nbr i1 %stays, label %stay, label %exit\nexit:\nret void\nstay:\n"
                   "%x = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 " +
                   mask + ", i32 %tid, i32 " + std::to_string(flip) +
                   ", i32 31), !dbg !7\n%p = getelementptr i32, ptr %a, i32 %tid\n"
                   "store i32 %x, ptr %p",
               {32, 1, 1});
  }
};
} // namespace

TEST_F(SimulatedWarp, AShuffleDoesNotWaitForLanesThatHaveExited) {
  EXPECT_EQ(shuffle(8, "-1", 4), "");
  EXPECT_EQ(a[1], 5);
}

TEST_F(SimulatedWarp, AShuffleReadsOnlyLanesThatTakePart) {
  EXPECT_EQ(shuffle(8, "-1", 8), "kernel.py:7:5: thread 0 of block 0: a shuffle for lanes "
                                 "0xffffffff reads lane 8, which has exited or does not exist");
  EXPECT_THAT(shuffle(8, "255", 8), HasSubstr("reads lane 8, which is not one of them"));
  EXPECT_THAT(shuffle(9, "255", 1), HasSubstr("leave out its own lane 8"));
}

TEST_F(SimulatedWarp, LanesThatGoDifferentWaysAreReported) {
  auto split = [&](int at, const std::string &first) {
    return run("%low = icmp ult i32 %tid, " + std::to_string(at) +
                   "\nbr i1 %low, label %one, label %other\none:\n" + first +
                   ", !dbg !7\nstore i32 1, ptr %a\nret void\nother:\nstore i32 1, ptr %b\n"
                   "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0), !dbg !8",
               {64, 1, 1});
  };
  std::string barrier = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)";
  EXPECT_EQ(split(32, barrier), "");
  EXPECT_EQ(split(40, barrier), "kernel.py:8:5: thread 40 of block 0: divergent barrier; thread 32 "
                                "of its warp waits at another (kernel.py:7:5)");
  EXPECT_THAT(split(8, "%v = call i1 @llvm.nvvm.vote.all.sync(i32 -1, i1 true)"),
              HasSubstr("thread 0 and 7 more wait at a vote for lanes 0xffffffff"));
}
