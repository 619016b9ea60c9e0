#include "InlinePTX.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"

using namespace llvm;

namespace tile::sim {
namespace {

using Values = SmallVector<Value *>;

/// Reads the text of a call from left to right. After a mismatch it gives defaults.
class Reader {
public:
  explicit Reader(const CallInst &call) : call(call) {
    const auto *code = cast<InlineAsm>(call.getCalledOperand());
    text = code->getAsmString();
    for (const InlineAsm::ConstraintInfo &constraint : code->ParseConstraints())
      if (constraint.Type == InlineAsm::isOutput)
        ties.push_back(constraint.MatchingInput);
  }

  bool isDone() const { return isGood && text.trim().empty(); }
  size_t getResultCount() const { return ties.size(); }

  bool accept(StringRef word) {
    text = text.ltrim();
    return text.consume_front(word);
  }

  void expect(StringRef word) { require(accept(word)); }
  void require(bool condition) { isGood &= condition; }

  int readNumber(StringRef before) {
    expect(before);
    text = text.ltrim();
    int number = 0;
    require(!text.consumeInteger(10, number));
    return number;
  }

  Element readElement() {
    expect(".");
    StringRef name = text.take_while(isAlnum);
    text = text.drop_front(name.size());
    auto element = StringSwitch<std::optional<Element>>(name)
                       .Case("e4m3", Element::E4M3)
                       .Case("e5m2", Element::E5M2)
                       .Case("s8", Element::S8)
                       .Case("f16", Element::F16)
                       .Case("bf16", Element::BF16)
                       .Case("tf32", Element::TF32)
                       .Case("f32", Element::F32)
                       .Case("s32", Element::S32)
                       .Case("f64", Element::F64)
                       .Default(std::nullopt);
    require(element.has_value());
    return element.value_or(Element::F16);
  }

  /// The list of all results, in order.
  void readResults() {
    for (size_t result = 0; result < ties.size(); ++result) {
      expect(result == 0 ? "{" : ",");
      require(std::cmp_equal(readNumber("$"), result));
    }
    expect("}");
  }

  /// A comma, and then one input or a list of them.
  Values readInputs() {
    expect(",");
    Values inputs;
    bool isList = accept("{");
    do
      inputs.push_back(getInput(readNumber("$")));
    while (isList && accept(","));
    require(!isList || accept("}"));
    return inputs;
  }

  /// What the results' registers hold at first.
  Values getTiedInputs() {
    Values inputs;
    for (int number : ties)
      inputs.push_back(getInput(number));
    return inputs;
  }

private:
  /// Operands are numbered from the results on.
  Value *getInput(int number) {
    size_t index = number - ties.size();
    require(index < call.arg_size());
    return isGood ? call.getArgOperand(index) : nullptr;
  }

