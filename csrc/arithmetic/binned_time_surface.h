// The newest event's position in the window, per time bin, pixel and polarity.
#pragma once

#include "arithmetic/representation.h"

namespace ev {

struct BinnedTimeSurface : Layout {
  template <class Real>
  struct Newest : KeepingLargest<Real> {
    Window window;
    double inverse_span;

    EV_HD Newest(const BinnedTimeSurface&, const Window& window)
        : window(window), inverse_span(1 / to_double(window.span)) {}

    EV_HD Real value(const Event& event, int) const {
      return static_cast<Real>(window.elapsed(event.t) * inverse_span);
    }
  };

  using Single = Newest<float>;
  using Double = Newest<double>;

  template <class T>
  using Direct = Where<std::is_floating_point_v<T>, Newest<T>>;
};

}  // namespace ev
