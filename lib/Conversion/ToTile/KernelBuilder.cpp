#include "KernelBuilder.h"

#include "Views.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Verifier.h"

#include <thread>

namespace mlir::tilec::upstream {

/// How long a chain of the host's arithmetic the prologue repeats.
constexpr unsigned kMaxRepeatDepth = 32;

static bool isScalar(Type type) { return type.isIndex() || isArrayElementType(type); }

static bool isArithmetic(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  return dialect == "arith" || dialect == "math" || dialect == "ub" ||
         isa<affine::AffineApplyOp, affine::AffineMaxOp, affine::AffineMinOp>(op);
}

/// The axis that a `memref.dim` measures, if that is a constant and its memref has it.
static std::optional<unsigned> getAxis(memref::DimOp dim) {
  auto type = dyn_cast<MemRefType>(dim.getSource().getType());
  int64_t axis = dim.getConstantIndex().value_or(-1);
  return type && axis >= 0 && axis < type.getRank() ? std::optional<unsigned>(axis) : std::nullopt;
}

static StringAttr findName(Value source) {
  auto argument = dyn_cast<BlockArgument>(source);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return nullptr;
  auto host = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
  return host ? StringAttr::get(host.getContext(), getArgumentName(host, argument.getArgNumber()))
              : nullptr;
}

KernelBuilder::KernelBuilder(Operation *place)
    : ImplicitLocOpBuilder(place->getLoc(), place->getContext()), place(place) {
  kernel = KernelOp::create(*this, "kernel", getFunctionType({}, {}), nullptr, nullptr);
  createBlock(&kernel->getBody());
}

void KernelBuilder::moveToPrologue() {
  if (grid)
    setInsertionPoint(grid);
  else
    setInsertionPointToEnd(&kernel->front());
}

Value KernelBuilder::constant(TypedAttr value) {
  Value &known = constants[value];
  if (!known) {
    InsertionGuard insertion(*this);
    moveToPrologue();
    known = arith::ConstantOp::create(*this, value);
  }
  return known;
}

SmallVector<Value> KernelBuilder::guard(Value condition, ValueRange fills,
                                        function_ref<SmallVector<Value>()> build) {
  return condition ? GuardOp::create(*this, condition, fills, build).getResults() : build();
}

Value KernelBuilder::apply(AffineExpr expression, ValueRange dims, ValueRange symbols) {
  if (auto number = dyn_cast<AffineConstantExpr>(expression))
    return constant(number.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expression))
    return dims[dim.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expression);
  Value a = apply(binary.getLHS(), dims, symbols), b = apply(binary.getRHS(), dims, symbols);
  switch (binary.getKind()) {
  case AffineExprKind::Add:
    return add(a, b);
  case AffineExprKind::Mul:
    return mul(a, b);
  case AffineExprKind::CeilDiv:
    return ceilDiv(a, b);
  case AffineExprKind::FloorDiv:
    return createOrFold<arith::FloorDivSIOp>(a, b);
  default:
    return sub(a, mul(createOrFold<arith::FloorDivSIOp>(a, b), b));
  }
}

SmallVector<Value> KernelBuilder::apply(AffineMap map, ValueRange operands) {
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr result) {
    return apply(result, operands, operands.drop_front(map.getNumDims()));
  });
}

SmallVector<Value> KernelBuilder::split(Value number, ArrayRef<Value> radices) {
  SmallVector<Value> digits(radices.size(), number);
  for (size_t at = radices.size(); at-- > 1;) {
    digits[at - 1] = createOrFold<arith::DivUIOp>(digits[at], radices[at]);
    digits[at] = createOrFold<arith::RemUIOp>(digits[at], radices[at]);
  }
  return digits;
}

Value KernelBuilder::addArgument(Value source) {
  passed.push_back(source);
  map(source, kernel->front().addArgument(source.getType(), source.getLoc()));
  return values.lookup(source);
}

/// What the prologue repeats, the analysis can see through. But it must be what a launch can
/// evaluate, and must not bring in an array just to measure it.
bool KernelBuilder::isWorthRepeating(Operation *op) {
  if (!op || repeatDepth == kMaxRepeatDepth || op->getNumResults() != 1)
    return false;
  if (auto dim = dyn_cast<memref::DimOp>(op)) {
    Value array = findArray(dim.getSource());
    return getAxis(dim) && (values.contains(array) || isAllocation(array.getDefiningOp()));
  }
  Type type = op->getResult(0).getType();
  if (!isArithmetic(op) || !isScalar(type) || !llvm::all_of(op->getOperandTypes(), isScalar))
    return false;
  return isa<FloatType>(type) || (op->getName().getDialectNamespace() != "math" &&
                                  !isa<arith::MulSIExtendedOp, arith::BitcastOp>(op) &&
                                  llvm::none_of(op->getOperandTypes(), llvm::IsaPred<FloatType>));
}

