// Events a few hundred at a time, in the one form that the encoding loops read.
#pragma once

#include "arithmetic/event.h"
#include "common/views.h"

namespace ev::cpu {

// Small enough that a chunk and what is computed from it stay in the first-level cache.
constexpr int kChunk = 512;

// Fetches later events while this chunk's are added, when memory would otherwise sit idle.
class Prefetch {
 public:
  static constexpr int kGroup = 32;

  Prefetch() = default;
  Prefetch(const EventColumns& columns, int64_t begin)
      : x_(columns.x, begin), y_(columns.y, begin), t_(columns.t, begin), p_(columns.p, begin) {}

  // One cache line of each column for every kGroup events, and four of times.
  // Forced inline, since GCC deletes a call that only prefetches.
  __attribute__((always_inline)) void group(int64_t first) const {
    x_.fetch(first);
    y_.fetch(first);
    p_.fetch(first);
    for (int event = 0; event < kGroup; event += 8) t_.fetch(first + event);
  }

 private:
  // Integers, since the addresses may lie past the end.
  struct Stream {
    intptr_t address = 0, stride = 0;

    Stream() = default;
    Stream(const Column& column, int64_t begin)
        : address(reinterpret_cast<intptr_t>(column.data) + (begin + 2 * kChunk) * column.stride),
          stride(column.stride) {}

    __attribute__((always_inline)) void fetch(int64_t event) const {
      __builtin_prefetch(reinterpret_cast<void*>(address + event * stride));
    }
  };

  Stream x_, y_, t_, p_;
};

struct Chunk {
  int count;
  const uint16_t* x;
  const uint16_t* y;
  const int8_t* p;
  const int64_t* t;
  const double* share;  // null where every event falls on one pixel
  const int32_t* bins;  // null where every event is in `bin`; kNoBin outside the window
  int32_t bin;
  Prefetch ahead;
};

constexpr int32_t kNoBin = -(1 << 30);

void convert(const Column& coordinates, uint16_t* pixels);
void convert(const Column& coordinates, double* positions);
void convert(const Column& polarities, int8_t* on);
void convert(const Column& times, int64_t* microseconds);

// Where a pixel's cell lies: at x + y * row, and an ON event's one plane further.
struct CellSteps {
  int32_t row, plane;
};

// -1 outside the sensor. `p` may be null where there is one plane.
void find_cells(const uint16_t* x, const uint16_t* y, const int8_t* p, int count, Sensor sensor,
                CellSteps steps, int32_t* cells);

// Reads up to kChunk elements: in place if they are of T's kind and width, else through a buffer.
template <class T>
class ColumnReader {
 public:
  explicit ColumnReader(const Column& column)
      : column_(column),
        in_place_(column.stride == sizeof(T) && size_of(column.type) == sizeof(T) &&
                  is_floating(column.type) == std::is_floating_point_v<T> &&
                  reinterpret_cast<uintptr_t>(column.data) % sizeof(T) == 0) {}

  const T* read(int64_t begin, int count) {
    if (in_place_) return reinterpret_cast<const T*>(column_.data) + begin;
    convert(column_.slice(begin, begin + count), buffer_);
    return buffer_;
  }

 private:
  const Column column_;
  const bool in_place_;
  alignas(64) T buffer_[kChunk];
};

// Float coordinates as the four pixels around each event.
class Corners {
 public:
  // Returns how many corners carry weight: 1 if every coordinate is whole, else 4.
  int read(const Column& x, const Column& y, bool truncates);

  // Points the chunk's coordinates and shares at one corner.
  void select(int corner, Chunk& chunk);

 private:
  struct Axis {
    alignas(64) uint16_t pixel[2][kChunk];
    alignas(64) double fraction[kChunk];

    bool read_is_fractional(const Column& coordinates, bool truncates);
  };

  Axis x_, y_;
  alignas(64) double share_[kChunk];
  bool fractional_;
};

}  // namespace ev::cpu
