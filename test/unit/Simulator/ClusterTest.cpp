#include "SimulatedKernel.h"

#include <gmock/gmock.h>

using testing::AllOf;
using testing::HasSubstr;

namespace {
struct SimulatedCluster : testing::Test, SimulatedKernel {
  SimulatedCluster() { attributes = R"("nvvm.cluster_dim"="2,1,1")"; }

  /// Each block writes `a[block] = rank + 1`, runs `between`, and copies `a[block ^ flip]` to `b`.
  std::string exchange(const std::string &between, int flip = 1) {
    return run(R"(%rank = call i32 @llvm.nvvm.read.ptx.sreg.cluster.ctarank()
        %mine = add i32 %rank, 1
        %p = getelementptr i32, ptr %a, i32 %block
        store i32 %mine, ptr %p, !dbg !7
        )" + between +
                   "\n%other = xor i32 %block, " + std::to_string(flip) + R"(
        %q = getelementptr i32, ptr %a, i32 %other
        %theirs = load i32, ptr %q, !dbg !8
        %r = getelementptr i32, ptr %b, i32 %block
        store i32 %theirs, ptr %r)",
               {32, 1, 1}, {4, 1, 1});
  }
};
} // namespace

static std::string call(const std::string &name) { return "call void @llvm.nvvm." + name + "()\n"; }

static const std::string kArrive = call("barrier.cluster.arrive"),
                         kWait = call("barrier.cluster.wait");

TEST_F(SimulatedCluster, HasABarrierThatOrdersItsBlocks) {
  for (const std::string &barrier : {kArrive + kWait, call("barrier.cluster.arrive.aligned") +
                                                          call("barrier.cluster.wait.aligned")}) {
    memory = {};
    EXPECT_EQ(exchange(barrier), "");
    EXPECT_THAT(llvm::ArrayRef(b, 4), testing::ElementsAre(2, 1, 2, 1));
  }
}

TEST_F(SimulatedCluster, GetsNoOrderFromOtherBarriers) {
  auto isRace =
      AllOf(HasSubstr("thread 0 of block 1: race between"), HasSubstr("of block 0's load"));
  std::string inBlock = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";
  EXPECT_THAT(exchange(inBlock), HasSubstr("race between"));
  EXPECT_THAT(exchange(""), isRace);
  EXPECT_THAT(exchange(call("barrier.cluster.arrive.relaxed") + kWait), HasSubstr("race between"));
  EXPECT_THAT(exchange(kArrive + kWait, 2), HasSubstr("the cluster of block 2: race between"));
}

TEST_F(SimulatedCluster, ArrivesOnceForEachWait) {
  EXPECT_THAT(exchange(kWait),
              HasSubstr("thread 0 of block 1 and 31 more wait at the cluster's barrier"));
  EXPECT_THAT(exchange(kArrive + kArrive), HasSubstr("a second arrival at the cluster's barrier"));
}

TEST_F(SimulatedCluster, InitializesAnMBarrierBeforeThePartnerArrives) {
  declarations = "@shared = external addrspace(3) global [0 x i8], align 8";
  sharedBytes = 8;
  auto signalPartner = [&](const std::string &between, int parity) {
    return run("call void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3) @shared, i32 1)\n" +
                   between + R"(
        %other = xor i32 %block, 1
        %far = call ptr addrspace(7) @llvm.nvvm.mapa.shared.cluster(ptr addrspace(3) @shared, i32 %other)
        call void @llvm.nvvm.mbarrier.arrive.scope.cta.space.cluster(ptr addrspace(7) %far, i32 1), !dbg !7
        call i1 @llvm.nvvm.mbarrier.try.wait.parity.scope.cta.space.cta(ptr addrspace(3) @shared, i32 )" +
                   std::to_string(parity) + ")",
               {1, 1, 1}, {2, 1, 1});
  };
  std::string relaxed = call("barrier.cluster.arrive.relaxed") + kWait;
  EXPECT_EQ(signalPartner(call("fence.mbarrier_init.release.cluster") + relaxed, 0), "");
  EXPECT_THAT(signalPartner(relaxed, 0),
              HasSubstr("in block 0 and thread 0 of block 0's mbarrier.init"));
  EXPECT_THAT(signalPartner("", 0), HasSubstr("in block 1 is not initialized"));
}

TEST_F(SimulatedCluster, RunsOutOfMBarriersWithAReport) {
  declarations = "@shared = external addrspace(3) global [0 x i8], align 8";
  sharedBytes = 8;
  EXPECT_THAT(run(R"(br label %again
      again:
        call void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3) @shared, i32 1)
        br label %again
      never:)",
                  {1, 1, 1}, {2, 1, 1}),
              HasSubstr("cannot follow so many initializations"));
}

TEST_F(SimulatedCluster, LiesAlongTheFirstAxis) {
  attributes = R"("nvvm.cluster_dim"="1,2,1")";
  EXPECT_THAT(exchange(""), HasSubstr("no model of a cluster other than"));
}
