// Batches of copies become cp.async, boxes TMA, signals mbarriers, and a producer a warp.

#include "Group.h"
#include "tile/Runtime/TensorMap.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tilec {
namespace {

using NVVM::NVVMMemorySpace;

/// The barrier of the group without its producer.
constexpr int64_t kGroupBarrier = 1;
/// Each warpgroup waits for its turn at a barrier of its own, from this one on.
constexpr int64_t kFirstTurnBarrier = 2;

bool followsStoreBox(Operation *op) {
  Operation *before = op->getPrevNode();
  while (before && isMemoryEffectFree(before))
    before = before->getPrevNode();
  return isa_and_present<StoreBoxOp>(before);
}

class PipelineLowering : ImplicitLocOpBuilder {
public:
  explicit PipelineLowering(GroupOp group)
      : ImplicitLocOpBuilder(group.getLoc(), group), group(group), converter(getContext()),
        hasProducer(!group.getOps<ProducerOp>().empty()) {
    configureGpuToNVVMTypeConverter(converter);
  }

  void run() {
    SmallVector<Operation *> ops;
    group.walk([&](Operation *op) {
      takesTurns |= isa<TakeTurnOp>(op);
      if (isa<StoreBoxOp>(op) && followsStoreBox(op))
        alreadyFenced.insert(op);
      if (isa<AsyncCopyOp, AwaitOp, ExpectBytesOp, LoadBoxOp, PassTurnOp, ReleaseOp, StartCopiesOp,
              StoreBoxOp, TakeTurnOp, WaitBoxesOp, WaitCopiesOp>(op) ||
          (hasProducer && isa<BarrierOp>(op)))
        ops.push_back(op);
    });
    // Last, since it moves the others.
    if (hasProducer)
      ops.push_back(*group.getOps<ProducerOp>().begin());
    for (Operation *op : ops) {
      setLoc(op->getLoc());
      setInsertionPoint(op);
      llvm::TypeSwitch<Operation *>(op)
          .Case<AsyncCopyOp, AwaitOp, BarrierOp, ExpectBytesOp, LoadBoxOp, PassTurnOp, ProducerOp,
                ReleaseOp, StartCopiesOp, StoreBoxOp, TakeTurnOp, WaitBoxesOp, WaitCopiesOp>(
              [&](auto typed) { lower(typed); });
      op->erase();
    }
  }

private:
  Value word(int64_t value) {
    return arith::ConstantIntOp::create(*this, static_cast<int32_t>(value), 32);
  }
  Value getThread() {
    return arith::IndexCastOp::create(*this, getI32Type(),
                                      gpu::ThreadIdOp::create(*this, gpu::Dimension::x));
  }
  Value isEqual(Value value, int64_t number) {
    return arith::CmpIOp::create(*this, arith::CmpIPredicate::eq, value, word(number));
  }
  void enterIf(Value condition) {
    setInsertionPointToStart(scf::IfOp::create(*this, condition).thenBlock());
  }
  Value elect() { return NVVM::ElectSyncOp::create(*this, getI1Type(), Value()); }

  Type getPointerType(NVVMMemorySpace space) {
    return getType<LLVM::LLVMPointerType>(static_cast<unsigned>(space));
  }
  Value castTo(NVVMMemorySpace space, Value pointer) {
    return LLVM::AddrSpaceCastOp::create(*this, getPointerType(space), pointer);
  }

  /// The casts vanish once memrefs and pointers are lowered too.
  Value getAddress(Value memory, ValueRange indices) {
    auto array = dyn_cast<MemRefType>(memory.getType());
    Type lowered = array ? converter.convertType(array) : getType<LLVM::LLVMPointerType>();
    Value view = UnrealizedConversionCastOp::create(*this, lowered, memory).getResult(0);
    if (!array)
      return view;
    auto numbers = llvm::map_to_vector(indices, [&](Value index) -> Value {
      return arith::IndexCastOp::create(*this, getI64Type(), index);
    });
    return LLVM::getStridedElementPtr(*this, getLoc(), converter, array, view, numbers);
  }

