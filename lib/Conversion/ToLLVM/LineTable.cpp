#include "ToLLVM.h"

#include "llvm/BinaryFormat/Dwarf.h"

namespace mlir::tilec {

/// The first place that `loc` names, which in a call chain is the innermost.
static FileLineColLoc findPlace(Location loc) {
  auto range = loc->findInstanceOf<FileLineColRange>();
  if (!range)
    return {};
  return FileLineColLoc::get(range.getFilename(), range.getStartLine(), range.getStartColumn());
}

void attachLineTable(LLVM::LLVMFuncOp function) {
  if (function.isExternal() ||
      function.getLoc()->findInstanceOf<FusedLocWith<LLVM::DISubprogramAttr>>())
    return;
  MLIRContext *context = function.getContext();
  FileLineColLoc start = findPlace(function.getLoc());
  if (!start)
    start = FileLineColLoc::get(context, "", 0, 0);
  auto getFile = [&](FileLineColLoc place) {
    return LLVM::DIFileAttr::get(context, place.getFilename().getValue(), "");
  };
  auto makeId = [&] { return DistinctAttr::create(UnitAttr::get(context)); };

  auto unit = LLVM::DICompileUnitAttr::get(makeId(), llvm::dwarf::DW_LANG_C, getFile(start),
                                           StringAttr::get(context, "tilec"), /*isOptimized=*/true,
                                           LLVM::DIEmissionKind::DebugDirectivesOnly);
  auto subprogram = LLVM::DISubprogramAttr::get(
      context, makeId(), unit, getFile(start), function.getSymNameAttr(), function.getSymNameAttr(),
      getFile(start), start.getLine(), start.getLine(),
      LLVM::DISubprogramFlags::Definition | LLVM::DISubprogramFlags::Optimized,
      LLVM::DISubroutineTypeAttr::get(context, {}), /*retainedNodes=*/{}, /*annotations=*/{});
  function->setLoc(FusedLoc::get(context, {start}, subprogram));

  function.getBody().walk([&](Operation *op) {
    FileLineColLoc place = findPlace(op->getLoc());
    if (!place)
      op->setLoc(start);
    else if (place.getFilename() == start.getFilename())
      op->setLoc(place);
    else // LLVM takes the file from the scope.
      op->setLoc(FusedLoc::get(context, {place},
                               LLVM::DILexicalBlockFileAttr::get(subprogram, getFile(place), 0)));
  });
}

} // namespace mlir::tilec
