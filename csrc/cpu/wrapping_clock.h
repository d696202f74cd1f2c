// Widening the readings of a camera's counter, which wraps.
#pragma once

#include "common/portable.h"

namespace ev::cpu {

// Times are unsigned, so that no stream of wraps is undefined behaviour.
template <int kBits>
struct WrappingClock {
  static constexpr int64_t kPeriod = int64_t{1} << kBits;

  explicit WrappingClock(uint64_t now) : base(now & -kPeriod), last(now & (kPeriod - 1)) {}

  uint64_t now() const { return base + last; }

  uint64_t advance(uint32_t reading) {
    const int64_t step = int64_t{reading} - last;
    if (step < -kPeriod / 2) [[unlikely]] {
      base += kPeriod;
    } else if (step > kPeriod - kPeriod / 256 && base != 0) [[unlikely]] {
      base -= kPeriod;  // a leap of almost a whole period is a small step back over the wrap
    }
    last = reading;
    return now();
  }

  uint64_t base;
  int64_t last;
};

}  // namespace ev::cpu
