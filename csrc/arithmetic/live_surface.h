// A time surface whose newest times are kept between calls.
#pragma once

#include "arithmetic/time_surface.h"
#include "common/views.h"

namespace ev {

// A time as a number that rises with it, and is 0 only for the least of all.
EV_HD uint64_t stamp_of(int64_t t) { return static_cast<uint64_t>(t) ^ (uint64_t{1} << 63); }

struct KeepNewest {
  EventColumns events;
  Sensor sensor;
  uint64_t* stamps;  // (2, H, W), and then the newest of them all

  EV_HD int32_t cell(int32_t x, int32_t y, bool on) const {
    return (on * sensor.height + y) * sensor.width + x;
  }
  EV_HD int64_t overall() const { return 2 * sensor.pixels(); }
};

struct AgeNewest {
  static constexpr double kNanoseconds = 0.5;

  TimeSurface::Decay decay;  // to the end of its window
  Sensor sensor;
  const uint64_t* stamps;
  float* out;

  EV_HD int64_t rows() const { return 2 * sensor.height; }
  EV_HD int64_t columns() const { return sensor.width; }

  EV_HD void operator()(int64_t row, int64_t column) const {
    const uint64_t stamp = stamps[row * sensor.width + column];
    const auto age = static_cast<float>(to_double(stamp_of(decay.window.end) - stamp));
    const float value = decay.shape(age);
    out[row * sensor.width + column] = stamp == 0 ? 0 : value;
  }
};

}  // namespace ev
