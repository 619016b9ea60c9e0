#include "tile/Dialect/TileOps.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::tilec;

/// The instructions whose results depend on their operands alone.
static constexpr StringLiteral kComputations[] = {
    "abs",  "add",   "addc",     "and",  "bfe",   "bfi",  "bfind", "bmsk",  "brev",  "clz", "cnot",
    "cos",  "cvt",   "copysign", "div",  "dp2a",  "dp4a", "ex2",   "fma",   "fns",   "lg2", "lop3",
    "mad",  "mad24", "madc",     "max",  "min",   "mov",  "mul",   "mul24", "neg",   "not", "or",
    "popc", "prmt",  "rcp",      "rem",  "rsqrt", "sad",  "selp",  "set",   "setp",  "shf", "shl",
    "shr",  "sin",   "slct",     "sqrt", "sub",   "subc", "szext", "tanh",  "testp", "xor"};
/// The video instructions, each also with the suffixes 2 and 4.
static constexpr StringLiteral kVideoComputations[] = {"vabsdiff", "vadd", "vavrg", "vmad", "vmax",
                                                       "vmin",     "vset", "vshl",  "vshr", "vsub"};

static bool isNamePart(char c) { return llvm::isAlnum(c) || c == '_' || c == '%'; }

/// Nothing if a comment is left open.
static std::optional<std::string> removeComments(StringRef text) {
  std::string code;
  while (!text.empty()) {
    if (text.consume_front("//")) {
      text = text.drop_until([](char c) { return c == '\n'; });
    } else if (text.consume_front("/*")) {
      if (!text.contains("*/"))
        return std::nullopt;
      text = text.split("*/").second;
      code += ' ';
    } else {
      code += text.front();
      text = text.drop_front();
    }
  }
  return code;
}

static bool pairsItsBraces(StringRef code) {
  int64_t depth = 0;
  for (char c : code) {
    depth += c == '{' ? 1 : 0;
    if (c == '}' && --depth < 0)
      return false;
  }
  return depth == 0;
}

/// LLVM ends the process on a `$` that names no operand, in a comment too.
static LogicalResult verifyPlaces(InlinePTXOp op) {
  unsigned count = op.getNumResults() + op.getNumOperands();
  for (StringRef rest = op.getText(); rest.contains('$');) {
    rest = rest.split('$').second;
    bool isBraced = rest.consume_front("{");
    unsigned number = 0;
    if (rest.consumeInteger(10, number) || number >= count || (isBraced && !rest.starts_with("}")))
      return emitError(op.getLoc())
             << "each '$' in this inline PTX must name a register from $0 to $" << count - 1;
  }
  return success();
}

/// The names that start with `%`, as special registers do, less the digits that end them.
static SmallVector<StringRef> findMarkedNames(StringRef statement) {
  SmallVector<StringRef> names;
  while (statement.contains('%')) {
    statement = statement.split('%').second;
    names.push_back(statement.take_while(isNamePart).rtrim("0123456789"));
  }
  return names;
}

static LogicalResult verifyStatements(InlinePTXOp op, StringRef code) {
  auto refuse = [&](const Twine &what) {
    return emitError(op.getLoc()) << "'" << what << "' is not supported in inline PTX, which may "
                                  << "only compute results from its operands";
  };
  SmallVector<StringRef> declared;
  for (StringRef statement : llvm::split(code, ';')) {
    statement = statement.ltrim(" \t\r\n{}");
    if (statement.starts_with(".reg")) {
      llvm::append_range(declared, findMarkedNames(statement));
      continue;
    }
    for (StringRef name : findMarkedNames(statement))
      if (!llvm::is_contained(declared, name))
        return refuse("%" + name);
    if (statement.starts_with("@"))
      statement = statement.drop_until(llvm::isSpace).ltrim();
    StringRef opcode = statement.take_while(isNamePart);
    if (!statement.empty() && !llvm::is_contained(kComputations, opcode) &&
        !llvm::is_contained(kVideoComputations, opcode.rtrim("24")))
      return refuse(statement.take_until(llvm::isSpace));
  }
  return success();
}

LogicalResult InlinePTXOp::verify() {
  if (getOutputs().empty())
    return emitOpError("needs a result");
  if (getText().contains('\0'))
    return emitOpError("cannot hold a null character");
  if (!llvm::isASCII(getText()))
    return mlir::emitError(getLoc()) << "inline PTX must be ASCII, in its comments too";
  // What is left open would take in the kernel's own code.
  std::optional<std::string> code = removeComments(getText());
  if (!code || !pairsItsBraces(*code))
    return mlir::emitError(getLoc()) << "the comments and braces of inline PTX must pair up";
  return failure(failed(verifyPlaces(*this)) || failed(verifyStatements(*this, *code)));
}
