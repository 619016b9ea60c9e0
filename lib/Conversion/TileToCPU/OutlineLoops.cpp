// Each time LLVM changes a loop, it forgets what it knew of all others in the loop over blocks, so
// its time grows with the square of their number. In functions of a bounded size it grows linearly.

#include "OutlineLoops.h"

#include "Markers.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "tile/Runtime/HostLaunch.h"

namespace mlir::tilec {
namespace {

constexpr int64_t kLoopsInPart = 16;
/// A kernel with no more loops than this stays whole.
constexpr int64_t kMaxLoopsInWhole = 48;

/// A failed assertion branches to the kernel's exit.
bool leavesKernel(Operation *op) {
  auto call = dyn_cast<LLVM::CallOp>(op);
  return call && call.getCallee() == StringRef(::tile::kFailAssertionSymbol);
}

/// What ops amount to, with all that they hold.
struct Contents {
  int64_t loops = 0;
  bool isMovable = true;
};

class Outliner {
public:
  explicit Outliner(func::FuncOp kernel) : kernel(kernel) {}

  /// Outlines from the op's regions, and tells what is left.
  Contents visit(Operation *op) {
    Contents contents{isa<LoopLikeOpInterface>(op) ? 1 : 0, !leavesKernel(op)};
    for (Region &region : op->getRegions())
      for (Block &block : region)
        visit(block, contents);
    return contents;
  }

private:
  void visit(Block &block, Contents &around) {
    SmallVector<Operation *> run;
    int64_t loops = 0;
    auto endRun = [&] {
      if (loops > 0)
        outline(run);
      run.clear();
      loops = 0;
    };
    for (Operation &op : llvm::make_early_inc_range(block.without_terminator())) {
      Contents contents = visit(&op);
      if (!contents.isMovable) {
        around.isMovable = false;
        endRun();
      } else if (!matchPattern(&op, m_Constant())) {
        run.push_back(&op);
        loops += contents.loops;
        if (loops >= kLoopsInPart)
          endRun();
      }
    }
    around.loops += loops;
  }

  void outline(ArrayRef<Operation *> run) {
    Location loc = run.front()->getLoc();
    OpBuilder atCall(run.back()->getBlock(), std::next(run.back()->getIterator()));
    OpBuilder builder(kernel);
    // No kernel's symbol has a dot.
    auto part =
        func::FuncOp::create(builder, loc, (kernel.getName() + ".part" + Twine(parts++)).str(),
                             builder.getFunctionType({}, {}));
    part->setAttr(kPartAttr, builder.getUnitAttr());
    Block *body = part.addEntryBlock();
    for (Operation *op : run)
      op->moveBefore(body, body->end());

    SmallVector<Value> inputs = takeInputs(part), outputs;
    auto isOutside = [&](OpOperand &use) { return !part->isAncestor(use.getOwner()); };
    for (Operation *op : run)
      for (Value result : op->getResults())
        if (llvm::any_of(result.getUses(), isOutside))
          outputs.push_back(result);
    builder.setInsertionPointToEnd(body);
    func::ReturnOp::create(builder, loc, outputs);
    part.setType(builder.getFunctionType(body->getArgumentTypes(), ValueRange(outputs).getTypes()));

    auto call = func::CallOp::create(atCall, loc, part, inputs);
    for (auto [output, result] : llvm::zip(outputs, call.getResults()))
      output.replaceUsesWithIf(result, isOutside);
  }

  /// Gives a part its own constants, and an argument for each other value from outside.
  static SmallVector<Value> takeInputs(func::FuncOp part) {
    auto builder = OpBuilder::atBlockBegin(&part.front());
    SmallVector<Value> inputs;
    IRMapping inside;
    part.walk([&](Operation *op) {
      for (OpOperand &operand : op->getOpOperands()) {
        Value value = operand.get();
        if (part.getBody().isAncestor(value.getParentRegion()))
          continue;
        if (!inside.contains(value) && matchPattern(value, m_Constant())) {
          builder.clone(*value.getDefiningOp(), inside);
        } else if (!inside.contains(value)) {
          inside.map(value, part.front().addArgument(value.getType(), value.getLoc()));
          inputs.push_back(value);
        }
        operand.set(inside.lookup(value));
      }
    });
    return inputs;
  }

  func::FuncOp kernel;
  int64_t parts = 0;
};

} // namespace

void outlineLoops(func::FuncOp kernel) {
  int64_t loops = 0;
  kernel.walk([&](LoopLikeOpInterface) { ++loops; });
  if (loops <= kMaxLoopsInWhole)
    return;
  // The entry block keeps its buffers and the loop over blocks.
  Outliner outliner(kernel);
  for (Operation &op : kernel.getOps())
    outliner.visit(&op);
}

} // namespace mlir::tilec
