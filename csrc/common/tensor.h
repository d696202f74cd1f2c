// A borrowed (N, C, H, W) array of floats, with any strides.
#pragma once

#include "common/dtype.h"

namespace ev {

// What sums of a stored type are accumulated in.
template <class T>
using Accumulator = std::conditional_t<std::is_same_v<T, double>, double, float>;

EV_CALLS_EITHER_SIDE
template <class Visit>
EV_HD auto visit_floating(DType type, Visit&& visit) {
  // clang-format off
  switch (type) {
    case DType::kHalf: return visit(Half{});
    case DType::kBFloat16: return visit(BFloat16{});
    case DType::kFloat: return visit(float{});
    default: return visit(double{});
  }
  // clang-format on
}

struct Tensor {
  char* data;
  DType type;
  int64_t samples, channels, height, width;
  int64_t sample_step, channel_step, row_step, column_step;  // in elements

  EV_HD int64_t pixels() const { return height * width; }
  EV_HD int64_t elements() const { return samples * channels * pixels(); }

  EV_HD bool contains(int64_t y, int64_t x) const {
    return y >= 0 && y < height && x >= 0 && x < width;
  }

  EV_HD bool has_even_pixels() const { return height == 1 || row_step == width * column_step; }

  // For evenly spaced pixels.
  EV_HD Tensor as_one_row() const {
    return {data, type, samples, channels, 1, pixels(), sample_step, channel_step, 0, column_step};
  }

  template <class T>
  EV_HD T& at(int64_t n, int64_t c, int64_t y, int64_t x) const {
    return reinterpret_cast<T*>(
        data)[n * sample_step + c * channel_step + y * row_step + x * column_step];
  }

  // For an array that holds either T or its Accumulator.
  template <class T>
  EV_HD Accumulator<T> get_either(int64_t n, int64_t c, int64_t y, int64_t x) const {
    if (sizeof(T) == 2 && type == DType::kFloat) return at<float>(n, c, y, x);
    return widen(at<T>(n, c, y, x));
  }

  template <class T>
  EV_HD void set_either(int64_t n, int64_t c, int64_t y, int64_t x, Accumulator<T> value) const {
    if (sizeof(T) == 2 && type == DType::kFloat) {
      at<Accumulator<T>>(n, c, y, x) = value;
    } else {
      at<T>(n, c, y, x) = narrow<T>(value);
    }
  }

  // For small arrays, where choosing the type per element costs less than compiling for each.
  template <class Real>
  EV_HD Real get(int64_t n, int64_t c, int64_t y, int64_t x) const {
    return visit_floating(
        type, [&](auto zero) { return static_cast<Real>(widen(at<decltype(zero)>(n, c, y, x))); });
  }

  template <class Real>
  EV_HD void set(int64_t n, int64_t c, int64_t y, int64_t x, Real value) const {
    visit_floating(
        type, [&](auto zero) { at<decltype(zero)>(n, c, y, x) = narrow<decltype(zero)>(value); });
  }
};

}  // namespace ev
