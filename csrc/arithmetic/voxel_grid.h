// Polarity spread linearly over the two nearest time bins.
#pragma once

#include <cmath>

#include "arithmetic/representation.h"

namespace ev {

struct VoxelGrid : Layout {
  static constexpr int kPlanes = 1;
  static constexpr int kTaps = 2;
  static constexpr bool kClosedWindow = true;
  static constexpr bool kBilinear = true;

  // An event's weights are whole numbers over the span. Working with those numerators makes an
  // event on a bin's centre give exactly 0 to the next, and opposite events cancel exactly.
  struct Numerators {
    Window window;
    uint32_t intervals;

    EV_HD Numerators(const VoxelGrid& options, const Window& window)
        : window(window), intervals(options.bins - 1) {}

    // Signed by polarity. The products may wrap, since their difference lies from 0 to the span.
    EV_HD int32_t in_short_window(const Event& event, int tap) const {
      const uint32_t span = static_cast<uint32_t>(window.span);
      const uint32_t upper = window.short_offset(event.t) * intervals - event.bin * span;
      const uint32_t numerator = tap ? upper : span - upper;
      return static_cast<int32_t>(event.on ? numerator : -numerator);
    }

    EV_HD double in_any_window(const Event& event, int tap) const {
      const uint64_t upper = window.offset(event.t) * intervals - event.bin * window.span;
      const double numerator = to_double(tap ? upper : window.span - upper);
      return event.on ? numerator : -numerator;
    }
  };

  template <class Real>
  struct Floating : Summing<Real> {
    using Result = Real;
    Numerators numerators;
    Real span;  // normalising needs no scale, and whole numerators cancel exactly

    EV_HD Floating(const VoxelGrid& options, const Window& window)
        : numerators(options, window),
          span(options.normalize ? 1 : static_cast<Real>(window.span)) {}

    EV_HD Real value(const Event& event, int tap) const {
      const Real numerator = sizeof(Real) == 4 ? Real(numerators.in_short_window(event, tap))
                                               : Real(numerators.in_any_window(event, tap));
      return numerator / span * static_cast<Real>(event.share);
    }

    EV_HD static Real finish(Real cell, int) { return cell; }
  };

  // Fixed point: exact for whole coordinates, else good to 2^-30 an event.
  struct Single : Summing<int64_t, int32_t> {
    using Result = float;
    Numerators numerators;
    int shift;

    EV_HD Single(const VoxelGrid& options, const Window& window)
        : numerators(options, window), shift(29 - floor_log2(window.span)) {}

    EV_HD Value value(const Event& event, int tap) const {
      const int32_t whole = numerators.in_short_window(event, tap) << shift;
      return event.share == 1 ? whole : static_cast<int32_t>(round_to_even(whole * event.share));
    }

    EV_HD Result finish(Cell cell, int) const {
      return static_cast<float>(cell * (1 / to_double(numerators.window.span << shift)));
    }
  };

  using Double = Floating<double>;

  // Fixed point for any window, with as many bits of fraction as the events leave room for.
  template <class Real>
  struct OrderFree : Summing<int64_t> {
    using Result = Real;
    Numerators numerators;
    double scale, inverse_unit;

    EV_HD OrderFree(const VoxelGrid& options, const Window& window, int64_t events)
        : numerators(options, window),
          scale(ldexp(1.0, 60 - floor_log2(events + 1) - floor_log2(window.span))),
          inverse_unit(1 / (to_double(window.span) * scale)) {}

    EV_HD int64_t value(const Event& event, int tap) const {
      return llrint(numerators.in_any_window(event, tap) * scale * event.share);
    }

    EV_HD Real finish(int64_t cell, int) const { return static_cast<Real>(cell * inverse_unit); }
  };

  template <class T>
  using Direct = Where<std::is_same_v<T, float>, Floating<float>>;
};

}  // namespace ev
