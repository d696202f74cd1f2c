// Wide or float columns as the narrow integers that the kernels read fastest, in one pass.
#pragma once

#include "common/views.h"

namespace ev::cpu {

// Across float times: finer than float32, and still a short window.
constexpr int32_t kTicks = 1 << 29;

struct Narrowing {
  EventColumns events;
  Sensor sensor;
  double earliest, latest;  // the times of ticks 0 and kTicks
  int32_t* ticks;
  int16_t *x, *y;  // truncated. With p, null if only the ticks are wanted
  int8_t* p;
};

// False, with its outputs unfinished, unless every event is inside the sensor and the two times,
// and polarity is in {0, 1} or {-1, +1}.
bool narrow_events(const Narrowing& job, int threads);

}  // namespace ev::cpu
