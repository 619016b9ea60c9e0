#include "SimulatedKernel.h"

#include <gmock/gmock.h>

using testing::HasSubstr;

namespace {
struct SimulatedRace : testing::Test, SimulatedKernel {
  SimulatedRace() {
    declarations = "@shared = external addrspace(3) global [0 x i8], align 16";
    sharedBytes = 4096;
  }

  /// Each thread writes its cell of shared memory, passes `between`, and reads cell `tid ^ flip`.
  std::string exchange(const std::string &between, int flip, int threads = 128) {
    return run("%mine = getelementptr i32, ptr addrspace(3) @shared, i32 %tid\n"
               "store i32 %tid, ptr addrspace(3) %mine, !dbg !7\n" +
                   between + "\n%partner = xor i32 %tid, " + std::to_string(flip) +
                   "\n%theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %partner\n"
                   "%x = load i32, ptr addrspace(3) %theirs, !dbg !8\n"
                   "%out = getelementptr i32, ptr %b, i32 %tid\n"
                   "store i32 %x, ptr %out",
               {threads, 1, 1});
  }

  /// The writer stores `a[1]` and raises the flag `a[0]`. The reader waits for it, and copies the
  /// value to `b[0]`. They are threads or blocks 1 and 0, so the reader starts first.
  std::string handOver(const std::string &who, const std::string &raise, const std::string &poll,
                       const std::string &after = "") {
    memory = {};
    std::array<int64_t, 3> one = {1, 1, 1}, two = {2, 1, 1};
    return run("%data = getelementptr i32, ptr %a, i32 1\n"
               "%reads = icmp eq i32 " +
                   who + ", 0\nbr i1 %reads, label %wait, label %write\nwrite:\n" +
                   "store i32 42, ptr %data, !dbg !7\n" + raise + "\nret void\nwait:\n%flag = " +
                   poll + "\n%is = icmp ne i32 %flag, 0\nbr i1 %is, label %read, label %wait\n" +
                   "read:\n" + after + "\n%x = load i32, ptr %data, !dbg !8\nstore i32 %x, ptr %b",
               who == "%tid" ? two : one, who == "%tid" ? one : two);
  }
};
} // namespace

constexpr const char *kSyncBlock = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";
constexpr const char *kSyncPairsOfWarps =
    "%group = lshr i32 %tid, 6\n"
    "call void @llvm.nvvm.barrier.cta.sync.aligned.count(i32 %group, i32 64)\n";
constexpr const char *kSyncEights = "%first = and i32 %tid, 24\n%mask = shl i32 255, %first\n"
                                    "call void @llvm.nvvm.bar.warp.sync(i32 %mask)\n";

TEST_F(SimulatedRace, NamesBothLinesAndThreads) {
  EXPECT_EQ(exchange("", 127),
            "kernel.py:7:5: thread 64 of block 0: race between a 4-byte store at byte 256 of a "
            "shared memory of 4096 bytes and thread 63's load (kernel.py:8:5)");
}

TEST_F(SimulatedRace, ABarrierOrdersItsOwnThreadsAlone) {
  EXPECT_EQ(exchange(kSyncBlock, 127), "");
  EXPECT_EQ(exchange(kSyncPairsOfWarps, 63), "");
  EXPECT_THAT(exchange(kSyncPairsOfWarps, 64), HasSubstr("race"));
  EXPECT_EQ(exchange(kSyncEights, 7), "");
  EXPECT_THAT(exchange(kSyncEights, 8), HasSubstr("race"));
}

TEST_F(SimulatedRace, OrderIsTransitive) {
  // Lanes with the same two low bits meet second.
  std::string across = "%low = and i32 %tid, 3\n%comb = shl i32 u0x11111111, %low\n"
                       "call void @llvm.nvvm.bar.warp.sync(i32 %comb)\n";
  EXPECT_THAT(exchange(across, 31), HasSubstr("race"));
  EXPECT_EQ(exchange(kSyncEights + across, 31), "");
}

TEST_F(SimulatedRace, AShuffleOrVoteOrdersNothing) {
  EXPECT_THAT(
      exchange("%s = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 0, i32 1, i32 31)", 1),
      HasSubstr("race"));
  EXPECT_THAT(exchange("%v = call i1 @llvm.nvvm.vote.any.sync(i32 -1, i1 true)", 1),
              HasSubstr("race"));
}

TEST_F(SimulatedRace, IsExactToTheByte) {
  std::string body = "%p = getelementptr i8, ptr %a, i32 %tid\nstore i8 1, ptr %p, !dbg !7\n"
                     "%q = getelementptr i8, ptr %p, i32 %reach\nstore i8 2, ptr %q, !dbg !8";
  EXPECT_EQ(run("%reach = add i32 0, 21\n" + body, {21, 1, 1}), "");
  EXPECT_THAT(run("%reach = add i32 0, 20\n" + body, {21, 1, 1}),
              HasSubstr("thread 20 of block 0: race between a 1-byte store at element 5 of 'a'"));
}

