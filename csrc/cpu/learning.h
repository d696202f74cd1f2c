// Jobs on the CPU. Each output element is summed by one thread in a fixed order.
#pragma once

#include "arithmetic/affinity.h"
#include "arithmetic/correlation_map.h"
#include "arithmetic/divergence.h"
#include "arithmetic/live_surface.h"
#include "arithmetic/neighbourhood.h"
#include "arithmetic/patches.h"
#include "arithmetic/scatter.h"
#include "common/table_job.h"
#include "cpu/simd.h"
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
void run(const KeepNewest& job, int threads);

template <TableJob Job>
void run(const Job& job, int threads) {
  threads = threads_for(job.rows() * job.columns() * Job::kNanoseconds, threads);
  parallel_shares(job.rows(), threads, [&](int32_t begin, int32_t end) {
    vectorised([&, begin, end](auto) {
      const Job own = job;  // a copy, which no store can alias
      const int32_t columns = own.columns();
      for (int32_t row = begin; row < end; ++row) {
#pragma GCC ivdep
        for (int32_t column = 0; column < columns; ++column) own(row, column);
      }
    });
  });
}

template <PerPixelJob Job>
void run(const Job& job, int threads) {
  constexpr int kRun = 16;
  const int64_t height = job.own.height, width = job.own.width, rows = job.own.samples * height;
  parallel_shares(rows, threads_for(rows * width * 2.0, threads), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t n = row / height, y = row % height;
      const bool has_runs = job.own.is_interior(y, 1) && width >= kRun + 2;
      for (int64_t x = 0; x < width; x += has_runs ? width - 1 : 1) job(n, y, x);
      if (!has_runs) continue;
      vectorised([&, n, y, width](auto) {
        const Job inner = for_interior(job);
        for (int64_t next = 1; next < width - 1; next += kRun) {
          const int64_t first = lesser(next, width - 1 - kRun);
#pragma GCC ivdep
#pragma GCC unroll 1
          for (int i = 0; i < kRun; ++i) inner(n, y, first + i);
        }
      });
    }
  });
}

}  // namespace ev::cpu
