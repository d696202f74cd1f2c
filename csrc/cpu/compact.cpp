#include "cpu/compact.h"

#include <array>

#include "cpu/simd.h"

#if EV_X86
#include <immintrin.h>
#endif

namespace ev::cpu {
namespace {

template <int kBytes>
void compact_scalar(uint32_t* index, char* values, int from, int to, int count) {
  for (; from < count; ++from) {
    const uint32_t cell = index[from];
    index[to] = cell;
    memmove(values + to * kBytes, values + from * kBytes, kBytes);
    to += cell != kSkip;
  }
}

#if EV_X86
// For each mask of 8 lanes, the numbers of the set lanes, a byte each.
constexpr auto kSetLanes = [] {
  std::array<uint64_t, 256> table{};
  for (int mask = 0; mask < 256; ++mask) {
    for (int lane = 7; lane >= 0; --lane) {
      if (mask >> lane & 1) table[mask] = table[mask] << 8 | lane;
    }
  }
  return table;
}();

template <int kBytes>
EV_AVX2 void compact_avx2(uint32_t* index, char* values, int count) {
  const auto at = [](void* address) { return static_cast<__m256i*>(address); };
  int from = 0, to = 0;
  for (; kBytes != 8 && from + 8 <= count; from += 8) {
    const __m256i cells = _mm256_loadu_si256(at(index + from));
    // Only kSkip has its top bit set.
    const int keep = _mm256_movemask_ps(_mm256_castsi256_ps(cells)) ^ 0xFF;
    const __m256i lanes = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(kSetLanes[keep]));
    _mm256_storeu_si256(at(index + to), _mm256_permutevar8x32_epi32(cells, lanes));
    if constexpr (kBytes == 4) {
      const __m256i payload = _mm256_loadu_si256(at(values + from * 4));
      _mm256_storeu_si256(at(values + to * 4), _mm256_permutevar8x32_epi32(payload, lanes));
    }
    to += __builtin_popcount(keep);
  }
  compact_scalar<kBytes>(index, values, from, to, count);
}

template <int kBytes>
EV_AVX512 void compact_avx512(uint32_t* index, char* values, int count) {
  int from = 0, to = 0;
  for (; from + 16 <= count; from += 16) {
    const __m512i cells = _mm512_loadu_si512(index + from);
    const __mmask16 keep = _mm512_cmpneq_epi32_mask(cells, _mm512_set1_epi32(-1));
    // Compressing in a register and then storing is far quicker on Zen than the fused instruction.
    _mm512_storeu_si512(index + to, _mm512_mask_compress_epi32(cells, keep, cells));
    if constexpr (kBytes == 4) {
      const __m512i payload = _mm512_loadu_si512(values + from * 4);
      _mm512_storeu_si512(values + to * 4, _mm512_mask_compress_epi32(payload, keep, payload));
    } else if constexpr (kBytes == 8) {
      const __m512i low = _mm512_loadu_si512(values + from * 8);
      const __m512i high = _mm512_loadu_si512(values + from * 8 + 64);
      _mm512_storeu_si512(values + to * 8, _mm512_mask_compress_epi64(low, keep & 0xFF, low));
      _mm512_storeu_si512(values + (to + __builtin_popcount(keep & 0xFF)) * 8,
                          _mm512_mask_compress_epi64(high, keep >> 8, high));
    }
    to += __builtin_popcount(keep);
  }
  compact_scalar<kBytes>(index, values, from, to, count);
}
#endif

template <int kBytes>
void compact_as(uint32_t* index, char* values, int count) {
#if EV_X86
  if (simd_in_use() == Simd::kAvx512) return compact_avx512<kBytes>(index, values, count);
  if (simd_in_use() == Simd::kAvx2) return compact_avx2<kBytes>(index, values, count);
#endif
  compact_scalar<kBytes>(index, values, 0, 0, count);
}

}  // namespace

void compact(uint32_t* index, void* values, int value_bytes, int count) {
  const auto run = value_bytes == 0   ? compact_as<0>
                   : value_bytes == 4 ? compact_as<4>
                                      : compact_as<8>;
  run(index, static_cast<char*>(values), count);
}

}  // namespace ev::cpu
