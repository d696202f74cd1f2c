// From an event's stored fields to its pixel and polarity.
#pragma once

#include <cmath>

#include "common/dtype.h"

namespace ev {

// Sensor sides stay under 2^15, so a negative int16 read as uint16 is outside too.
constexpr int32_t kMaxSide = 32767;
constexpr int64_t kMaxPixels = 1 << 26;
constexpr uint16_t kOutside = 0xFFFF;

template <class T>
EV_HD bool is_on(T polarity) {
  return polarity > 0;
}

// The nearest pixel along one axis, or kOutside where no sensor has one.
template <class T>
EV_HD uint16_t nearest_pixel(T coordinate) {
  if constexpr (std::is_floating_point_v<T>) {
    const T rounded = round_to_even(clamp<T>(coordinate, -1, kMaxSide + 1));
    return static_cast<uint16_t>(static_cast<int32_t>(rounded));
  } else {
    using Unsigned = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    return static_cast<uint16_t>(lesser<Unsigned>(coordinate, kOutside));
  }
}

// A coordinate between two pixels: `fraction` of its weight goes to `pixel` + 1.
struct Straddle {
  uint16_t pixel;  // -1 wraps, and comes back as 0 when stepped
  double fraction;
};

// Truncating, as DSEC does, gives a negative coordinate a negative fraction, and so a negative
// weight.
template <class T>
EV_HD Straddle straddle(T coordinate, bool truncates = false) {
  const double bounded = clamp<double>(static_cast<double>(coordinate), -2, kMaxSide + 1);
  const int32_t truncated = static_cast<int32_t>(bounded);
  const int32_t pixel = truncated - ((bounded < truncated) & !truncates);
  return {static_cast<uint16_t>(pixel), bounded - pixel};
}

EV_HD double corner_share(double fraction, int step) {
  return step ? fraction : 1 - fabs(fraction);
}

// What a representation sees of one event.
struct Event {
  int64_t t;
  int32_t bin;
  bool on;
  double share;  // of its weight that falls on this pixel; 1 unless bilinear
};

}  // namespace ev
