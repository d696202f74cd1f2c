// Each row's window, found on the device, and which rows a span of events adds to.
#pragma once

#include "cuda/fold.cuh"
#include "cuda/spans.cuh"

namespace ev::gpu {

// Earliest and latest times, coded so that zero bytes mean no events and both grow by a maximum.
struct Extent {
  uint64_t earliness, lateness;

  EV_DEVICE static Extent of(int64_t t) { return {~(t ^ kSign), t ^ kSign}; }
  EV_DEVICE int64_t earliest() const { return static_cast<int64_t>(~earliness ^ kSign); }
  EV_DEVICE int64_t latest() const { return static_cast<int64_t>(lateness ^ kSign); }

  EV_DEVICE void merge(const Extent& other) {
    earliness = greater(earliness, other.earliness);
    lateness = greater(lateness, other.lateness);
  }

  static constexpr uint64_t kSign = uint64_t{1} << 63;
};

// One row of the output.
struct Row {
  int64_t index;  // within its Rows
  Window window;
  Range events;  // of its sample

  EV_DEVICE bool holds(int64_t event, int64_t t) const {
    return event >= events.begin && event < events.end && window.contains(t);
  }
};

// Consecutive rows of a request, which share the workspace at one time.
struct Rows {
  Request request;
  Range range;
  const Extent* extents;  // per sample, where a window may be inferred
  bool closed_window;

  EV_DEVICE Window window_of(int64_t row, int64_t sample) const {
    if (!request.infers_window(row))
      return Window::half_open(request.starts[row], request.ends[row]);
    return Window::around(extents[sample].earliest(), extents[sample].latest(), closed_window);
  }

  EV_DEVICE Row at(int64_t row, int64_t sample) const {
    return {row - range.begin, window_of(row, sample), request.samples.range(sample)};
  }

  EV_DEVICE Row operator[](int64_t index) const {
    return at(range.begin + index, (range.begin + index) / request.windows);
  }

  // The samples of these rows that have events in the span.
  EV_DEVICE Range samples_in(Range span) const {
    const Range wanted{range.begin / request.windows, (range.end - 1) / request.windows + 1};
    const Samples& samples = request.samples;
    return wanted.within({samples.holding(span.begin), samples.holding(span.end - 1) + 1});
  }

  // Calls visit(row) on the whole warp, for each row of `samples` that may hold one of its times.
  // Lanes test 32 windows at once, so sorted events pass over the many that they miss.
  template <class Visit>
  EV_DEVICE void for_each(Range samples, const int64_t (&times)[kPerLane], Visit visit) const {
    Extent extent{~uint64_t{0}, ~uint64_t{0}};
    if (request.windows > 1) {
      extent = {};
#pragma unroll
      for (int64_t t : times) extent.merge(Extent::of(t));
      extent = fold_lanes(extent, Merged<Extent>{});
    }
    for (int64_t sample = samples.begin; sample < samples.end; ++sample) {
      const Range own = Range{0, request.windows}.shifted(sample * request.windows).within(range);
      for (int64_t first = own.begin; first < own.end; first += kWarp) {
        const Window window = window_of(lesser(first + lane(), own.end - 1), sample);
        const bool overlaps = window.start <= extent.latest() && window.last >= extent.earliest();
        for_each_lane_where(first + lane() < own.end && overlaps,
                            [&](int hit) { visit(at(first + hit, sample)); });
      }
    }
  }
};

// Stored order within a window, for bins by count. Each row has a number for every span, and one
// more: how many of the window's events come before that span.
struct Ranks {
  int32_t* data;
  int64_t spans;

  EV_HD int64_t per_row() const { return spans + 1; }
  EV_DEVICE int32_t& before(const Row& row, int64_t span) const {
    return data[row.index * per_row() + span];
  }
  EV_DEVICE int32_t& total(const Row& row) const { return before(row, spans); }
};

// Fills `extents`, which must be zero.
void find_extents(const Request& request, Extent* extents, const Queue& queue);

// Fills `ranks`, which must be zero.
void find_ranks(const Rows& rows, const Ranks& ranks, const Queue& queue);

}  // namespace ev::gpu
