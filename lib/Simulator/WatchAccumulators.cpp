// In LLVM's IR a `wgmma` gives its sums at once. So beside each sum goes the number of the group
// that must end first, through all that takes no instruction: phis, casts, vectors, pins and the
// next `wgmma`.

#include "WatchAccumulators.h"

#include "Hooks.h"
#include "InlinePTX.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;

namespace tile::sim {
namespace {

/// A value, and which member of a structure or which word of anything else.
using Register = std::pair<Value *, unsigned>;

class AccumulatorWatch {
public:
  AccumulatorWatch(Function &function, IRBuilder<> &builder, CallHook callHook)
      : function(function), builder(builder), callHook(callHook) {}

  void run();

private:
  /// The phi, the `wgmma` or the ordinary instruction that a value comes from.
  Register findSource(Register value) const;
  Value *getGroup(Register value);
  bool passesOn(const Use &use) const;
  void checkUses();
  void checkFences(BasicBlock &block);

  Function &function;
  IRBuilder<> &builder;
  CallHook callHook;
  MapVector<Value *, InlineProduct> products;
  DenseMap<Value *, SmallVector<Value *>> pins;
  /// All values that may be sums.
  SetVector<Value *> sums;
  DenseMap<Register, Value *> groups;
};

} // namespace

static constexpr unsigned kWordBits = 32;

/// The register that an op on vectors takes a word from, if it moves whole words.
static std::optional<Register> findMovedWord(Value *value, unsigned word) {
  unsigned bits = value->getType()->getScalarSizeInBits();
  if (auto *shuffle = dyn_cast<ShuffleVectorInst>(value); shuffle && bits > 0) {
    unsigned size = cast<FixedVectorType>(shuffle->getOperand(0)->getType())->getNumElements();
    unsigned element = std::max(shuffle->getMaskValue(word * kWordBits / bits), 0);
    return Register(shuffle->getOperand(element / size), element % size * bits / kWordBits);
  }
  if (!isa<ExtractElementInst, InsertElementInst>(value) || bits != kWordBits)
    return std::nullopt;
  auto *move = cast<Instruction>(value);
  auto *index = dyn_cast<ConstantInt>(move->getOperand(move->getNumOperands() - 1));
  if (!index)
    return std::nullopt;
  if (isa<ExtractElementInst>(move))
    return Register(move->getOperand(0), index->getZExtValue());
  return index->equalsInt(word) ? Register(move->getOperand(1), 0)
                                : Register(move->getOperand(0), word);
}

Register AccumulatorWatch::findSource(Register value) const {
  while (true) {
    if (auto *part = dyn_cast<ExtractValueInst>(value.first))
      value = {part->getAggregateOperand(), part->getIndices().front()};
    else if (isa<BitCastInst, FreezeInst>(value.first))
      value.first = cast<Instruction>(value.first)->getOperand(0);
    else if (std::optional<Register> moved = findMovedWord(value.first, value.second))
      value = *moved;
    else if (auto pin = pins.find(value.first); pin != pins.end())
      value = {pin->second[value.second], 0};
    else
      return {value.first, products.contains(value.first) ? 0 : value.second};
  }
}

Value *AccumulatorWatch::getGroup(Register value) {
  Register source = findSource(value);
  if (Value *group = groups.lookup(source))
    return group;
  auto *phi = dyn_cast<PHINode>(source.first);
  if (!phi || !sums.contains(phi))
    return builder.getInt32(0);
  PHINode *group = PHINode::Create(builder.getInt32Ty(), 2, "", phi->getIterator());
  groups[source] = group;
  for (auto [incoming, from] : zip_equal(phi->incoming_values(), phi->blocks()))
    group->addIncoming(getGroup({incoming, source.second}), from);
  return group;
}

bool AccumulatorWatch::passesOn(const Use &use) const {
  User *user = use.getUser();
  if (const auto *product = products.find(user); product != products.end()) {
    const auto &[form, isOnWarpgroup, operands] = product->second;
    return !is_contained(drop_begin(operands, form.sumCount), use.get());
  }
  return isa<PHINode, ExtractValueInst, BitCastInst, FreezeInst>(user) || pins.contains(user) ||
         findMovedWord(user, 0);
}

void AccumulatorWatch::checkUses() {
  SmallPtrSet<Use *, 32> uses;
  for (size_t next = 0; next < sums.size(); ++next)
    for (Use &use : sums[next]->uses())
      if (passesOn(use))
        sums.insert(use.getUser());
      else
        uses.insert(&use);
  for (BasicBlock &block : function) {
    SmallPtrSet<Value *, 8> checked;
    for (Instruction &instruction : block)
      for (Use &use : instruction.operands()) {
        unsigned bits = uses.contains(&use) ? use->getType()->getPrimitiveSizeInBits() : 0;
        for (unsigned word = 0; word * kWordBits < bits; ++word) {
          Value *group = getGroup({use.get(), word});
          if (isa<Constant>(group) || !checked.insert(group).second)
            continue;
          builder.SetInsertPoint(&instruction);
          callHook(instruction, kCheckAccumulator, group, nullptr);
        }
      }
  }
}

/// Sees only writes in the block of the `wgmma` itself.
void AccumulatorWatch::checkFences(BasicBlock &block) {
  Instruction *fence = nullptr;
  auto isUnfenced = [&](Value *operand) {
    auto *write = dyn_cast<Instruction>(findSource({operand, 0}).first);
    return write && write->getParent() == &block && !isa<PHINode>(write) &&
           !products.contains(write) && (!fence || fence->comesBefore(write));
  };
  for (Instruction &instruction : block) {
    if (auto *call = dyn_cast<IntrinsicInst>(&instruction);
        call && call->getIntrinsicID() == Intrinsic::nvvm_wgmma_fence_sync_aligned)
      fence = call;
    const auto *found = products.find(&instruction);
    if (found == products.end())
      continue;
    const auto &[form, isOnWarpgroup, operands] = found->second;
    if (any_of(ArrayRef(operands).take_front(form.sumCount + (form.aCount > 1 ? form.aCount : 0)),
               isUnfenced)) {
      builder.SetInsertPoint(&instruction);
      callHook(instruction, kFailUnfencedProduct, {}, nullptr);
    }
  }
}

void AccumulatorWatch::run() {
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (!call)
      continue;
    if (std::optional<SmallVector<Value *>> pinned = findPinnedValues(*call))
      pins[call] = std::move(*pinned);
    else if (std::optional<InlineProduct> found = findProduct(*call); found && found->isOnWarpgroup)
      products[call] = std::move(*found);
  }
  if (products.empty())
    return;
  for (Value *product : make_first_range(products)) {
    auto *call = cast<Instruction>(product);
    builder.SetInsertPoint(call->getNextNode());
    groups[{call, 0}] = callHook(*call, kGetProductGroup, {}, builder.getInt32Ty());
    sums.insert(call);
  }
  checkUses();
  for (BasicBlock &block : function)
    checkFences(block);
}

void watchAccumulators(Function &function, IRBuilder<> &builder, CallHook callHook) {
  AccumulatorWatch(function, builder, callHook).run();
}

} // namespace tile::sim
