#include "tile/Compiler/Variant.h"

#include "tile/Compiler/CodeGen.h"
#include "tile/Runtime/CudaModule.h"
#include "tile/Runtime/DType.h"
#include "tile/Runtime/HostLaunch.h"
#include "tile/Simulator/Simulator.h"
#include "tile/Target/HostCode.h"
#include "tile/Target/SourceError.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"

#include <bit>
#include <climits>
#include <cstdlib>
#include <cstring>

using namespace mlir::tilec;
using ::tile::BoundArguments;
using ::tile::Evaluation;
using ::tile::Grid;
using ::tile::Plan;
using ::tile::Result;
using ::tile::Status;

namespace {

/// An error with no place of its own is put at `origin`.
Status toStatus(llvm::Error error, TileErrorKind kind, const ::tile::CallChain &origin) {
  Status status;
  llvm::handleAllErrors(
      std::move(error),
      [&](const ::tile::SourceError &fault) {
        auto [file, line, column] = fault.getLocation();
        status = {kind, fault.getCause(),
                  file.empty() ? origin : ::tile::CallChain{{file, line, column}}};
      },
      [&](const llvm::ErrorInfoBase &other) { status = {kind, other.message(), origin}; });
  return status;
}

class CPUVariant final : public Variant {
public:
  explicit CPUVariant(Plan plan)
      : Variant(std::move(plan)), histories(this->plan.launches.size()) {}

  llvm::Error load(llvm::StringRef object) {
    if (llvm::Error error = ::tile::HostCode::load(object).moveInto(code))
      return error;
    prints = !llvm::errorToBool(code->lookup(::tile::kPrintsSymbol).takeError());
    for (const ::tile::Launch &launch : plan.launches)
      if (llvm::Error error = code->lookupKernel(launch.symbol).moveInto(kernels.emplace_back()))
        return error;
    return llvm::Error::success();
  }

private:
  Status run(const Evaluation &evaluation, const BoundArguments &, Queue) const override {
    return evaluation.forEachLaunch([&](size_t index, const Grid &grid, void **params) {
      return ::tile::runOnHost(
          {kernels[index], params, grid[0] * grid[1] * grid[2], prints, &histories[index]});
    });
  }

  std::unique_ptr<::tile::HostCode> code;
  bool prints = false;
  /// One of each for each launch of the plan.
  std::vector<::tile::HostKernel> kernels;
  mutable std::vector<::tile::WorkHistory> histories;
};

class SimulatedVariant final : public Variant {
public:
  SimulatedVariant(Plan plan, std::unique_ptr<::tile::SimulatedModule> module)
      : Variant(std::move(plan)), module(std::move(module)) {}

private:
  Status run(const Evaluation &evaluation, const BoundArguments &arguments, Queue) const override {
    int64_t bytes = evaluation.getScratchBytes();
    std::unique_ptr<void, decltype(&std::free)> memory(nullptr, std::free);
    if (bytes != 0) {
      memory.reset(std::aligned_alloc(Evaluation::kScratchAlignment, bytes));
      if (!memory)
        return ::tile::noteScratch(
            {TILE_ERROR_DEVICE,
             ::tile::concat("cannot allocate ", bytes, " bytes of scratch memory: out of memory")},
            plan);
      // In every float type these are NaNs, so what no launch has written shows.
      std::memset(memory.get(), 0xFF, bytes);
    }
    std::vector<::tile::SimulatedArray> scratch = describeScratch(evaluation, memory.get());
    auto simulate = [&](size_t index, const Grid &grid, void **params) {
      const ::tile::Launch &launch = plan.launches[index];
      std::vector<::tile::SimulatedArray> arrays = describeArrays(launch, arguments, scratch);
      llvm::Error error = module->launch(
          launch.symbol, {grid, {launch.threads, 1, 1}, params, arrays, launch.sharedBytes});
      TileErrorKind kind =
          error.isA<::tile::FailedAssertion>() ? TILE_ERROR_ASSERTION : TILE_ERROR_EXECUTION;
      return toStatus(std::move(error), kind, launch.origin);
    };
    return evaluation.forEachLaunch(simulate, memory.get());
  }

  /// As arrays that only a tensor map reaches, so each has the number of no real parameter.
  std::vector<::tile::SimulatedArray> describeScratch(const Evaluation &evaluation,
                                                      void *memory) const {
    std::vector<::tile::SimulatedArray> arrays;
    for (auto [index, scratch] : llvm::enumerate(plan.scratch))
      arrays.push_back(
          {.name = "the copy of " + getName(scratch.argument),
           .firstParam = UINT_MAX - static_cast<unsigned>(index),
           .data = static_cast<char *>(memory) + evaluation.getScratchOffset(index),
           .elementBytes =
               ::tile::getDTypeInfo(plan.signature.parameters[scratch.argument].dtype).bytes,
           .sizes = {evaluation.getScratchElements(index)},
           .strides = {1},
           .isPointer = true});
    return arrays;
  }