  void fenceProxies() {
    NVVM::FenceProxyOp::create(*this, NVVM::ProxyKind::async_shared,
                               getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
  }

  void moveHere(Block &block, Block::iterator first, Block::iterator end) {
    getInsertionBlock()->getOperations().splice(getInsertionPoint(), block.getOperations(), first,
                                                end);
  }

  void lower(StartCopiesOp batch) {
    moveHere(*batch.getBody(), batch.getBody()->begin(), batch.getBody()->end());
    NVVM::CpAsyncCommitGroupOp::create(*this);
  }

  void lower(AsyncCopyOp copy) {
    auto bytes = static_cast<int32_t>(copy.getBytes());
    Value source = getAddress(copy.getSource(), copy.getSourceIndices()), read;
    if (copy.getMask())
      read = arith::SelectOp::create(*this, copy.getMask(), word(bytes), word(0));
    // Only the widest copies can go round L1.
    NVVM::CpAsyncOp::create(
        *this, getAddress(copy.getTarget(), copy.getIndices()),
        castTo(NVVMMemorySpace::Global, source), bytes,
        bytes == 16 ? NVVM::LoadCacheModifierKind::CG : NVVM::LoadCacheModifierKind::CA, read);
  }

  void lower(WaitCopiesOp wait) {
    NVVM::CpAsyncWaitGroupOp::create(*this, wait.getPending());
    if (wait.getFenced())
      fenceProxies();
  }

  void lower(BarrierOp /*barrier*/) {
    NVVM::BarrierOp::create(*this, /*res=*/Type(), word(kGroupBarrier), word(group.getThreads()),
                            /*reductionOp=*/nullptr, /*reductionPredicate=*/Value());
  }

  /// The shuffle shows the assembler that a warp's threads all have the same.
  Value getWarp() {
    if (warp)
      return warp;
    OpBuilder::InsertionGuard insertion(*this);
    setInsertionPoint(*group.getOps<ProducerOp>().begin());
    return warp = NVVM::ShflOp::create(*this, getI32Type(), word(-1),
                                       arith::DivUIOp::create(*this, getThread(), word(kWarpSize)),
                                       word(0), word(kWarpSize - 1), NVVM::ShflKind::idx, nullptr);
  }

  /// The barrier of the warpgroup so many after this thread's.
  Value getTurnBarrier(int64_t distance) {
    Value own = arith::DivUIOp::create(*this, getWarp(), word(kWarpgroupSize / kWarpSize));
    Value number = arith::RemUIOp::create(*this, arith::AddIOp::create(*this, own, word(distance)),
                                          word(group.getThreads() / kWarpgroupSize));
    return arith::AddIOp::create(*this, number, word(kFirstTurnBarrier));
  }

  void lower(TakeTurnOp /*turn*/) {
    NVVM::BarrierOp::create(*this, /*res=*/Type(), getTurnBarrier(0), word(2 * kWarpgroupSize),
                            /*reductionOp=*/nullptr, /*reductionPredicate=*/Value());
  }

  void passTurn() {
    LLVM::CallIntrinsicOp::create(*this,
                                  getStringAttr("llvm.nvvm.barrier.cta.arrive.aligned.count"),
                                  ValueRange{getTurnBarrier(1), word(2 * kWarpgroupSize)});
  }
  void lower(PassTurnOp /*turn*/) { passTurn(); }

  void lower(AwaitOp await) {
    Value signal = getAddress(await.getSignals(), await.getStage());
    auto spin = scf::WhileOp::create(*this, TypeRange(), ValueRange());
    createBlock(&spin.getBefore());
    Value passed =
        NVVM::MBarrierTryWaitOp::create(*this, getI1Type(), signal, await.getParity(), Value());
    Value again = arith::XOrIOp::create(*this, passed, arith::ConstantIntOp::create(*this, 1, 1));
    scf::ConditionOp::create(*this, again, ValueRange());
    createBlock(&spin.getAfter());
    scf::YieldOp::create(*this);
  }

  /// One thread arrives for each warp, and another at the partner.
  void lower(ReleaseOp release) {
    if (release.getFenced())
      fenceProxies();
    NVVM::SyncWarpOp::create(*this, word(-1));
    Value signal = getAddress(release.getSignals(), release.getStage());
    Value lane = arith::AndIOp::create(*this, getThread(), word(kWarpSize - 1));
    if (Value partner = release.getPartner()) {
      Value own = NVVM::ClusterId::create(*this, getI32Type());
      signal = NVVM::MapaOp::create(*this, getPointerType(NVVMMemorySpace::SharedCluster), signal,
                                    arith::SelectOp::create(*this, isEqual(lane, 0), own, partner));
    }
    enterIf(arith::CmpIOp::create(*this, arith::CmpIPredicate::ult, lane,
                                  word(release.getPartner() ? 2 : 1)));
    NVVM::MBarrierArriveOp::create(*this, /*res=*/Type(), signal, /*count=*/Value());
  }

  void lower(ExpectBytesOp expect) {
    NVVM::MBarrierArriveExpectTxOp::create(
        *this, /*res=*/Type(), getAddress(expect.getSignals(), expect.getStage()),
        word(expect.getBytesAttr().getInt()), NVVM::MemScopeKind::CTA, /*relaxed=*/false, Value());
  }

  /// The map has become a pointer, which the op's typed accessor would not accept.
  void lower(LoadBoxOp load) {
    maps.insert(load->getOperand(0));
    Value target = getAddress(load.getTarget(), load.getIndices());
    Value receivers = load.getMulticast() ? arith::ConstantIntOp::create(*this, 0b11, 16) : Value();
    // Only patches have more coordinates than a map can have axes.
    ValueRange origin = load.getOrigin();
    ValueRange tap = origin.take_back(origin.size() > ::tile::TensorMap::kMaxRank ? 2 : 0);
    auto offsets = llvm::map_to_vector(tap, [&](Value offset) -> Value {
      return arith::TruncIOp::create(*this, getI16Type(), offset);
    });
    NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
        *this, castTo(NVVMMemorySpace::SharedCluster, target), load->getOperand(0),
        origin.drop_back(tap.size()), getAddress(load.getSignals(), load.getStage()), offsets,
        receivers, Value(), tap.empty() ? NVVM::TMALoadMode::TILE : NVVM::TMALoadMode::IM2COL,
        /*isCTAOnly=*/false, /*group=*/nullptr, Value());
  }