Value KernelBuilder::get(OpFoldResult source) {
  auto value = dyn_cast<Value>(source);
  if (!value)
    return constant(cast<IntegerAttr>(cast<Attribute>(source)).getInt());
  if (Value known = values.lookupOrNull(value))
    return known;
  if (auto number = value.getDefiningOp<arith::ConstantOp>())
    return constant(number.getValue());
  if (!isWorthRepeating(value.getDefiningOp()))
    return addArgument(value);
  InsertionGuard insertion(*this);
  moveToPrologue();
  ++repeatDepth;
  copy(value.getDefiningOp());
  --repeatDepth;
  return values.lookup(value);
}

SmallVector<Value> KernelBuilder::getAll(ValueRange sources) {
  return llvm::map_to_vector(sources, [&](Value source) { return get(source); });
}

Value KernelBuilder::getArray(Value memory) {
  Value array = findArray(memory);
  return values.contains(array) ? values.lookup(array) : addArgument(array);
}

Value KernelBuilder::getSize(Value memory, unsigned axis) {
  auto type = cast<MemRefType>(memory.getType());
  if (!type.isDynamicDim(axis))
    return constant(type.getDimSize(axis));
  Operation *op = memory.getDefiningOp();
  if (isAllocation(op) && !values.contains(memory))
    return get(op->getOperand(type.getDynamicDimIndex(axis)));
  if (!isFoldedView(op)) {
    Value array = getArray(memory), &size = sizes[{array, axis}];
    if (!size) {
      InsertionGuard insertion(*this);
      moveToPrologue();
      size = memref::DimOp::create(*this, array, constant(axis));
    }
    return size;
  }

  Value source = op->getOperand(0);
  if (auto subview = dyn_cast<memref::SubViewOp>(op)) {
    llvm::SmallBitVector kept = subview.getDroppedDims().flip();
    return get(subview.getMixedSizes()[*std::next(kept.set_bits_begin(), axis)]);
  }
  if (auto expand = dyn_cast<memref::ExpandShapeOp>(op))
    return get(expand.getMixedOutputShape()[axis]);
  if (auto transpose = dyn_cast<memref::TransposeOp>(op))
    return getSize(source, transpose.getPermutation().getDimPosition(axis));
  if (auto collapse = dyn_cast<memref::CollapseShapeOp>(op)) {
    Value size = constant(1);
    ReassociationIndices parts = collapse.getReassociationIndices()[axis];
    for (int64_t part : parts)
      size = mul(size, getSize(source, part));
    return size;
  }
  return getSize(source, axis);
}

SmallVector<Value> KernelBuilder::locate(Value memory, SmallVector<Value> indices) {
  for (Operation *op = nullptr; isFoldedView(op = memory.getDefiningOp());) {
    Value source = op->getOperand(0);
    SmallVector<Value> outer(cast<MemRefType>(source.getType()).getRank(), constant(0));
    if (auto subview = dyn_cast<memref::SubViewOp>(op)) {
      llvm::SmallBitVector dropped = subview.getDroppedDims();
      const Value *next = indices.begin();
      for (auto [axis, index] : llvm::enumerate(outer)) {
        index = get(subview.getMixedOffsets()[axis]);
        if (!dropped[axis])
          index = add(index, mul(*next++, get(subview.getMixedStrides()[axis])));
      }
    } else if (auto expand = dyn_cast<memref::ExpandShapeOp>(op)) {
      for (auto [index, parts] : llvm::zip(outer, expand.getReassociationIndices()))
        for (int64_t part : parts)
          index = add(mul(index, getSize(memory, part)), indices[part]);
    } else if (auto collapse = dyn_cast<memref::CollapseShapeOp>(op)) {
      for (auto [index, parts] : llvm::zip(indices, collapse.getReassociationIndices())) {
        auto radices = llvm::map_to_vector(parts, [&](int64_t at) { return getSize(source, at); });
        llvm::copy(split(index, radices), outer.begin() + parts.front());
      }
    } else if (auto transpose = dyn_cast<memref::TransposeOp>(op)) {
      for (auto [axis, index] : llvm::enumerate(indices))
        outer[transpose.getPermutation().getDimPosition(axis)] = index;
    } else {
      outer = indices;
    }
    memory = source;
    indices = std::move(outer);
  }
  return indices;
}

