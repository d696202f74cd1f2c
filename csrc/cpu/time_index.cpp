#include "cpu/time_index.h"

#include <algorithm>

#include "cpu/chunk.h"
#include "cpu/columns.h"
#include "cpu/threads.h"

namespace ev::cpu {
namespace {

// Blocks grow with the stream, so that the index does not.
constexpr int64_t kShortestBlock = 2 * kChunk;
constexpr int64_t kMostBlocks = 1024;
constexpr double kScanNanoseconds = 0.2;

template <class Get>
Extremes extremes(Get get, int64_t count) {
  int64_t earliest = INT64_MAX, latest = INT64_MIN;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    const auto t = static_cast<int64_t>(get(i));
    earliest = lesser(earliest, t);
    latest = greater(latest, t);
  }
  return {earliest, latest};
}

}  // namespace

Extremes extremes_of(const int64_t* times, int count) {
  return vectorised([=](auto) { return extremes([times](int64_t i) { return times[i]; }, count); });
}

TimeIndex::TimeIndex(const Column& times, bool may_guess, int threads)
    : times_(times),
      block_length_(greater(ceil_div(times.length, kChunk * kMostBlocks) * kChunk, kShortestBlock)),
      blocks_(ceil_div(times.length, block_length_)) {
  const int64_t count = blocks_.size();
  guessed_ = may_guess && count > 4 && guess();
  if (!guessed_) {
    threads = threads_for(times.length * kScanNanoseconds, threads);
    parallel_shares(count, threads, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index)
        blocks_[index].bounds = scan({index, index + 1});
    });
  }
  Extremes forwards, backwards;
  for (int64_t index = 0; index < count; ++index) {
    forwards.include(blocks_[index].bounds);
    blocks_[index].latest_so_far = forwards.latest;
    backwards.include(blocks_[count - 1 - index].bounds);
    blocks_[count - 1 - index].earliest_to_come = backwards.earliest;
  }
}

// Each block gets its neighbours' times as slack, since live cameras step back a little. The two
// ends are read, because an inferred window must be exact.
bool TimeIndex::guess() {
  const int64_t count = blocks_.size();
  std::vector<int64_t> firsts(count);
  with_elements({times_.data, count, times_.stride * block_length_, times_.type}, [&](auto get) {
    for (int64_t index = 0; index < count; ++index)
      firsts[index] = static_cast<int64_t>(get(index));
  });
  if (!std::is_sorted(firsts.begin(), firsts.end())) return false;
  const int64_t earliest = scan({0, 1}).earliest, latest = scan({count - 2, count}).latest;
  for (int64_t index = 0; index < count; ++index) {
    blocks_[index].bounds = {index < 2 ? earliest : firsts[index - 1],
                             index + 2 >= count ? latest : firsts[index + 2]};
  }
  return true;
}

Extremes TimeIndex::scan(Range blocks) const {
  const Range events = events_of(blocks);
  return with_elements(times_.slice(events.begin, events.end),
                       [count = events.size()](auto get) { return extremes(get, count); });
}

void TimeIndex::report(int64_t block, Extremes found) const {
  if (!guessed_) return;
  if (!bounds(block).contains(found)) refuted_.store(true, std::memory_order_relaxed);
  blocks_[block].confirmed.store(true, std::memory_order_relaxed);
}

bool TimeIndex::confirm(int threads) const {
  if (!guessed_) return true;
  std::vector<int64_t> unread;
  for (size_t index = 0; index < blocks_.size(); ++index) {
    if (!blocks_[index].confirmed.load(std::memory_order_relaxed)) unread.push_back(index);
  }
  threads = threads_for(unread.size() * block_length_ * kScanNanoseconds, threads);
  parallel_shares(unread.size(), threads, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end && !is_refuted(); ++i) {
      report(unread[i], scan({unread[i], unread[i] + 1}));
    }
  });
  return !is_refuted();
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
  const auto end = std::partition_point(begin, blocks_.end(), [&](const Block& block) {
    return block.earliest_to_come <= window.last;
  });
  return {begin - blocks_.begin(), end - blocks_.begin()};
}

}  // namespace ev::cpu
