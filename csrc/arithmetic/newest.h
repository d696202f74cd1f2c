// The variants of a representation that keeps one value, from the newest event, per cell.
#pragma once

#include "arithmetic/representation.h"

namespace ev {

// `Formula` is built from (Options, Window), and its value must not fall as time rises. That is
// long_value(t) as a double; in a short window it is shape(measure(offset)) as a float.
template <class Formula>
struct Newest {
  // With few events, each computes its value.
  struct PerEvent : KeepingLargest<float>, Formula {
    using Formula::Formula;

    EV_HD float value(const Event& event, int) const {
      return this->measure(static_cast<int32_t>(this->window.short_offset(event.t)));
    }

    EV_HD float refine(float measure) const { return this->shape(measure); }
  };

  // With many, cells keep the offset plus 1, and each computes its value at the end.
  struct PerCell : KeepingLargest<uint32_t>, Formula {
    using Formula::Formula;
    using Result = float;

    EV_HD uint32_t value(const Event& event, int) const {
      return this->window.short_offset(event.t) + 1;
    }

    EV_HD float finish(uint32_t cell, int) const {
      return cell == 0 ? 0 : this->shape(this->measure(static_cast<int32_t>(cell - 1)));
    }
  };

  struct Double : KeepingLargest<double>, Formula {
    using Formula::Formula;

    EV_HD double value(const Event& event, int) const { return this->long_value(event.t); }
  };

  template <class Real>
  using OrderFree = std::conditional_t<std::is_same_v<Real, float>, PerEvent, Double>;
};

}  // namespace ev
