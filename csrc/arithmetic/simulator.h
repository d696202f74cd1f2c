// An event camera's pixel, after ESIM (Rebecq, Gehrig and Scaramuzza, 2018).
#pragma once

#include "arithmetic/random.h"

namespace ev {

constexpr double kLeastThreshold = 0.01;

struct CameraSettings {
  double threshold[2];  // OFF, ON
  double threshold_spread;
  int64_t refractory;
  double noise_rate;  // per pixel and second
  int64_t hot_pixels;
  double hot_pixel_rate;
  uint64_t seed;
};

enum RandomPurpose : uint64_t { kThresholds, kBackground, kHotPlaces, kHotTimes };

EV_HD double pixel_threshold(const CameraSettings& camera, int64_t pixel, bool on) {
  if (camera.threshold_spread == 0) return camera.threshold[on];
  const double normal = Random(camera.seed, kThresholds, pixel, on).normal();
  return greater(camera.threshold[on] + camera.threshold_spread * normal, kLeastThreshold);
}

// Keeps black finite.
EV_HD double log_intensity(double intensity) { return log(intensity + 1e-3); }

// The thresholds that a pixel crosses while its level moves linearly to the next frame's.
struct Crossings {
  double step;  // signed
  int64_t count;

  EV_HD Crossings(double reference, double to, double off, double on) {
    step = to > reference ? on : -off;
    // The margin lets a change of exactly one threshold fire despite rounding.
    count = static_cast<int64_t>(clamp((to - reference) / step + 1e-9, 0.0, 0x1p40));
  }

  // How far between the frames crossing `number`, counted from 1, happens.
  EV_HD double fraction(int64_t number, double reference, double from, double to) const {
    return (reference + number * step - from) / (to - from);
  }
};

// Whole microseconds after the earlier frame, always before the later one.
EV_HD int64_t delay_at(double fraction, int64_t interval) {
  const double delay = clamp(fraction, 0.0, 1.0) * static_cast<double>(interval);
  return lesser(static_cast<int64_t>(delay + 1e-6), interval - 1);
}

// Calls fire(fraction, random) at the times of a Poisson process with this mean count.
template <class Fire>
EV_HD void poisson_process(Random random, double mean, Fire fire) {
  for (double at = random.exponential(); at < mean; at += random.exponential()) {
    fire(at / mean, random);
  }
}

}  // namespace ev
