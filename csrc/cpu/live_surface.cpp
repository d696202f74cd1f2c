#include "cpu/each_event.h"
#include "cpu/learning.h"

namespace ev::cpu {

__attribute__((flatten)) void run(const KeepNewest& shared, int) {
  const KeepNewest job = shared;
  uint64_t newest = job.stamps[job.overall()];
  const auto keep = [&newest, job](int64_t, int64_t cell, int64_t t) {
    uint64_t& stamp = job.stamps[cell];
    stamp = greater(stamp, stamp_of(t));
    newest = greater(newest, stamp_of(t));
  };
  for_each_event(job.events, job.sensor, {job.sensor.width, job.cell(0, 0, true)}, keep,
                 [](int64_t) {});
  job.stamps[job.overall()] = newest;
}

}  // namespace ev::cpu
