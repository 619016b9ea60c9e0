// An access's place is read as polynomials, one for each axis of a memref or one for a pointer.
// Each mask must then bound one axis by a number that the launch knows. A pointer has no axes of
// its own: it gets one for each of the loop's, which starts where its mask says, and what is left
// of its offset becomes a third axis with the least stride that a map may have.
//
// Rows that are not aligned will do if every axis has a bound, since the launch can then copy them.

#include "tile/Analysis/Rectangles.h"

#include "LaunchRanges.h"
#include "Patches.h"
#include "UnusedLines.h"
#include "tile/Analysis/Aliasing.h"

#include "mlir/IR/Matchers.h"

namespace mlir::tilec {

using Number = Polynomial::Number;

namespace {

constexpr unsigned kMaxRank = 5;
/// Marks a copy whose remainders wrap only lines that reach no result.
constexpr StringLiteral kUnusedWrapsAttr = "tile.unused_wraps";

SmallVector<Value> getIndices(ParallelOp loop) {
  return {loop.getIndices().begin(), loop.getIndices().end()};
}

bool isMatrix(ParallelOp loop) {
  return loop.getExtents().size() == 2 &&
         llvm::all_of(loop.getShape(), [](int64_t n) { return n > 0 && n <= kMaxTileElements; });
}

/// Each step gives the obstacle that it met, or nothing.
class Matcher {
public:
  Matcher(Rectangle::Parts &parts, const Access &access)
      : symbols(parts.symbols), axes(parts.axes), parts(parts), access(access),
        reader(symbols, getIndices(symbols.getLoop())),
        unit(kVectorBytes / access.getElementBytes()) {}

  /// `fill` is the store that a load's element goes to.
  StringRef match(std::optional<Access> fill) {
    if (StringRef obstacle = readAxes(); !obstacle.empty())
      return obstacle;
    if (StringRef obstacle = orderAxes(); !obstacle.empty())
      return obstacle;
    RequireOp fact = findMappableFact(parts.source);
    if (!fact)
      return "no launch has found that the array is not empty, and either aligned or read often "
             "enough to repack";
    parts.needsRepacking = !parts.hasAlignedRows(unit);
    if (parts.needsRepacking && !(fill && fact->hasAttr(kRepackableAttr)))
      return "its rows may not start on 16-byte boundaries";
    if (!readMasks())
      return "a mask is not a bound on one axis that the launch knows";
    if (!readWraps(fill))
      return "a remainder is not of one axis by a number that the launch knows";
    if (access.isRaw())
      placeOffset();
    if (parts.needsRepacking && !isBounded())
      return "its rows may not start on 16-byte boundaries, and no mask says what to repack";
    if (!hasAlignedStart())
      return "its tiles may not start a multiple of 16 bytes into their rows";
    // The copy engine stores all of the 16 bytes that a row ends in.
    if (access.isStore() && !hasAlignedEnd())
      return "its rows may not end on 16-byte boundaries";
    for (Axis &axis : axes)
      demandLimits(axis);
    if (failed(parts.addTests(reader.demands)))
      return "one test for all trips cannot tell that its indices stay in range";
    for (Axis &axis : axes)
      axis.isClamped =
          !axis.bounds.empty() && symbols.getRange(*axis.start).getMagnitude() > kMaxMappedExtent;
    return "";
  }

  /// The launch's numbers that keep a pointer's rows from being aligned.
  SmallVector<Quantity> findUnalignedFactors() {
    SmallVector<Quantity> factors;
    if (!readPointer().empty() || !orderAxes().empty())
      return factors;
    Polynomial rows = offset - axes.front().getIndex();
    for (const Polynomial::Term &term : rows.getTerms())
      if (!symbols.isMultiple(term, unit))
        for (unsigned symbol : term.first)
          if (symbol > SymbolList::kTrip && symbols.getQuantity(symbol).isKnownAtLaunch())
            factors.push_back(symbols.getQuantity(symbol));
    return factors;
  }

  /// Finds the axes and their bounds, which takes no facts about the strides.
  bool readBounds() {
    if (!readAxes().empty())
      return false;
    parts.needsRepacking = true;
    if (!access.isRaw())
      return true;
    if (!readMasks() || !readWraps(std::nullopt) || !isBounded())
      return false;
    placeOffset();
    return isBounded();
  }

