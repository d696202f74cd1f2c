#pragma once

#include "bindings/place.h"
#include "cpu/learning.h"
#include "cpu/per_event.h"

namespace ev::bindings {

// One after another, where the arrays are.
template <class... Jobs>
void run(const Place& place, const Jobs&... jobs) {
  run_at(
      place, [&](int threads) { (cpu::run(jobs, threads), ...); },
      [&](const auto& queue) { (gpu::run(jobs, queue), ...); });
}

}  // namespace ev::bindings
