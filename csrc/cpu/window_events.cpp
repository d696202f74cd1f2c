#include "cpu/window_events.h"

#include "cpu/simd.h"

namespace ev::cpu {

WindowEvents::WindowEvents(const EventColumns& columns, const TimeIndex& index,
                           const Window& window, const Shape& shape)
    : columns_(columns),
      window_(window),
      shape_(shape),
      division_(window.span, shape.intervals()),
      bilinear_(shape.bilinear && (is_floating(columns.x.type) || is_floating(columns.y.type))) {
  const Range candidates = index.candidates(window);
  blocks_.reserve(candidates.size());
  int64_t ranks = 0;
  for (int64_t number = candidates.begin; number < candidates.end; ++number) {
    const TimeIndex::Block& times = index.block(number);
    if (times.latest < window.start || times.earliest > window.last) continue;
    const Range events = index.events_of({number, number + 1});
    const bool inside = window.contains(times.earliest) && window.contains(times.latest);
    // Until the second loop, `bins` holds the block's lowest and highest offset, or rank.
    Block block{events, {}, inside, ranks};
    if (shape.by_count) {
      ranks += inside ? events.size() : count_inside(events);
      if (ranks == block.first_rank) continue;
      block.bins = {block.first_rank, ranks - 1};
    } else {
      block.bins = {static_cast<int64_t>(window.offset(greater(times.earliest, window.start))),
                    static_cast<int64_t>(window.offset(lesser(times.latest, window.last)))};
    }
    blocks_.push_back(block);
    count_ += events.size();
  }
  if (shape.by_count) division_ = Division(greater<int64_t>(ranks, 1), shape.intervals());
  for (Block& block : blocks_) {
    const int32_t first = division_.part_of(block.bins.begin);
    const int32_t last = division_.part_of(block.bins.end);
    block.bins = {first, lesser(last + shape.taps, shape.bins)};
    block.in_one_bin &= first == last;
  }
}

int WindowEvents::read(const Block& block, const EventColumns& part, int64_t& rank,
                       Buffers& buffers, Chunk& chunk) const {
  chunk = {};
  chunk.count = static_cast<int>(part.length());
  chunk.bin = static_cast<int32_t>(block.bins.begin);
  if (shape_.uses_time || !block.in_one_bin) chunk.t = read_times(part.t, buffers.t);
  if (!block.in_one_bin) {
    const int inside = shape_.by_count ? assign_by_rank(chunk.t, chunk.count, rank, buffers.bins)
                                       : assign_by_time(chunk.t, chunk.count, buffers.bins);
    if (inside == 0) return 0;
    rank += inside;
    chunk.bins = buffers.bins;
  }
  chunk.p = read_polarities(part.p, buffers.p);
  if (bilinear_) return buffers.corners.read(part.x, part.y);
  chunk.x = read_pixels(part.x, buffers.x);
  chunk.y = read_pixels(part.y, buffers.y);
  return 1;
}

int64_t WindowEvents::count_inside(Range events) const {
  alignas(64) int64_t buffer[kChunk];
  int64_t inside = 0;
  for (int64_t begin = events.begin; begin < events.end; begin += kChunk) {
    const Column part = columns_.t.slice(begin, lesser(begin + kChunk, events.end));
    inside += vectorised([t = read_times(part, buffer), part, window = window_](auto) {
      int64_t count = 0;
      for (int64_t i = 0; i < part.length; ++i) count += window.contains(t[i]);
      return count;
    });
  }
  return inside;
}

int WindowEvents::assign_by_time(const int64_t* t, int count, int32_t* bins) const {
  const auto assign = [=, this](auto part_of) {
    const Window window = window_;
    const Division division = division_;
    int32_t* __restrict to = bins;
    int inside = 0;
    for (int i = 0, n = count; i < n; ++i) {
      const int32_t bin = part_of(division, window.offset(t[i]));
      to[i] = window.contains(t[i]) ? bin : kNoBin;
      inside += to[i] != kNoBin;
    }
    return inside;
  };
  if (!division_.is_small()) {
    return assign([](const Division& division, uint64_t at) { return division.part_of(at); });
  }
  return vectorised([&](auto) {
    return assign([](const Division& division, uint64_t at) { return division.estimate(at); });
  });
}

int WindowEvents::assign_by_rank(const int64_t* t, int count, int64_t first_rank,
                                 int32_t* bins) const {
  int inside = 0;
  for (int i = 0; i < count; ++i) {
    bins[i] = window_.contains(t[i]) ? division_.part_of(first_rank + inside++) : kNoBin;
  }
  return inside;
}

}  // namespace ev::cpu
