// An exponential and a logarithm that vectorise.
#pragma once

#include <cmath>

#include "common/portable.h"

namespace ev {

// e^x for x <= 0, within 2 ulp. Results below the normal range are 0; NaN stays NaN.
EV_HD float exp_nonpositive(float x) {
  constexpr float kLowest = -87.3f, kShift = 0x1.8p23f;
  const float bounded = x < kLowest ? kLowest : x;
  // The shifted sum holds round(x / ln 2) in its low bits.
  const float shifted = bounded * 1.44269504f + kShift;
  const float power = shifted - kShift;
  const float rest = (bounded - power * 0.693359375f) + power * 2.12194440e-4f;
  // A least-squares fit of e^rest for |rest| <= ln(2) / 2.
  float series = 0.00137514085f;
  series = series * rest + 0.00836892181f;
  series = series * rest + 0.0416695337f;
  series = series * rest + 0.166665184f;
  series = series * rest + 0.499999886f;
  series = series * (rest * rest) + rest + 1;
  const float scale = bit_cast<float>((bit_cast<uint32_t>(shifted) + 127) << 23);
  return x < kLowest ? 0 : series * scale;
}

EV_HD double exp_nonpositive(double x) {
  constexpr double kLowest = -708, kShift = 0x1.8p52;
  const double bounded = x < kLowest ? kLowest : x;
  const double shifted = bounded * 1.4426950408889634 + kShift;
  const double power = shifted - kShift;
  const double rest = (bounded - power * 0x1.62e42feep-1) - power * 0x1.a39ef35793c76p-33;
  // Taylor's series, whose 14th power is below an ulp.
  double series = 1.0 / 6227020800, coefficient = 6227020800;
  EV_UNROLL(13)
  for (int term = 13; term > 0; --term) series = series * rest + 1 / (coefficient /= term);
  const double scale = bit_cast<double>((bit_cast<uint64_t>(shifted) + 1023) << 52);
  return x < kLowest ? 0 : series * scale;
}

// ln x for normal x > 0, within 3 ulp. NaN stays NaN.
EV_HD float log_positive(float x) {
  // x = mantissa * 2^power, with the mantissa between sqrt(1/2) and sqrt(2).
  const int32_t power = ((bit_cast<int32_t>(x) & 0x7FFFFFFF) - 0x3F3504F3) >> 23;
  const float mantissa =
      bit_cast<float>(bit_cast<uint32_t>(x) - (static_cast<uint32_t>(power) << 23));
  const float z = (mantissa - 1) / (mantissa + 1), zz = z * z;
  const float series = 2 + zz * (2.0f / 3 + zz * (2.0f / 5 + zz * (2.0f / 7 + zz * (2.0f / 9))));
  return x == x ? z * series + power * 0.693147181f : x;
}

EV_HD double log_positive(double x) { return log(x); }

}  // namespace ev
