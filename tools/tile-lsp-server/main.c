#include "tile-c/Tools.h"

int main(int argc, char **argv) { return tileLspServerMain(argc, argv); }
