// Which events to keep, where that does not depend on their order.
#pragma once

#include "arithmetic/event.h"
#include "arithmetic/random.h"
#include "common/event_job.h"

namespace ev {

// A draw depends on the seed, the sample and the place within it, and so not on the device.
struct MarkAtRandom : EventJob {
  static constexpr bool kReadsPlace = false;

  struct Draws {
    Random random;
    int64_t first;
    double dropped;
  };

  const double* probabilities;  // of being dropped
  int64_t step;                 // 0 if the samples share one
  uint64_t seed;
  uint8_t* kept;

  EV_HD Draws of_sample(int64_t sample) const {
    return {Random(seed, 0, sample), samples.range(sample).begin, probabilities[sample * step]};
  }

  EV_HD void operator()(const Draws& own, const IndexedEvent<double>& event) const {
    kept[event.index] = own.random.after(event.index - own.first).uniform() > own.dropped;
  }
};

struct MarkByPixel : EventJob {
  using Coordinate = uint16_t;

  Sensor sensor;
  const uint8_t* dropped;  // (H, W)
  int64_t step;            // 0 if the samples share one
  uint8_t* kept;

  EV_HD const uint8_t* of_sample(int64_t sample) const { return dropped + sample * step; }

  EV_HD void operator()(const uint8_t* own, const IndexedEvent<uint16_t>& event) const {
    const bool inside = event.x < sensor.width && event.y < sensor.height;
    kept[event.index] = !inside || own[event.y * sensor.width + event.x] == 0;
  }
};

}  // namespace ev
