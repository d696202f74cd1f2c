// Turns one window's events into its output, on several threads, with the same bits on any number.
#pragma once

#include "cpu/kernel.h"
#include "cpu/window_events.h"

namespace ev::cpu {

struct Kernels {
  Shape shape;
  Sensor sensor;
  const Kernel* direct;  // accumulates in the output; null where its type cannot
  const BufferedKernel &single, &wide;

  int64_t output_cells() const { return shape.channels() * sensor.pixels(); }
};

// A rough time on one thread, for dividing work.
inline double accumulation_cost(int64_t events, int64_t output_bytes) {
  return events * 0.6 + output_bytes * 0.015;
}

void accumulate(const Kernels& kernels, const WindowEvents& events, Output out, int threads);

}  // namespace ev::cpu