  std::string getName(size_t argument) const {
    const std::string &name = plan.signature.parameters[argument].name;
    return name.empty() ? plan.signature.describe(argument) : name;
  }

  /// `arrays` starts as the scratch.
  std::vector<::tile::SimulatedArray>
  describeArrays(const ::tile::Launch &launch, const BoundArguments &arguments,
                 std::vector<::tile::SimulatedArray> arrays) const {
    unsigned nextParam = 0;
    for (::tile::LaunchOperand operand : launch.operands) {
      if (operand.kind == ::tile::LaunchOperand::Scratch)
        arrays[operand.index].firstParam = nextParam;
      if (!operand.isArgument() || !plan.signature.parameters[operand.index].isArray) {
        ++nextParam;
        continue;
      }
      const ::tile::Parameter &parameter = plan.signature.parameters[operand.index];
      const int64_t *slots = arguments.getSlots(operand.index);
      ::tile::SimulatedArray array = {getName(operand.index), nextParam,
                                      std::bit_cast<void *>(slots[0]),
                                      ::tile::getDTypeInfo(parameter.dtype).bytes};
      if (parameter.isPointer) {
        array.sizes = {arguments.getSpanBytes(operand.index) / array.elementBytes};
        array.strides = {1};
        array.isPointer = true;
      } else {
        const int64_t *sizes = slots + ::tile::Parameter::kSizesSlot;
        size_t rank = parameter.sizes.size();
        array.sizes.assign(sizes, sizes + rank);
        array.strides.assign(sizes + rank, sizes + (2 * rank));
      }
      arrays.push_back(std::move(array));
      nextParam += parameter.getSlotCount();
    }
    return arrays;
  }

  std::unique_ptr<::tile::SimulatedModule> module;
};

class CUDAVariant final : public Variant {
public:
  CUDAVariant(Plan plan, std::string ptx, const ::tile::Architecture &arch)
      : Variant(std::move(plan)),
        module(this->plan, std::move(ptx), std::string(arch.name), arch.computeCapability) {}

  Status prepare(Queue queue) const override { return module.prepare(*queue.device); }

private:
  Status run(const Evaluation &evaluation, const BoundArguments &, Queue queue) const override {
    return module.launch(*queue.device, evaluation, queue.stream);
  }

  ::tile::CudaModule module;
};

llvm::Expected<std::unique_ptr<Variant>> loadVariant(Target target, Plan plan,
                                                     const std::string &image) {
  if (target.kind == Target::Kind::CUDA)
    return std::make_unique<CUDAVariant>(std::move(plan), image, *target.arch);
  if (target.kind == Target::Kind::CPU) {
    auto variant = std::make_unique<CPUVariant>(std::move(plan));
    if (llvm::Error error = variant->load(image))
      return error;
    return variant;
  }
  llvm::LLVMContext context;
  auto code = llvm::parseBitcodeFile({image, "kernels"}, context);
  if (!code)
    return code.takeError();
  auto module = ::tile::SimulatedModule::compile(**code);
  if (!module)
    return module.takeError();
  return std::make_unique<SimulatedVariant>(std::move(plan), std::move(*module));
}

template <typename T>
Result<T> toResult(llvm::Expected<T> outcome, const ::tile::CallChain &origin) {
  if (!outcome)
    return toStatus(outcome.takeError(), TILE_ERROR_COMPILE, origin);
  return std::move(*outcome);
}

} // namespace

::tile::FactBits Variant::findWrongGuesses(const BoundArguments &arguments) const {
  auto checksGuess = [](const ::tile::Requirement &requirement) {
    return requirement.guess.has_value();
  };
  return llvm::any_of(plan.requirements, checksGuess)
             ? Evaluation(plan, arguments).getWrongGuesses()
             : 0;
}

Result<std::string> Variant::makeImage(Target target, const Plan &plan, LLVMCode code,
                                       bool optimize) {
  if (target.kind == Target::Kind::CUDA)
    return toResult(emitDescribedPTX(std::move(code), *target.arch, plan), plan.signature.origin);
  if (target.kind == Target::Kind::CPU)
    return toResult(::tile::emitHostObject(*code.module, {optimize}), plan.signature.origin);
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*code.module, stream);
  return bitcode;
}

Result<std::unique_ptr<Variant>> Variant::load(Target target, Plan plan, const std::string &image) {
  ::tile::CallChain origin = plan.signature.origin;
  return toResult(loadVariant(target, std::move(plan), image), origin);
}
