// The newest event's position in the window, per time bin, pixel and polarity.
#pragma once

#include "arithmetic/newest.h"

namespace ev {

struct BinnedTimeSurface : Layout {
  struct Position {
    Window window;

    EV_HD Position(const BinnedTimeSurface&, const Window& window) : window(window) {}

    EV_HD static float measure(int32_t offset) { return offset; }
    EV_HD float shape(float elapsed) const { return elapsed / static_cast<int32_t>(window.span); }
    EV_HD double long_value(int64_t t) const { return window.elapsed(t) / to_double(window.span); }
  };

  using Single = Newest<Position>::PerCell;
  using Double = Newest<Position>::Double;

  template <class Real>
  using OrderFree = Newest<Position>::OrderFree<Real>;

  template <class T>
  using Direct = Where<std::is_same_v<T, float>, Newest<Position>::PerEvent>;
};

}  // namespace ev
