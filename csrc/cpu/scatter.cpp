#include "cpu/chunk.h"
#include "cpu/learning.h"
#include "cpu/memory.h"

namespace ev::cpu {
namespace {

// Calls visit(value, cell) for some channels of some of a sample's events, in stored order for each
// channel. The cell is null outside the sensor.
template <class Real, class Visit>
void for_each_value(const EventValues& job, int64_t sample, Range events, Range channels,
                    Visit visit) {
  const EventColumns& columns = job.samples.events;
  ColumnReader<uint16_t> xs(columns.x), ys(columns.y);
  ColumnReader<int8_t> ps(columns.p);
  int64_t cells[kChunk];
  for (int64_t first = events.begin; first < events.end; first += kChunk) {
    const int count = static_cast<int>(lesser<int64_t>(kChunk, events.end - first));
    const uint16_t *x = xs.read(first, count), *y = ys.read(first, count);
    const int8_t* p = ps.read(first, count);
    vectorised([=, own = job, out = cells](auto) {
      int64_t* __restrict to = out;
      for (int i = 0, n = count; i < n; ++i) to[i] = own.cell(x[i], y[i], is_on(p[i]));
    });
    for (int64_t c = channels.begin; c < channels.end; ++c) {
      Real* const plane = &job.grid.at<Real>(sample, c, 0, 0);
      Real* const values = &job.values.at<Real>(0, 0, first, c);
      const int64_t step = job.values.row_step;
#pragma GCC unroll 4
      for (int i = 0; i < count; ++i)
        visit(values[i * step], cells[i] < 0 ? nullptr : plane + cells[i]);
    }
  }
}

template <class Real>
void scatter(const ScatterValues& job, int64_t sample, Range channels) {
  for (int plane = 0; plane < job.planes; ++plane) {
    memset(&job.grid.at<Real>(sample, plane * job.values.width + channels.begin, 0, 0), 0,
           channels.size() * job.grid.pixels() * sizeof(Real));
  }
  for_each_value<Real>(job, sample, job.samples.range(sample), channels,
                       [](Real value, Real* cell) {
                         if (cell) *cell += value;
                       });
}

template <class Real>
void gather(const GatherValues& job, int64_t sample, Range events) {
  for_each_value<Real>(job, sample, events, {0, job.values.width},
                       [](Real& value, const Real* cell) { value = cell ? *cell : 0; });
}

// Calls task(sample, part) with each sample's `whole(sample)` cut into a part per thread.
template <class Whole, class Task>
void for_each_part(const EventValues& job, int threads, Whole whole, Task task) {
  const auto cost = [&](int64_t sample) {
    return job.values.width * (job.samples.range(sample).size() + 0.1 * job.grid.pixels());
  };
  parallel_jobs(job.grid.samples, threads, cost, [&](int64_t sample, int own_threads) {
    const Range range = whole(sample);
    parallel_shares(
        range.size(), threads_for(cost(sample), own_threads),
        [&](int64_t begin, int64_t end) { task(sample, Range{begin, end}.shifted(range.begin)); });
  });
}

}  // namespace

void run(const ScatterValues& job, int threads) {
  job.samples.check();
  prefer_huge_pages(job.grid.data, job.grid.elements() * size_of(job.grid.type));
  const auto task = job.grid.type == DType::kDouble ? scatter<double> : scatter<float>;
  for_each_part(
      job, threads, [&](int64_t) { return Range{0, job.values.width}; },
      [&](int64_t sample, Range channels) { task(job, sample, channels); });
}

void run(const GatherValues& job, int threads) {
  job.samples.check();
  prefer_huge_pages(job.values.data, job.values.elements() * size_of(job.values.type));
  const auto task = job.grid.type == DType::kDouble ? gather<double> : gather<float>;
  for_each_part(
      job, threads, [&](int64_t sample) { return job.samples.range(sample); },
      [&](int64_t sample, Range events) { task(job, sample, events); });
}

}  // namespace ev::cpu
