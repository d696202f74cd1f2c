// The decayed age of the newest event at each pixel and polarity.
#pragma once

#include "arithmetic/elementary.h"
#include "arithmetic/newest.h"

namespace ev {

struct TimeSurface : Layout {
  static constexpr bool kClosedWindow = true;

  double tau = 1;
  bool linear = false;

  struct Decay {
    Window window;
    double rate;
    bool linear;

    EV_HD Decay(const TimeSurface& options, const Window& window)
        : window(window), rate(-1 / options.tau), linear(options.linear) {}

    template <class Real>
    EV_HD Real shape(Real age) const {
      const Real exponent = age * static_cast<Real>(rate);
      return linear ? greater<Real>(1 + exponent, 0) : exp_nonpositive(exponent);
    }

    EV_HD float measure(int32_t offset) const {
      return static_cast<int32_t>(window.short_offset(window.end) - offset);
    }

    EV_HD double long_value(int64_t t) const { return shape(window.age(t)); }
  };

  using Single = Newest<Decay>::PerCell;
  using Double = Newest<Decay>::Double;

  template <class Real>
  using OrderFree = Newest<Decay>::OrderFree<Real>;

  template <class T>
  using Direct = Where<std::is_same_v<T, float>, Newest<Decay>::PerEvent>;
};

}  // namespace ev
