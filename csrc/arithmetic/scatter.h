// Per-event values to and from a grid.
#pragma once

#include "arithmetic/event.h"
#include "common/request.h"
#include "common/tensor.h"

namespace ev {

struct EventValues {
  Samples samples;
  Tensor values;   // (1, 1, events, C)
  Tensor grid;     // contiguous (samples, planes * C, H, W), of the same type: float or double
  int32_t planes;  // 2 keeps OFF and ON apart

  // The event's cell in channel 0 of its sample, or -1 outside the sensor.
  EV_HD int64_t cell(uint16_t x, uint16_t y, bool on) const {
    const int64_t plane = (planes - 1) * values.width * grid.pixels() * on;
    const int64_t cell = plane + y * grid.width + x;
    return (x < grid.width) & (y < grid.height) ? cell : -1;
  }
};

// Sums `values` into `grid`, which is overwritten.
struct ScatterValues : EventValues {};

// Reads `values` from `grid`. Those of events outside the sensor are 0.
struct GatherValues : EventValues {};

}  // namespace ev
