// Element types and the conversions between them.
#pragma once

#include <type_traits>

#include "common/portable.h"

#if defined(__CUDACC__)
#include <cuda_fp16.h>
#endif

namespace ev {

// Bool arrays are read as kUInt8.
enum class DType : uint8_t {
  kInt8,
  kUInt8,
  kInt16,
  kUInt16,
  kInt32,
  kUInt32,
  kInt64,
  kUInt64,
  kHalf,
  kBFloat16,
  kFloat,
  kDouble,
};

struct Half {
  uint16_t bits;
};

struct BFloat16 {
  uint16_t bits;
};

EV_HD constexpr bool is_floating(DType type) { return type >= DType::kHalf; }

// Calls `visit` with a zero of the C++ type.
EV_CALLS_EITHER_SIDE
template <class Visit>
EV_HD auto visit_dtype(DType type, Visit&& visit) {
  // clang-format off
  switch (type) {
    case DType::kInt8: return visit(int8_t{});
    case DType::kUInt8: return visit(uint8_t{});
    case DType::kInt16: return visit(int16_t{});
    case DType::kUInt16: return visit(uint16_t{});
    case DType::kInt32: return visit(int32_t{});
    case DType::kUInt32: return visit(uint32_t{});
    case DType::kInt64: return visit(int64_t{});
    case DType::kUInt64: return visit(uint64_t{});
    case DType::kHalf: return visit(Half{});
    case DType::kBFloat16: return visit(BFloat16{});
    case DType::kFloat: return visit(float{});
    default: return visit(double{});
  }
  // clang-format on
}

EV_HD int64_t size_of(DType type) {
  return visit_dtype(type, [](auto zero) { return static_cast<int64_t>(sizeof(zero)); });
}

template <class T>
EV_HD bool is_type(DType type) {
  return visit_dtype(type, [](auto zero) { return std::is_same_v<decltype(zero), T>; });
}

// A stored element as a number: the 16-bit floats become float, and the rest stay as they are.
template <class T>
EV_HD T widen(T value) {
  return value;
}

EV_HD float widen(BFloat16 value) { return bit_cast<float>(uint32_t{value.bits} << 16); }

EV_HD float widen(Half value) {
#if defined(__CUDA_ARCH__)
  return __half2float(__ushort_as_half(value.bits));
#else
  const uint32_t magnitude = value.bits & 0x7FFFu;
  const uint32_t normal = (magnitude << 13) + (112u << 23);
  const uint32_t subnormal = bit_cast<uint32_t>(static_cast<int32_t>(magnitude) * 0x1p-24f);
  const uint32_t finite = magnitude < 0x400u ? subnormal : normal;
  const uint32_t bits = magnitude >= 0x7C00u ? normal + (112u << 23) : finite;
  return bit_cast<float>(bits | (uint32_t{value.bits} & 0x8000u) << 16);
#endif
}

EV_HD BFloat16 to_bfloat16(float value) {
  const uint32_t bits = bit_cast<uint32_t>(value);
  const uint32_t rounded = (bits + 0x7FFFu + ((bits >> 16) & 1u)) >> 16;
  return {static_cast<uint16_t>((bits & 0x7FFFFFFFu) > 0x7F800000u ? 0x7FC0u : rounded)};
}

EV_HD Half to_half(float value) {
#if defined(__CUDA_ARCH__)
  return {__half_as_ushort(__float2half_rn(value))};
#else
  const uint32_t bits = bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7FFFFFFFu;
  // Adding 0.5 lets the float unit round to the subnormal step of 2^-24.
  const uint32_t subnormal = bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5f) - 0x3F000000u;
  const uint32_t normal = (magnitude - (112u << 23) + 0xFFFu + ((magnitude >> 13) & 1u)) >> 13;
  const uint32_t ordered = magnitude < (113u << 23) ? subnormal : lesser(normal, 0x7C00u);
  const uint32_t half = magnitude > 0x7F800000u ? 0x7E00u : ordered;
  return {static_cast<uint16_t>(half | ((bits >> 16) & 0x8000u))};
#endif
}

// A number as a stored element. Floats round to nearest; integers saturate.
template <class To, class From>
EV_HD To narrow(From value) {
  if constexpr (std::is_same_v<To, Half>) {
    return to_half(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && sizeof(To) < 4) {
    constexpr int32_t kHigh = (1 << (8 * sizeof(To) - std::is_signed_v<To>)) - 1;
    constexpr int32_t kLow = std::is_signed_v<To> ? -kHigh - 1 : 0;
    return static_cast<To>(clamp<From>(value, kLow, kHigh));
  } else if constexpr (std::is_unsigned_v<To>) {
    return static_cast<To>(greater<From>(value, 0));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace ev
