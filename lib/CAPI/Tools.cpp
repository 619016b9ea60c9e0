#include "tile-c/Tools.h"

#include "tile/Compiler/OptMain.h"
#include "tile/Tools/Mains.h"

int tileOptMain(int argc, char **argv) { return mlir::tile::optMain(argc, argv); }

int tileTranslateMain(int argc, char **argv) { return mlir::tile::translateMain(argc, argv); }

int tileRunMain(int argc, char **argv) { return mlir::tile::runMain(argc, argv); }
int tileLspServerMain(int argc, char **argv) { return mlir::tile::languageServerMain(argc, argv); }
