// Sums of polarity per bin of time or of event count.
#pragma once

#include "arithmetic/representation.h"

namespace ev {

struct EventStack : Layout {
  static constexpr int kPlanes = 1;
  static constexpr bool kUsesTime = false;
  static constexpr bool kWholeNumbers = true;

  template <class T>
  struct Sum : Summing<T> {
    using Result = T;
    static constexpr int64_t kExactEvents = kCountsTo<T>;

    EV_HD Sum(const EventStack&, const Window&) {}
    EV_HD static T value(const Event& event, int) { return event.on ? 1 : -1; }
    EV_HD static T finish(T cell, int) { return cell; }
  };

  using Single = Sum<int32_t>;
  using Double = Single;

  template <class Real>
  using OrderFree = Single;

  // A narrow integer must saturate at the end, not on the way.
  template <class T>
  using Direct = Where<std::is_same_v<T, float>, Sum<float>>;
};

}  // namespace ev
