// Each template's dot product with its own map, at each offset from the map's centre.
#pragma once

#include "common/portable.h"

namespace ev {

// Templates and maps are square, contiguous and (N, side, side, C). A map is zero outside.
struct SlideTemplates {
  static constexpr double kNanoseconds = 150;
  static constexpr int kSums = 32;  // independent ones, which a CPU keeps in vectors

  const float *templates, *maps;
  float* scores;  // (N, offsets), row by row
  int32_t count, template_side, map_side, channels, radius;

  EV_HD int64_t rows() const { return count; }
  EV_HD int64_t columns() const { return (2 * radius + 1) * (2 * radius + 1); }

  EV_HD void operator()(int32_t n, int32_t offset) const {
    const int32_t first = (map_side - template_side) / 2 - radius;
    const int32_t top = first + offset / (2 * radius + 1), left = first + offset % (2 * radius + 1);
    const int32_t skipped = greater(-left, 0);
    const int32_t length = (lesser(template_side, map_side - left) - skipped) * channels;
    float sums[kSums] = {}, total = 0;
    for (int32_t i = greater(-top, 0); i < lesser(template_side, map_side - top); ++i) {
      const float* const a =
          templates + ((int64_t{n} * template_side + i) * template_side + skipped) * channels;
      const float* const b =
          maps + ((int64_t{n} * map_side + top + i) * map_side + left + skipped) * channels;
      int32_t k = 0;
      for (; k + kSums <= length; k += kSums) {
        for (int lane = 0; lane < kSums; ++lane) sums[lane] += (a + k)[lane] * (b + k)[lane];
      }
      for (; k < length; ++k) total += a[k] * b[k];
    }
    for (const float sum : sums) total += sum;
    scores[n * columns() + offset] = total;
  }
};

}  // namespace ev
