// Frames to events.
#pragma once

#include <vector>

#include "arithmetic/simulator.h"
#include "common/views.h"

namespace ev::cpu {

// One value per pixel in each array; updated in place.
struct CameraState {
  double* level;      // the log intensity in the last frame
  double* reference;  // the level at the last crossing
  double* off_threshold;
  double* on_threshold;
  int64_t* ready_at;  // when the refractory period ends
};

struct SimulatedEvents {
  std::vector<int16_t> x, y;
  std::vector<int64_t> t;
  std::vector<int8_t> p;
};

struct Simulation {
  CameraSettings camera;
  Sensor sensor;
  Column frames;  // all their pixels, in order
  bool frames_are_log;
  Column times;  // int64, one per frame
  int64_t most_events;
  int threads;
};

// Sets the state from the first frame.
void start_camera(const Simulation& simulation, const CameraState& state);

// Runs from the state at `time` through the frames from `first_frame` on. Events come out sorted.
SimulatedEvents simulate(const Simulation& simulation, const CameraState& state, int64_t time,
                         int64_t first_frame);

}  // namespace ev::cpu
