// The image of warped events: moving them along a flow, and spreading them over four pixels.
#pragma once

#include "arithmetic/representation.h"
#include "common/event_job.h"

namespace ev {

template <class Real>
struct WarpEvents : EventJob {
  static constexpr bool kReadsTime = true;

  struct Motion {
    const Real* flow;
    int64_t to;
  };

  const Real* flow;  // (samples, 2, H, W), in pixels a second
  Sensor field;      // its size
  Integers to;       // per sample
  Real *x, *y;
  // For the gradient: how far each event goes in time, and where it read the flow.
  Real* seconds;
  int16_t *column, *row;

  EV_HD Motion of_sample(int64_t sample) const {
    return {flow + sample * 2 * field.pixels(), to[sample]};
  }

  EV_HD void operator()(const Motion& own, const IndexedEvent<double>& event) const {
    const auto nearest = [](double at, int32_t side) {
      return static_cast<int32_t>(round_to_even(clamp<double>(at, 0, side - 1)));
    };
    const int32_t u = nearest(event.x, field.width), v = nearest(event.y, field.height);
    const int32_t pixel = v * field.width + u, pixels = field.height * field.width;
    const double ahead = static_cast<int64_t>(static_cast<uint64_t>(own.to) - event.t) * 1e-6;
    x[event.index] = static_cast<Real>(event.x + ahead * own.flow[pixel]);
    y[event.index] = static_cast<Real>(event.y + ahead * own.flow[pixels + pixel]);
    seconds[event.index] = static_cast<Real>(ahead);
    column[event.index] = u, row[event.index] = v;
  }
};

// Each polarity's events, spread bilinearly.
struct EventImage : Layout {
  static constexpr bool kUsesTime = false;
  static constexpr bool kBilinear = true;

  template <class Real>
  struct Floating : Summing<Real> {
    using Result = Real;

    EV_HD Floating(const EventImage&, const Window&) {}
    EV_HD static Real value(const Event& event, int) { return static_cast<Real>(event.share); }
    EV_HD static Real finish(Real cell, int) { return cell; }
  };

  // Fixed point, good to 2^-31 an event.
  template <class Real>
  struct OrderFree : Summing<int64_t, int32_t> {
    using Result = Real;

    EV_HD OrderFree(const EventImage&, const Window&) {}
    EV_HD static Value value(const Event& event, int) {
      return static_cast<int32_t>(round_to_even(event.share * 0x1p30));
    }
    EV_HD static Real finish(Cell cell, int) {
      return static_cast<Real>(to_double(cell) * 0x1p-30);
    }
  };

  using Single = OrderFree<float>;
  using Double = Floating<double>;

  template <class T>
  using Direct = Where<std::is_same_v<T, float>, Floating<float>>;
};

template <class Real>
struct EventImageGradient : EventJob {
  static constexpr bool kReadsPolarity = true;

  const Real* grad;  // (samples, 2, H, W)
  Sensor sensor;
  Real *x, *y;

  EV_HD const Real* of_sample(int64_t sample) const { return grad + sample * 2 * sensor.pixels(); }

  EV_HD void operator()(const Real* planes, const IndexedEvent<double>& event) const {
    const Straddle across = straddle(event.x), down = straddle(event.y);
    const int32_t plane = event.on ? sensor.height * sensor.width : 0;
    const auto at = [&](int right, int below) {
      const int32_t u = (across.pixel + right) & 0xFFFF, v = (down.pixel + below) & 0xFFFF;
      const bool inside = (u < sensor.width) & (v < sensor.height);
      const Real value = planes[inside ? plane + v * sensor.width + u : 0];
      return inside ? value : 0;
    };
    const Real a = at(0, 0), b = at(1, 0), c = at(0, 1), d = at(1, 1);
    const Real right = static_cast<Real>(across.fraction), below = static_cast<Real>(down.fraction);
    x[event.index] = (1 - below) * (b - a) + below * (d - c);
    y[event.index] = (1 - right) * (c - a) + right * (d - b);
  }
};

}  // namespace ev
