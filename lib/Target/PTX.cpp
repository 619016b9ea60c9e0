#include "tile/Target/PTX.h"

#include "CodeGen.h"
#include "Legality.h"
#include "Occupancy.h"
#include "PTXAtomics.h"
#include "PTXWorkarounds.h"
#include "PackedConversions.h"
#include "SharedAddress.h"
#include "SourceLines.h"
#include "StoreHints.h"
#include "tile/Target/MathLibrary.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/IPO/Inliner.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/DCE.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/IndVarSimplify.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LoopRotation.h"
#include "llvm/Transforms/Scalar/LoopUnrollPass.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"

#include <mutex>

using namespace llvm;

namespace tile {
namespace {

/// Straight-line strength reduction is slow on unrolled accesses: a quarter of the back end's
/// time for an add. The lanes' addresses already differ by constants, so it finds next to nothing.
/// Machine CSE hoists what two rare paths share into the common one, where it holds registers.
struct BackEndGate : OptPassGate {
  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef name, StringRef) const override {
    return name != "slsr" && name != "machine-cse";
  }
};

} // namespace

/// A machine is slow to build and may not be shared between threads, so each keeps its last one.
static Expected<TargetMachine &> getGPUMachine(const Architecture &arch) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  thread_local std::unique_ptr<TargetMachine> machine;
  std::string features = "+ptx" + std::to_string(arch.ptxVersion);
  if (!machine || machine->getTargetCPU() != StringRef(arch.name) ||
      machine->getTargetFeatureString() != features)
    if (Error error = createMachine(Triple("nvptx64-nvidia-cuda"), arch.name, features,
                                    CodeGenOptLevel::Default)
                          .moveInto(machine))
      return error;
  return *machine;
}

/// The tile passes have chosen the schedule and the widths, and ptxas optimizes once more, so a few
/// passes do here what -O3 would. None of them splits a vector access.
static ModulePassManager buildGPUPipeline(PassBuilder &) {
  FunctionPassManager simplify;
  // These two take the descriptors of memrefs away. Registers must be values before InstCombine,
  // which may turn loads from two of them into one from a choice of addresses.
  simplify.addPass(EarlyCSEPass());
  simplify.addPass(DCEPass());
  simplify.addPass(SROAPass(SROAOptions::ModifyCFG));
  simplify.addPass(EarlyCSEPass(/*UseMemorySSA=*/true));
  simplify.addPass(InstCombinePass());
  simplify.addPass(SimplifyCFGPass());
  simplify.addPass(PackConversionsPass());

  LoopPassManager hoist;
  hoist.addPass(LoopRotatePass());
  hoist.addPass(LICMPass(LICMOptions()));
  simplify.addPass(createFunctionToLoopPassAdaptor(std::move(hoist), /*UseMemorySSA=*/true));
  simplify.addPass(createFunctionToLoopPassAdaptor(IndVarSimplifyPass()));
  simplify.addPass(LoopUnrollPass());
  simplify.addPass(SROAPass(SROAOptions::PreserveCFG));
  simplify.addPass(InstCombinePass());
  simplify.addPass(SimplifyCFGPass());

  ModulePassManager passes;
  passes.addPass(ModuleInlinerWrapperPass());
  passes.addPass(createModuleToFunctionPassAdaptor(std::move(simplify)));
  passes.addPass(GlobalDCEPass());
  return passes;
}

/// `tanh.approx` came with PTX 7.0. Before that, the library's function stands in.
static void replaceMissingTanh(Module &module, const Architecture &arch) {
  Function *tanh = module.getFunction("llvm.tanh.f32");
  if (!tanh || arch.ptxVersion >= 70)
    return;
  std::string name = std::string(kMathSymbolPrefix) + "tanh.f32";
  tanh->replaceAllUsesWith(module.getOrInsertFunction(name, tanh->getFunctionType()).getCallee());
  tanh->eraseFromParent();
}

/// SROA passes over a stack slot that has a count in place of an array's type.
static void allocateArrays(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *slot = dyn_cast<AllocaInst>(&instruction); slot && slot->isArrayAllocation())
        if (auto *count = dyn_cast<ConstantInt>(slot->getArraySize())) {
          slot->setAllocatedType(ArrayType::get(slot->getAllocatedType(), count->getZExtValue()));
          slot->setOperand(0, ConstantInt::get(count->getType(), 1));
        }
}

Error optimizeForGPU(Module &module, const Architecture &arch) {
  Expected<TargetMachine &> machine = getGPUMachine(arch);
  if (!machine)
    return machine.takeError();
  replaceMissingTanh(module, arch);
  if (Error error = adaptToMachine(module, *machine))
    return error;
  // Only kernels are entered from outside. LLVM makes the name of an internal symbol fit for PTX.
  for (GlobalObject &object : module.global_objects()) {
    const auto *function = dyn_cast<Function>(&object);
    bool isKernel = function && function->getCallingConv() == CallingConv::PTX_Kernel;
    if (!isKernel && !object.isDeclaration() && !object.hasAppendingLinkage())
      object.setLinkage(GlobalValue::InternalLinkage);
  }
  allocateArrays(module);
  runPasses(module, *machine, buildGPUPipeline);
  return checkLegalOnGPU(module, arch);
}

Expected<std::string> emitPTX(Module &module, const Architecture &arch) {
  Expected<TargetMachine &> machine = getGPUMachine(arch);
  if (!machine)
    return machine.takeError();
  spellOutAtomics(module, arch);
  joinMasksAndExponents(module);
  holdSharedAddress(module);
  makeRoomForSecondBlock(module, arch);
  avoidMiscompiledPTX(module);
  keepStoresOutOfL1(module, arch);
  prepareSourceLinesForPTX(module);
  OptPassGate &previous = module.getContext().getOptPassGate();
  BackEndGate gate;
  module.getContext().setOptPassGate(gate);
  Expected<std::string> ptx = generateCode(module, *machine, CodeGenFileType::AssemblyFile);
  module.getContext().setOptPassGate(previous);
  return ptx;
}

} // namespace tile
