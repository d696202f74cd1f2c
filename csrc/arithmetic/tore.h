// TORE volumes (Baldwin et al., 2022): the logarithms of the few newest ages at each pixel.
//
// Its cells are lists, so it has loops of its own and takes only its shape from Layout.
#pragma once

#include "arithmetic/elementary.h"
#include "arithmetic/representation.h"

namespace ev {

struct Tore : Layout {
  static constexpr int32_t kMostDepth = 16, kYoungest = 150, kOldest = 5'000'000;

  // The part of a window that is recent enough to matter. A cell holds its largest keys, or 0.
  struct Recent {
    int64_t first, last;

    EV_HD explicit Recent(const Window& window)
        : first(window.span > kOldest ? window.last - kOldest + 1 : window.start),
          last(window.last) {}

    EV_HD uint32_t key(int64_t t) const {
      return static_cast<uint32_t>(t) - static_cast<uint32_t>(first) + 1;
    }

    template <class Real>
    EV_HD Real value(uint32_t held) const {
      const auto age = static_cast<int32_t>(key(last) - held) + 1;
      const int32_t bounded = held == 0 ? kOldest : clamp(age, kYoungest, kOldest);
      return log_positive(static_cast<Real>(bounded + 1) / (kYoungest + 1));
    }
  };
};

}  // namespace ev
