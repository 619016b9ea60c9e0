// The assembler may reorder arithmetic to save registers, but it keeps barriers in place and loads
// early. So what is live at those *posts* tells whether a limit would cost spills.

#include "Occupancy.h"

#include "tile/Target/Registers.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;

namespace tile {
namespace {

constexpr StringLiteral kLeastBlocks = "nvvm.minctasm";
/// Two smaller blocks fit as it is, and two larger ones have more threads than some GPUs hold.
constexpr int64_t kFewestWarps = 9, kMostWarps = 16;
/// For addresses, counters, and the values of the arithmetic at hand.
constexpr int64_t kWorkingRegisters = 20;
/// Masks take two more for each vector past these few, which have the predicate registers.
constexpr int64_t kVectorsWithPredicates = 8;

template <Intrinsic::ID Id>
bool calls(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call && call->getIntrinsicID() == Id;
}

constexpr auto isBarrier = calls<Intrinsic::nvvm_barrier_cta_sync_aligned_all>;

bool isPost(const Instruction &instruction) {
  return isBarrier(instruction) ||
         (isa<LoadInst>(instruction) && instruction.getType()->isVectorTy());
}

/// Those of each block.
using Posts = DenseMap<BasicBlock *, SmallVector<Instruction *>>;

/// What is computed from the arrays' elements. Indices are left out, since they can be redone.
SetVector<Instruction *> findData(Function &kernel) {
  SetVector<Instruction *> data;
  for (Instruction &instruction : instructions(kernel))
    if (isa<LoadInst>(instruction) || instruction.getType()->isFPOrFPVectorTy())
      data.insert(&instruction);
  for (size_t next = 0; next < data.size(); ++next)
    for (User *user : data[next]->users())
      if (!user->getType()->isPointerTy() && !user->getType()->isIntegerTy(64))
        data.insert(cast<Instruction>(user));
  return data;
}

/// The posts from a value up to any of its uses.
SmallPtrSet<Instruction *, 8> findCrossed(Instruction &value, const Posts &posts) {
  SmallPtrSet<Instruction *, 8> crossed;
  if (isPost(value))
    crossed.insert(&value);
  SmallPtrSet<BasicBlock *, 8> liveOut;
  SmallVector<Instruction *> ends;
  for (Use &use : value.uses()) {
    auto *choice = dyn_cast<PHINode>(use.getUser());
    ends.push_back(choice ? choice->getIncomingBlock(use)->getTerminator()
                          : cast<Instruction>(use.getUser()));
  }
  while (!ends.empty()) {
    Instruction *end = ends.pop_back_val();
    BasicBlock *block = end->getParent();
    bool startsHere = block == value.getParent();
    for (Instruction *post : posts.lookup(block))
      if (post->comesBefore(end) && (!startsHere || value.comesBefore(post)))
        crossed.insert(post);
    if (!startsHere)
      for (BasicBlock *earlier : predecessors(block))
        if (liveOut.insert(earlier).second)
          ends.push_back(earlier->getTerminator());
  }
  return crossed;
}

/// The most registers that data take at any post.
int64_t countHeldRegisters(Function &kernel) {
  Posts posts;
  for (Instruction &instruction : instructions(kernel))
    if (isPost(instruction))
      posts[instruction.getParent()].push_back(&instruction);
  struct Held {
    int64_t bits = 0, vectors = 0;
  };
  DenseMap<Instruction *, Held> held;
  for (Instruction *value : findData(kernel)) {
    Type *type = isSplatValue(value) ? value->getType()->getScalarType() : value->getType();
    for (Instruction *post : findCrossed(*value, posts)) {
      held[post].bits += static_cast<int64_t>(type->getPrimitiveSizeInBits().getFixedValue());
      held[post].vectors += type->isVectorTy() && isa<LoadInst>(post) ? 1 : 0;
    }
  }
  int64_t most = 0;
  for (auto [bits, vectors] : make_second_range(held))
    most = std::max(most, divideCeilSigned(bits, 32) +
                              2 * std::max<int64_t>(vectors - kVectorsWithPredicates, 0));
  return most;
}

} // namespace

void makeRoomForSecondBlock(Module &module, const Architecture &arch) {
  for (Function &kernel : module) {
    int64_t threads = 0;
    StringRef extents = kernel.getFnAttribute("nvvm.maxntid").getValueAsString();
    if (extents.consumeInteger(10, threads) || extents != ",1,1" ||
        kernel.hasFnAttribute(kLeastBlocks))
      continue;
    int64_t warps = divideCeilSigned(threads, arch.warpSize);
    // It is for reductions. Products have a budget of their own, which counts shared memory too.
    if (warps < kFewestWarps || warps > kMostWarps || none_of(instructions(kernel), isBarrier) ||
        none_of(instructions(kernel), calls<Intrinsic::nvvm_shfl_sync_bfly_i32>) ||
        any_of(instructions(kernel), calls<Intrinsic::nvvm_wgmma_fence_sync_aligned>))
      continue;
    // The assembler fills a limit that it is given, so one for two blocks would push out a third.
    int64_t needed = countHeldRegisters(kernel) + kWorkingRegisters;
    if (needed > countLaunchRegisters(3 * warps) && needed <= countLaunchRegisters(2 * warps))
      kernel.addFnAttr(kLeastBlocks, "2");
  }
}

} // namespace tile
