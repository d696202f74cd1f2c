// Explicit vectors, for loops whose sums the compiler may not reorder by itself.
#pragma once

#include <utility>

#include "common/dtype.h"

namespace ev::cpu {

template <class Real, int kLanes>
struct Lanes {
  typedef Real Vector __attribute__((vector_size(kLanes * sizeof(Real))));
  static constexpr int kCount = kLanes;

  template <class T>
  static Vector load(const T* from) {
    if constexpr (std::is_same_v<T, Real>) {
      return load_unaligned<Vector>(from);
    } else {
      Real lanes[kLanes];
#pragma GCC unroll 1
      for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = static_cast<Real>(widen(from[lane]));
      return load(lanes);
    }
  }

  template <class T>
  static void store(T* to, Vector vector) {
    if constexpr (std::is_same_v<T, Real>) {
      memcpy(to, &vector, sizeof(vector));
    } else {
      Real lanes[kLanes];
      store(lanes, vector);
#pragma GCC unroll 1
      for (int lane = 0; lane < kLanes; ++lane) to[lane] = narrow<T>(lanes[lane]);
    }
  }

  // Calls body(i) for vectors that cover [0, count), which is at least kLanes. The last may overlap
  // the one before.
  template <class Body>
  static void cover(int64_t count, Body body) {
    for (int64_t i = 0; i < count - kLanes; i += kLanes) body(i);
    body(count - kLanes);
  }

  static Real sum(Vector vector) {
    Real total = 0;
    for (int lane = 0; lane < kLanes; ++lane) total += vector[lane];
    return total;
  }

  // Interleaving the two halves log2(kLanes) times transposes a square.
  static void transpose(Vector (&rows)[kLanes]) {
#pragma GCC unroll 4
    for (int round = 1; round < kLanes; round *= 2) {
      Vector mixed[kLanes];
#pragma GCC unroll 8
      for (int i = 0; i < kLanes / 2; ++i) {
        mixed[2 * i] = zip<0>(rows[i], rows[i + kLanes / 2]);
        mixed[2 * i + 1] = zip<1>(rows[i], rows[i + kLanes / 2]);
      }
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) rows[i] = mixed[i];
    }
  }

  // Lane i is the sum of rows[i], which are used up.
  static Vector sums(Vector (&rows)[kLanes]) {
#pragma GCC unroll 4
    for (int half = kLanes / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
      for (int i = 0; i < half; ++i) {
        rows[i] = zip<0>(rows[i], rows[i + half]) + zip<1>(rows[i], rows[i + half]);
      }
    }
    return rows[0];
  }

 private:
  template <int kHalf>
  static Vector zip(Vector a, Vector b) {
    return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
#if defined(__clang__)
      return __builtin_shufflevector(a, b, ((kHalf * kLanes + kLane) / 2 + kLane % 2 * kLanes)...);
#else
      using Indices = decltype(a < b);
      return __builtin_shuffle(a, b,
                               Indices{((kHalf * kLanes + kLane) / 2 + kLane % 2 * kLanes)...});
#endif
    }(std::make_integer_sequence<int, kLanes>{});
  }
};

template <class Real, class Registers>
using WidestLanes = Lanes<Real, Registers::kBytes / sizeof(Real)>;

// Calls body(Lanes) with the widest vector that is no longer than `count`, down to one lane.
template <class Real, int kLanes, class Body>
void with_lanes_within(int64_t count, Body body) {
  if constexpr (kLanes > 1) {
    if (count < kLanes) return with_lanes_within<Real, (kLanes > 4 ? kLanes / 2 : 1)>(count, body);
  }
  body(Lanes<Real, kLanes>{});
}

constexpr int kMostLanes = 16;

}  // namespace ev::cpu
