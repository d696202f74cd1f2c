// Runs a block's threads as fibers on one host thread.
//
// The order is chosen to expose a missing barrier: each warp runs as far as it can before the next
// one starts, each block picks a direction, and shared memory starts out as rubbish.
#include <cuda_runtime.h>
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <memory>
#include <random>

#include "runtime.h"

dim3 threadIdx, blockIdx;

constexpr size_t kSharedBytes = 48 << 10;

namespace ev::gpu {
uint64_t shared_words[kSharedBytes / 8];
}

namespace shim {
namespace {

constexpr unsigned kMostThreads = 1024, kWarp = 32;
constexpr size_t kStackBytes = 256 << 10, kFenceBytes = 1024;
constexpr unsigned char kRubbish = 0x7B;

enum class State { kReady, kAtWarp, kAtBarrier, kDone };

struct Fiber {
  std::unique_ptr<char[]> stack;
  jmp_buf context;
  State state;
  unsigned word;
};

Fiber fibers[kMostThreads];
jmp_buf scheduler;
const std::function<void()>* body;
unsigned met_words[kWarp];
bool partial_mask;

// swapcontext makes a system call, so it only starts a fiber.
void pause_as(State state) {
  Fiber& fiber = fibers[threadIdx.x];
  fiber.state = state;
  if (!_setjmp(fiber.context)) _longjmp(scheduler, 1);
}

[[noreturn]] void run_forever() {
  for (;;) {
    (*body)();
    pause_as(State::kDone);
  }
}

__attribute__((noinline)) void resume(unsigned thread) {
  Fiber& fiber = fibers[threadIdx.x = thread];
  if (_setjmp(scheduler)) return;
  if (fiber.stack) _longjmp(fiber.context, 1);
  fiber.stack.reset(new char[kStackBytes]);
  static ucontext_t start;
  getcontext(&start);
  start.uc_stack.ss_sp = fiber.stack.get();
  start.uc_stack.ss_size = kStackBytes;
  makecontext(&start, run_forever, 0);
  setcontext(&start);
}

bool agree(const Fiber* first, unsigned count) {
  return std::all_of(first, first + count, [&](const Fiber& f) { return f.state == first->state; });
}

// Returns false if its lanes parted ways.
bool run_warp(unsigned first, bool backwards) {
  do {
    for (unsigned i = 0; i < kWarp; ++i) resume(first + (backwards ? kWarp - 1 - i : i));
    if (!agree(fibers + first, kWarp)) return false;
    for (unsigned lane = 0; lane < kWarp; ++lane) met_words[lane] = fibers[first + lane].word;
  } while (fibers[first].state == State::kAtWarp);
  return true;
}

const char* run_block(unsigned threads, size_t shared_bytes) {
  static std::mt19937 coin;
  const bool backwards = coin() % 2;
  auto* const shared = reinterpret_cast<unsigned char*>(ev::gpu::shared_words);
  unsigned char* const end = shared + std::min(shared_bytes + kFenceBytes, kSharedBytes);
  std::fill(shared, end, kRubbish);
  do {
    for (unsigned i = 0; i < threads; i += kWarp) {
      if (!run_warp(backwards ? threads - kWarp - i : i, backwards))
        return "a warp's lanes diverged";
    }
    if (!agree(fibers, threads)) return "only some threads reached a barrier";
  } while (fibers[0].state == State::kAtBarrier);
  if (partial_mask) return "the shim has only whole-warp shuffles and ballots";
  const bool fenced = std::all_of(shared + shared_bytes, end, [](auto c) { return c == kRubbish; });
  return fenced ? nullptr : "a write passed the end of shared memory";
}

}  // namespace

const unsigned* meet_warp(unsigned lanes, unsigned word) {
  partial_mask |= lanes != 0xFFFFFFFFu;
  fibers[threadIdx.x].word = word;
  pause_as(State::kAtWarp);
  return met_words;
}

cudaError_t run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  const unsigned threads = config.blockDim.x;
  if (config.gridDim.x == 0 || threads == 0 || threads > kMostThreads || threads % kWarp ||
      config.dynamicSmemBytes > kSharedBytes) {
    return fail("invalid configuration");
  }
  if (const cudaError_t status = record("launch", config.stream)) return status;
  body = &thread;
  for (unsigned block = config.gridDim.x; block-- > 0;) {
    blockIdx.x = block;
    if (const char* const fault = run_block(threads, config.dynamicSmemBytes)) {
      for (Fiber& fiber : fibers) fiber.stack.reset();
      return fail(fault);
    }
  }
  return cudaSuccess;
}

}  // namespace shim

void __syncthreads() { shim::pause_as(shim::State::kAtBarrier); }
