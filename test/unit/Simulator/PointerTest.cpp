#include "SimulatedKernel.h"

#include <gmock/gmock.h>

#include <cstring>

#include <sys/mman.h>

using testing::HasSubstr;
using testing::Not;

namespace {
struct SimulatedPointers : testing::Test, SimulatedKernel {
  SimulatedPointers() { arrays[0].isPointer = arrays[1].isPointer = true; }

  /// Puts an address in `b`, and stores 7 through it.
  std::string storeThroughTable(const void *address) {
    std::memcpy(b, static_cast<const void *>(&address), sizeof(address));
    return run("%address = load i64, ptr %b\n"
               "%p = inttoptr i64 %address to ptr\n"
               "store i32 7, ptr %p",
               {1, 1, 1});
  }
};
} // namespace

TEST_F(SimulatedPointers, FollowsAnAddressThroughIntegersAndVariables) {
  std::string body = "%slots = alloca [2 x i64]\n"
                     "%base = ptrtoint ptr %a to i64\n"
                     "%distance = load i64, ptr %b\n"
                     "%sum = add i64 %distance, %base\n"
                     "%slot = getelementptr i64, ptr %slots, i32 %block\n"
                     "store volatile i64 %sum, ptr %slot\n"
                     "%address = load volatile i64, ptr %slot\n"
                     "%p = inttoptr i64 %address to ptr\n"
                     "store i32 7, ptr %p";
  b[0] = 4 * (kLength - 1);
  EXPECT_EQ(run(body, {1, 1, 1}), "");
  EXPECT_EQ(a[kLength - 1], 7);
  b[0] = 4 * kLength;
  EXPECT_THAT(run(body, {1, 1, 1}), HasSubstr("element 1024 of 'a', which spans 1024 elements"));
}

TEST_F(SimulatedPointers, LetsATableReachWhatTheProcessMay) {
  int32_t elsewhere = 0;
  EXPECT_EQ(storeThroughTable(&elsewhere), "");
  EXPECT_EQ(elsewhere, 7);
  EXPECT_THAT(storeThroughTable(nullptr), HasSubstr("at address 0x0, which is in no argument"));
  void *readOnly = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT_THAT(storeThroughTable(readOnly), HasSubstr("which is in no argument"));
  munmap(readOnly, 4096);
}

TEST_F(SimulatedPointers, SaysWhenAnOffsetLooksWrapped) {
  std::string body = "%offset = load i32, ptr %b\n"
                     "%p = getelementptr i32, ptr %a, i32 %offset\n"
                     "store i32 7, ptr %p";
  b[0] = INT32_MIN + 128;
  EXPECT_THAT(run(body, {1, 1, 1}), Not(HasSubstr("wrapped")));
  arrays[0].sizes = {int64_t{3} << 30};
  EXPECT_THAT(run(body, {1, 1, 1}), HasSubstr("looks wrapped around from 2147483776"));
}

TEST_F(SimulatedPointers, GivesEachBlockUnwrittenSharedMemory) {
  declarations = "@shared = external addrspace(3) global [0 x i8], align 16";
  // From block 100 on, the second thread's cell would hold what an earlier block has written.
  std::string body = "%early = icmp ult i32 %block, 100\n"
                     "%index = select i1 %early, i32 %tid, i32 0\n"
                     "%mine = getelementptr i32, ptr addrspace(3) @shared, i32 %index\n"
                     "store i32 %index, ptr addrspace(3) %mine\n"
                     "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n"
                     "%cell = getelementptr i32, ptr addrspace(3) @shared, i32 1\n"
                     "%x = load i32, ptr addrspace(3) %cell, !dbg !7\n"
                     "%q = getelementptr i32, ptr %b, i32 %block\n"
                     "store i32 %x, ptr %q";
  sharedBytes = 8;
  EXPECT_EQ(run(body, {2, 1, 1}, {100, 1, 1}), "");
  EXPECT_EQ(std::count(b, b + kLength, 1), 100);
  EXPECT_EQ(run(body, {2, 1, 1}, {101, 1, 1}),
            "kernel.py:7:5: thread 0 of block 100: uninitialized 4-byte load at byte 4 of a shared "
            "memory of 8 bytes; nothing has written it");
  EXPECT_THAT(run(body, {3, 1, 1}),
              HasSubstr("out-of-bounds 4-byte store at byte 8 of a shared memory of 8 bytes"));
  EXPECT_THAT(run("%p = getelementptr i8, ptr addrspace(3) @shared, i32 %tid\n"
                  "store i32 1, ptr addrspace(3) %p",
                  {2, 1, 1}),
              HasSubstr("misaligned 4-byte store at byte 1"));
}

TEST_F(SimulatedPointers, PoisonsPrivateMemory) {
  EXPECT_EQ(run("%local = alloca [4 x i32]\n"
                "%p = getelementptr i32, ptr %local, i32 %tid\n"
                "%x = load volatile i32, ptr %p\n"
                "store i32 %x, ptr %a",
                {1, 1, 1}),
            "");
  EXPECT_EQ(a[0], -1);
  EXPECT_THAT(run("%local = alloca [200000 x i32]\n"
                  "%p = getelementptr i32, ptr %local, i32 %tid\n"
                  "store volatile i32 1, ptr %p",
                  {1, 1, 1}),
              HasSubstr("more than 512 KB of local memory"));
}
