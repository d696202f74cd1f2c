#pragma once

#include <array>

#include "common/views.h"

namespace ev::cpu {

// For x, y, t and p, the index of the first invalid value, or the length if there is none.
std::array<int64_t, 4> first_faults(const EventColumns& events, Sensor sensor, int threads);

}  // namespace ev::cpu
