// Loops over columns of any element type and stride.
#pragma once

#include "common/views.h"
#include "cpu/simd.h"

namespace ev::cpu {

template <class T, int64_t kStride, class Loop>
auto with_stride(const Column& column, Loop& loop) {
  return vectorised([&](auto) {
    return loop([data = column.data](int64_t index) {
      return widen(load_unaligned<T>(data + index * kStride));
    });
  });
}

// Calls loop(get), where get(i) is element i as a number. Contiguous columns get vector code, and
// if asked, so do those of an (N, 4) array of floats.
template <bool kRowsOfFour = false, class Loop>
auto with_elements(const Column& column, Loop loop) {
  return visit_dtype(column.type, [&](auto zero) {
    using T = decltype(zero);
    if constexpr (kRowsOfFour && std::is_floating_point_v<T>) {
      if (column.stride == 4 * sizeof(T)) return with_stride<T, 4 * sizeof(T)>(column, loop);
    }
    if (column.stride != sizeof(T)) {
      return loop([column](int64_t index) { return column.get<T>(index); });
    }
    return with_stride<T, sizeof(T)>(column, loop);
  });
}

// Writes `count` numbers in the output's element type.
template <class From>
void store(const From* values, int64_t count, Output out) {
  visit_dtype(out.type, [&](auto zero) {
    using To = decltype(zero);
    vectorised([=](auto) {
      const From* __restrict from = values;
      To* __restrict to = reinterpret_cast<To*>(out.data);
      for (int64_t i = 0, n = count; i < n; ++i) to[i] = narrow<To>(from[i]);
    });
  });
}

}  // namespace ev::cpu
