#include "SimulatedKernel.h"

#include <gmock/gmock.h>

#include <random>
#include <set>
#include <span>

using testing::Each;
using testing::HasSubstr;

namespace {
struct SimulatedMemory : testing::Test, SimulatedKernel {
  std::span<int32_t> getB() const { return {b, kLength}; }
};
} // namespace

/// Stores a value to `a[offset + %tid + 100 * %block]`.
static std::string storeAt(int offset, const std::string &value = "i32 1", int alignment = 4) {
  return "%base = mul i32 %block, 100\n"
         "%i = add i32 %base, %tid\n"
         "%j = add i32 %i, " +
         std::to_string(offset) + "\n%p = getelementptr i32, ptr %a, i32 %j\nstore " + value +
         ", ptr %p, align " + std::to_string(alignment) + ", !dbg !7\n";
}

TEST_F(SimulatedMemory, StopsAnUnguardedTailBeforeItReachesTheNextArray) {
  EXPECT_EQ(run(storeAt(0), {100, 1, 1}, {500, 1, 1}),
            "kernel.py:7:5: thread 24 of block 10: out-of-bounds 4-byte store at element 1024 of "
            "'a', which has shape [1024]");
  EXPECT_EQ(a[kLength - 1], 1);
  EXPECT_THAT(getB(), Each(0));
}

TEST_F(SimulatedMemory, ChecksBothEndsOfEachKindOfAccess) {
  EXPECT_THAT(run(storeAt(-1), {2, 2, 1}),
              HasSubstr("thread (0, 0, 0) of block 0: out-of-bounds 4-byte store at element -1"));
  EXPECT_THAT(run("%p = getelementptr i32, ptr %b, i32 -1\n"
                  "%x = load volatile i32, ptr %p",
                  {1, 1, 1}),
              HasSubstr("out-of-bounds 4-byte load at element -1 of 'b'"));
  EXPECT_THAT(run("%p = getelementptr i32, ptr %a, i64 4294967296\n"
                  "%x = atomicrmw add ptr %p, i32 1 monotonic",
                  {1, 1, 1}),
              HasSubstr("out-of-bounds 4-byte atomic update at element 4294967296 of 'a'"));
  arrays[0].sizes = {1023};
  EXPECT_THAT(run(storeAt(1020, "<4 x i32> splat (i32 1)", 16), {1, 1, 1}),
              HasSubstr("out-of-bounds 16-byte store at elements 1020 to 1023 of 'a'"));
  arrays[0].sizes = {0};
  EXPECT_THAT(run(storeAt(0), {1, 1, 1}), HasSubstr("element 0 of 'a', which has shape [0]"));
  EXPECT_THAT(memory, Each(0));
}

TEST_F(SimulatedMemory, ChecksAlignment) {
  EXPECT_EQ(run(storeAt(4, "<4 x i32> splat (i32 1)", 16), {2, 1, 1}),
            "kernel.py:7:5: thread 1 of block 0: misaligned 16-byte store at elements 5 to 8 of "
            "'a', which has shape [1024]; the address is 4 past a multiple of 16");
  EXPECT_EQ(a[7], 1);
  EXPECT_EQ(a[8], 0);
}

TEST_F(SimulatedMemory, FindsTheGapBetweenRows) {
  arrays[0].sizes = {4, 6};
  arrays[0].strides = {8, 1};
  EXPECT_EQ(run(storeAt(8), {6, 1, 1}), "");
  EXPECT_THAT(run(storeAt(12, "<4 x i32> splat (i32 2)", 16), {1, 1, 1}),
              HasSubstr("elements 12 to 15 of 'a', which has shape [4, 6] and strides [8, 1]"));
}

TEST_F(SimulatedMemory, KnowsTheElementsOfAnyView) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (int trial = 0; trial < 30; ++trial) {
    std::set<int64_t> elements = {0};
    arrays[0].sizes.clear();
    arrays[0].strides.clear();
    for (int axis = 0; axis < 3; ++axis) {
      int64_t size = arrays[0].sizes.emplace_back(1 + (random() % 4));
      int64_t stride = arrays[0].strides.emplace_back(random() % 7);
      for (int64_t start : std::set(elements))
        for (int64_t i = 0; i < size; ++i)
          elements.insert(start + (i * stride));
    }
    // Thread t touches b[t]: each element of the view, and then one offset that is not in it.
    std::copy(elements.begin(), elements.end(), b);
    auto count = static_cast<int64_t>(elements.size());
    do
      b[count] = random() % (*elements.rbegin() + 2);
    while (elements.contains(b[count]));
    EXPECT_THAT(run("%q = getelementptr i32, ptr %b, i32 %tid\n"
                    "%i = load i32, ptr %q\n"
                    "%p = getelementptr i32, ptr %a, i32 %i\n"
                    "store i32 1, ptr %p",
                    {count + 1, 1, 1}),
                HasSubstr("thread " + std::to_string(count) + " of block 0: out-of-bounds"));
  }
}

