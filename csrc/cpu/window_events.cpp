#include "cpu/window_events.h"

#include "cpu/simd.h"

namespace ev::cpu {

WindowEvents::WindowEvents(const EventColumns& columns, const TimeIndex& index,
                           const Window& window, const Shape& shape)
    : columns_(columns),
      index_(index),
      window_(window),
      shape_(shape),
      division_(window.span, shape.intervals()),
      bilinear_(shape.bilinear && (is_floating(columns.x.type) || is_floating(columns.y.type))) {
  const Range candidates = index.candidates(window);
  blocks_.reserve(candidates.size());
  int64_t ranks = 0;
  for (int64_t number = candidates.begin; number < candidates.end; ++number) {
    const Extremes times = index.bounds(number);
    if (!overlaps(times)) continue;
    const Range events = index.events_of({number, number + 1});
    blocks_.push_back({number, shape.by_count ? Range{} : reach(times), ranks});
    count_ += events.size();
    if (shape.by_count) ranks += holds(times) ? events.size() : count_inside(events);
  }
  if (!shape.by_count) return;
  division_ = Division(greater<int64_t>(ranks, 1), shape.intervals());
  for (auto block = blocks_.rbegin(); block != blocks_.rend(); ranks = block++->first_rank) {
    block->bins = reach(block->first_rank, greater(ranks - 1, block->first_rank));
  }
}

bool WindowEvents::overlaps(Extremes times) const {
  return times.latest >= window_.start && times.earliest <= window_.last;
}

bool WindowEvents::holds(Extremes times) const {
  return window_.contains(times.earliest) && window_.contains(times.latest);
}

Range WindowEvents::reach(uint64_t first, uint64_t last) const {
  return {division_.part_of(first), lesser(division_.part_of(last) + shape_.taps, shape_.bins)};
}

Range WindowEvents::reach(Extremes times) const {
  return reach(window_.offset(greater(times.earliest, window_.start)),
               window_.offset(lesser(times.latest, window_.last)));
}

int64_t WindowEvents::count_inside(Range events) const {
  ColumnReader<int64_t> times(columns_.t);
  int64_t inside = 0;
  for (int64_t begin = events.begin; begin < events.end; begin += kChunk) {
    const int count = static_cast<int>(lesser<int64_t>(kChunk, events.end - begin));
    inside += vectorised([t = times.read(begin, count), count, window = window_](auto) {
      int64_t found = 0;
      for (int i = 0; i < count; ++i) found += window.contains(t[i]);
      return found;
    });
  }
  return inside;
}

WindowEvents::Reader::Reader(const WindowEvents& events, Range bins)
    : events_(events),
      bins_(bins),
      x_(events.columns_.x),
      y_(events.columns_.y),
      t_(events.columns_.t),
      p_(events.columns_.p) {}

int WindowEvents::Reader::load(Range range) {
  const int count = chunk_.count = static_cast<int>(range.size());
  chunk_.t = t_.read(range.begin, count);
  const Extremes times = extremes_of(chunk_.t, count);
  found_.include(times);
  if (!assign_bins(times)) return 0;
  const EventColumns& columns = events_.columns_;
  chunk_.ahead = Prefetch(columns, range.begin);
  chunk_.p = p_.read(range.begin, count);
  if (events_.bilinear_) {
    return corners_.read(columns.x.slice(range.begin, range.end),
                         columns.y.slice(range.begin, range.end), events_.shape_.as_dsec);
  }
  chunk_.x = x_.read(range.begin, count);
  chunk_.y = y_.read(range.begin, count);
  return 1;
}

bool WindowEvents::Reader::assign_bins(Extremes times) {
  chunk_.bins = nullptr;
  if (same_bin_.contains(times)) return wants({chunk_.bin, chunk_.bin + events_.shape_.taps});
  if (!events_.overlaps(times)) return false;
  if (events_.shape_.by_count) return assign_by_rank(times);
  const Range bins = events_.reach(times);
  if (events_.holds(times) && bins.size() <= events_.shape_.taps) {
    const Window& window = events_.window_;
    const Division& division = events_.division_;
    const int32_t bin = chunk_.bin = static_cast<int32_t>(bins.begin);
    same_bin_ = {
        bin == 0 ? window.start : window.time_at(division.edge(bin)),
        bin + 1 >= division.parts ? window.last : window.time_at(division.edge(bin + 1) - 1)};
  } else if (wants(bins)) {
    assign_by_time();
  }
  return wants(bins);
}

void WindowEvents::Reader::assign_by_time() {
  chunk_.bins = chunk_bins_;
  const auto assign = [this](auto part_of) {
    const Window window = events_.window_;
    const Division division = events_.division_;
    const int64_t* __restrict t = chunk_.t;
    int32_t* __restrict bins = chunk_bins_;
    for (int i = 0, count = chunk_.count; i < count; ++i) {
      const int32_t bin = part_of(division, window.offset(t[i]));
      bins[i] = window.contains(t[i]) ? bin : kNoBin;
    }
  };
  if (!events_.division_.is_small()) {
    return assign([](const Division& division, uint64_t at) { return division.part_of(at); });
  }
  vectorised([&](auto) {
    assign([](const Division& division, uint64_t at) { return division.estimate(at); });
  });
}

bool WindowEvents::Reader::assign_by_rank(Extremes times) {
  const Division& division = events_.division_;
  chunk_.bin = division.part_of(rank_);
  if (events_.holds(times) && division.part_of(rank_ + chunk_.count - 1) == chunk_.bin) {
    rank_ += chunk_.count;
    return wants({chunk_.bin, chunk_.bin + 1});
  }
  chunk_.bins = chunk_bins_;
  for (int i = 0; i < chunk_.count; ++i) {
    chunk_bins_[i] = events_.window_.contains(chunk_.t[i]) ? division.part_of(rank_++) : kNoBin;
  }
  return true;
}

}  // namespace ev::cpu
