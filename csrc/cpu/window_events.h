// The events of one window, as blocks whose bins are known.
#pragma once

#include <vector>

#include "arithmetic/representation.h"
#include "cpu/chunk.h"
#include "cpu/time_index.h"

namespace ev::cpu {

class WindowEvents {
 public:
  struct Block {
    Range events;
    Range bins;          // that its events inside the window may add to
    bool in_one_bin;     // all its events are inside the window, in bin `bins.begin`
    int64_t first_rank;  // events of the window before it; set only for bins by count
  };

  WindowEvents(const EventColumns& columns, const TimeIndex& index, const Window& window,
               const Shape& shape);

  const Window& window() const { return window_; }
  const std::vector<Block>& blocks() const { return blocks_; }

  // At least the number of events inside the window.
  int64_t count() const { return count_; }

  // Calls visit(chunk) on the block's events in stored order; once a corner if they are bilinear.
  template <class Visit>
  void for_each_chunk(const Block& block, Visit visit) const {
    Buffers buffers;
    int64_t rank = block.first_rank;
    for (int64_t begin = block.events.begin; begin < block.events.end; begin += kChunk) {
      const EventColumns part = columns_.slice(begin, lesser(begin + kChunk, block.events.end));
      Chunk chunk;
      const int corners = read(block, part, rank, buffers, chunk);
      for (int corner = 0; corner < corners; ++corner) {
        if (bilinear_) buffers.corners.select(corner, chunk);
        visit(chunk);
      }
    }
  }

 private:
  struct Buffers {
    alignas(64) int64_t t[kChunk];
    alignas(64) int32_t bins[kChunk];
    alignas(64) uint16_t x[kChunk], y[kChunk];
    alignas(64) int8_t p[kChunk];
    Corners corners;
  };

  // Returns the number of corners to visit: 0 if no event is inside the window.
  int read(const Block& block, const EventColumns& part, int64_t& rank, Buffers& buffers,
           Chunk& chunk) const;
  int64_t count_inside(Range events) const;
  int assign_by_time(const int64_t* t, int count, int32_t* bins) const;
  int assign_by_rank(const int64_t* t, int count, int64_t first_rank, int32_t* bins) const;

  EventColumns columns_;
  Window window_;
  Shape shape_;
  Division division_;
  bool bilinear_;
  std::vector<Block> blocks_;
  int64_t count_ = 0;
};

}  // namespace ev::cpu
