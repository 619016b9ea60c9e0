// Each digit of the pixel's number goes along one axis of the tensor, where the position is
// `step * digit + shift`. The shift is the filter's tap less the padding. Its least value is where
// the walk turns back to, and the rest is told to the copy engine with each box.
//
// A memref's indices are those positions. A pointer's are found in its masks.

#include "Patches.h"

#include "Pixels.h"
#include "tile/Runtime/TensorMap.h"

namespace mlir::tilec {
namespace {

using ::tile::PixelWalk;
using ::tile::TensorMap;

/// The tensor's axes.
enum : uint8_t { kChannel, kAcross, kDown, kImage, kRank };

/// The claim `live >= 0`.
struct Mask {
  Polynomial live;
  bool isProved;
};

/// Each step gives the obstacle that it met, or whether it succeeded.
class PatchMatcher {
public:
  PatchMatcher(Rectangle::Parts &parts, const Access &load, unsigned column)
      : symbols(parts.symbols), axes(parts.axes), parts(parts), load(load), column(column),
        reader(symbols, column), unit(kVectorBytes / load.getElementBytes()) {}

  StringRef match() {
    if (!readMasks() || !readPlace() || !reader.findDigits())
      return reader.splitsColumns ? "the channels may be no multiple of the tile's columns"
                                  : kIrregular;
    for (Mask &mask : masks)
      mask.live = reader.inDigits(mask.live);
    for (Polynomial &index : place)
      index = reader.inDigits(index);
    axes.resize(kRank);
    axes[kChannel].index = column;
    axes[kAcross].index = 1 - column;
    if (!(load.isRaw() ? placePointer() : placeMemRef()) || !findStarts())
      return kIrregular;
    if (!llvm::all_of(masks, [&](const Mask &mask) { return apply(mask); }) ||
        axes[kAcross].bounds.size() != 1 || axes[kDown].bounds.size() != 1)
      return "a mask is not a bound on one axis that the launch knows";
    if (parts.shape[1 - column] > TensorMap::kMaxBoxSide)
      return "a tile of patches has more than 256 pixels";
    if (!findMappableFact(parts.source) || !parts.hasAlignedRows(unit) ||
        !symbols.isMultiple(*axes[kChannel].start, unit))
      return "no launch has found that the image is not empty, and its pixels start on 16-byte "
             "boundaries";
    if (!findWalk(kAcross) || !findWalk(kDown))
      return "the stride is over 8, or the padding or the filter's reach may be over 127";
    demandLimits();
    if (failed(testDemands()))
      return "one test for all trips cannot tell that its indices stay in range";
    return "";
  }

private:
  bool readMasks() {
    std::optional<SmallVector<Claim>> claims = collectMasks(load, symbols.getLoop());
    for (Claim claim : claims.value_or(SmallVector<Claim>())) {
      bool isProved = symbols.getFacts().proves(claim);
      if ((!isProved || load.isRaw()) && !readMask(claim, isProved) && !isProved)
        return false;
    }
    demandsOfMasks = reader.demands.size();
    return claims.has_value();
  }

  bool readMask(Claim claim, bool isProved) {
    std::optional<Comparison> comparison = getComparison(claim);
    if (!comparison || comparison->predicate == arith::CmpIPredicate::eq ||
        comparison->predicate == arith::CmpIPredicate::ne)
      return false;
    std::optional<Polynomial> lhs = reader.readExact(comparison->lhs);
    std::optional<Polynomial> rhs = reader.readExact(comparison->rhs, comparison->isUnsigned());
    if (!lhs || !rhs)
      return false;
    if (comparison->isUnsigned())
      masks.push_back({*lhs, isProved});
    masks.push_back({*rhs - *lhs - (comparison->isStrict() ? 1 : 0), isProved});
    return true;
  }

  bool readPlace() {
    auto add = [&](const std::optional<Polynomial> &read) {
      if (read)
        place.push_back(*read);
      return read.has_value();
    };
    if (load.isRaw())
      return add(reader.readPointer(load.memory, parts.source));
    parts.source = load.memory;
    return Quantity{load.memory}.isKnownAtLaunch() &&
           llvm::all_of(load.indices, [&](Value index) { return add(reader.readExact(index)); });
  }

  /// A pixel of two digits lies in images of one line.
  const Digit *getDigit(unsigned axis) const {
    ArrayRef<Digit> digits = reader.getDigits();
    if (axis == kImage)
      return &digits.back();
    return axis != kChannel && axis < digits.size() ? &digits[axis - 1] : nullptr;
  }

