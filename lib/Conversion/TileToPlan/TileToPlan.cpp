// Walks an entry in program order, and each launched kernel's prologue as if it stood there.

#include "tile/Conversion/TileToPlan.h"

#include "Entry.h"
#include "Expressions.h"
#include "TensorMaps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "tile/Analysis/Guesses.h"
#include "tile/Target/KernelSymbol.h"

using namespace mlir;
using namespace mlir::tilec;
using ::tile::LaunchOperand;
using ::tile::Plan;
using ::tile::ValueId;

namespace {

/// Fills in the signature and the requirements, which every plan has.
class PlanBuilder {
public:
  LogicalResult walk(FunctionOpInterface entry, VisitCall visit) {
    FailureOr<::tile::Signature> signature = getSignature(entry);
    if (failed(signature))
      return failure();
    plan.signature = std::move(*signature);
    SmallVector<LaunchOperand> arguments;
    for (unsigned index = 0; index < entry.getNumArguments(); ++index)
      arguments.push_back({LaunchOperand::Argument, index});
    if (auto kernel = dyn_cast<KernelOp>(*entry))
      return walkKernel(kernel, arguments, {}, visit);

    ExpressionLowering values(code, entry.front(), arguments);
    for (Operation &op : entry.front()) {
      if (auto require = dyn_cast<RequireOp>(op); require && failed(add(require, values, {})))
        return failure();
      if (auto launch = dyn_cast<LaunchOp>(op); launch && failed(walkLaunch(launch, values, visit)))
        return failure();
    }
    return success();
  }

  Plan plan;
  CodeBuilder code{plan.code};

private:
  LogicalResult walkLaunch(LaunchOp launch, ExpressionLowering &values, VisitCall visit) {
    SmallVector<LaunchOperand> operands;
    for (Value argument : launch.getArguments()) {
      FailureOr<LaunchOperand> operand = values.lowerLaunchOperand(argument, launch);
      if (failed(operand))
        return failure();
      operands.push_back(*operand);
    }
    return walkKernel(getLaunchedKernel(launch), operands, getCallChain(launch.getLoc()), visit);
  }

  LogicalResult walkKernel(KernelOp kernel, ArrayRef<LaunchOperand> operands,
                           const ::tile::CallChain &caller, VisitCall visit) {
    ExpressionLowering values(code, kernel.front(), operands);
    for (auto require : kernel.getOps<RequireOp>())
      if (failed(add(require, values, caller)))
        return failure();
    return visit({kernel, operands, values});
  }

  LogicalResult add(RequireOp require, ExpressionLowering &values,
                    const ::tile::CallChain &caller) {
    std::vector<ValueId> ids;
    for (Value operand : require->getOperands()) {
      FailureOr<ValueId> id = values.lower(operand, require);
      if (failed(id))
        return failure();
      ids.push_back(*id);
    }
    ::tile::CallChain origin = getCallChain(require.getLoc());
    llvm::append_range(origin, caller);
    plan.requirements.push_back(
        {ids.front(), require.getMessage().str(), {ids.begin() + 1, ids.end()}, std::move(origin)});
    if (auto fact = require->getAttrOfType<IntegerAttr>(kGuessAttr))
      plan.requirements.back().guess = fact.getInt();
    return success();
  }
};

} // namespace

FailureOr<Plan> mlir::tilec::buildSelector(FunctionOpInterface entry) {
  PlanBuilder builder;
  DenseMap<Operation *, ValueId> conditions;
  auto addFacts = [&](Call call) -> LogicalResult {
    for (auto expect : call.kernel.getOps<ExpectOp>()) {
      FailureOr<ValueId> holds = call.values.lower(expect.getCondition(), expect);
      if (failed(holds))
        return failure();
      auto [condition, isFirst] = conditions.try_emplace(expect, *holds);
      if (!isFirst && condition->second != *holds)
        condition->second = builder.code.connect(::tile::Opcode::And, condition->second, *holds);
    }
    return success();
  };
  if (failed(builder.walk(entry, addFacts)))
    return failure();

  entry->getParentOp()->walk([&](ExpectOp expect) {
    auto condition = conditions.find(expect);
    bool isLaunched = condition != conditions.end();
    builder.plan.facts.push_back({isLaunched ? condition->second : builder.code.constant(0),
                                  expect.getDescription().str(), expect->hasAttr(kGuessAttr)});
  });
  return std::move(builder.plan);
}

static LogicalResult setGPUSchedule(::tile::Launch &launch, KernelOp kernel,
                                    const ::tile::Architecture &arch) {
  GridOp grid = kernel.getGrid();
  std::optional<int64_t> threads;
  if (getGroup(kernel) && grid.getThreads())
    threads = getConstantIntValue(grid.getThreads());
  if (!threads)
    return grid.emitOpError(
        "must be planned, with a constant number of threads, to launch on a GPU");
  if (*threads < 1 || *threads > arch.maxThreadsPerBlock)
    return grid.emitOpError() << "has " << *threads << " threads, but " << StringRef(arch.name)
                              << " takes 1 to " << arch.maxThreadsPerBlock;
  launch.sharedBytes = getSharedBytes(kernel);
  if (launch.sharedBytes > arch.maxSharedBytes)
    return grid.emitOpError() << "needs " << launch.sharedBytes << " bytes of shared memory, but "
                              << StringRef(arch.name) << " gives a block at most "
                              << arch.maxSharedBytes;
  launch.threads = *threads;
  launch.gridLimits = arch.maxGrid;
  launch.overlaps = arch.overlapsLaunches;
  return success();
}

FailureOr<Plan> mlir::tilec::buildLaunchPlan(FunctionOpInterface entry,
                                             const ::tile::Architecture *arch) {
  PlanBuilder builder;
  std::function<LogicalResult(Call)> addLaunch = [&](Call call) -> LogicalResult {
    GridOp grid = call.kernel.getGrid();
    ::tile::Launch launch{.symbol = ::tile::getKernelSymbol(call.kernel.getName()),
                          .operands = call.operands,
                          .origin = getCallChain(grid.getLoc())};
    for (auto [axis, extent] : llvm::enumerate(launch.grid)) {
      FailureOr<ValueId> id = axis < grid.getExtents().size()
                                  ? call.values.lower(grid.getExtents()[axis], grid)
                                  : builder.code.constant(1);
      if (failed(id))
        return failure();
      extent = *id;
    }
    if (arch && failed(setGPUSchedule(launch, call.kernel, *arch)))
      return failure();
    FailureOr<std::vector<::tile::TensorMapPlan>> maps =
        planTensorMaps(call, builder.plan, builder.code, addLaunch);
    if (failed(maps))
      return failure();
    launch.maps = std::move(*maps);
    builder.plan.launches.push_back(std::move(launch));
    return success();
  };
  if (failed(builder.walk(entry, addLaunch)))
    return failure();
  return std::move(builder.plan);
}
