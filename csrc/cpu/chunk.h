// Events a few hundred at a time, in the one form that the encoding loops read.
#pragma once

#include "arithmetic/event.h"
#include "common/views.h"

namespace ev::cpu {

// Small enough that a chunk and what is computed from it stay in the first-level cache.
constexpr int kChunk = 512;

struct Chunk {
  int count;
  const uint16_t* x;
  const uint16_t* y;
  const int8_t* p;
  const int64_t* t;
  const double* share;  // null where every event falls on one pixel
  const int32_t* bins;  // null where every event is in `bin`; kNoBin outside the window
  int32_t bin;
};

constexpr int32_t kNoBin = -(1 << 30);

// Each of these takes at most kChunk elements, and returns the column itself if it has the form
// already, else `buffer` with a converted copy.
const uint16_t* read_pixels(const Column& coordinates, uint16_t* buffer);
const int8_t* read_polarities(const Column& polarities, int8_t* buffer);
const int64_t* read_times(const Column& times, int64_t* buffer);

// Float coordinates as the four pixels around each event.
class Corners {
 public:
  // Returns how many corners carry weight: 1 if every coordinate is whole, else 4.
  int read(const Column& x, const Column& y);

  // Points the chunk's coordinates and shares at one corner.
  void select(int corner, Chunk& chunk);

 private:
  struct Axis {
    alignas(64) uint16_t pixel[2][kChunk];
    alignas(64) double fraction[kChunk];

    bool read_is_fractional(const Column& coordinates);
  };

  Axis x_, y_;
  alignas(64) double share_[kChunk];
  bool fractional_;
};

}  // namespace ev::cpu