  /// After a match.
  bool hasOnlyUnusedWraps() const { return unusedWraps != 0 && unusedWraps == reader.wraps.size(); }

private:
  StringRef readAxes() { return access.isRaw() ? readPointer() : readMemRef(); }

  StringRef readMemRef() {
    parts.source = access.memory;
    reader.keepsCasts = access.op->getParentOp() == symbols.getLoop();
    if (!Quantity{access.memory}.isKnownAtLaunch() || access.indices.size() > kMaxRank)
      return "the array is not an argument of at most 5 axes";
    for (auto [number, index] : llvm::enumerate(access.indices)) {
      std::optional<Polynomial> position = reader.readExact(index);
      if (!position)
        return kIrregular;
      auto measure = [&](Quantity::Kind kind) {
        return symbols.get({access.memory, kind, static_cast<unsigned>(number)});
      };
      Axis axis{.stride = measure(Quantity::Stride),
                .bounds = {measure(Quantity::Extent)},
                .masksNegatives = true};
      for (unsigned symbol : {0, 1})
        if (position->getFactorOf(symbol) == 1)
          axis.index = symbol;
      axis.start = *position - axis.getIndex();
      if (!symbols.isWithin(*axis.start, Scope::Trip))
        return kIrregular;
      axes.insert(axes.begin(), std::move(axis));
    }
    return "";
  }

  StringRef readPointer() {
    std::optional<Polynomial> distance = reader.readPointer(access.memory, parts.source);
    if (!distance)
      return kIrregular;
    offset = *distance;
    for (unsigned symbol : {1, 0}) {
      axes.push_back({.stride = offset.getFactorOf(symbol), .index = symbol});
      if (!symbols.isWithin(axes.back().stride, Scope::Launch))
        return "the launch does not know its strides";
    }
    return "";
  }

  StringRef orderAxes() {
    auto rank = [](const Axis &axis) { return axis.index ? axis.stride != 1 : 2; };
    llvm::sort(axes, [&](const Axis &a, const Axis &b) { return rank(a) < rank(b); });
    if (llvm::count_if(axes, [](const Axis &axis) { return axis.index; }) != 2 ||
        axes[0].index == axes[1].index)
      return kIrregular;
    return axes[0].stride == 1 ? "" : "neither axis is contiguous";
  }

  bool readMasks() {
    std::optional<SmallVector<Claim>> masks = collectMasks(access, symbols.getLoop());
    if (!masks)
      return false;

    // Upper bounds come first, as they say where a pointer's axes start.
    SmallVector<Polynomial, 0> others;
    for (Claim mask : *masks) {
      std::optional<Comparison> comparison = getComparison(mask);
      if (symbols.getFacts().proves(mask)) {
        if (comparison && parts.needsRepacking && access.isRaw())
          boundByProved(*comparison);
        continue;
      }
      if (!comparison || comparison->predicate == arith::CmpIPredicate::eq ||
          comparison->predicate == arith::CmpIPredicate::ne)
        return false;
      std::optional<Polynomial> lhs = reader.readExact(comparison->lhs);
      std::optional<Polynomial> rhs = reader.readExact(comparison->rhs, comparison->isUnsigned());
      if (!lhs || !rhs)
        return false;
      if (comparison->isUnsigned())
        others.push_back(*lhs);
      Polynomial room = *rhs - *lhs + (comparison->isStrict() ? 0 : 1);
      if (!bound(room))
        others.push_back(room - 1);
    }
    return llvm::all_of(others, [&](const Polynomial &live) { return boundBelow(live); });
  }

  /// A mask that always holds still tells how much there is to repack.
  void boundByProved(const Comparison &mask) {
    if (mask.predicate != arith::CmpIPredicate::slt && mask.predicate != arith::CmpIPredicate::sle)
      return;
    std::optional<Polynomial> lhs = reader.readExact(mask.lhs), rhs = reader.readExact(mask.rhs);
    if (lhs && rhs)
      bound(*rhs - *lhs + (mask.isStrict() ? 0 : 1));
  }

