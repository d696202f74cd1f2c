// One template vector against every pixel, and the two gradients.
//
// `features` has evenly spaced pixels, and either its pixels or its channels are adjacent. The
// other arrays are contiguous, of its Accumulator type: `per_channel` (N, C), `per_pixel` (N, H *
// W).
#pragma once

#include "common/tensor.h"

namespace ev {

struct FeatureProduct {
  Tensor features;
  char* per_channel;
  char* per_pixel;

  // Each sample is a matrix whose rows are contiguous.
  EV_HD bool rows_are_channels() const { return features.column_step == 1; }
  EV_HD int64_t rows() const { return rows_are_channels() ? features.channels : features.pixels(); }
  EV_HD int64_t columns() const {
    return rows_are_channels() ? features.pixels() : features.channels;
  }
  EV_HD int64_t row_step() const {
    return rows_are_channels() ? features.channel_step : features.column_step;
  }

  template <class T>
  EV_HD T* matrix(int64_t n) const {
    return reinterpret_cast<T*>(features.data) + n * features.sample_step;
  }

  template <class Real>
  EV_HD Real* per_row(int64_t n) const {
    return reinterpret_cast<Real*>(rows_are_channels() ? per_channel : per_pixel) + n * rows();
  }

  template <class Real>
  EV_HD Real* per_column(int64_t n) const {
    return reinterpret_cast<Real*>(rows_are_channels() ? per_pixel : per_channel) + n * columns();
  }
};

// per_pixel = sum over channels of features * per_channel; then its softmax, if asked for.
struct SumOverChannels : FeatureProduct {
  bool softmax;
};

// per_channel = sum over pixels of features * per_pixel.
struct SumOverPixels : FeatureProduct {};

// features = per_channel * per_pixel.
struct OuterProduct : FeatureProduct {};

}  // namespace ev
