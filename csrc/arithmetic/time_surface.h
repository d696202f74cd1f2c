// The decayed age of the newest event at each pixel and polarity.
#pragma once

#include "arithmetic/exp.h"
#include "arithmetic/representation.h"

namespace ev {

struct TimeSurface : Layout {
  static constexpr bool kClosedWindow = true;

  double tau = 1;
  bool linear = false;

  // Decay falls with age, so the newest event is the one with the largest value.
  template <class Real>
  struct Decayed : KeepingLargest<Real> {
    Window window;
    double rate;
    bool linear;

    EV_HD Decayed(const TimeSurface& options, const Window& window)
        : window(window), rate(-1 / options.tau), linear(options.linear) {}

    EV_HD Real value(const Event& event, int) const {
      const Real exponent = static_cast<Real>(window.age(event.t) * rate);
      return linear ? greater<Real>(1 + exponent, 0) : exp_nonpositive(exponent);
    }
  };

  using Single = Decayed<float>;
  using Double = Decayed<double>;

  template <class T>
  using Direct = Where<std::is_floating_point_v<T>, Decayed<T>>;
};

}  // namespace ev
