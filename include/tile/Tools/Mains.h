// The drivers of tile-translate, tile-run and tile-lsp-server. docs/tools.md describes them.

#ifndef TILE_TOOLS_MAINS_H
#define TILE_TOOLS_MAINS_H

namespace mlir::tilec {

int translateMain(int argc, char **argv);
int runMain(int argc, char **argv);
int languageServerMain(int argc, char **argv);

} // namespace mlir::tilec

#endif
