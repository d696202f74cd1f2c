// Where the elements of a patch lie in its image, and their interpolation.
#pragma once

#include <cmath>

#include "common/tensor.h"

namespace ev {

constexpr int32_t kMaxPatchSize = 4096;

enum class Sampling : int32_t { kBilinear, kNearest, kTracker };

// One axis of one patch. Element i reads pixel(i), and with `fraction` of its weight the next one.
// Pixels rise with i, from `first` to at most `first` + size.
struct PatchAxis {
  int64_t first;
  double fraction = 0;
  Sampling sampling;
  float centre, half_size, length;

  EV_HD PatchAxis(Sampling sampling, double position, int32_t size, int64_t pixels)
      : sampling(sampling),
        // Far enough outside any image, and where NaN goes too.
        centre(static_cast<float>(position = clamp(position, -0x1p30, 0x1p30))),
        half_size(0.5f * (size - 1)),
        length(static_cast<float>(pixels)) {
    // An even patch is centred between two pixels.
    const double middle = position - (size % 2 ? 0 : 0.5);
    const double anchor = sampling == Sampling::kBilinear ? floor(middle) : rint(middle);
    if (sampling == Sampling::kBilinear) fraction = middle - anchor;
    first = sampling == Sampling::kTracker ? tracker_pixel(0)
                                           : static_cast<int64_t>(anchor) - (size - 1) / 2;
  }

  EV_HD int64_t pixel(int32_t element) const {
    return sampling == Sampling::kTracker ? tracker_pixel(element) : first + element;
  }

 private:
  // The published tracker's rule. The order of these float32 steps decides some pixels.
  EV_HD int64_t tracker_pixel(int32_t element) const {
    const float shifted = (centre + 0.5f) + (static_cast<float>(element) - half_size);
    const float normalised = (shifted - length / 2) / (length / 2);
    return static_cast<int64_t>(rintf((normalised + 1) * ((length - 1) / 2)));
  }
};

// The pixels around a point. V is a number, or a vector of them.
template <class V>
struct Square {
  V top_left, top_right, bottom_left, bottom_right;

  template <class Real>
  EV_HD static V mix(V from, V to, Real fraction) {
    return from * (1 - fraction) + to * fraction;
  }

  template <class Real>
  EV_HD V value(Real right, Real down) const {
    return mix(mix(top_left, top_right, right), mix(bottom_left, bottom_right, right), down);
  }

  template <class Real>
  EV_HD V slope_in_x(Real down) const {
    return mix(top_right - top_left, bottom_right - bottom_left, down);
  }

  template <class Real>
  EV_HD V slope_in_y(Real right) const {
    return mix(bottom_left - top_left, bottom_right - top_right, right);
  }
};

struct PatchJob {
  Tensor image;    // (1, C, H, W)
  Tensor centres;  // (1, 1, N, 2) of x and y
  Tensor patches;  // (N, C, size, size)
  Sampling sampling;

  EV_HD int32_t size() const { return static_cast<int32_t>(patches.width); }
  EV_HD PatchAxis columns(int64_t n) const {
    return {sampling, centres.get<double>(0, 0, n, 0), size(), image.width};
  }
  EV_HD PatchAxis rows(int64_t n) const {
    return {sampling, centres.get<double>(0, 0, n, 1), size(), image.height};
  }
};

// Writes `patches`.
struct ExtractPatches : PatchJob {};

// From the gradient in `patches`, writes `image`, which is contiguous and of the Accumulator type.
struct PatchImageGradient : PatchJob {};

// From the gradient in `patches`, writes that of the centres. For bilinear sampling.
struct PatchCentreGradient : PatchJob {
  Tensor out;
};

}  // namespace ev
