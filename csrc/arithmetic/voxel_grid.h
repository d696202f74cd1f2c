// Polarity spread linearly over the two nearest time bins.
#pragma once

#include "arithmetic/representation.h"

namespace ev {

struct VoxelGrid : Layout {
  static constexpr int kPlanes = 1;
  static constexpr int kTaps = 2;
  static constexpr bool kClosedWindow = true;
  static constexpr bool kBilinear = true;

  // An event's weights are whole numbers over the span. Working with those numerators makes an
  // event on a bin's centre give exactly 0 to the next, and opposite events cancel exactly.
  struct Weights {
    Window window;
    double span, intervals;

    EV_HD Weights(const VoxelGrid& options, const Window& window)
        : window(window), span(to_double(window.span)), intervals(options.bins - 1) {}

    EV_HD double numerator(const Event& event, int tap) const {
      const double upper = window.elapsed(event.t) * intervals - event.bin * span;
      return clamp(tap ? upper : span - upper, 0.0, span) * event.share;
    }
  };

  template <class Real>
  struct Floating : Summing<Real> {
    using Result = Real;
    Weights weights;
    double inverse_span;

    EV_HD Floating(const VoxelGrid& options, const Window& window)
        : weights(options, window), inverse_span(1 / weights.span) {}

    EV_HD Real value(const Event& event, int tap) const {
      const Real weight = static_cast<Real>(weights.numerator(event, tap) * inverse_span);
      return event.on ? weight : -weight;
    }

    EV_HD static Real finish(Real cell, int) { return cell; }
  };

  // Fixed point: exact for whole coordinates and spans under 2^30 us, else good to 2^-30 an event.
  struct Single : Summing<int64_t, int32_t> {
    using Result = float;
    Weights weights;
    double unit, inverse_scale;

    EV_HD Single(const VoxelGrid& options, const Window& window) : weights(options, window) {
      const double power_of_two = bit_cast<double>(bit_cast<uint64_t>(weights.span) >> 52 << 52);
      unit = 0x1p29 / power_of_two;
      inverse_scale = 1 / (weights.span * unit);
    }

    EV_HD Value value(const Event& event, int tap) const {
      const int32_t weight = static_cast<int32_t>(weights.numerator(event, tap) * unit + 0.5);
      return event.on ? weight : -weight;
    }

    EV_HD Result finish(Cell cell, int) const {
      return static_cast<float>(static_cast<double>(cell) * inverse_scale);
    }
  };

  using Double = Floating<double>;

  template <class T>
  using Direct = Where<std::is_floating_point_v<T>, Floating<T>>;
};

}  // namespace ev
