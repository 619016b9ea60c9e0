#include "BufferScopes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "tile/Simulator/SharedBuffer.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::tilec {

/// The ops that use an address which is computed from the results of `source` alone.
static SmallVector<Operation *> findAccesses(Operation *source) {
  SetVector<Operation *> reached;
  reached.insert_range(source->getUsers());
  SmallVector<Operation *> accesses;
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *op = reached[next];
    if (op->getNumRegions() > 0 || isa<arith::SelectOp, LLVM::SelectOp>(op))
      continue;
    if (isMemoryEffectFree(op))
      reached.insert_range(op->getUsers());
    else
      accesses.push_back(op);
  }
  return accesses;
}

/// `passthrough` becomes attributes of LLVM's function, of which the back end ignores this one.
static void listBuffers(FunctionOpInterface function) {
  std::string list;
  function.walk([&](Operation *view) {
    if (auto description = view->getAttrOfType<StringAttr>(kSharedBufferAttr))
      list += description.str() + "\n";
  });
  Builder builder(function.getContext());
  if (!list.empty())
    function->setAttr("passthrough", builder.getArrayAttr(builder.getStrArrayAttr(
                                         {::tile::SharedBuffer::kListAttribute, list})));
}

void noteBuffersInLocations(Operation *root) {
  root->walk(listBuffers);
  auto domain = LLVM::AliasScopeDomainAttr::get(root->getContext());
  // Null for an op that has to do with several buffers.
  llvm::MapVector<Operation *, LLVM::AliasScopeAttr> scopes;
  root->walk([&](Operation *view) {
    auto description = view->getAttrOfType<StringAttr>(kSharedBufferAttr);
    if (!description)
      return;
    auto scope = LLVM::AliasScopeAttr::get(domain, description);
    for (Operation *access : findAccesses(view))
      if (auto [entry, isNew] = scopes.try_emplace(access, scope); !isNew)
        entry->second = nullptr;
  });
  for (auto [access, scope] : scopes)
    if (scope)
      access->setLoc(FusedLoc::get(root->getContext(), {access->getLoc()}, scope));
}

void attachBufferScopes(Operation *root) {
  root->walk([](LLVM::AliasAnalysisOpInterface access) {
    if (auto noted = dyn_cast<FusedLocWith<LLVM::AliasScopeAttr>>(access.getLoc()))
      access.setAliasScopes(ArrayAttr::get(access.getContext(), noted.getMetadata()));
  });
}

} // namespace mlir::tilec
