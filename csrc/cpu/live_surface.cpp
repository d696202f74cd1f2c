#include "cpu/each_event.h"
#include "cpu/learning.h"

namespace ev::cpu {

__attribute__((flatten)) void run(const KeepNewest& shared, int) {
  const KeepNewest job = shared;
  uint64_t newest = job.stamps[job.overall()];
  const auto keep = [&newest, job](int64_t, int x, int y, int64_t t, bool on) {
    uint64_t& stamp = job.stamps[job.cell(x, y, on)];
    stamp = greater(stamp, stamp_of(t));
    newest = greater(newest, stamp_of(t));
  };
  for_each_event(job.events, job.sensor, keep, [](int64_t) {});
  job.stamps[job.overall()] = newest;
}

}  // namespace ev::cpu
