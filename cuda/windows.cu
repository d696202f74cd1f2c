#include "cuda/deposits.cuh"
#include "cuda/windows.cuh"

namespace ev::gpu {
namespace {

// Several blocks to a sample, and one atomic update from each.
struct FindExtents {
  using Shared = BlockFold<Extent>;

  Request request;
  Extent* extents;
  int64_t parts;

  EV_DEVICE void operator()(Shared& fold) const {
    const int64_t sample = block() / parts;
    if (request.windows == 1 && !request.infers_window(sample)) return;
    const Range events = request.samples.range(sample).part(block() % parts, parts);
    const Column& times = request.samples.events.t;
    Extent extent{};
    visit_dtype(times.type, [&](auto zero) {
      if constexpr (std::is_integral_v<decltype(zero)>) {
        EV_UNROLL(8)
        for (int64_t i = events.begin + thread(); i < events.end; i += kBlock)
          extent.merge(Extent::of(times.get<decltype(zero)>(i)));
      }
    });
    extent = fold(extent, Merged<Extent>{});
    if (thread() == 0) merge_atomically<true>(extents + sample, extent);
  }
};

struct CountPerSpan {
  Rows rows;
  Ranks ranks;
  Spans spans;

  EV_DEVICE void operator()() const {
    spans.for_each([&](Range span) {
      const Range samples = rows.samples_in(span);
      if (samples.size() <= 0) return;
      int64_t times[kPerLane];
      load_times(rows.request.samples.events.t, span, times);
      rows.for_each(samples, times, [&](const Row& row) {
        int count = 0;
#pragma unroll
        for (int turn = 0; turn < kPerLane; ++turn)
          count += __popc(__ballot_sync(kWholeWarp, row.holds(event_of(span, turn), times[turn])));
        if (lane() == 0) ranks.before(row, span.begin / kSpan) = count;
      });
    });
  }
};

// A block to a row turns those counts into the sums of the ones before.
struct SumCounts {
  struct Shared {
    int32_t per_thread[kBlock];
  };

  Rows rows;
  Ranks ranks;

  EV_DEVICE void operator()(Shared& shared) const {
    const Row row = rows[block()];
    const Range spans =
        Range{row.events.begin / kSpan, ceil_div(row.events.end, kSpan)}.part(thread(), kBlock);
    int32_t sum = 0;
    for (int64_t span = spans.begin; span < spans.end; ++span) sum += ranks.before(row, span);
    shared.per_thread[thread()] = sum;
    __syncthreads();
    sum = 0;
    for (int other = 0; other < thread(); ++other) sum += shared.per_thread[other];
    for (int64_t span = spans.begin; span < spans.end; ++span) {
      const int32_t count = ranks.before(row, span);
      ranks.before(row, span) = sum;
      sum += count;
    }
    if (thread() == kBlock - 1) ranks.total(row) = sum;
  }
};

}  // namespace

void find_extents(const Request& request, Extent* extents, const Queue& queue) {
  const Samples& samples = request.samples;
  const int64_t parts = clamp<int64_t>(samples.events.length() / samples.count / 4096, 1, 1024);
  launch(queue, samples.count * parts, FindExtents{request, extents, parts});
}

void find_ranks(const Rows& rows, const Ranks& ranks, const Queue& queue) {
  const Spans spans(rows.request.samples.events.length());
  launch(queue, spans.blocks(), CountPerSpan{rows, ranks, spans});
  launch(queue, rows.range.size(), SumCounts{rows, ranks});
}

}  // namespace ev::gpu
