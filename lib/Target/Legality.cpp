#include "Legality.h"

#include "tile/Target/SourceError.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace llvm::NVPTXAS;

namespace tile {
namespace {

/// Names what a target lacks. It is empty if the target lacks nothing.
using Lack = std::string;

/// The `llvm.nvvm.*` intrinsics whose names go on with `prefix`.
struct HardwareOp {
  StringLiteral prefix;
  int firstComputeCapability = 0;
  /// The one architecture that has it, if no later one does.
  StringLiteral onlyOn = "";
};

} // namespace

/// Each works with the PTX version of every row that it is allowed on.
static constexpr HardwareOp kHardwareOps[] = {
    {"read.ptx.sreg.tid."},
    {"read.ptx.sreg.ntid."},
    {"read.ptx.sreg.ctaid."},
    {"read.ptx.sreg.nctaid."},
    {"read.ptx.sreg.lane"},
    {"read.ptx.sreg.warp"},
    {"read.ptx.sreg.smid"},
    {"read.ptx.sreg.clock"},
    {"read.ptx.sreg.globaltimer"},
    {"barrier.cta."},
    {"bar.warp.sync"},
    {"membar."},
    {"shfl.sync."},
    {"vote.all.sync"},
    {"vote.any.sync"},
    {"vote.uni.sync"},
    {"vote.ballot.sync"},
    {"exit"},
    {"prmt"},
    {"rcp.approx."},
    {"ex2.approx.f32"},
    {"ex2.approx.ftz.f32"},
    {"lg2.approx.f"},
    {"rsqrt.approx."},
    {"sqrt.approx."},
    {"sin.approx."},
    {"cos.approx."},
    {"div.approx."},
    {"div.full"},
    {"prefetch.global.L2"},
    {"griddepcontrol.", 90},
    {"ff.to.e4m3x2.rn", 90},
    {"ff.to.e5m2x2.rn", 90},
    {"e4m3x2.to.f16x2.rn", 90},
    {"ldmatrix.sync.aligned.m8n8.", 75},
    {"stmatrix.sync.aligned.m8n8.", 90},
    {"cp.async.ca.", 80},
    {"cp.async.cg.", 80},
    {"cp.async.commit.group", 80},
    {"cp.async.wait.", 80},
    // These need PTX 8.0, which the row sm_90 does not ask for.
    {"cp.async.bulk.", 90, "sm_90a"},
    {"prefetch.tensormap", 90, "sm_90a"},
    {"mbarrier.", 90, "sm_90a"},
    {"fence.mbarrier_init.", 90, "sm_90a"},
    {"fence.proxy.async", 90, "sm_90a"},
    {"elect.sync", 90, "sm_90a"},
    {"barrier.cluster.", 90, "sm_90a"},
    {"mapa.shared.cluster", 90, "sm_90a"},
    {"read.ptx.sreg.cluster.", 90, "sm_90a"},
    {"wgmma.", 90, "sm_90a"},
    {"setmaxnreg.", 90, "sm_90a"},
};

static bool isLegalType(Type *type) {
  if (type->isFloatingPointTy())
    return type->getPrimitiveSizeInBits() <= 64;
  if (isa<ScalableVectorType, TargetExtType>(type) || type->isX86_AMXTy())
    return false;
  if (type->isPointerTy())
    return is_contained({ADDRESS_SPACE_GENERIC, ADDRESS_SPACE_GLOBAL, ADDRESS_SPACE_SHARED,
                         ADDRESS_SPACE_CONST, ADDRESS_SPACE_LOCAL, ADDRESS_SPACE_SHARED_CLUSTER,
                         ADDRESS_SPACE_PARAM},
                        type->getPointerAddressSpace());
  return all_of(type->subtypes(), isLegalType);
}

static Lack findLackInType(Type *type) {
  if (isLegalType(type))
    return "";
  Lack lack = "the type ";
  raw_string_ostream(lack) << *type;
  return lack;
}

/// Whether every back end has, or can expand, this intrinsic for every legal type.
static bool isPortable(Intrinsic::ID id) {
  using namespace Intrinsic;
  static constexpr ID kPortable[] = {
      // Floats.
      canonicalize, Intrinsic::ceil, Intrinsic::copysign, Intrinsic::fabs, Intrinsic::floor,
      Intrinsic::fma, fmuladd, fptosi_sat, fptoui_sat, is_fpclass, Intrinsic::maximum,
      Intrinsic::maximumnum, Intrinsic::maxnum, Intrinsic::minimum, Intrinsic::minimumnum,
      Intrinsic::minnum, Intrinsic::nearbyint, Intrinsic::rint, Intrinsic::round,
      Intrinsic::roundeven, Intrinsic::sqrt, Intrinsic::trunc,
      // Integers.
      Intrinsic::abs, bitreverse, bswap, ctlz, ctpop, cttz, fshl, fshr, sadd_sat,
      sadd_with_overflow, scmp, smax, smin, smul_with_overflow, ssub_sat, ssub_with_overflow,
      uadd_sat, uadd_with_overflow, ucmp, umax, umin, umul_with_overflow, usub_sat,
      usub_with_overflow,
      // Vectors.
      vector_reduce_add, vector_reduce_and, vector_reduce_fadd, vector_reduce_fmax,
      vector_reduce_fmaximum, vector_reduce_fmin, vector_reduce_fminimum, vector_reduce_fmul,
      vector_reduce_mul, vector_reduce_or, vector_reduce_smax, vector_reduce_smin,
      vector_reduce_umax, vector_reduce_umin, vector_reduce_xor,
      // Memory, hints and traps.
      masked_gather, masked_load, masked_scatter, masked_store, Intrinsic::memcpy,
      Intrinsic::memmove, Intrinsic::memset, ptrmask, assume, expect,
      experimental_noalias_scope_decl, lifetime_end, lifetime_start, trap};
  return is_contained(kPortable, id);
}

static bool hasHardwareOp(const CallInst &call, const Architecture &arch) {
  StringRef name = call.getCalledFunction()->getName();
  if (name.consume_front("llvm.nvvm."))
    return any_of(kHardwareOps, [&](const HardwareOp &op) {
      return name.starts_with(op.prefix) && arch.computeCapability >= op.firstComputeCapability &&
             (op.onlyOn.empty() || op.onlyOn == StringRef(arch.name));
    });
  // These instructions are approximate, and for f32 alone.
  Intrinsic::ID id = call.getIntrinsicID();
  return (is_contained({Intrinsic::exp2, Intrinsic::sin, Intrinsic::cos}, id) ||
          (id == Intrinsic::tanh && arch.computeCapability >= 80)) &&
         call.getType()->getScalarType()->isFloatTy() && call.hasApproxFunc();
}

/// `arch` is null for the host, here and below.
static Lack findLackInCall(const CallInst &call, const Architecture *arch) {
  if (call.isInlineAsm())
    return arch ? "" : "inline assembly";
  const Function *callee = call.getCalledFunction();
  if (!callee)
    return "an indirect call";
  StringRef name = callee->getName();
  if (callee->getCallingConv() == CallingConv::PTX_Kernel)
    return ("a call of the kernel '" + name + "'").str();
  if (!callee->isDeclaration() || isPortable(callee->getIntrinsicID()))
    return "";
  // On the host, the linker names the functions that it cannot find.
  bool isKnown = arch ? name == "vprintf" || name == "__assertfail" || hasHardwareOp(call, *arch)
                      : !callee->isIntrinsic() || callee->getIntrinsicID() == Intrinsic::prefetch;
  return isKnown ? "" : ("'" + name + "'").str();
}

static Lack findLackInAtomic(const Instruction &atomic, const Architecture *arch) {
  std::optional<StringRef> scope =
      atomic.getContext().getSyncScopeName(getAtomicSyncScopeID(&atomic).value_or(0));
  if (scope && !is_contained({"", "block", "device"}, *scope))
    return ("the memory scope '" + *scope + "'").str();
  if (isa<FenceInst>(atomic))
    return "";
  Type *type = atomic.getAccessType();
  if (type->isVectorTy() || type->getPrimitiveSizeInBits() > 64)
    return "an atomic access to a vector or to more than 8 bytes";
  Align align = isa<AtomicRMWInst>(atomic)       ? cast<AtomicRMWInst>(atomic).getAlign()
                : isa<AtomicCmpXchgInst>(atomic) ? cast<AtomicCmpXchgInst>(atomic).getAlign()
                                                 : getLoadStoreAlignment(&atomic);
  if (align.value() < atomic.getDataLayout().getTypeStoreSize(type))
    return "a misaligned atomic access";
  for (const Value *operand : atomic.operand_values())
    if (arch && operand->getType()->isPointerTy() &&
        operand->getType()->getPointerAddressSpace() >= ADDRESS_SPACE_CONST)
      return "an atomic access to local or constant memory";
  return "";
}

static Lack findLack(const Instruction &instruction, const Architecture *arch) {
  if (Lack lack = findLackInType(instruction.getType()); !lack.empty())
    return lack;
  for (const Value *operand : instruction.operand_values())
    if (Lack lack = findLackInType(operand->getType()); !lack.empty())
      return lack;
  if (instruction.isAtomic())
    return findLackInAtomic(instruction, arch);
  if (const auto *call = dyn_cast<CallInst>(&instruction))
    return findLackInCall(*call, arch);
  if (isa<CallBase, IndirectBrInst, VAArgInst, ResumeInst>(instruction) || instruction.isEHPad())
    return std::string("the instruction '") + instruction.getOpcodeName() + "'";
  if (const auto *alloca = dyn_cast<AllocaInst>(&instruction); alloca && !alloca->isStaticAlloca())
    return "a dynamic stack allocation";
  if (const auto *store = dyn_cast<StoreInst>(&instruction);
      store && store->getPointerAddressSpace() == ADDRESS_SPACE_CONST)
    return "a store to constant memory";
  if (isa<SIToFPInst, UIToFPInst, FPToSIInst, FPToUIInst>(instruction) &&
      std::max(instruction.getType()->getScalarSizeInBits(),
               instruction.getOperand(0)->getType()->getScalarSizeInBits()) > 64)
    return "a conversion between a float and an integer of more than 64 bits";
  return "";
}

static Lack findLackInSignature(const Function &function) {
  if (function.isVarArg())
    return "a variadic function";
  for (const Argument &argument : function.args())
    if (argument.getType()->isEmptyTy())
      return "an empty argument";
  if (function.getCallingConv() == CallingConv::PTX_Kernel) {
    StringRef name = function.getName();
    if (name.empty() || isDigit(name.front()) ||
        !all_of(name, [](char c) { return isAlnum(c) || c == '_'; }))
      return "a kernel symbol that is not an identifier";
  }
  return findLackInType(function.getFunctionType());
}

static Lack findLackInFrame(const Function &function) {
  constexpr uint64_t kMaxLocalBytes = 512 << 10;
  uint64_t bytes = 0;
  for (const Instruction &instruction : function.front())
    if (const auto *alloca = dyn_cast<AllocaInst>(&instruction))
      if (std::optional<TypeSize> size = alloca->getAllocationSize(function.getDataLayout()))
        bytes = SaturatingAdd<uint64_t>(bytes, *size);
  if (bytes <= kMaxLocalBytes)
    return "";
  return "more than 512 KB of local memory for a thread (it needs " + utostr(bytes) + " bytes)";
}

static Lack findLackInGlobal(const GlobalValue &global) {
  if (isa<Function>(global))
    return "";
  const auto *variable = dyn_cast<GlobalVariable>(&global);
  bool isLegal = variable && !variable->isThreadLocal() && !variable->hasAppendingLinkage() &&
                 isLegalType(variable->getType()) && isLegalType(variable->getValueType()) &&
                 variable->getAddressSpace() != ADDRESS_SPACE_LOCAL;
  if (isLegal && variable->getAddressSpace() == ADDRESS_SPACE_SHARED && variable->hasInitializer())
    isLegal = isa<UndefValue>(variable->getInitializer());
  return isLegal ? "" : ("the global '" + global.getName() + "'").str();
}

static Error checkLegal(const Module &module, const Architecture *arch) {
  std::string suffix = " is not supported on " + std::string(arch ? arch->name : "the CPU");
  for (const Function &function : module) {
    if (function.isDeclaration())
      continue;
    for (const Instruction &instruction : instructions(function))
      if (Lack lack = findLack(instruction, arch); !lack.empty())
        return makeErrorAt(instruction, lack + suffix);
    if (Lack lack = findLackInSignature(function); !lack.empty())
      return makeErrorAt(function.front().front(), lack + suffix);
    if (Lack lack = arch ? findLackInFrame(function) : ""; !lack.empty())
      return makeErrorAt(function.front().front(), lack + suffix);
  }
  for (const GlobalValue &global : module.global_values())
    if (Lack lack = findLackInGlobal(global); !lack.empty())
      return createStringError(lack + suffix);
  return Error::success();
}

Error checkLegalOnGPU(const Module &module, const Architecture &arch) {
  return checkLegal(module, &arch);
}

Error checkLegalOnHost(const Module &module) { return checkLegal(module, nullptr); }

} // namespace tile
