// The learning ops' jobs on the CPU. Each output element is summed by one thread in a fixed order.
#pragma once

#include "arithmetic/affinity.h"
#include "arithmetic/correlation_map.h"
#include "arithmetic/divergence.h"
#include "arithmetic/neighbourhood.h"
#include "arithmetic/patches.h"
#include "arithmetic/scatter.h"
#include "cpu/threads.h"

namespace ev::cpu {

void run(const NeighbourDots& job, int threads);
void run(const NeighbourSum& job, int threads);
void run(const SumOverChannels& job, int threads);
void run(const SumOverPixels& job, int threads);
void run(const OuterProduct& job, int threads);
void run(const ExtractPatches& job, int threads);
void run(const PatchImageGradient& job, int threads);
void run(const PatchCentreGradient& job, int threads);
void run(const DivergenceJob& job, int threads);
void run(const ScatterValues& job, int threads);
void run(const GatherValues& job, int threads);

template <class Job>
  requires requires(Job job) { job.domain(); }
void run(const Job& job, int threads) {
  const auto domain = job.domain();
  const int64_t rows = domain.samples * domain.height;
  parallel_shares(rows, threads_for(rows * domain.width * 5.0, threads),
                  [&](int64_t begin, int64_t end) {
                    const Job local = job;
                    for (int64_t row = begin; row < end; ++row) {
                      const int64_t n = row / domain.height, y = row % domain.height;
                      for (int64_t x = 0; x < domain.width; ++x) local(n, y, x);
                    }
                  });
}

}  // namespace ev::cpu
