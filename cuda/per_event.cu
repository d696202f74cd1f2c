// Jobs that are called once for each event, and the live surface's update.
#include "arithmetic/marking.h"
#include "arithmetic/moving.h"
#include "arithmetic/warping.h"
#include "cuda/deposits.cuh"
#include "cuda/fold.cuh"
#include "cuda/spans.cuh"

namespace ev::gpu {
namespace {

template <class Job>
struct PerEvent {
  Job job;
  Spans spans;

  EV_DEVICE void operator()() const {
    spans.for_each([&](Range span) {
      const EventColumns& events = job.samples.events;
      const Places<typename Job::Coordinate> places(events, span);
      int64_t t[kPerLane] = {};
      if constexpr (Job::kReadsTime) load_times(events.t, span, t);
#pragma unroll
      for (int turn = 0; turn < kPerLane; ++turn) {
        const int64_t event = event_of(span, turn);
        if (event >= span.end) break;
        const IndexedEvent<typename Job::Coordinate> own{event, places.x[turn], places.y[turn],
                                                         t[turn], places.on[turn]};
        job(job.look_up(job.of_sample(job.samples.holding(event)), own), own);
      }
    });
  }
};

struct Stamp {
  struct Shared {
    Deposits<uint64_t, true> deposits;
    BlockFold<uint64_t> fold;
  };

  KeepNewest job;
  Spans spans;

  EV_DEVICE void operator()(Shared& shared) const {
    uint64_t newest = 0;
    shared.deposits.open();
    spans.for_each([&](Range span) {
      int64_t times[kPerLane];
      load_times(job.events.t, span, times);
      const Places<uint16_t> places(job.events, span);
#pragma unroll
      for (int turn = 0; turn < kPerLane; ++turn) {
        const uint16_t x = places.x[turn], y = places.y[turn];
        if (event_of(span, turn) >= span.end || x >= job.sensor.width || y >= job.sensor.height)
          continue;
        shared.deposits.add(job.stamps, job.cell(x, y, places.on[turn]), stamp_of(times[turn]));
        newest = greater(newest, stamp_of(times[turn]));
      }
    });
    shared.deposits.close(job.stamps);
    newest = shared.fold(newest, Larger{});
    if (thread() == 0) merge_atomically<true>(job.stamps + job.overall(), newest);
  }
};

}  // namespace

template <PerEventJob Job>
void run(const Job& job, const Queue& queue) {
  const Spans spans(job.samples.count ? job.samples.events.length() : 0);
  launch(queue, spans.blocks(), PerEvent<Job>{job, spans});
}

void run(const KeepNewest& job, const Queue& queue) {
  const Spans spans(job.events.length());
  launch(queue, spans.blocks(), Stamp{job, spans});
}

template void run(const EventImageGradient<double>&, const Queue&);
template void run(const EventImageGradient<float>&, const Queue&);
template void run(const MarkAtRandom&, const Queue&);
template void run(const MarkByPixel&, const Queue&);
template void run(const MoveEvents<double>&, const Queue&);
template void run(const MoveEvents<float>&, const Queue&);
template void run(const MoveEvents<int16_t>&, const Queue&);
template void run(const RemapEvents<float>&, const Queue&);
template void run(const RemapEvents<int16_t>&, const Queue&);
template void run(const WarpEvents<double>&, const Queue&);
template void run(const WarpEvents<float>&, const Queue&);

}  // namespace ev::gpu
