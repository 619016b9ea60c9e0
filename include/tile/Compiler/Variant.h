#ifndef TILE_COMPILER_VARIANT_H
#define TILE_COMPILER_VARIANT_H

#include "tile/Compiler/Target.h"
#include "tile/Runtime/CudaDriver.h"
#include "tile/Runtime/Evaluation.h"

#include <memory>

namespace mlir::tilec {

struct LLVMCode;

/// Where one launch goes. Host targets use neither field.
struct Queue {
  const ::tile::CudaDevice *device = nullptr;
  void *stream = nullptr;
};

/// A program compiled for one target and one set of facts: code, and the plan that launches it.
/// It keeps nothing of MLIR, and any thread may use it.
class Variant {
public:
  /// The code as bytes that any process can load: PTX, an object file for this CPU, or bitcode for
  /// the simulator. `optimize` is for the CPU, and says how `code` was made.
  static ::tile::Result<std::string> makeImage(Target target, const ::tile::Plan &plan,
                                               LLVMCode code, bool optimize);
  static ::tile::Result<std::unique_ptr<Variant>> load(Target target, ::tile::Plan plan,
                                                       const std::string &image);
  virtual ~Variant() = default;

  /// Every check of every launch comes before the first launch.
  ::tile::Status launch(const ::tile::BoundArguments &arguments, Queue queue) const {
    ::tile::Evaluation evaluation(plan, arguments,
                                  queue.device ? queue.device->getMultiprocessors()
                                               : ::tile::Evaluation::kSimulatedMultiprocessors);
    if (::tile::Status status = evaluation.check(); status.failed())
      return status;
    return run(evaluation, arguments, queue);
  }

  /// The facts that it was compiled for, but that these arguments do not bear out.
  ::tile::FactBits findWrongGuesses(const ::tile::BoundArguments &arguments) const;

  /// Does now what the first launch on `queue` would do but for running.
  virtual ::tile::Status prepare(Queue) const { return {}; }

protected:
  explicit Variant(::tile::Plan plan) : plan(std::move(plan)) {}

  virtual ::tile::Status run(const ::tile::Evaluation &evaluation,
                             const ::tile::BoundArguments &arguments, Queue queue) const = 0;

  const ::tile::Plan plan;
};

} // namespace mlir::tilec

#endif