Value KernelBuilder::load(Value memory, ValueRange indices) {
  Value array = getArray(memory);
  return memref::LoadOp::create(*this, array, locate(memory, indices));
}

void KernelBuilder::store(Value element, Value memory, ValueRange indices) {
  Value array = getArray(memory);
  memref::StoreOp::create(*this, element, array, locate(memory, indices));
}

std::optional<std::string> KernelBuilder::describe(Value memory) {
  StringAttr given = findName(findArray(memory));
  if (!given)
    return std::nullopt;
  std::string name = given.str();
  // In a message, `{}` would stand for a value.
  llvm::replace(name, '{', '(');
  llvm::replace(name, '}', ')');
  return memory == findArray(memory) ? name : "a view of " + name;
}

Fault KernelBuilder::findCopyFault(Operation *op) {
  if (auto dim = dyn_cast<memref::DimOp>(op))
    return getAxis(dim) ? ""
                        : "a 'memref.dim' in a kernel needs a constant axis of a ranked memref";
  if (isFoldedView(op) || isa<memref::LoadOp, memref::StoreOp>(op))
    return "";
  std::string name = "'" + op->getName().getStringRef().str() + "'";
  if (!isArithmetic(op) &&
      !isa<scf::ConditionOp, scf::ForOp, scf::IfOp, scf::WhileOp, scf::YieldOp>(op))
    return name + " is not supported in a kernel";
  auto isShaped = llvm::IsaPred<ShapedType>;
  if (llvm::any_of(op->getOperandTypes(), isShaped) || llvm::any_of(op->getResultTypes(), isShaped))
    return name + " is supported in a kernel only on scalars";
  return "";
}

void KernelBuilder::copy(Operation *op, function_ref<void(Block &)> copyBlock) {
  // A view is folded where it is used.
  if (isFoldedView(op))
    return;
  Location outer = getLoc();
  setLoc(op->getLoc());
  if (auto read = dyn_cast<memref::LoadOp>(op)) {
    map(read, load(read.getMemRef(), getAll(read.getIndices())));
  } else if (auto write = dyn_cast<memref::StoreOp>(op)) {
    Value element = get(write.getValue());
    store(element, write.getMemRef(), getAll(write.getIndices()));
  } else if (auto dim = dyn_cast<memref::DimOp>(op)) {
    map(dim, getSize(dim.getSource(), getAxis(dim).value_or(0)));
  } else if (isa<affine::AffineApplyOp, affine::AffineMaxOp, affine::AffineMinOp>(op)) {
    auto formulas = cast<AffineMapAttr>(op->getInherentAttr("map").value_or(nullptr));
    SmallVector<Value> results = apply(formulas.getValue(), getAll(op->getOperands()));
    Value result = results.front();
    for (Value next : llvm::drop_begin(results))
      result = isa<affine::AffineMinOp>(op) ? createOrFold<arith::MinSIOp>(result, next)
                                            : createOrFold<arith::MaxSIOp>(result, next);
    map(op->getResult(0), result);
  } else {
    SmallVector<Value> operands = getAll(op->getOperands());
    Operation *twin = cloneWithoutRegions(*op, values);
    twin->setOperands(operands);
    InsertionGuard insertion(*this);
    for (auto [from, to] : llvm::zip(op->getRegions(), twin->getRegions()))
      for (Block &block : from) {
        Block *target = createBlock(&to);
        for (BlockArgument argument : block.getArguments())
          map(argument, target->addArgument(argument.getType(), argument.getLoc()));
        if (copyBlock)
          copyBlock(block);
        else
          for (Operation &member : block.without_terminator())
            copy(&member);
        copy(block.getTerminator());
      }
  }
  setLoc(outer);
}

void KernelBuilder::require(Value condition, const Twine &message, ValueRange numbers) {
  if (matchPattern(condition, m_One()))
    return;
  InsertionGuard insertion(*this);
  moveToPrologue();
  RequireOp::create(*this, condition, message.str(), numbers);
}

