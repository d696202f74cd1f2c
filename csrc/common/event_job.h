#pragma once

#include "common/request.h"

namespace ev {

// One event of a batch. Fields that its job does not read may be 0.
template <class Coordinate>
struct IndexedEvent {
  int64_t index;
  Coordinate x, y;
  int64_t t;
  bool on;
};

// The defaults of a job that is called once for each event, in any order, as
// job(job.look_up(job.of_sample(sample), event), event). A job with a table to read does that in
// its own look_up, which the CPU runs as a loop apart so that the rest vectorises.
struct EventJob {
  using Coordinate = double;  // or uint16_t, for the nearest pixel
  static constexpr bool kReadsPlace = true, kReadsTime = false, kReadsPolarity = false;

  Samples samples;

  template <class Constants, class Event>
  EV_HD static const Constants& look_up(const Constants& constants, const Event&) {
    return constants;
  }
};

template <class Job>
concept PerEventJob = std::is_base_of_v<EventJob, Job>;

}  // namespace ev
