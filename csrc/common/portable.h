// Helpers that compile for both host and device.
#pragma once

#include <cstdint>
#include <cstring>

#if defined(__CUDACC__)
#define EV_HD __host__ __device__ __forceinline__
#else
#define EV_HD inline
#endif

#define EV_PRAGMA(text) _Pragma(#text)
#if defined(__CUDA_ARCH__)
#define EV_UNROLL(count) EV_PRAGMA(unroll count)
#elif defined(__CUDACC__)
#define EV_UNROLL(count)
#else
#define EV_UNROLL(count) EV_PRAGMA(GCC unroll count)
#endif

// Before a template for both sides that calls a function for only one.
#if defined(__CUDACC__)
#define EV_CALLS_EITHER_SIDE EV_PRAGMA(nv_exec_check_disable)
#else
#define EV_CALLS_EITHER_SIDE
#endif

namespace ev {

using std::int16_t, std::int32_t, std::int64_t, std::int8_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

// Unlike std::min and std::max these take values, which keeps loops vectorisable.
template <class T>
EV_HD constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
EV_HD constexpr T greater(T a, T b) {
  return a > b ? a : b;
}

// NaN gives `low`.
template <class T>
EV_HD constexpr T clamp(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

template <class Real>
EV_HD bool is_finite(Real value) {
  return value - value == 0;
}

EV_HD constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

template <class T>
EV_HD T load_unaligned(const void* address) {
  T value;
  memcpy(&value, address, sizeof(T));
  return value;
}

template <class To, class From>
EV_HD To bit_cast(From value) {
  static_assert(sizeof(To) == sizeof(From));
  return load_unaligned<To>(&value);
}

// The same as a cast, which only AVX-512 can vectorise: each half goes into a double's mantissa.
EV_HD double to_double(uint64_t value) {
#if defined(__CUDA_ARCH__)
  return static_cast<double>(value);
#else
  const double high = bit_cast<double>((value >> 32) | 0x4530000000000000u) - (0x1p84 + 0x1p52);
  return high + bit_cast<double>((value & 0xFFFFFFFFu) | 0x4330000000000000u);
#endif
}

// For values from 1. Above 2^53, one just under a power of two counts as that power.
EV_HD int floor_log2(uint64_t value) {
  return static_cast<int>(bit_cast<uint64_t>(to_double(value)) >> 52) - 1023;
}

// Rounds ties to even. For magnitudes under 2^22 (float) or 2^51 (double).
template <class Real>
EV_HD Real round_to_even(Real value) {
  constexpr Real kShift = sizeof(Real) == 4 ? Real(0x1.8p23) : Real(0x1.8p52);
  return (value + kShift) - kShift;
}

// floor, for values that fit in an int32.
template <class Real>
EV_HD int32_t floor_to_int(Real value) {
  const int32_t truncated = static_cast<int32_t>(value);
  return truncated - (value < static_cast<Real>(truncated));
}

}  // namespace ev
