// The ops whose result depends on the events' order. Each is one pass on one thread.
#pragma once

#include "common/views.h"

namespace ev::cpu {

constexpr int64_t kNever = INT64_MIN;

// The first event that is earlier than the one before it, or than `previous`; else the length.
int64_t first_step_back(const Column& times, int64_t previous);

struct Filter {
  EventColumns events;
  Sensor sensor;
  int64_t* newest;  // (H + 2, W + 2): each pixel's last time, within a border of kNever
  int64_t duration;
  uint8_t* kept;  // for each event; none outside the sensor is
};

// Keeps an event if a neighbouring pixel fired less than `duration` before it.
void filter_background(const Filter& job, bool diagonals);

// Keeps an event if more than `duration` has passed at its pixel since the last, or last kept, one.
void filter_refractory(const Filter& job, bool since_kept);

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