  /// Makes `room > 0` the upper bound of an axis, if it is one.
  Axis *bound(const Polynomial &room) {
    for (Axis &axis : axes) {
      Polynomial left = room + axis.getIndex();
      if (!symbols.isWithin(left, Scope::Trip))
        continue;
      Polynomial extent = axis.start ? left + *axis.start : symbols.keepOnly(left, Scope::Launch);
      if (!symbols.isWithin(extent, Scope::Launch) || symbols.getRange(extent).high <= 0)
        continue;
      axis.start = extent - left;
      axis.addBound(extent);
      return &axis;
    }
    return nullptr;
  }

  /// For the mask `live >= 0`. One that masks all of a block's elements or none can be tested.
  bool boundBelow(const Polynomial &live) {
    for (Axis &axis : axes)
      if (axis.start && axis.getPosition() == live)
        return axis.masksNegatives = true;
    reader.demands.push_back(live);
    return symbols.isWithin(live, Scope::Block) || symbols.getRange(live).low >= 0;
  }

  bool readWraps(std::optional<Access> fill) {
    for (const Wrap &wrap : reader.wraps) {
      Polynomial room = wrap.bound - wrap.position;
      Axis *axis = bound(room);
      if (!axis)
        return false;
      // The map gives zeros where the loop would start again from the first line.
      bool mayDiffer = symbols.getLoop()->hasAttr(kUnusedWrapsAttr);
      if (!mayDiffer && fill && axis->index && fill->indices.size() == 2) {
        bool isRow = fill->indices[0] == symbols.getLoop().getIndices()[*axis->index];
        mayDiffer = areWrappedLinesUnused(fill->getBuffer(), isRow ? 0 : 1, wrap, *axis->index,
                                          symbols, reader.demands);
      }
      unusedWraps += mayDiffer;
      reader.demands.push_back(mayDiffer ? wrap.bound - 1 : room - 1);
    }
    return true;
  }

  /// Shares out a pointer's offset among the axes that no mask has placed.
  void placeOffset() {
    Polynomial rest = offset;
    for (const Axis &axis : axes)
      rest = rest - axis.stride * (axis.start.value_or(0) + axis.getIndex());
    if (Axis &outer = axes[1]; !outer.start) {
      const auto &stride = outer.stride.getTerms();
      outer.start = stride.size() == 1 ? rest.divideTerms(*stride.begin()) : 0;
      rest = rest - outer.stride * *outer.start;
    }
    if (Axis &inner = axes[0]; !inner.start) {
      // What no stride multiplies is a place in the row.
      inner.start =
          rest.keepOnly([&](unsigned symbol) { return symbols.getScope(symbol) != Scope::Launch; });
      rest = rest - *inner.start;
    }
    if (parts.needsRepacking)
      placeBatches(rest);
    if (rest != 0)
      axes.push_back({.stride = unit, .start = rest, .scale = unit});
  }

  /// Takes each block index out of `rest` as an axis, which the grid bounds.
  void placeBatches(Polynomial &rest) {
    auto grid = symbols.getLoop()->getParentOfType<GridOp>();
    for (auto [block, extent] : llvm::zip(grid.getRegion().getArguments(), grid.getExtents())) {
      Polynomial index = symbols.get({block});
      Polynomial stride = rest.divideTerms(*index.getTerms().begin());
      Polynomial bound = symbols.get(Quantity::of(extent));
      if (stride == 0 || !symbols.isWithin(stride, Scope::Launch) ||
          !symbols.isWithin(bound, Scope::Launch))
        continue;
      axes.push_back({.stride = stride, .start = index, .bounds = {bound}});
      rest = rest - stride * index;
    }
  }

  bool hasAlignedStart() {
    return symbols.isMultiple(*axes[0].start, unit) &&
           llvm::all_of(llvm::drop_begin(axes), [&](const Axis &axis) {
             return symbols.isMultiple(*axis.start, axis.scale);
           });
  }

  bool hasAlignedEnd() {
    return llvm::all_of(axes[0].bounds,
                        [&](const Polynomial &extent) { return symbols.isMultiple(extent, unit); });
  }

  bool isBounded() const {
    return llvm::none_of(axes, [](const Axis &axis) { return axis.bounds.empty(); });
  }