TEST_F(SimulatedRace, RemembersEveryReader) {
  // All read one cell again and again. Then the last thread meets some of them, and overwrites it.
  auto overwriteAfter = [&](const std::string &mask) {
    return run(R"(br label %loop
      loop:
        %step = phi i32 [0, %entry], [%next, %loop]
        %sum = phi i32 [0, %entry], [%more, %loop]
        %x = load i32, ptr %a
        %more = add i32 %sum, %x
        %own = shl i32 1, %tid
        call void @llvm.nvvm.bar.warp.sync(i32 %own)
        %next = add i32 %step, 1
        %again = icmp ult i32 %next, 500
        br i1 %again, label %loop, label %done
      done:
        %out = getelementptr i32, ptr %b, i32 %tid
        store i32 %more, ptr %out
        %named = and i32 %own, )" +
                   mask + R"(
        %meets = icmp ne i32 %named, 0
        br i1 %meets, label %meet, label %end
      meet:
        call void @llvm.nvvm.bar.warp.sync(i32 )" +
                   mask + R"()
        %last = icmp eq i32 %tid, 31
        br i1 %last, label %write, label %end
      write:
        store i32 1, ptr %a
        br label %end
      end:)",
               {32, 1, 1});
  };
  EXPECT_EQ(overwriteAfter("-1"), "");
  EXPECT_THAT(overwriteAfter("-33"), HasSubstr("and thread 5's load"));
}

TEST_F(SimulatedRace, OneOpMayStoreTwiceToOneAddress) {
  EXPECT_EQ(run("store i32 %tid, ptr %a, !dbg !7", {64, 1, 1}, {4, 1, 1}), "");
  EXPECT_EQ(run("store i32 5, ptr addrspace(3) @shared, !dbg !7", {64, 1, 1}), "");
  EXPECT_THAT(run("store i32 %tid, ptr addrspace(3) @shared, !dbg !7", {64, 1, 1}),
              HasSubstr("and thread 0's store (kernel.py:7:5)"));
}

TEST_F(SimulatedRace, AtomicsRaceOnlyWithPlainAccesses) {
  std::string add = "%old = atomicrmw add ptr %a, i32 1 monotonic, !dbg !7\n";
  EXPECT_EQ(run(add, {64, 1, 1}, {50, 1, 1}), "");
  EXPECT_EQ(a[0], 64 * 50);
  std::string read = "%x = load i32, ptr %a, !dbg !8\nstore i32 %x, ptr %b";
  EXPECT_THAT(run(add + read, {2, 1, 1}), HasSubstr("race between a 4-byte atomic update"));
  EXPECT_EQ(run(add + kSyncBlock + read, {2, 1, 1}), "");
  EXPECT_THAT(run(add + kSyncBlock + read, {2, 1, 1}, {2, 1, 1}), HasSubstr("race between its"));
}

TEST_F(SimulatedRace, ReleaseAndAcquireGiveOrder) {
  std::string release = "store atomic i32 1, ptr %a release, align 4",
              acquire = "load atomic i32, ptr %a acquire, align 4",
              raise = "store atomic i32 1, ptr %a monotonic, align 4",
              poll = "load atomic i32, ptr %a monotonic, align 4";
  for (const char *who : {"%tid", "%block"}) {
    EXPECT_EQ(handOver(who, release, acquire), "");
    EXPECT_EQ(b[0], 42);
    EXPECT_EQ(handOver(who, "fence release\n" + raise, poll, "fence acquire"), "");
    EXPECT_THAT(handOver(who, release, poll), HasSubstr("race"));
    EXPECT_THAT(handOver(who, raise, acquire), HasSubstr("race"));
  }
  EXPECT_THAT(handOver("%tid", raise + "\nfence release", acquire), HasSubstr("race"));
  std::string membar = "call void @llvm.nvvm.membar.cta()\n";
  EXPECT_EQ(handOver("%tid", membar + raise, poll, membar), "");
  EXPECT_THAT(handOver("%block", membar + raise, poll, membar), HasSubstr("race"));
}

TEST_F(SimulatedRace, FindsRacesBetweenBlocks) {
  // Each block moves 8 of its 16 elements down. A shift of 9 reaches those of the next block.
  std::string body = "%first = mul i32 %block, 16\n%i = add i32 %first, %tid\n"
                     "%to = getelementptr i32, ptr %a, i32 %i\n"
                     "%from = getelementptr i32, ptr %to, i32 %shift\n"
                     "%x = load i32, ptr %from, !dbg !7\nstore i32 %x, ptr %to, !dbg !8";
  EXPECT_EQ(run("%shift = add i32 0, 8\n" + body, {8, 1, 1}, {60, 1, 1}), "");
  EXPECT_EQ(run("%shift = add i32 0, 9\n" + body, {8, 1, 1}, {60, 1, 1}),
            "kernel.py:8:5: block 1: race between its store at element 16 of 'a', which has shape "
            "[1024] and block 0's load (kernel.py:7:5)");
}

TEST_F(SimulatedRace, SeesThatArgumentsOverlap) {
  std::string body = "%from = getelementptr i32, ptr %a, i32 %tid\n%x = load i32, ptr %from\n"
                     "%to = getelementptr i32, ptr %b, i32 %tid\nstore i32 %x, ptr %to";
  arrays[1].data = a;
  EXPECT_EQ(run(body, {8, 1, 1}), "");
  arrays[1].data = a + 1;
  EXPECT_THAT(run(body, {8, 1, 1}), HasSubstr("race"));
}
