// What the decoders of recordings read and write.
#pragma once

#include <span>

#include "common/portable.h"

namespace ev::cpu {

using Bytes = std::span<const char>;

struct DecodedColumns {
  uint16_t* __restrict x;
  uint16_t* __restrict y;
  uint64_t* __restrict t;
  uint8_t* __restrict p;

  DecodedColumns from(int64_t first) const { return {x + first, y + first, t + first, p + first}; }

  void set(int64_t index, uint16_t column, uint16_t row, uint64_t time, uint8_t polarity) const {
    x[index] = column;
    y[index] = row;
    t[index] = time;
    p[index] = polarity;
  }
};

}  // namespace ev::cpu
