// What a representation tells the CPU loops and the GPU kernels.
//
// A representation is a struct with a constructor from (Options, Window), and:
//
//   Cell, Value, Result       an accumulator (all zero bytes when empty), what an event adds to it,
//                             and the number that it ends as
//   kExactEvents              how many events a cell takes with no rounding, so in any order
//   value(event, tap)         what the event adds to its cell in bin `event.bin + tap`
//   refine(value)             optional: a costly last step, left until the event is known to count
//   add(cell, value)
//   merge(cell, other)        folds in an accumulator that took other events
//   finish(cell, component)   an empty cell must give 0
//
// Its Options name three variants of it: Direct<T>, which accumulates in an output of type T (void
// where there is none); Single, for any output up to 32-bit floats; and Double. Where time matters
// beyond the bin, the first two see only short windows (Window::is_short).
//
// For the GPU they name a fourth, OrderFree<Real>, whose cells are sums of integers or a largest
// value, so that atomics give the same bits in any order. Its constructor may also take a bound on
// the number of events.
#pragma once

#include "arithmetic/event.h"
#include "arithmetic/timeline.h"

namespace ev {

constexpr int32_t kMaxBins = 1 << 20;
constexpr int64_t kMaxWindowEvents = INT32_MAX;  // what a 32-bit cell can count
constexpr int64_t kFloatWholeNumbers = 1 << 24;

// The defaults of a representation's Options, which give its shape.
struct Layout {
  static constexpr int kPlanes = 2;             // of cells in a bin: 2 keeps OFF and ON apart
  static constexpr int kComponents = 1;         // output planes per plane of cells
  static constexpr int kTaps = 1;               // consecutive bins that one event adds to
  static constexpr bool kUsesTime = true;       // beyond choosing the bin
  static constexpr bool kClosedWindow = false;  // an inferred window ends on the last event
  static constexpr bool kBilinear = false;      // float coordinates spread over four pixels
  static constexpr bool kWholeNumbers = false;  // integer outputs make sense

  int32_t bins = 1;
  bool by_count = false;   // bins hold equal numbers of events, not equal times
  bool normalize = false;  // non-zero cells are standardised at the end
  bool as_dsec = false;    // by the sample deviation; and float coordinates are truncated

  EV_HD bool is_capped() const { return false; }  // whether Direct stops short of the sum
  EV_HD int32_t output_plane(int32_t plane, int /*component*/) const { return plane; }
};

// A representation's Layout as plain values, for the code that all of them share.
struct Shape {
  int32_t bins, planes, components, taps;
  bool uses_time, closed_window, bilinear, by_count, normalize, as_dsec;

  template <class Options>
  EV_HD static Shape of(const Options& options) {
    return {options.bins,       Options::kPlanes,       Options::kComponents, Options::kTaps,
            Options::kUsesTime, Options::kClosedWindow, Options::kBilinear,   options.by_count,
            options.normalize,  options.as_dsec};
  }

  // The parts that a window is divided into: with two taps, the gaps between the bins' centres.
  EV_HD int32_t intervals() const { return bins + 1 - taps; }
  EV_HD int64_t channels() const { return int64_t{bins} * planes * components; }
};

// How far a cell of type T can count in ones.
template <class T>
constexpr int64_t kCountsTo = std::is_integral_v<T> ? kMaxWindowEvents : kFloatWholeNumbers;

// The value of an event that only counts.
struct Tally {};

// Cells that sum.
template <class CellType, class ValueType = CellType>
struct Summing {
  using Cell = CellType;
  using Value = ValueType;
  static constexpr int64_t kExactEvents = std::is_integral_v<Cell> ? kMaxWindowEvents : 0;

  EV_HD static void add(Cell& cell, Value value) { cell += value; }
  EV_HD static void merge(Cell& cell, Cell other) { cell += other; }
};

// Cells that keep the largest of non-negative values.
template <class T>
struct KeepingLargest {
  using Cell = T;
  using Value = T;
  using Result = T;
  static constexpr int64_t kExactEvents = kMaxWindowEvents;

  EV_HD static void add(Cell& cell, Value value) { cell = greater(cell, value); }
  EV_HD static void merge(Cell& cell, Cell other) { add(cell, other); }
  EV_HD static Result finish(Cell cell, int) { return cell; }
};

template <class Variant>
EV_HD auto refined(const Variant& variant, typename Variant::Value value) {
  if constexpr (requires { &Variant::refine; }) {
    return variant.refine(value);
  } else {
    return value;
  }
}

template <bool kExists, class Representation>
using Where = std::conditional_t<kExists, Representation, void>;

}  // namespace ev
