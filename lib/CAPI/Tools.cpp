#include "tile-c/Tools.h"

#include "tile/Compiler/OptMain.h"
#include "tile/Tools/Mains.h"

int tileOptMain(int argc, char **argv) { return mlir::tilec::optMain(argc, argv); }

int tileTranslateMain(int argc, char **argv) { return mlir::tilec::translateMain(argc, argv); }

int tileRunMain(int argc, char **argv) { return mlir::tilec::runMain(argc, argv); }
int tileLspServerMain(int argc, char **argv) { return mlir::tilec::languageServerMain(argc, argv); }