  void demandLimits(Axis &axis) {
    auto demandWithin = [&](const Polynomial &value, int64_t low, int64_t high) {
      reader.demands.append({value - low, -value + high});
    };
    demandWithin(axis.stride, 0, kMaxMappedStride);
    for (const Polynomial &extent : axis.bounds)
      demandWithin(extent, 1, kMaxMappedExtent);
    // A tile that starts at a negative multiple of its size lies wholly outside.
    axis.movesNegatives =
        access.isStore() && axis.masksNegatives && !axis.bounds.empty() &&
        symbols.isMultiple(*axis.start, axis.index ? parts.shape[*axis.index] : 1) &&
        symbols.getRange(*axis.start).low < 0;
    if (axis.bounds.empty())
      demandWithin(axis.getPosition(), 0, (kMaxMappedExtent - 1) * axis.scale);
    else if (!axis.masksNegatives || (access.isStore() && !axis.movesNegatives))
      reader.demands.push_back(*axis.start);
    // A memref's index is exact. Any other start must be computed without overflow.
    if (access.isRaw())
      demandWithin(*axis.start, -INT64_MAX, INT64_MAX);
  }

  SymbolList &symbols;
  SmallVector<Axis, 0> &axes;
  Rectangle::Parts &parts;
  Access access;
  PolynomialReader reader;
  /// The elements in 16 bytes.
  int64_t unit;
  /// Of a pointer, from the source.
  Polynomial offset;
  size_t unusedWraps = 0;
};

/// The load whose result, or else zero, an element is.
std::optional<Access> findLoad(Value element) {
  while (auto guard = element.getDefiningOp<GuardOp>()) {
    unsigned number = cast<OpResult>(element).getResultNumber();
    element = guard.getBody()->getTerminator()->getOperand(number);
    if (!isZeroBits(guard.getFills()[number]) || isDefinedOutside(element, guard))
      return std::nullopt;
  }
  if (auto load = element.getDefiningOp<LoadOp>();
      load && load.getMask() && !isZeroBits(load.getFill()))
    return std::nullopt;
  if (!isa_and_nonnull<LoadOp, memref::LoadOp>(element.getDefiningOp()))
    return std::nullopt;
  return Access::of(element.getDefiningOp());
}

/// The one effect of a loop, if that is to fill the last two axes of a buffer.
std::optional<Access> findFill(ParallelOp loop) {
  memref::StoreOp store;
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (!store && isa<memref::StoreOp>(op))
      store = cast<memref::StoreOp>(op);
    else if (!wouldOpBeTriviallyDead(&op))
      return std::nullopt;
  }
  std::optional<Access> fill = store ? Access::of(store) : std::nullopt;
  if (!fill || !fill->getBuffer() || fill->indices.size() < 2)
    return std::nullopt;
  SmallVector<Value> indices = getIndices(loop);
  SmallVector<int64_t> shape = loop.getShape();
  if (fill->indices.back() == indices.front()) {
    std::swap(indices[0], indices[1]);
    std::swap(shape[0], shape[1]);
  }
  bool isWhole = llvm::equal(fill->indices.take_back(2), indices) &&
                 llvm::equal(store.getMemRefType().getShape().take_back(2), shape);
  auto isUniform = [&](Value index) { return isDefinedOutside(index, loop); };
  return isWhole && llvm::all_of(fill->indices.drop_back(2), isUniform) ? fill : std::nullopt;
}

/// A bool is changed on its way to or from memory.
bool hasWholeBytes(const Access &access) {
  Type element = access.getElementType();
  return element.isIntOrFloat() && element.getIntOrFloatBitWidth() % 8 == 0;
}

struct Copy {
  Access load, fill;
};

std::optional<Copy> matchCopy(ParallelOp loop) {
  std::optional<Access> fill = isMatrix(loop) ? findFill(loop) : std::nullopt;
  std::optional<Access> load = fill ? findLoad(fill->op->getOperand(0)) : std::nullopt;
  if (!load || load->getBuffer() || !loop->isAncestor(load->op) || !hasWholeBytes(*load))
    return std::nullopt;
  return Copy{*load, *fill};
}

Value buildExtent(OpBuilder &builder, PolynomialBuilder &polynomials, const Axis &axis) {
  Value extent = polynomials.build(axis.bounds.empty() ? kMaxMappedExtent : axis.bounds.front());
  for (size_t next = 1; next < axis.bounds.size(); ++next)
    extent = builder.createOrFold<arith::MinSIOp>(extent.getLoc(), extent,
                                                  polynomials.build(axis.bounds[next]));
  return polynomials.toIndex(extent);
}

} // namespace

