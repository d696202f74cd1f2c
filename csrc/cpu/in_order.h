// The ops whose result depends on the events' order.
#pragma once

#include "common/views.h"

namespace ev::cpu {

constexpr int64_t kNever = INT64_MIN;

// The first event that is earlier than the one before it, or than `previous`; else the length.
int64_t first_step_back(const Column& times, int64_t previous, int threads);

struct Filter {
  EventColumns events;
  Sensor sensor;
  int64_t* memory;  // (H + 2, W + 2): a number for each pixel, within a border. All start as kNever
  int64_t duration;
  uint8_t* kept;  // for each event; none outside the sensor is
};

// Keeps an event if `support` neighbouring pixels fired less than `duration` before it.
void filter_background(const Filter& job, int threads, bool diagonals, int64_t support);

// Keeps an event if more than `duration` has passed at its pixel since the last, or last kept, one.
void filter_refractory(const Filter& job, int threads, bool since_kept);

// Keeps an event unless its pixel has fired over `most` times in this period, or did in the last.
// Periods of `duration` run from `origin`.
void filter_hot_pixels(const Filter& job, int threads, int64_t most, int64_t origin);

// HATS (Sironi et al., 2018).
struct AveragedSurfaces {
  EventColumns events;
  Sensor sensor;
  int32_t cell, radius;
  double window, tau;
  bool linear;
  float* out;  // (cells, 2, 2 * radius + 1, 2 * radius + 1)
};

void run(const AveragedSurfaces& job);

}  // namespace ev::cpu
