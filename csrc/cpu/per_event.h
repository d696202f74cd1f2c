// Runs a job that is called once for each event.
#pragma once

#include "common/event_job.h"
#include "cpu/chunk.h"
#include "cpu/simd.h"
#include "cpu/threads.h"

namespace ev::cpu {

template <PerEventJob Job>
void run_part(const Job& job, int64_t sample, Range events) {
  const EventColumns& columns = job.samples.events;
  ColumnReader<int64_t> times(columns.t);
  ColumnReader<int8_t> polarities(columns.p);
  using Coordinate = typename Job::Coordinate;
  ColumnReader<Coordinate> across(columns.x), down(columns.y);
  for (int64_t first = events.begin; first < events.end; first += kChunk) {
    const int count = static_cast<int>(lesser<int64_t>(kChunk, events.end - first));
    const Coordinate* const x = Job::kReadsPlace ? across.read(first, count) : nullptr;
    const Coordinate* const y = Job::kReadsPlace ? down.read(first, count) : nullptr;
    const int64_t* const t = Job::kReadsTime ? times.read(first, count) : nullptr;
    const int8_t* const p = Job::kReadsPolarity ? polarities.read(first, count) : nullptr;
    vectorised([&, first, count, t, p](auto) {
      // Copies, which no store can alias.
      const Job own = job;
      const auto constants = own.of_sample(sample);
      const Coordinate *const xs = x, *const ys = y;
      const int64_t begin = first, length = count, *const ts = t;
      const int8_t* const ps = p;
      const auto event = [&](int64_t i) -> IndexedEvent<Coordinate> {
        return {begin + i, Job::kReadsPlace ? xs[i] : Coordinate{},
                Job::kReadsPlace ? ys[i] : Coordinate{}, Job::kReadsTime ? ts[i] : 0,
                Job::kReadsPolarity && ps[i] > 0};
      };
      using Found = decltype(own.look_up(constants, event(0)));
      if constexpr (std::is_reference_v<Found>) {
#pragma GCC ivdep
        for (int64_t i = 0; i < length; ++i) own(constants, event(i));
      } else {
        alignas(64) Found found[kChunk];
        for (int64_t i = 0; i < length; ++i) found[i] = own.look_up(constants, event(i));
#pragma GCC ivdep
        for (int64_t i = 0; i < length; ++i) own(found[i], event(i));
      }
    });
  }
}

template <PerEventJob Job>
void run(const Job& job, int threads) {
  const Samples& samples = job.samples;
  samples.check();
  const int64_t total = samples.events.length();
  parallel_shares(total, threads_for(total, threads), [&](int64_t begin, int64_t end) {
    for (int64_t sample = samples.holding(begin); sample <= samples.holding(end - 1); ++sample)
      run_part(job, sample, samples.range(sample).within({begin, end}));
  });
}

}  // namespace ev::cpu
