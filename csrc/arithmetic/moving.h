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

  EV_HD bool starts_inside(int32_t old_x, int32_t old_y) const {
    return (old_x < from.width) & (old_y < from.height);
  }

  template <class T>
  EV_HD void put(int64_t index, T new_x, T new_y) const {
    const auto stored = [](T value) {
      if constexpr (std::is_integral_v<Out>) {
        return static_cast<Out>(static_cast<int32_t>(clamp<T>(value, -1, kMaxSide)));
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
  static constexpr bool kWhole = std::is_integral_v<Out>;
  using Coordinate = std::conditional_t<kWhole, uint16_t, double>;

  struct Axis {
    // A bias makes truncation a floor. With the nudge, a centre that lands on an edge belongs to
    // the later pixel, however the scale was rounded.
    static constexpr int32_t kBias = 1 << 17;
    double scale, offset;

    EV_HD Axis(double scale, double shift)
        : scale(scale), offset(scale / 2 + shift + (kWhole ? kBias + 1e-9 : -0.5)) {}

    EV_HD double operator()(double at) const { return at * scale + offset; }
    EV_HD int32_t pixel(int32_t at) const { return static_cast<int32_t>((*this)(at)) - kBias; }
  };

  struct Axes {
    Axis x, y;
  };

  const double* table;  // x's scale and shift, and y's
  int64_t step;         // 0 if the samples share them

  EV_HD Axes of_sample(int64_t sample) const {
    const double* const row = table + sample * step;
    return {{row[0], row[1]}, {row[2], row[3]}};
  }

  EV_HD void operator()(const Axes& own, const IndexedEvent<Coordinate>& event) const {
    if constexpr (kWhole) {
      const int32_t x = own.x.pixel(event.x), y = own.y.pixel(event.y);
      this->put(event.index, this->starts_inside(event.x, event.y) ? x : -1, y);
    } else {
      this->put(event.index, own.x(event.x), own.y(event.y));
    }
  }
};

// Looks each pixel up in an (H, W, 2) map of x and y.
template <class Out>
struct RemapEvents : Moving<Out> {
  using Coordinate = uint16_t;

  const float* maps;
  int64_t step;   // 0 if the samples share one
  float nowhere;  // for pixels that the map cannot place

  EV_HD const float* of_sample(int64_t sample) const { return maps + sample * step; }

  struct Entry {
    float x, y;
  };

  EV_HD Entry look_up(const float* map, const IndexedEvent<uint16_t>& event) const {
    const uint32_t width = this->from.width, last = this->from.height * width - 1;
    return reinterpret_cast<const Entry*>(map)[lesser(event.y * width + event.x, last)];
  }

  EV_HD void operator()(const Entry& entry, const IndexedEvent<uint16_t>& event) const {
    const float x = entry.x, y = entry.y, elsewhere = nowhere;
    const int32_t old_x = event.x, old_y = event.y;
    // All ones or none. Bits choose, since a branch here would stop the loop vectorising.
    const uint32_t inside = ((old_x - this->from.width) & (old_y - this->from.height)) >> 31;
    const uint32_t own = is_finite(x + y) ? inside : 0;
    const auto finish = [=](float at) {
      at = bit_cast<float>((bit_cast<uint32_t>(at) & own) | (bit_cast<uint32_t>(elsewhere) & ~own));
      return std::is_integral_v<Out> ? round_to_even(at) : at;
    };
    this->put(event.index, finish(x), finish(y));
  }
};

}  // namespace ev