TEST_F(SimulatedMemory, TakesAnyArrayThatTheAddressMayDeriveFrom) {
  std::string body = "%first = icmp eq i32 %block, 0\n"
                     "%either = select i1 %first, ptr %a, ptr %b\n"
                     "%p = getelementptr i32, ptr %either, i32 %tid\n"
                     "store i32 1, ptr %p";
  arrays[0].sizes = arrays[1].sizes = {10};
  EXPECT_EQ(run(body, {10, 1, 1}, {2, 1, 1}), "");
  arrays[1].sizes = {9};
  EXPECT_THAT(run(body, {10, 1, 1}, {2, 1, 1}), HasSubstr("element 9 of 'b'"));
}

TEST_F(SimulatedMemory, FollowsAPointerIntoAFunction) {
  declarations = "define void @set(ptr %p) noinline { store i32 1, ptr %p ret void }";
  EXPECT_THAT(run("%p = getelementptr i32, ptr %a, i32 1024\ncall void @set(ptr %p)", {1, 1, 1}),
              HasSubstr("element 1024 of 'a'"));
}

TEST_F(SimulatedMemory, TakesAnyVariableThatTheAddressMayBeIn) {
  std::string body = "%small = alloca [2 x i32]\n%large = alloca [8 x i32]\n"
                     "%low = icmp ult i32 %tid, 2\n"
                     "%either = select i1 %low, ptr %small, ptr %large\n"
                     "%stretch = load i32, ptr %a\n%i = mul i32 %tid, %stretch\n"
                     "%p = getelementptr i32, ptr %either, i32 %i\n"
                     "store volatile i32 1, ptr %p";
  a[0] = 1;
  EXPECT_EQ(run(body, {8, 1, 1}), "");
  a[0] = 1000;
  EXPECT_THAT(run(body, {8, 1, 1}), HasSubstr("thread 1 of block 0: out-of-bounds"));
}

TEST_F(SimulatedMemory, ChecksAnAddressThatMayBeInAVariableOrInAnArgument) {
  // The first two threads store to variables of their own.
  auto storeAt = [&](const std::string &inVariable, const std::string &inArgument) {
    return run("%own = alloca [2 x i32]\n%low = icmp ult i32 %tid, 2\n%next = add i32 %tid, 1\n"
               "%p = getelementptr i32, ptr %own, i32 " +
                   inVariable + "\n%q = getelementptr i32, ptr %a, i32 " + inArgument +
                   "\n%either = select i1 %low, ptr %p, ptr %q\n"
                   "store volatile i32 7, ptr %either",
               {4, 1, 1});
  };
  a[1] = 0;
  EXPECT_EQ(storeAt("%tid", "%tid"), "");
  EXPECT_EQ(a[1], 0);
  EXPECT_EQ(a[3], 7);
  EXPECT_THAT(storeAt("%next", "%tid"), HasSubstr("thread 1 of block 0: out-of-bounds"));
  EXPECT_THAT(storeAt("%tid", "100000"), HasSubstr("thread 2 of block 0: out-of-bounds"));
}

TEST_F(SimulatedMemory, ChecksTablesAndLocalArrays) {
  declarations = "@table = constant [3 x i32] [i32 5, i32 9, i32 2]";
  std::string body = "%p = getelementptr i32, ptr @table, i32 %tid\n"
                     "%x = load i32, ptr %p\n"
                     "store i32 %x, ptr %a";
  EXPECT_EQ(run(body, {2, 1, 1}), "");
  EXPECT_EQ(a[0], 9);
  EXPECT_THAT(run(body, {4, 1, 1}), HasSubstr("load at byte 12 of a variable of 12 bytes"));
  EXPECT_THAT(run("%local = alloca [4 x i32]\n"
                  "%p = getelementptr i32, ptr %local, i32 %tid\n"
                  "store volatile i32 1, ptr %p",
                  {5, 1, 1}),
              HasSubstr("thread 4 of block 0: out-of-bounds 4-byte store at byte 16"));
}
