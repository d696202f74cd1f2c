// Parallel loops on a pool that survives a fork.
#pragma once

#include <string>

#include "common/portable.h"

namespace ev::cpu {

int available_cpus();

// torch's OpenMP workers spin for milliseconds after each of its ops, and would starve ours. So a
// call on tensors runs on those workers. `library` is a loaded one that links their runtime.
void find_team(const std::string& library);

// While one lives, this thread's loops use that team, if there is one and no fork has orphaned it.
class BorrowedTeam {
 public:
  explicit BorrowedTeam(bool wanted);
  BorrowedTeam(const BorrowedTeam&) = delete;
  ~BorrowedTeam();
};

using Task = void (*)(void* context, int64_t index);

// Runs tasks 0 to count - 1 on the caller and up to threads - 1 workers, and rethrows the first
// exception. A caller that finds the pool busy runs its tasks alone.
void run_tasks(int64_t count, int threads, Task task, void* context);

template <class Body>
void parallel_for(int64_t count, int threads, Body body) {
  if (count <= 1 || threads <= 1) {
    for (int64_t index = 0; index < count; ++index) body(index);
    return;
  }
  const Task task = [](void* context, int64_t index) { (*static_cast<Body*>(context))(index); };
  run_tasks(count, threads, task, &body);
}

// How many threads are worth waking for work of about this length.
inline int threads_for(double nanoseconds, int threads) {
  constexpr double kLeastPerThread = 8000;
  return static_cast<int>(clamp<double>(nanoseconds / kLeastPerThread, 1, threads));
}

// Calls body(begin, end) on one even share of [0, count) per thread.
template <class Body>
void parallel_shares(int64_t count, int threads, Body body) {
  const int64_t shares = lesser<int64_t>(count, threads);
  parallel_for(shares, threads,
               [&](int64_t share) { body(count * share / shares, count * (share + 1) / shares); });
}

// Calls body(job, threads) for jobs that can use several threads themselves. One that is large
// enough to unbalance the rest gets every thread; the others run side by side.
template <class Cost, class Body>
void parallel_jobs(int64_t count, int threads, Cost nanoseconds, Body body) {
  if (count == 1 || threads == 1) {
    for (int64_t job = 0; job < count; ++job) body(job, threads);
    return;
  }
  double total = 0;
  for (int64_t job = 0; job < count; ++job) total += nanoseconds(job);
  threads = threads_for(total, threads);
  const double large = total / (2 * threads);
  int64_t small_jobs = count;
  for (int64_t job = 0; job < count; ++job) {
    if (nanoseconds(job) <= large) continue;
    body(job, threads);
    --small_jobs;
  }
  if (small_jobs == 0) return;
  parallel_for(count, threads, [&](int64_t job) {
    if (nanoseconds(job) <= large) body(job, 1);
  });
}

}  // namespace ev::cpu
