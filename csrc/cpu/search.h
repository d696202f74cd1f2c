// Finding the first event that breaks a rule, where most inputs have none.
#pragma once

#include <array>
#include <mutex>

#include "common/range.h"
#include "cpu/threads.h"

namespace ev::cpu {

// Or the run's end. A loop that cannot stop early vectorises, so only a bad run is searched.
template <class Flag, class Breaks>
int64_t first_where(const Range run, Breaks breaks) {
  Flag any = 0;
#pragma GCC unroll 4
  for (int64_t i = run.begin; i < run.end; ++i) any |= breaks(i);
  for (int64_t i = run.begin; any && i < run.end; ++i) {
    if (breaks(i)) return i;
  }
  return run.end;
}

// For each rule, the first result of search(run, rule) that is not its run's end; else the end.
// The rules take turns on short runs, so that interleaved columns come from memory once.
template <int kRules, class Search>
std::array<int64_t, kRules> first_found(Range all, int threads, Search search) {
  constexpr int64_t kRun = 4096;
  std::array<int64_t, kRules> none, first;
  none.fill(all.end), first = none;
  std::mutex mutex;
  parallel_shares(all.size(), threads_for(all.size() * 0.2, threads),
                  [&](int64_t begin, int64_t end) {
                    auto own = none;
                    for (; begin < end; begin += kRun) {
                      const Range run = Range{begin, lesser(begin + kRun, end)}.shifted(all.begin);
                      for (int rule = 0; rule < kRules; ++rule) {
                        if (own[rule] != all.end) continue;
                        if (const int64_t found = search(run, rule); found != run.end)
                          own[rule] = found;
                      }
                    }
                    const std::lock_guard lock(mutex);
                    for (int rule = 0; rule < kRules; ++rule)
                      first[rule] = lesser(first[rule], own[rule]);
                  });
  return first;
}

}  // namespace ev::cpu
