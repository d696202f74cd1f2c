#include "cpu/stored_columns.h"

#include <limits>
#include <utility>

#include "cpu/columns.h"

namespace ev::cpu {
namespace {

template <class To, class From>
bool fits(From value) {
  if constexpr (std::is_integral_v<From>) {
    return std::in_range<To>(value);
  } else {
    constexpr From kLowest = std::numeric_limits<To>::min();
    return (value >= kLowest) & (value < -kLowest);
  }
}

template <class To>
bool copy_as(const Column& column, uint64_t shift, char* out) {
  return with_elements(column, [=, count = column.length](auto get) {
    using From = decltype(get(0));
    To* __restrict to = reinterpret_cast<To*>(out);
    std::conditional_t<(sizeof(From) < 4), uint8_t, uint32_t> bad = 0;
    for (int64_t i = 0, n = count; i < n; ++i) {
      const From value = get(i);
      const To narrowed = static_cast<To>(fits<To>(value) ? value : 0);
      bad |= static_cast<From>(narrowed) != value;
      to[i] = static_cast<To>(narrowed + shift);
    }
    return bad == 0;
  });
}

template <int kWidth>
void interleave(const char* planes, int64_t plane_bytes, int64_t count, char* out) {
  vectorised([=](auto) {
    const char* __restrict from = planes;
    char* __restrict to = out;
    for (int64_t i = 0, n = count, step = plane_bytes; i < n; ++i) {
      for (int byte = 0; byte < kWidth; ++byte) to[i * kWidth + byte] = from[byte * step + i];
    }
  });
}

}  // namespace

bool copy_exactly(const Column& column, int64_t shift, Output out) {
  const auto copy = out.type == DType::kInt8    ? copy_as<int8_t>
                    : out.type == DType::kInt16 ? copy_as<int16_t>
                                                : copy_as<int64_t>;
  return copy(column, shift, out.data);
}

void unshuffle(Bytes planes, int64_t first, int64_t count, Output out) {
  visit_dtype(out.type, [=](auto zero) {
    interleave<sizeof(zero)>(planes.data() + first, planes.size() / sizeof(zero), count, out.data);
  });
}

// The sum of the big-endian 16-bit words and the sum of its running values, modulo 65535.
bool checksum_matches(Bytes chunk) {
  constexpr int64_t kModulus = 65535, kRun = 256;  // a run's weighted sum fits in 32 bits
  if (chunk.size() < 4) return false;
  const int64_t bytes = chunk.size() - 4, words = bytes / 2;
  const char* const data = chunk.data();
  int64_t plain = 0, running = 0;
  vectorised([&](auto) {
    for (int64_t run = 0; run < words; run += kRun) {
      const uint32_t count = lesser(kRun, words - run);
      const char* const from = data + 2 * run;
      uint32_t sum = 0, weighted = 0;
      for (uint32_t i = 0; i < count; ++i) {
        const uint32_t word = __builtin_bswap16(load_unaligned<uint16_t>(from + 2 * int64_t{i}));
        sum += word;
        weighted += word * (count - i);
      }
      running = (running + plain * count + weighted) % kModulus;
      plain = (plain + sum) % kModulus;
    }
  });
  if (bytes % 2) {
    plain += static_cast<uint8_t>(data[bytes - 1]) << 8;
    running += plain;
  }
  const uint32_t stored = load_unaligned<uint32_t>(data + bytes);
  return (plain - (stored & 0xFFFF)) % kModulus == 0 && (running - (stored >> 16)) % kModulus == 0;
}

}  // namespace ev::cpu
