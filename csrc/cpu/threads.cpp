#include "cpu/threads.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace ev::cpu {
namespace {

// Waking a sleeping thread costs as much as a small call, so a worker first waits this long awake.
constexpr auto kSpinTime = std::chrono::microseconds(100);

template <class Condition>
bool spin_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int attempt = 0; attempt < 16; ++attempt) {
      if (condition()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

class Pool {
 public:
  bool try_run(int64_t count, int threads, Task task, void* context) {
    const std::unique_lock turn(turn_, std::try_to_lock);
    if (!turn) return false;
    const int helpers = static_cast<int>(lesser<int64_t>(count, threads)) - 1;
    hire(helpers);
    task_ = task;
    context_ = context;
    count_ = count;
    helpers_ = helpers;
    unfinished_ = count;
    // Task 0 is the caller's, so that repeated calls find their data in the same core's cache.
    unclaimed_ = count - 1;
    if (sleepers_ > 0) wake(work_arrived_);
    run_one(0);
    run_unclaimed();
    wait(work_finished_, caller_sleeps_, [&] { return unfinished_ == 0; });
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return true;
  }

 private:
  void hire(int helpers) {
    try {
      for (; workers_ < helpers; ++workers_) std::thread(&Pool::serve, this, workers_).detach();
    } catch (const std::system_error&) {
      // At the process's thread limit; the workers that exist take every task.
    }
  }

  void serve(int rank) {
    for (;;) {
      wait(work_arrived_, sleepers_, [&] { return unclaimed_ > 0 && rank < helpers_; });
      run_unclaimed();
    }
  }

  // A claim keeps the job alive, so the caller waits for tasks and never for a late worker.
  void run_unclaimed() {
    for (int64_t left = unclaimed_; left > 0;) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      run_one(count_ - left);
      left = unclaimed_;
    }
  }

  void run_one(int64_t index) {
    try {
      task_(context_, index);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!error_) error_ = std::current_exception();
    }
    if (--unfinished_ == 0 && caller_sleeps_ > 0) wake(work_finished_);
  }

  template <class Condition>
  void wait(std::condition_variable& signal, std::atomic<int>& waiting, Condition condition) {
    if (spin_until(condition)) return;
    std::unique_lock lock(mutex_);
    ++waiting;
    signal.wait(lock, condition);
    --waiting;
  }

  void wake(std::condition_variable& signal) {
    // Taking the lock shuts out a waiter that has tested its condition but is not yet asleep.
    mutex_.lock();
    mutex_.unlock();
    signal.notify_all();
  }

  std::mutex turn_, mutex_;
  std::condition_variable work_arrived_, work_finished_;
  int workers_ = 0;
  Task task_ = nullptr;
  void* context_ = nullptr;
  int64_t count_ = 0;
  std::exception_ptr error_;
  std::atomic<int> helpers_{0}, sleepers_{0}, caller_sleeps_{0};
  std::atomic<int64_t> unclaimed_{0}, unfinished_{0};
};

// The entry point that GNU's, LLVM's and Intel's OpenMP runtimes all export.
using OpenMpParallel = void (*)(void (*)(void*), void*, unsigned threads, unsigned flags);
std::atomic<OpenMpParallel> openmp_parallel{nullptr};
thread_local bool borrowing = false;
bool forked = false;

void run_on_team(int64_t count, int threads, Task task, void* context) {
  struct Job {
    int64_t count;
    Task task;
    void* context;
    std::thread::id caller;
    std::atomic<int> seats;
    std::atomic<int64_t> next{1};
    std::atomic<bool> failed{false};
    std::exception_ptr error{};
  } job{count, task, context, std::this_thread::get_id(), threads - 1};
  const auto member = [](void* shared) {
    Job& job = *static_cast<Job*>(shared);
    const bool is_caller = std::this_thread::get_id() == job.caller;
    if (!is_caller && job.seats-- <= 0) return;
    try {
      for (int64_t index = is_caller ? 0 : job.next++; index < job.count; index = job.next++) {
        job.task(job.context, index);
      }
    } catch (...) {
      if (!job.failed.exchange(true)) job.error = std::current_exception();
    }
  };
  // The whole team, since a smaller one makes the runtime end the spare threads.
  openmp_parallel.load()(member, &job, 0, 0);
  if (job.error) std::rethrow_exception(job.error);
}

// Never destroyed, since workers may outlive static destructors. A forked child has none of the
// parent's threads, and perhaps a held lock, so it starts a new pool.
Pool* pool = [] {
  pthread_atfork(nullptr, nullptr, [] {
    pool = new Pool;
    forked = true;
  });
  return new Pool;
}();

}  // namespace

int available_cpus() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return greater<int>(std::thread::hardware_concurrency(), 1);
}

void find_team(const std::string& library) {
  void* const handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle) openmp_parallel = reinterpret_cast<OpenMpParallel>(dlsym(handle, "GOMP_parallel"));
}

BorrowedTeam::BorrowedTeam(bool wanted) { borrowing = wanted && !forked && openmp_parallel; }

BorrowedTeam::~BorrowedTeam() { borrowing = false; }

void run_tasks(int64_t count, int threads, Task task, void* context) {
  if (borrowing) return run_on_team(count, threads, task, context);
  if (pool->try_run(count, threads, task, context)) return;
  for (int64_t index = 0; index < count; ++index) task(context, index);
}

}  // namespace ev::cpu
