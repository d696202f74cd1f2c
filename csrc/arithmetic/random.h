// Random numbers as a function of a seed and a key, so that no result depends on the threads.
#pragma once

#include <cmath>

#include "common/portable.h"

namespace ev {

// SplitMix64.
class Random {
 public:
  EV_HD Random(uint64_t seed, uint64_t purpose, uint64_t key, uint64_t step = 0) : state_(seed) {
    state_ = bits() ^ purpose;
    state_ = bits() ^ key;
    state_ = bits() ^ step;
  }

  EV_HD uint64_t bits() {
    uint64_t mixed = state_ += kStep;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9u;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBu;
    return mixed ^ (mixed >> 31);
  }

  // The generator as it will be after this many draws.
  EV_HD Random after(uint64_t draws) const {
    Random later = *this;
    later.state_ += draws * kStep;
    return later;
  }

  // Strictly between 0 and 1.
  EV_HD double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

  EV_HD double exponential() { return -log(uniform()); }

  EV_HD double normal() {
    const double radius = sqrt(2 * exponential());
    return radius * cos(6.283185307179586 * uniform());
  }

 private:
  static constexpr uint64_t kStep = 0x9E3779B97F4A7C15u;

  uint64_t state_;
};

}  // namespace ev