  /// A warp always elects the same thread, which is the one that `tile.wait_boxes` then waits in.
  void lower(StoreBoxOp store) {
    Value map = store->getOperand(store.getIndices().size() + 1);
    Value source = getAddress(store.getBuffer(), store.getIndices());
    if (!alreadyFenced.contains(store)) {
      fenceProxies();
      NVVM::SyncWarpOp::create(*this, word(-1));
    }
    enterIf(elect());
    if (store.getAdds())
      NVVM::CpAsyncBulkTensorReduceOp::create(*this, map, source, NVVM::TMAReduxKind::ADD,
                                              NVVM::TMAStoreMode::TILE, store.getOrigin(), Value());
    else
      NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(
          *this, map, source, store.getOrigin(), Value(), NVVM::TMAStoreMode::TILE, Value());
    NVVM::CpAsyncBulkCommitGroupOp::create(*this);
  }

  void lower(WaitBoxesOp wait) {
    UnitAttr onlyRead = wait.getWritten() ? nullptr : getUnitAttr();
    NVVM::CpAsyncBulkWaitGroupOp::create(*this, wait.getPending(), onlyRead);
    NVVM::SyncWarpOp::create(*this, word(-1));
  }

  void lower(ProducerOp producer) {
    int64_t warps = group.getThreads() / kWarpSize;
    enterIf(isEqual(getThread(), group.getThreads()));
    for (Value map : maps)
      LLVM::CallIntrinsicOp::create(*this, getStringAttr("llvm.nvvm.prefetch.tensormap"), map);
    for (int64_t stage = 0; stage < producer.getFull().getType().getNumElements(); ++stage) {
      Value index = arith::ConstantIndexOp::create(*this, stage);
      NVVM::MBarrierInitOp::create(*this, getAddress(producer.getFull(), index), word(1), Value());
      NVVM::MBarrierInitOp::create(*this, getAddress(producer.getEmpty(), index),
                                   word(warps * (producer.getPaired() ? 2 : 1)), Value());
    }
    NVVM::FenceMbarrierInitOp::create(*this);

    setInsertionPoint(producer);
    if (producer.getPaired()) {
      NVVM::ClusterArriveRelaxedOp::create(*this, /*aligned=*/nullptr);
      NVVM::ClusterWaitOp::create(*this, /*aligned=*/nullptr);
    } else {
      gpu::BarrierOp::create(*this);
    }
    auto isWarpFrom = [&](int64_t first) {
      return arith::CmpIOp::create(*this, arith::CmpIPredicate::uge, getWarp(), word(first));
    };
    auto roles = scf::IfOp::create(*this, isWarpFrom(warps), /*withElseRegion=*/true);
    setInsertionPointToStart(roles.thenBlock());
    if (producer.getRegisters()) {
      NVVM::SetMaxRegisterOp::create(*this, producer.countKeptRegisters(),
                                     NVVM::SetMaxRegisterAction::decrease);
      enterIf(isEqual(getWarp(), warps));
    }
    enterIf(elect());
    moveHere(*producer.getBody(), producer.getBody()->begin(), producer.getBody()->end());
    setInsertionPointToStart(roles.elseBlock());
    if (std::optional<uint64_t> registers = producer.getRegisters())
      NVVM::SetMaxRegisterOp::create(*this, *registers, NVVM::SetMaxRegisterAction::increase);
    if (takesTurns) {
      OpBuilder::InsertionGuard insertion(*this);
      enterIf(isWarpFrom(warps - kWarpgroupSize / kWarpSize));
      passTurn();
    }
    moveHere(*group.getBody(), std::next(producer->getIterator()),
             group.getBody()->getTerminator()->getIterator());
  }

  GroupOp group;
  LLVMTypeConverter converter;
  bool hasProducer;
  bool takesTurns = false;
  DenseSet<Operation *> alreadyFenced;
  Value warp;
  SetVector<Value> maps;
};

} // namespace

void lowerPipelines(GroupOp group) { PipelineLowering(group).run(); }

} // namespace mlir::tilec
