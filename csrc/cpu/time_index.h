// The earliest and latest time in each block of a stream.
//
// It is rebuilt on every call, so it always reflects the column. It lets sorted input skip most
// blocks and most time arithmetic, without any loop relying on the order.
#pragma once

#include <vector>

#include "arithmetic/timeline.h"
#include "common/views.h"

namespace ev::cpu {

struct Range {
  int64_t begin, end;

  int64_t size() const { return end - begin; }
};

class TimeIndex {
 public:
  struct Block {
    int64_t earliest, latest;
    int64_t latest_so_far, earliest_to_come;  // both rise along the stream, sorted or not
  };

  TimeIndex(const Column& times, int threads);

  Window inferred_window(bool closed) const;

  // No event inside the window lies outside these blocks.
  Range candidates(const Window& window) const;

  const Block& block(int64_t index) const { return blocks_[index]; }

  Range events_of(Range blocks) const {
    return {lesser(blocks.begin * block_length_, length_),
            lesser(blocks.end * block_length_, length_)};
  }

 private:
  int64_t length_, block_length_;
  std::vector<Block> blocks_;
};

}  // namespace ev::cpu
