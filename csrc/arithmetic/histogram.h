// Counts per time bin and polarity.
#pragma once

#include "arithmetic/representation.h"

namespace ev {

struct Histogram : Layout {
  static constexpr bool kUsesTime = false;
  static constexpr bool kWholeNumbers = true;

  int32_t cutoff = INT32_MAX;

  EV_HD bool is_capped() const { return cutoff < INT32_MAX; }

  // Counts in the output's own type, so it must stop at the cutoff as it goes.
  template <class T>
  struct Capped {
    using Cell = T;
    using Value = Tally;
    static constexpr int64_t kExactEvents = kCountsTo<T>;
    T cap;

    EV_HD Capped(const Histogram& options, const Window&) : cap(narrow<T>(options.cutoff)) {}
    EV_HD static Value value(const Event&, int) { return {}; }

    EV_HD void add(Cell& cell, Value) const {
      if constexpr (std::is_integral_v<T>) {
        cell += cell < cap;
      } else {
        cell = lesser<T>(cell + 1, cap);
      }
    }
  };

  struct Single : Summing<int32_t> {
    using Value = Tally;
    using Result = int32_t;
    int32_t cutoff;

    EV_HD Single(const Histogram& options, const Window&) : cutoff(options.cutoff) {}
    EV_HD static Value value(const Event&, int) { return {}; }
    EV_HD static void add(Cell& cell, Value) { ++cell; }
    EV_HD Result finish(Cell cell, int) const { return lesser(cell, cutoff); }
  };

  using Double = Single;

  template <class Real>
  using OrderFree = Single;

  template <class T>
  using Direct =
      Where<std::is_same_v<T, float> || std::is_same_v<T, uint8_t> || std::is_same_v<T, int16_t>,
            Capped<T>>;
};

}  // namespace ev
