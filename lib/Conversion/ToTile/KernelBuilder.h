#ifndef TILE_LIB_CONVERSION_TOTILE_KERNELBUILDER_H
#define TILE_LIB_CONVERSION_TOTILE_KERNELBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"
#include "tile/Dialect/TileOps.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::tilec::upstream {

/// Why an op stays as it is, as the end of a sentence. Empty if nothing is wrong.
using Fault = std::string;

/// Builds a kernel from ops of a host function, the *source*, which stays untouched until `launch`.
/// A source value that the kernel needs becomes an argument, or is computed again in the prologue.
class KernelBuilder : public ImplicitLocOpBuilder {
public:
  /// The launch will stand before `place`.
  explicit KernelBuilder(Operation *place);

  Value constant(TypedAttr value);
  Value constant(int64_t number) { return constant(getIndexAttr(number)); }
  Value add(Value a, Value b) { return createOrFold<arith::AddIOp>(a, b); }
  Value sub(Value a, Value b) { return createOrFold<arith::SubIOp>(a, b); }
  Value mul(Value a, Value b) { return createOrFold<arith::MulIOp>(a, b); }
  Value ceilDiv(Value a, Value b) { return createOrFold<arith::CeilDivSIOp>(a, b); }
  Value compare(arith::CmpIPredicate predicate, Value a, Value b) {
    return createOrFold<arith::CmpIOp>(predicate, a, b);
  }
  Value less(Value a, Value b) { return compare(arith::CmpIPredicate::slt, a, b); }
  /// A null condition stands for true, here and in `guard`.
  Value both(Value a, Value b) { return a && b ? createOrFold<arith::AndIOp>(a, b) : a ? a : b; }
  SmallVector<Value> guard(Value condition, ValueRange fills,
                           function_ref<SmallVector<Value>()> build);
  SmallVector<Value> apply(AffineMap map, ValueRange operands);
  /// The digits of `number`, highest first. That one has no limit.
  SmallVector<Value> split(Value number, ArrayRef<Value> radices);

  /// The kernel's counterpart of a scalar of the source.
  Value get(OpFoldResult source);
  SmallVector<Value> getAll(ValueRange sources);
  void map(Value source, Value value) { values.map(source, value); }

  /// These take a memref of the source, and fold its views.
  Value getArray(Value memory);
  Value getSize(Value memory, unsigned axis);
  Value load(Value memory, ValueRange indices);
  void store(Value element, Value memory, ValueRange indices);
  /// What messages call it, if it comes from an argument of the host.
  static std::optional<std::string> describe(Value memory);

  /// Why `copy` cannot take this op, whatever its regions hold.
  static Fault findCopyFault(Operation *op);
  /// Builds the counterpart of a source op. `copyBlock` fills its regions; by default, op by op.
  void copy(Operation *op, function_ref<void(Block &)> copyBlock = nullptr);

  /// The condition must belong to the prologue.
  void require(Value condition, const Twine &message, ValueRange numbers = {});
  void requireUnaliased(Value memory);

  /// Ends the prologue and moves into the grid. Gives the block's index along each of any number of
  /// axes, of which the last varies fastest.
  SmallVector<Value> enterGrid(ArrayRef<Value> counts, int64_t threads = kDefaultThreads);

  /// Adds the kernel to the module and launches it, unless it is not valid.
  Fault launch(SymbolTable &symbols, StringRef suffix);
  /// Erases these source ops, and then whatever arithmetic and views only they needed.
  static void eraseSource(ArrayRef<Operation *> ops);

private:
  void moveToPrologue();
  Value addArgument(Value source);
  bool isWorthRepeating(Operation *op);
  Value apply(AffineExpr expression, ValueRange dims, ValueRange symbols);
  SmallVector<Value> locate(Value memory, SmallVector<Value> indices);

  Operation *place;
  OwningOpRef<KernelOp> kernel;
  GridOp grid;
  IRMapping values;
  /// The source of each argument.
  SmallVector<Value> passed;
  DenseMap<Attribute, Value> constants;
  DenseMap<std::pair<Value, unsigned>, Value> sizes;
  DenseSet<Value> unaliased;
  unsigned repeatDepth = 0;
};

/// Tells the user that `op` stays, and why.
void remarkLeft(Operation *op, const Fault &fault);

/// Why a launch cannot take the place of `op`.
Fault findPlaceFault(Operation *op);

} // namespace mlir::tilec::upstream

#endif
