#include "StoreHints.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;

namespace tile {
namespace {

constexpr int kFirstPTXWithHints = 74;
constexpr unsigned kWords = 4;

template <typename Access>
bool isWideAndGlobal(const Access *access) {
  return access && access->isSimple() && access->getAlign() >= 4 * kWords &&
         access->getPointerAddressSpace() == NVPTXAS::ADDRESS_SPACE_GLOBAL &&
         access->getAccessType()->getPrimitiveSizeInBits() == 32 * kWords;
}

bool readsArrayInTwoLoops(Function &kernel) {
  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  DenseMap<const Value *, const Loop *> firstReader;
  return any_of(instructions(kernel), [&](Instruction &instruction) {
    auto *load = dyn_cast<LoadInst>(&instruction);
    const Loop *loop = isWideAndGlobal(load) ? loops.getLoopFor(load->getParent()) : nullptr;
    if (!loop)
      return false;
    const Value *array = getUnderlyingObject(load->getPointerOperand());
    return firstReader.try_emplace(array, loop).first->second != loop;
  });
}

void addHint(StoreInst &store) {
  IRBuilder<> builder(&store);
  Value *words = builder.CreateBitCast(store.getValueOperand(),
                                       FixedVectorType::get(builder.getInt32Ty(), kWords));
  SmallVector<Value *> operands = {store.getPointerOperand()};
  for (unsigned word = 0; word < kWords; ++word)
    operands.push_back(builder.CreateExtractElement(words, word));
  auto *type = FunctionType::get(builder.getVoidTy(),
                                 map_to_vector(operands, std::mem_fn(&Value::getType)), false);
  builder.CreateCall(InlineAsm::get(type,
                                    "st.global.L1::no_allocate.v4.b32 [$0], {$1, $2, $3, $4};",
                                    "l,r,r,r,r,~{memory}", /*hasSideEffects=*/true),
                     operands);
  store.eraseFromParent();
}

} // namespace

void keepStoresOutOfL1(Module &module, const Architecture &arch) {
  for (Function &kernel : module) {
    if (arch.ptxVersion < kFirstPTXWithHints || kernel.isDeclaration() ||
        !readsArrayInTwoLoops(kernel))
      continue;
    for (Instruction &instruction : make_early_inc_range(instructions(kernel)))
      if (auto *store = dyn_cast<StoreInst>(&instruction); isWideAndGlobal(store))
        addHint(*store);
  }
}

} // namespace tile