  /// What changes along an axis within the tile, or 0.
  Polynomial getCounter(unsigned axis) const {
    if (const Digit *digit = getDigit(axis))
      return Polynomial::symbol(digit->symbol);
    return axis == kChannel ? Polynomial::symbol(column) : 0;
  }

  /// The constant that multiplies the axis's counter, if nothing else in `value` changes within the
  /// tile.
  std::optional<Polynomial::Number> findStep(const Polynomial &value, unsigned axis) const {
    std::optional<Polynomial> step =
        (value - symbols.keepOnly(value, Scope::Trip)).divideExactly(getCounter(axis));
    if (!step || !step->isConstant() || *step == 0)
      return std::nullopt;
    return step->getConstantTerm();
  }

  bool placeMemRef() {
    for (auto [number, index] : llvm::enumerate(place)) {
      unsigned axis = kChannel;
      while (axis < kRank && !findStep(index, axis))
        ++axis;
      if (axis == kRank && !getDigit(kDown))
        axis = kDown;
      if (axis == kRank || !axes[axis].bounds.empty())
        return false;
      auto measure = [&](Quantity::Kind kind) {
        return symbols.get({load.memory, kind, static_cast<unsigned>(number)});
      };
      positions[axis] = index;
      axes[axis].stride = measure(Quantity::Stride);
      axes[axis].bounds = {measure(Quantity::Extent)};
      axes[axis].masksNegatives = true;
    }
    if (axes[kDown].bounds.empty())
      axes[kDown].bounds = {1};
    return true;
  }

  /// Only a lower bound tells the padding from the extent. With no mask at all, the taps count as
  /// more channels.
  void placeByMasks(unsigned axis) {
    std::optional<Polynomial> position;
    for (const Mask &mask : masks)
      if (std::optional<Polynomial::Number> step = findStep(mask.live, axis); step && *step > 0)
        position = mask.live;
      else if (step && !position)
        position = symbols.keepOnly(mask.live, Scope::Launch) - mask.live;
    positions[axis] = position.value_or(getCounter(axis));
    if (!position)
      axes[axis].bounds = {countSteps(axis)};
  }

  bool placePointer() {
    placeByMasks(kAcross);
    placeByMasks(kDown);
    positions[kImage] = getCounter(kImage);
    Polynomial rest = place.front();
    for (unsigned axis : {kAcross, kDown, kImage}) {
      const Digit *digit = getDigit(axis);
      if (!digit)
        continue;
      std::optional<Polynomial> stride =
          rest.getFactorOf(digit->symbol).divideExactly(positions[axis].getFactorOf(digit->symbol));
      if (!stride || !symbols.isWithin(*stride, Scope::Launch))
        return false;
      axes[axis].stride = *stride;
      rest = rest - *stride * positions[axis];
    }
    positions[kChannel] = rest;
    axes[kChannel].stride = 1;
    return true;
  }

  bool findStarts() {
    for (unsigned axis = kChannel; axis < kRank; ++axis) {
      const Digit *digit = getDigit(axis);
      Polynomial shift = symbols.keepOnly(positions[axis], Scope::Trip);
      std::optional<Polynomial::Number> step = findStep(positions[axis], axis);
      if (getCounter(axis) == 0 ? positions[axis] != shift : !step)
        return false;
      steps[axis] = {{}, step.value_or(Polynomial::Number(1))};
      axes[axis].start = shift + (digit ? digit->first * steps[axis] : 0);
    }
    return axes[kChannel].stride == 1 && steps[kChannel] == 1 && steps[kImage] == 1;
  }

  Polynomial countSteps(unsigned axis) const {
    return getDigit(axis) ? getDigit(axis)->count.value_or(1) : 1;
  }

  bool apply(const Mask &mask) {
    for (auto [axis, position] : llvm::zip(axes, positions)) {
      if (mask.live == position)
        return axis.masksNegatives = true;
      if (Polynomial extent = mask.live + position + 1;
          !symbols.isWithin(position, Scope::Launch) && symbols.isWithin(extent, Scope::Launch)) {
        axis.addBound(extent);
        return true;
      }
    }
    // A bound on the pixels is one on the images, if it ends with an image.
    std::optional<Polynomial> images =
        (mask.live + reader.getPixel() + 1).divideExactly(countSteps(kAcross) * countSteps(kDown));
    if (images && symbols.isWithin(*images, Scope::Launch) &&
        positions[kImage] == getCounter(kImage)) {
      axes[kImage].addBound(*images);
      return true;
    }
    if (mask.isProved || symbols.getRange(mask.live).low >= 0)
      return true;
    reader.demands.push_back(mask.live);
    return symbols.isWithin(mask.live, Scope::Block);
  }

