// Standardising the non-zero cells of a grid.
#pragma once

#include <cmath>

#include "common/portable.h"

namespace ev {

struct Moments {
  double count = 0, mean = 0;
  double scatter = 0;  // the sum of squared distances from the mean

  EV_HD void merge(const Moments& other) {
    if (other.count == 0) return;
    const double shift = other.mean - mean, share = other.count / (count + other.count);
    scatter += other.scatter + shift * shift * count * share;
    mean += shift * share;
    count += other.count;
  }
};

template <class Real>
struct Standardise {
  double mean, scale;

  // Cells that differ only by rounding have no deviation, and all become 0.
  EV_HD Standardise(const Moments& moments, bool of_sample) : mean(moments.mean) {
    const double deviation = sqrt(moments.scatter / greater(moments.count - of_sample, 1.0));
    const double rounding = fabs(mean) * (sizeof(Real) == 4 ? 0x1p-22 : 0x1p-46);
    scale = deviation > rounding ? 1 / deviation : 0;
  }

  EV_HD Real operator()(Real cell) const {
    return cell != 0 ? static_cast<Real>((cell - mean) * scale) : 0;
  }
};

}  // namespace ev
