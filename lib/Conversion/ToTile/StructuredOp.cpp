// The only file that knows linalg's classes.

#include "StructuredOp.h"

#include "Views.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "tile/Conversion/ToTilePasses.h"

void mlir::tilec::registerToTileDialects(DialectRegistry &registry) {
  registry.insert<affine::AffineDialect, linalg::LinalgDialect, tensor::TensorDialect>();
}

namespace mlir::tilec::upstream {

Dims Operand::getDims() const {
  llvm::SmallSetVector<unsigned, 4> dims;
  for (AffineExpr result : map.getResults())
    result.walk([&](AffineExpr part) {
      if (auto dim = dyn_cast<AffineDimExpr>(part))
        dims.insert(dim.getPosition());
    });
  return Dims(dims.getArrayRef());
}

bool StructuredOp::isCandidate(Operation *op) {
  return isa<memref::CopyOp>(op) || (isa_and_nonnull<linalg::LinalgDialect>(op->getDialect()) &&
                                     !isa<linalg::IndexOp, linalg::YieldOp>(op));
}

static Fault readCopy(memref::CopyOp copy, StructuredOp &into) {
  int64_t rank = cast<MemRefType>(copy.getSource().getType()).getRank();
  AffineMap same = AffineMap::getMultiDimIdentityMap(rank, copy.getContext());
  // The memref stands for its own element.
  into.inputs = {{copy.getSource(), same, copy.getSource()}};
  into.outputs = {{copy.getTarget(), same, nullptr}};
  into.results = {copy.getSource()};
  into.parallel = llvm::to_vector(llvm::seq<unsigned>(rank));
  return "";
}

static Fault readBody(StructuredOp &into) {
  Fault fault;
  into.body->walk<WalkOrder::PreOrder>([&](Operation *member) {
    if (auto index = dyn_cast<linalg::IndexOp>(member))
      into.indices[index] = index.getDim();
    else if (isa<memref::StoreOp>(member))
      fault = "its body writes memory";
    else if (!isa<linalg::YieldOp>(member))
      fault = KernelBuilder::findCopyFault(member);
    for (Value operand : member->getOperands())
      if (isa<MemRefType>(operand.getType()))
        into.captured.push_back(operand);
    return fault.empty() ? WalkResult::advance() : WalkResult::interrupt();
  });
  return fault;
}

static Fault readLinalg(linalg::LinalgOp op, StructuredOp &into) {
  into.body = op.getBlock();
  into.results = into.body->getTerminator()->getOperands();
  op.getParallelDims(into.parallel);
  op.getReductionDims(into.reduced);
  for (OpOperand &operand : op->getOpOperands()) {
    unsigned number = operand.getOperandNumber();
    Value element =
        number < into.body->getNumArguments() ? into.body->getArgument(number) : Value();
    (op.isDpsInit(&operand) ? into.outputs : into.inputs)
        .push_back({operand.get(), op.getMatchingIndexingMap(&operand), element});
  }
  for (unsigned dim = 0; dim < op.getNumLoops(); ++dim)
    if (llvm::none_of(into.getOperands(), [&](const Operand &operand) {
          return llvm::is_contained(operand.map.getResults(),
                                    getAffineDimExpr(dim, op.getContext()));
        }))
      return "no axis of an operand gives the extent of dimension " + std::to_string(dim);
  if (into.outputs.empty())
    return "it has no output";
  for (const Operand &output : into.outputs) {
    Dims dims = output.getDims();
    llvm::sort(dims);
    if (dims != into.parallel || !output.map.isProjectedPermutation(/*allowZeroInResults=*/true))
      return "an output is not indexed by exactly the parallel dimensions";
  }
  return readBody(into);
}

/// An output is written only once its reduction is over, and after all loads of its point.
static Fault findOverlapFault(const StructuredOp &op) {
  for (const Operand &output : op.outputs)
    for (const Operand &other : op.getOperands()) {
      if (&other != &output && op.isOutput(other) && other.value == output.value)
        return "it has one buffer as two outputs";
      if (&other != &output && !op.reduced.empty() && other.isMemory() &&
          findStorage(other.value) == findStorage(output.value))
        return "it reduces into a buffer that another operand may overlap";
    }
  for (const Operand &output : op.outputs)
    for (Value memory : op.captured)
      if (!op.reduced.empty() && findStorage(memory) == findStorage(output.value))
        return "it reduces into a buffer that its body may load from";
  return "";
}

std::optional<StructuredOp> StructuredOp::read(Operation *op, Fault &fault) {
  StructuredOp read;
  read.op = op;
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
    fault = "it works on tensors: bufferize it first";
  else if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedMemRefType, VectorType>))
    fault = "an operand is neither a ranked memref nor a scalar";
  else if (auto copy = dyn_cast<memref::CopyOp>(op))
    fault = readCopy(copy, read);
  else if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    fault = readLinalg(structured, read);
  else
    fault = "it has no generic form: decompose it first";
  if (fault.empty())
    fault = findOverlapFault(read);
  return fault.empty() ? std::optional(std::move(read)) : std::nullopt;
}

bool StructuredOp::reads(const Operand &operand) const {
  // A reduction of nothing leaves its outputs as they were.
  return (operand.element && !operand.element.use_empty()) ||
         (isOutput(operand) && !reduced.empty());
}

void StructuredOp::renumber(ArrayRef<unsigned> numbers, unsigned count) {
  auto dims = llvm::map_to_vector(
      numbers, [&](unsigned number) { return getAffineDimExpr(number, op->getContext()); });
  for (Operand &operand : llvm::concat<Operand>(inputs, outputs))
    operand.map = operand.map.replaceDimsAndSymbols(dims, {}, count, 0);
  for (unsigned &dim : llvm::concat<unsigned>(parallel, reduced))
    dim = numbers[dim];
  for (auto &[index, dim] : indices)
    dim = numbers[dim];
}

Slice StructuredOp::slice(ValueRange wanted) const {
  Slice slice;
  DenseSet<Value> needed(wanted.begin(), wanted.end());
  auto isNeeded = [&](Value value) { return needed.contains(value); };
  if (body)
    for (Operation &member : llvm::reverse(*body))
      if (llvm::any_of(member.getResults(), isNeeded)) {
        slice.ops.push_back(&member);
        member.walk([&](Operation *inner) { needed.insert_range(inner->getOperands()); });
      }
  std::ranges::reverse(slice.ops);
  for (const Operand &operand : getOperands())
    if (operand.element && isNeeded(operand.element)) {
      slice.operands.push_back(&operand);
      slice.dims.insert_range(operand.getDims());
    }
  for (auto [index, dim] : indices)
    if (isNeeded(index))
      slice.dims.insert(dim);
  return slice;
}

SmallVector<Value> StructuredOp::compute(KernelBuilder &builder, ValueRange wanted,
                                         ValueRange point,
                                         const DenseMap<Value, Value> &held) const {
  builder.setLoc(op->getLoc());
  Slice needed = slice(wanted);
  for (const Operand *operand : needed.operands) {
    Value element = operand->isMemory() ? held.lookup(operand->value) : builder.get(operand->value);
    if (!element)
      element = builder.load(operand->value, builder.apply(operand->map, point));
    if (!body)
      return {element};
    builder.map(operand->element, element);
  }
  for (Operation *member : needed.ops) {
    if (auto index = dyn_cast<linalg::IndexOp>(member))
      builder.map(index, point[indices.at(index)]);
    else
      builder.copy(member);
  }
  return builder.getAll(wanted);
}

} // namespace mlir::tilec::upstream
