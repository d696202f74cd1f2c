// Loops over columns of any element type and stride.
#pragma once

#include "common/views.h"
#include "cpu/simd.h"

namespace ev::cpu {

// Calls loop(get), where get(i) is element i as a number. Contiguous columns get vector code.
template <class Loop>
auto with_elements(const Column& column, Loop loop) {
  return visit_dtype(column.type, [&](auto zero) {
    using T = decltype(zero);
    if (column.stride != sizeof(T)) {
      return loop([column](int64_t index) { return column.get<T>(index); });
    }
    return vectorised([&](auto) {
      return loop([data = column.data](int64_t index) {
        return widen(load_unaligned<T>(data + index * sizeof(T)));
      });
    });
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
