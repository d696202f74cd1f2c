#include "cpu/time_index.h"

#include <algorithm>

#include "cpu/chunk.h"
#include "cpu/columns.h"
#include "cpu/threads.h"

namespace ev::cpu {
namespace {

// Blocks grow with the stream, so that the index does not.
constexpr int64_t kMostBlocks = 4096;

TimeIndex::Block extremes(const Column& times) {
  return with_elements(times, [count = times.length](auto get) {
    int64_t earliest = INT64_MAX, latest = INT64_MIN;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) {
      const auto t = static_cast<int64_t>(get(i));
      earliest = lesser(earliest, t);
      latest = greater(latest, t);
    }
    return TimeIndex::Block{earliest, latest, latest, earliest};
  });
}

}  // namespace

TimeIndex::TimeIndex(const Column& times, int threads)
    : length_(times.length),
      block_length_(greater<int64_t>(ceil_div(length_, kChunk * kMostBlocks), 1) * kChunk),
      blocks_(ceil_div(length_, block_length_)) {
  const int64_t count = blocks_.size();
  parallel_shares(count, threads_for(length_ * 0.2, threads), [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const Range events = events_of({index, index + 1});
      blocks_[index] = extremes(times.slice(events.begin, events.end));
    }
  });
  for (int64_t index = 1; index < count; ++index) {
    Block& forward = blocks_[index];
    forward.latest_so_far = greater(forward.latest, blocks_[index - 1].latest_so_far);
    Block& backward = blocks_[count - 1 - index];
    backward.earliest_to_come = lesser(backward.earliest, blocks_[count - index].earliest_to_come);
  }
}

Window TimeIndex::inferred_window(bool closed) const {
  if (blocks_.empty()) return Window::half_open(0, 0);
  return Window::around(blocks_.front().earliest_to_come, blocks_.back().latest_so_far, closed);
}

Range TimeIndex::candidates(const Window& window) const {
  if (window.last < window.start) return {0, 0};
  const auto begin = std::partition_point(blocks_.begin(), blocks_.end(), [&](const Block& block) {
    return block.latest_so_far < window.start;
  });
  const auto end = std::partition_point(
      begin, blocks_.end(), [&](const Block& block) { return block.earliest_to_come <= window.last; });
  return {begin - blocks_.begin(), end - blocks_.begin()};
}

}  // namespace ev::cpu