  const CallInst &call;
  StringRef text;
  /// For each result, the operand that it is tied to, or -1.
  SmallVector<int> ties;
  bool isGood = true;
};

} // namespace

static void readShape(Reader &reader, Product &product) {
  product.rows = reader.readNumber("m");
  product.columns = reader.readNumber("n");
  product.depth = reader.readNumber("k");
}

static void readElements(Reader &reader, Product &product) {
  using enum Element;
  product.sum = reader.readElement();
  product.a = reader.readElement();
  product.b = reader.readElement();
  auto areBothIn = [&](ArrayRef<Element> kinds) {
    return is_contained(kinds, product.a) && is_contained(kinds, product.b);
  };
  if (product.sum == S32)
    reader.require(areBothIn(S8));
  else if (product.sum == F64)
    reader.require(areBothIn(F64));
  else if (areBothIn(F16) || areBothIn({E4M3, E5M2}))
    reader.require(product.sum == F16 || product.sum == F32);
  else
    reader.require((areBothIn(BF16) || areBothIn(TF32)) && product.sum == F32);
}

/// Adds a lane's share of a matrix to the operands, and returns how many registers that is.
static unsigned addRegisters(Reader &reader, InlineProduct &found, const Values &registers,
                             Element element, unsigned elements) {
  unsigned bytes = std::max(getBytes(element), 4U);
  reader.require(registers.size() * bytes * 32 == size_t{elements} * getBytes(element));
  for (Value *value : registers)
    reader.require(value && value->getType()->getPrimitiveSizeInBits() == size_t{bytes} * 8);
  append_range(found.operands, registers);
  return registers.size();
}

static unsigned addDescriptor(Reader &reader, InlineProduct &found, const Values &registers) {
  reader.require(registers.size() == 1 && registers.front() &&
                 registers.front()->getType()->isIntegerTy(64));
  append_range(found.operands, registers);
  return 1;
}

static void readMma(Reader &reader, InlineProduct &found) {
  Product &product = found.product;
  readShape(reader, product);
  reader.expect(".row.col");
  readElements(reader, product);
  reader.require(reader.readElement() == product.sum);
  reader.require((product.rows == 8 || product.rows == 16) && product.columns == 8 &&
                 product.depth <= 32);
  reader.readResults();
  Values a = reader.readInputs(), b = reader.readInputs(), sums = reader.readInputs();
  reader.expect(";");
  product.sumCount = addRegisters(reader, found, sums, product.sum, product.rows * product.columns);
  product.aCount = addRegisters(reader, found, a, product.a, product.rows * product.depth);
  product.bCount = addRegisters(reader, found, b, product.b, product.depth * product.columns);
}

/// Whether it adds to the sums is a number, or a predicate that is set from a register.
static void readWgmma(Reader &reader, InlineProduct &found, LLVMContext &context) {
  Product &product = found.product;
  Value *addsToSums = nullptr;
  bool hasPredicate = reader.accept("{");
  if (hasPredicate) {
    reader.expect(".reg .pred p;");
    reader.expect("setp.ne.b32 p");
    addsToSums = reader.readInputs().front();
    reader.expect(", 0;");
  }
  reader.expect("wgmma.mma_async.sync.aligned.");
  readShape(reader, product);
  readElements(reader, product);
  reader.require(product.rows == 64 && product.columns % 8 == 0 && product.columns <= 256 &&
                 product.depth * getBytes(product.a) == 32 && product.sum != Element::F64);
  product.rows /= 4;
  reader.readResults();
  product.sumCount = addRegisters(reader, found, reader.getTiedInputs(), product.sum,
                                  product.rows * product.columns);
  Values a = reader.readInputs();
  product.aCount = a.size() == 1
                       ? addDescriptor(reader, found, a)
                       : addRegisters(reader, found, a, product.a, product.rows * product.depth);
  product.bCount = addDescriptor(reader, found, reader.readInputs());
  if (hasPredicate)
    reader.expect(", p");
  else
    addsToSums = ConstantInt::get(Type::getInt32Ty(context), reader.readNumber(",") != 0 ? 1 : 0);
  found.operands.push_back(addsToSums);
  if (product.sum != Element::S32)
    reader.expect(", 1, 1");
  if (getBytes(product.a) == 2) {
    product.isAAcross = a.size() == 1 && reader.readNumber(",") != 0;
    product.isBAcross = reader.readNumber(",") != 0;
  }
  reader.expect(";");
  reader.require(!hasPredicate || reader.accept("}"));
}

std::optional<InlineProduct> findProduct(const CallInst &call) {
  if (!call.isInlineAsm())
    return std::nullopt;
  Reader reader(call);
  InlineProduct found;
  found.isOnWarpgroup = !reader.accept("mma.sync.aligned.");
  if (found.isOnWarpgroup)
    readWgmma(reader, found, call.getContext());
  else
    readMma(reader, found);
  reader.require(reader.getResultCount() == found.product.sumCount);
  return reader.isDone() ? std::optional(std::move(found)) : std::nullopt;
}

std::optional<Values> findPinnedValues(const CallInst &call) {
  if (!call.isInlineAsm() || !cast<InlineAsm>(call.getCalledOperand())->getAsmString().empty())
    return std::nullopt;
  Reader reader(call);
  Values values = reader.getTiedInputs();
  return reader.isDone() ? std::optional(std::move(values)) : std::nullopt;
}

} // namespace tile::sim
