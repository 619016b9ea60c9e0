// How a multiprocessor's registers and shared memory are divided among blocks and their stages.

#ifndef TILE_LIB_TRANSFORMS_PIPELINE_BUDGET_H
#define TILE_LIB_TRANSFORMS_PIPELINE_BUDGET_H

#include "Pipeline.h"
#include "tile/Target/Architecture.h"

namespace mlir::tilec {

struct Budget {
  /// What a pipeline will be like.
  struct Request {
    bool hasProducer = false;
    /// Its blocks are resident, and take turns at the logical ones.
    bool takesTurns = false;
    /// Another loop has a producer, whose rings live throughout.
    bool followsProducer = false;
    bool isRotated = false;
  };

  /// As many blocks as have ample stages each.
  static Budget of(const Pipeline &pipeline, Request request, const ::tile::Architecture &arch);

  int64_t blocks = 1;
  /// Below 2 if there is no room for a ring.
  int64_t stages = 0;
  /// With fewer stages, the loop would wait for its copies.
  int64_t fewestStages = 0;
  /// What each thread of the group gets, if the producer should hand its registers over.
  std::optional<int64_t> registers;
};

/// Nothing if they are not known at compile time.
std::optional<int64_t> countTrips(scf::ForOp serial);

} // namespace mlir::tilec

#endif
