#include "Channel.h"

#include "Repack.h"

namespace mlir::tilec {
namespace {

using ::tile::SharedLayout;

constexpr int64_t kMaxBoxSide = 256;
/// The rows after which every swizzle repeats.
constexpr int64_t kSwizzleRows = 8;

/// How the last two axes of a buffer are cut into boxes.
struct Boxes {
  int64_t rows, columns, swizzleBytes;

  static std::optional<Boxes> of(AllocOp buffer) {
    ArrayRef<int64_t> shape = buffer.getType().getShape().take_back(2);
    SharedLayout layout = buffer.getSwizzle() ? buffer.getSwizzleAttr().getValue() : SharedLayout();
    Boxes boxes = {std::min(shape[0], kMaxBoxSide), layout.panel != 0 ? layout.panel : shape[1],
                   layout.bits == 0 ? 0 : SharedLayout::kChunkBytes << layout.bits};
    while (shape[0] % boxes.rows != 0)
      --boxes.rows;
    int64_t rowBytes = boxes.columns * getElementBytes(buffer.getType().getElementType());
    bool fits = layout.bits == 0 ? rowBytes % SharedLayout::kChunkBytes == 0
                                 : rowBytes == boxes.swizzleBytes && layout.shift == 3;
    if (!fits || boxes.columns > kMaxBoxSide || boxes.rows % kSwizzleRows != 0)
      return std::nullopt;
    return boxes;
  }
};

Value buildMap(GridOp grid, const Rectangle &rectangle, Boxes boxes) {
  IndexBuilder prologue(grid);
  TensorMapOp map = rectangle.buildTensor(prologue).buildMap(prologue, boxes.columns, boxes.rows,
                                                             boxes.swizzleBytes);
  if (rectangle.needsRepacking())
    addRepacking(map);
  return map;
}

Cursor startCursor(Block *block, Location loc, int64_t stages) {
  IndexBuilder builder(&block->front());
  builder.setLoc(loc);
  return {builder, stages};
}

} // namespace

bool fitsBoxes(AllocOp buffer) { return Boxes::of(buffer).has_value(); }

Channel::Channel(ArrayRef<StagedCopy> copies, int64_t stages, ProducerOp producer,
                 int64_t firstSignal)
    : copies(copies), filling(startCursor(producer.getBody(), producer.getLoc(), stages)),
      reading(
          startCursor(producer->getParentOfType<GroupOp>().getBody(), producer.getLoc(), stages)),
      full(producer.getFull()), empty(producer.getEmpty()), stages(stages),
      firstSignal(firstSignal) {
  makeRings(copies, stages);
}

Value Channel::claim(IndexBuilder &builder, int64_t bytes) const {
  Value stage = filling.getStage(builder), signal = builder.add(stage, firstSignal);
  AwaitOp::create(builder, empty, signal, filling.getParity(builder, /*isPrevious=*/true));
  ExpectBytesOp::create(builder, bytes, full, signal);
  filling.advance(builder);
  return stage;
}

void Channel::fill(IndexBuilder &builder, Value trip) const {
  int64_t bytes = 0;
  // An origin that is loaded arrives while the producer waits.
  SmallVector<SmallVector<Value>> starts;
  for (StagedCopy copy : copies) {
    MemRefType type = copy.buffer.getType();
    bytes += type.getNumElements() / stages * getElementBytes(type.getElementType());
    starts.push_back(copy.getRectangle().buildStart(builder, trip));
  }
  Value stage = claim(builder, bytes);
  for (auto [copy, start] : llvm::zip(copies, starts))
    loadBoxes(builder, copy, start, stage);
}

void Channel::loadBoxes(IndexBuilder &builder, const StagedCopy &copy, ArrayRef<Value> start,
                        Value stage) const {
  AllocOp ring = copy.buffer;
  Boxes boxes = Boxes::of(ring).value_or(Boxes());
  // No later pass may choose a swizzle that the map does not know.
  if (!ring.getSwizzle())
    ring.setSwizzleAttr(builder.getAttr<SharedLayoutAttr>(0, 0, 3));
  Value map = buildMap(ring->getParentOfType<GridOp>(), copy.getRectangle(), boxes);
  Value signal = builder.add(stage, firstSignal);
  ArrayRef<int64_t> shape = ring.getType().getShape();
  for (int64_t column = 0; column < shape.back(); column += boxes.columns)
    for (int64_t row = 0; row < shape.end()[-2]; row += boxes.rows) {
      SmallVector<Value> origin(start), indices(shape.size() - 2, builder.constant(0));
      origin[0] = builder.add(origin[0], column);
      origin[1] = builder.add(origin[1], row);
      for (Value &coordinate : origin)
        coordinate = castInteger(builder, coordinate, builder.getI32Type());
      indices.front() = stage;
      indices.append({builder.constant(row), builder.constant(column)});
      LoadBoxOp::create(builder, map, origin, ring, indices, full, signal);
    }
}

Value Channel::await(IndexBuilder &builder) const {
  Value stage = reading.getStage(builder);
  AwaitOp::create(builder, full, builder.add(stage, firstSignal), reading.getParity(builder));
  return stage;
}

ReleaseOp Channel::release(IndexBuilder &builder, bool fenced) const {
  auto release = ReleaseOp::create(
      builder, empty, builder.add(reading.getStage(builder), firstSignal), fenced, Value());
  reading.advance(builder);
  return release;
}

ReleaseOp Channel::releasePrevious(IndexBuilder &builder) const {
  return ReleaseOp::create(builder, empty,
                           builder.add(reading.getPreviousStage(builder), firstSignal),
                           /*fenced=*/false, Value());
}

} // namespace mlir::tilec
