// The events of one window: which blocks hold them, and reading those a chunk at a time.
#pragma once

#include <vector>

#include "arithmetic/representation.h"
#include "cpu/chunk.h"
#include "cpu/time_index.h"

namespace ev::cpu {

class WindowEvents {
 public:
  struct Block {
    int64_t number;      // in the index
    Range bins;          // that its events inside the window may add to
    int64_t first_rank;  // events of the window before it; set only for bins by count
  };

  WindowEvents(const EventColumns& columns, const TimeIndex& index, const Window& window,
               const Shape& shape);

  const Window& window() const { return window_; }
  const std::vector<Block>& blocks() const { return blocks_; }

  // At least the number of events inside the window.
  int64_t count() const { return count_; }

  // At least how many additions to cells they make.
  int64_t deposits() const { return count_ * shape_.taps * (bilinear_ ? 4 : 1); }

  // One thread's pass over some of the blocks, for some of the bins.
  class Reader {
   public:
    Reader(const WindowEvents& events, Range bins);

    // Calls visit(chunk) on the block's events in stored order; once a corner if bilinear.
    template <class Visit>
    void read(const Block& block, Visit visit) {
      if (!wants(block.bins) || events_.index_.is_refuted()) return;
      const Range range = events_.index_.events_of({block.number, block.number + 1});
      rank_ = block.first_rank;
      found_ = {};
      for (int64_t begin = range.begin; begin < range.end; begin += kChunk) {
        const int corners = load({begin, lesser(begin + kChunk, range.end)});
        for (int corner = 0; corner < corners; ++corner) {
          if (events_.bilinear_) corners_.select(corner, chunk_);
          visit(chunk_);
        }
      }
      events_.index_.report(block.number, found_);
    }

   private:
    bool wants(Range bins) const { return bins.end > bins_.begin && bins.begin < bins_.end; }

    // Returns the number of corners to visit: 0 if no event adds to the wanted bins.
    int load(Range events);
    bool assign_bins(Extremes times);
    bool assign_by_rank(Extremes times);
    void assign_by_time();

    const WindowEvents& events_;
    const Range bins_;
    ColumnReader<uint16_t> x_, y_;
    ColumnReader<int64_t> t_;
    ColumnReader<int8_t> p_;
    Corners corners_;
    alignas(64) int32_t chunk_bins_[kChunk];
    Chunk chunk_{};
    Extremes same_bin_;  // the times of `chunk_.bin`, so that most chunks need no division
    Extremes found_;
    int64_t rank_ = 0;
  };

 private:
  int64_t count_inside(Range events) const;

  // The bins that events from one offset, or rank, to another add to.
  Range reach(uint64_t first, uint64_t last) const;
  Range reach(Extremes times) const;
  bool overlaps(Extremes times) const;
  bool holds(Extremes times) const;

  EventColumns columns_;
  const TimeIndex& index_;
  Window window_;
  Shape shape_;
  Division division_;
  bool bilinear_;
  std::vector<Block> blocks_;
  int64_t count_ = 0;
};

}  // namespace ev::cpu