TensorMapOp TensorDescription::buildMap(ImplicitLocOpBuilder &builder, int64_t columns,
                                        int64_t rows, int64_t swizzleBytes) const {
  SmallVector<int64_t> box = {columns, rows};
  box.resize(extents.size(), 1);
  return TensorMapOp::create(builder, builder.getType<TensorMapType>(), source, extents, strides,
                             box, swizzleBytes, /*repack=*/nullptr, corners,
                             steps.empty() ? nullptr : builder.getDenseI64ArrayAttr(steps));
}

bool isZeroBits(Value value) {
  return matchPattern(value, m_Zero()) || matchPattern(value, m_PosZeroFloat());
}

std::optional<Rectangle> Rectangle::ofCopy(ParallelOp copy, scf::ForOp serial,
                                           StringRef &obstacle) {
  std::optional<Copy> plain = matchCopy(copy);
  obstacle = "the loop is not a plain copy of a matrix with zeros for a fill";
  if (!plain || (serial && serial.getUnsignedCmp()))
    return std::nullopt;
  auto [load, fill] = *plain;

  Footprint read;
  read.add(load);
  obstacle = "the kernel may write the array";
  if (read.conflictsWith(Footprint::of(copy->getParentOfType<GridOp>())))
    return std::nullopt;

  auto parts = std::make_shared<Parts>(copy, serial);
  obstacle = Matcher(*parts, load).match(fill);
  if (obstacle.empty() && fill.indices.back() != copy.getIndices()[*parts->axes[0].index])
    obstacle = "the copy transposes";
  if (obstacle == kIrregular) {
    parts = std::make_shared<Parts>(copy, serial);
    obstacle = matchPatches(*parts, load, fill.indices.back() == copy.getIndices()[0] ? 0 : 1);
  }
  return obstacle.empty() ? std::optional(Rectangle(parts)) : std::nullopt;
}

std::optional<Rectangle> Rectangle::ofStore(ParallelOp loop, const Access &store,
                                            StringRef &obstacle) {
  obstacle = "it is not a plain store of a matrix";
  if (!isMatrix(loop) || !store.isStore() || store.getBuffer() || !hasWholeBytes(store))
    return std::nullopt;

  Footprint written, others;
  written.add(store);
  for (const Access &access : collectAccesses(loop->getParentOfType<GridOp>()))
    if (access.op != store.op)
      others.add(access);
  obstacle = "the kernel may touch the array elsewhere";
  if (written.conflictsWith(others))
    return std::nullopt;

  auto parts = std::make_shared<Parts>(loop, nullptr);
  obstacle = Matcher(*parts, store).match(std::nullopt);
  return obstacle.empty() ? std::optional(Rectangle(parts)) : std::nullopt;
}

unsigned Rectangle::getRank() const { return parts->axes.size(); }

unsigned Rectangle::getContiguousLoopAxis() const { return *parts->axes[0].index; }

SmallVector<int64_t> Rectangle::getShape() const {
  SmallVector<int64_t> shape;
  for (const Axis &axis : parts->axes)
    shape.push_back(axis.index ? parts->shape[*axis.index] : 1);
  return shape;
}

bool Rectangle::needsRepacking() const { return parts->needsRepacking; }

TensorDescription Rectangle::buildTensor(OpBuilder &builder) const {
  PolynomialBuilder polynomials(builder, parts->symbols, Scope::Launch);
  if (RequireOp guess = parts->guess) {
    Value holds = buildLaunchTest(builder, parts->symbols, parts->tests.get());
    cast<RequireOp>(builder.clone(*guess)).getConditionMutable().assign(holds);
  }
  TensorDescription tensor{parts->source};
  for (const Axis &axis : parts->axes) {
    if (!tensor.extents.empty())
      tensor.strides.push_back(polynomials.toIndex(polynomials.build(axis.stride)));
    tensor.extents.push_back(buildExtent(builder, polynomials, axis));
  }
  for (Polynomial Walk::*corner : {&Walk::lower, &Walk::upper})
    for (const Walk &walk : parts->walks)
      tensor.corners.push_back(polynomials.toIndex(polynomials.build(walk.*corner)));
  for (const Walk &walk : parts->walks)
    tensor.steps.push_back(walk.step);
  return tensor;
}