  /// False if it can never be.
  bool demandWithin(const Polynomial &value, int64_t low, int64_t high) {
    reader.demands.append({value - low, -value + high});
    Interval range = symbols.getRange(value);
    return range.high >= low && range.low <= high;
  }

  bool findWalk(unsigned number) {
    Axis &axis = axes[number];
    Polynomial shift = symbols.keepOnly(positions[number], Scope::Trip);
    Polynomial lower = symbols.keepOnly(shift, Scope::Launch);
    // A filter may be gone through backwards.
    if (Polynomial::Number least = symbols.getRange(shift - lower).low;
        abs(least) <= PixelWalk::kMaxTap)
      lower = lower + Polynomial({}, least);
    Polynomial::Number step = steps[number].getConstantTerm();
    if (step < 1 || step > PixelWalk::kMaxStep)
      return false;
    Polynomial upper = lower + (countSteps(number) - 1) * steps[number] + 1 - axis.bounds.front();
    parts.walks.push_back({static_cast<int64_t>(step), lower, upper, shift - lower});
    axis.start = *axis.start - (shift - lower);
    return demandWithin(lower, PixelWalk::kMinCorner, PixelWalk::kMaxCorner) &&
           demandWithin(upper, PixelWalk::kMinCorner, PixelWalk::kMaxCorner) &&
           demandWithin(shift - lower, 0, PixelWalk::kMaxTap);
  }

  void demandLimits() {
    for (auto [axis, position] : llvm::zip(axes, positions)) {
      demandWithin(axis.stride, 0, kMaxMappedStride);
      for (const Polynomial &extent : axis.bounds)
        demandWithin(extent, 1, kMaxMappedExtent);
      if (!axis.masksNegatives)
        reader.demands.push_back(position);
      if (axis.bounds.empty())
        demandWithin(position, 0, kMaxMappedExtent - 1);
    }
    for (unsigned axis : {kChannel, kImage})
      demandWithin(*axes[axis].start, -kMaxMappedExtent, kMaxMappedExtent);
  }

  LogicalResult testDemands() {
    SmallVector<Polynomial, 0> pending;
    for (auto [number, demand] : llvm::enumerate(reader.demands))
      // The masks' own numbers must be right in the rows that they leave out, too.
      if (symbols.getRange(demand).low < 0 &&
          failed(addAtWorst(reader.hasQuotient(demand) ? reader.inDigits(demand) : demand,
                            /*isMasked=*/load.isRaw() && number >= demandsOfMasks, pending)))
        return failure();
    return parts.addTests(pending);
  }

  /// Puts its worst value for each digit, and for whatever else does not change steadily.
  LogicalResult addAtWorst(Polynomial demand, bool isMasked, SmallVectorImpl<Polynomial> &tests) {
    if (symbols.getRange(demand).low >= 0)
      return success();
    for (unsigned symbol = SymbolList::kTrip + 1; symbol < symbols.size(); ++symbol) {
      Polynomial slope = demand.getFactorOf(symbol);
      if (slope == 0 || symbols.getScope(symbol) < Scope::Trip)
        continue;
      if (!symbols.isWithin(slope, Scope::Block))
        return failure();
      bool falls = seemsNegative(symbols, slope);
      tests.push_back(falls ? -slope : slope);
      demand = demand.substitute(symbol, falls ? findMost(symbol, isMasked)
                                               : Polynomial({}, symbols.getRange(symbol).low));
    }
    tests.push_back(demand);
    return success();
  }

  Polynomial findMost(unsigned symbol, bool isMasked) {
    for (const Digit &digit : reader.getDigits())
      if (digit.symbol == symbol && digit.count)
        return *digit.count - 1;
    if (isMasked && symbol == getDigit(kImage)->symbol && !axes[kImage].bounds.empty())
      return axes[kImage].bounds.front() - 1;
    return {{}, symbols.getRange(symbol).high};
  }

  SymbolList &symbols;
  SmallVector<Axis, 0> &axes;
  Rectangle::Parts &parts;
  Access load;
  unsigned column;
  PixelReader reader;
  /// The elements in 16 bytes.
  int64_t unit;
  SmallVector<Mask, 0> masks;
  size_t demandsOfMasks = 0;
  /// A memref's indices, or a pointer's offset.
  SmallVector<Polynomial, 0> place;
  std::array<Polynomial, kRank> positions, steps;
};

} // namespace

StringRef matchPatches(Rectangle::Parts &parts, const Access &load, unsigned column) {
  return PatchMatcher(parts, load, column).match();
}

} // namespace mlir::tilec
