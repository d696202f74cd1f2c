// New coordinates for each event.
#pragma once

#include "arithmetic/event.h"
#include "common/event_job.h"

namespace ev {

// Out is int16_t for whole pixels, else float or double.
template <class Out>
struct Moving : EventJob {
  Sensor from, to;
  Out *x, *y;
  uint8_t* inside;  // whether the event can add to a pixel

  EV_HD bool starts_inside(const IndexedEvent& event) const {
    return (event.x >= 0) & (event.x < from.width) & (event.y >= 0) & (event.y < from.height);
  }

  EV_HD void put(int64_t index, double new_x, double new_y) const {
    const auto stored = [](double value) {
      if constexpr (std::is_integral_v<Out>) {
        return static_cast<Out>(static_cast<int32_t>(clamp<double>(value, -1, kMaxSide)));
      } else {
        return static_cast<Out>(value);
      }
    };
    x[index] = stored(new_x), y[index] = stored(new_y);
    inside[index] = (new_x > -1) & (new_x < to.width) & (new_y > -1) & (new_y < to.height);
  }
};

// Scales and shifts each axis, measured from the sensor's corner: flips, crops and downsampling.
template <class Out>
struct MoveEvents : Moving<Out> {
  struct Axes {
    double scale_x, shift_x, scale_y, shift_y;
  };

  const Axes* axes;
  int64_t step;  // 0 if the samples share one

  EV_HD Axes of_sample(int64_t sample) const { return axes[sample * step]; }

  EV_HD void operator()(const Axes& own, const IndexedEvent& event) const {
    const double x = (event.x + 0.5) * own.scale_x + (own.shift_x - 0.5);
    const double y = (event.y + 0.5) * own.scale_y + (own.shift_y - 0.5);
    if constexpr (std::is_integral_v<Out>) {
      // A centre that lands on an edge belongs to the later pixel, however the scale was rounded.
      const auto pixel = [](double at) { return round_to_even(at + 1e-9); };
      this->put(event.index, this->starts_inside(event) ? pixel(x) : -1, pixel(y));
    } else {
      this->put(event.index, x, y);
    }
  }
};

// Looks each pixel up in an (H, W, 2) map of x and y.
template <class Out>
struct RemapEvents : Moving<Out> {
  const float* maps;
  int64_t step;   // 0 if the samples share one
  float nowhere;  // for pixels that the map cannot place

  EV_HD const float* of_sample(int64_t sample) const { return maps + sample * step; }

  EV_HD void operator()(const float* map, const IndexedEvent& event) const {
    const bool known = this->starts_inside(event);
    const auto pixel = static_cast<int32_t>(known ? event.y * this->from.width + event.x : 0);
    const double x = map[2 * pixel], y = map[2 * pixel + 1];
    const bool placed = known & is_finite(x + y);
    const auto finish = [&](double at) {
      return placed ? (std::is_integral_v<Out> ? round_to_even(at) : at) : nowhere;
    };
    this->put(event.index, finish(x), finish(y));
  }
};

}  // namespace ev