void KernelBuilder::requireUnaliased(Value memory) {
  Value array = getArray(memory);
  if (!isa<BlockArgument>(array) || !unaliased.insert(array).second)
    return;
  InsertionGuard insertion(*this);
  moveToPrologue();
  require(UnaliasedOp::create(*this, getI1Type(), array),
          describe(findArray(memory)).value_or("the output") +
              " is written, so it may not overlap another argument");
}

SmallVector<Value> KernelBuilder::enterGrid(ArrayRef<Value> counts, int64_t threads) {
  // A grid has three axes, so its last one stands for all the slow ones.
  size_t joined = counts.size() > 3 ? counts.size() - 2 : 0;
  SmallVector<Value> extents(llvm::reverse(counts.drop_front(joined)));
  if (joined != 0 || counts.empty()) {
    Value product = constant(1);
    for (Value count : counts.take_front(joined))
      product = mul(product, createOrFold<arith::MaxSIOp>(count, constant(0)));
    extents.push_back(product);
  }
  Value hint = threads == kDefaultThreads ? Value() : constant(threads);
  grid = GridOp::create(*this, extents, hint);
  Block *body = createBlock(&grid.getRegion());
  for (Value extent : extents)
    body->addArgument(extent.getType(), getLoc());
  setInsertionPoint(YieldOp::create(*this));

  SmallVector<Value> indices = split(body->getArguments().back(), counts.take_front(joined));
  llvm::append_range(indices,
                     llvm::reverse(body->getArguments().take_front(counts.size() - joined)));
  return indices;
}

/// The kernel's verifier knows which types every target takes.
static Fault findVerifierFault(KernelOp kernel) {
  Fault fault;
  ScopedDiagnosticHandler handler(kernel.getContext(),
                                  [&, self = std::this_thread::get_id()](Diagnostic &diagnostic) {
                                    if (std::this_thread::get_id() != self)
                                      return failure();
                                    fault = diagnostic.str();
                                    return success();
                                  });
  return succeeded(verify(kernel)) ? "" : "its kernel would be invalid: " + fault;
}

Fault KernelBuilder::launch(SymbolTable &symbols, StringRef suffix) {
  kernel->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (op->getNumResults() != 0 && isOpTriviallyDead(op))
      op->erase();
  });
  auto host = place->getParentOfType<func::FuncOp>();
  kernel->setSymName((host.getName() + "_" + suffix).str());
  kernel->setFunctionType(getFunctionType(ValueRange(passed).getTypes(), {}));
  for (auto [number, source] : llvm::enumerate(passed))
    if (StringAttr name = findName(source))
      kernel->setArgAttr(number, TileDialect::kNameAttr, name);

  KernelOp added = kernel.release();
  StringAttr symbol = symbols.insert(added, host->getIterator());
  if (Fault fault = findVerifierFault(added); !fault.empty()) {
    symbols.erase(added);
    return fault;
  }
  setInsertionPoint(place);
  LaunchOp::create(*this, place->getLoc(), FlatSymbolRefAttr::get(symbol), passed);
  return "";
}

void KernelBuilder::eraseSource(ArrayRef<Operation *> ops) {
  llvm::SetVector<Operation *> suspects;
  auto erase = [&](Operation *op) {
    op->walk([&](Operation *member) {
      for (Value operand : member->getOperands())
        if (Operation *maker = operand.getDefiningOp(); maker && !op->isAncestor(maker))
          suspects.insert(maker);
    });
    suspects.remove(op);
    op->erase();
  };
  llvm::for_each(ops, erase);
  while (!suspects.empty())
    if (Operation *op = suspects.pop_back_val(); op->getNumRegions() == 0 && isOpTriviallyDead(op))
      erase(op);
}

void remarkLeft(Operation *op, const Fault &fault) {
  emitRemark(op->getLoc()) << "'" << op->getName() << "' is left in place, since " << fault;
}

Fault findPlaceFault(Operation *op) {
  Operation *parent = op->getParentOp();
  while (isa<affine::AffineForOp, affine::AffineIfOp, scf::ExecuteRegionOp, scf::ForOp, scf::IfOp,
             scf::IndexSwitchOp, scf::WhileOp>(parent))
    parent = parent->getParentOp();
  if (!isa<func::FuncOp>(parent))
    return "it is inside '" + parent->getName().getStringRef().str() +
           "', and only a host function's serial code can launch a kernel";
  return isa<ModuleOp>(parent->getParentOp()) ? "" : "its function is not the host's";
}

} // namespace mlir::tilec::upstream
