// Bounds on the times in each block of a stream, so that a window or bin visits few blocks.
//
// Reading every time first would cost a second trip to memory. So where a sample of the times
// rises, the bounds are only a guess, which the pass over the events confirms as it goes; if it
// does not, the caller starts again with exact bounds. Nothing is kept between calls.
#pragma once

#include <atomic>
#include <vector>

#include "arithmetic/timeline.h"
#include "common/range.h"
#include "common/views.h"

namespace ev::cpu {

// Both ends included.
struct Extremes {
  int64_t earliest = INT64_MAX, latest = INT64_MIN;

  void include(Extremes other) {
    earliest = lesser(earliest, other.earliest);
    latest = greater(latest, other.latest);
  }

  bool contains(Extremes other) const {
    return other.earliest >= earliest && other.latest <= latest;
  }
};

Extremes extremes_of(const int64_t* times, int count);

class TimeIndex {
 public:
  TimeIndex(const Column& times, bool may_guess, int threads);

  Window inferred_window(bool closed) const;

  // No event inside the window lies outside these blocks.
  Range candidates(const Window& window) const;

  Extremes bounds(int64_t block) const { return blocks_[block].bounds; }

  Range events_of(Range blocks) const {
    return {lesser(blocks.begin * block_length_, times_.length),
            lesser(blocks.end * block_length_, times_.length)};
  }

  // Tells the index what a whole block really holds. Any thread may call it.
  void report(int64_t block, Extremes found) const;

  bool is_refuted() const { return refuted_.load(std::memory_order_relaxed); }

  // Reads the blocks that nobody reported, and says whether every bound held.
  bool confirm(int threads) const;

 private:
  struct Block {
    Extremes bounds;
    int64_t latest_so_far, earliest_to_come;  // both rise along the stream, sorted or not
    mutable std::atomic<bool> confirmed;
  };

  bool guess();
  Extremes scan(Range blocks) const;

  Column times_;
  int64_t block_length_;
  std::vector<Block> blocks_;
  bool guessed_ = false;
  mutable std::atomic<bool> refuted_{false};
};

}  // namespace ev::cpu
