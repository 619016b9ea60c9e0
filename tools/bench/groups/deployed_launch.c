// Launches examples/vector_add.mlir through its generated header.

#include "kernels.h"

#include <stdio.h>

/// Returns the kind of the first error, or 0.
int launchDeployed(int count, int device, const void *a, const void *b, void *c, int64_t length) {
  TileError *error = NULL;
  for (int i = 0; i < count && !error; ++i)
    error = kernels_launch_vector_add(device, NULL, a, length, b, length, c, length);
  if (!error)
    return 0;
  int kind = tileErrorGetKind(error);
  fputs(tileErrorGetText(error), stderr);
  tileErrorDestroy(error);
  return kind;
}
