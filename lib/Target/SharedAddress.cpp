#include "SharedAddress.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;

namespace tile {

/// Only such kernels are sure to be whole warps.
static bool hasProducer(Function &function) {
  return any_of(instructions(function), [](Instruction &instruction) {
    auto *call = dyn_cast<IntrinsicInst>(&instruction);
    return call && call->getIntrinsicID() == Intrinsic::nvvm_mbarrier_init_shared;
  });
}

static void hold(GlobalVariable &memory, Function &kernel) {
  constexpr int kAllLanes = -1, kLastLane = 31;
  convertUsersOfConstantsToInstructions(&memory, &kernel);
  auto uses = to_vector(make_pointer_range(memory.uses()));
  // ptxas cannot repeat a shuffle, but knows that all lanes get the same.
  IRBuilder<> builder(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value *own = builder.CreatePtrToInt(&memory, builder.getInt32Ty());
  Value *same = builder.CreateIntrinsic(
      Intrinsic::nvvm_shfl_sync_idx_i32, {},
      {builder.getInt32(kAllLanes), own, builder.getInt32(0), builder.getInt32(kLastLane)});
  Value *address = builder.CreateIntToPtr(same, memory.getType());
  for (Use *use : uses)
    if (auto *user = dyn_cast<Instruction>(use->getUser()); user && user->getFunction() == &kernel)
      use->set(address);
}

void holdSharedAddress(Module &module) {
  for (Function &function : module)
    for (GlobalVariable &memory : module.globals())
      if (memory.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED && hasProducer(function))
        hold(memory, function);
}

} // namespace tile