SmallVector<Value> Rectangle::buildStart(OpBuilder &builder, Value trip) const {
  PolynomialBuilder polynomials(builder, parts->symbols, Scope::Trip, trip);
  SmallVector<Value> start;
  for (const Axis &axis : parts->axes) {
    Value value = polynomials.build(*axis.start);
    Location loc = value.getLoc();
    auto constant = [&](int64_t number) { return polynomials.constant(Number(number)); };
    value = builder.createOrFold<arith::ShRSIOp>(loc, value, constant(llvm::Log2_64(axis.scale)));
    if (axis.movesNegatives) {
      value = builder.createOrFold<arith::MinUIOp>(loc, value, constant(kMaxMappedExtent));
    } else if (axis.isClamped) {
      value = builder.createOrFold<arith::MinSIOp>(loc, value, constant(kMaxMappedExtent));
      value = builder.createOrFold<arith::MaxSIOp>(loc, value, constant(-kMaxMappedExtent));
    }
    start.push_back(polynomials.toIndex(value));
  }
  for (const Walk &walk : parts->walks)
    start.push_back(polynomials.toIndex(polynomials.build(walk.tap)));
  return start;
}

bool Rectangle::hasCondition() const { return !parts->tests.empty() && !parts->guess; }

Value Rectangle::buildCondition(OpBuilder &builder) const {
  return hasCondition() ? parts->tests.build(builder, parts->symbols) : Value();
}

void markUnusedWraps(ParallelOp copy) {
  auto serial = dyn_cast<scf::ForOp>(copy->getParentOp());
  auto stopAtRemainder = [](Operation *op) {
    return WalkResult(failure(isa<arith::RemSIOp, arith::RemUIOp, arith::FloorDivSIOp>(op)));
  };
  std::optional<Copy> plain = serial ? matchCopy(copy) : std::nullopt;
  if (!plain || !copy->walk(stopAtRemainder).wasInterrupted())
    return;
  Rectangle::Parts parts(copy, serial);
  Matcher matcher(parts, plain->load);
  if (matcher.match(plain->fill).empty() && matcher.hasOnlyUnusedWraps())
    copy->setDiscardableAttr(kUnusedWrapsAttr, UnitAttr::get(copy.getContext()));
}

SmallVector<Quantity> findUnalignedFactors(ParallelOp loop, const Access &access) {
  if (!isMatrix(loop) || !access.isRaw() || !hasWholeBytes(access))
    return {};
  Rectangle::Parts parts(loop, loop->getParentOfType<scf::ForOp>());
  return Matcher(parts, access).findUnalignedFactors();
}

std::optional<TensorReads> buildTensorReads(OpBuilder &builder, ParallelOp loop,
                                            const Access &load) {
  auto serial = loop->getParentOfType<scf::ForOp>();
  if (!serial || !isMatrix(loop) || !hasWholeBytes(load))
    return std::nullopt;
  Rectangle::Parts parts(loop, serial);
  if (!Matcher(parts, load).readBounds())
    return std::nullopt;

  PolynomialBuilder polynomials(builder, parts.symbols, Scope::Launch);
  TensorReads reads;
  for (const Axis &axis : parts.axes) {
    reads.extents.push_back(buildExtent(builder, polynomials, axis));
    reads.strides.push_back(polynomials.toIndex(polynomials.build(axis.stride)));
  }
  auto read = [&](Value value) { return parts.symbols.get(Quantity::of(value)); };
  Polynomial distance = read(serial.getUpperBound()) - read(serial.getLowerBound());
  Polynomial step = read(serial.getStep());
  if (parts.symbols.isWithin(distance, Scope::Launch) &&
      parts.symbols.isWithin(step, Scope::Launch))
    reads.trips = builder.createOrFold<arith::CeilDivSIOp>(
        loop.getLoc(), polynomials.toIndex(polynomials.build(distance)),
        polynomials.toIndex(polynomials.build(step)));
  return reads;
}

} // namespace mlir::tilec
