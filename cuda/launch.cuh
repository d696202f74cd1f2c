// Launching a kernel, which is a struct of its arguments with a call operator.
#pragma once

#include <cuda_runtime.h>

#include <stdexcept>

#include "cuda/backend.h"

#define EV_DEVICE __device__ __forceinline__

namespace ev::gpu {

constexpr int kWarp = 32, kBlock = 256, kWarps = kBlock / kWarp;
constexpr unsigned kWholeWarp = 0xFFFFFFFFu;

void check(cudaError_t status);

inline cudaStream_t stream_of(const Queue& queue) {
  return static_cast<cudaStream_t>(queue.stream);
}

inline void clear(const Queue& queue, void* data, int64_t bytes) {
  if (bytes > 0) check(cudaMemsetAsync(data, 0, bytes, stream_of(queue)));
}

EV_DEVICE int thread() { return threadIdx.x; }
EV_DEVICE int lane() { return threadIdx.x % kWarp; }
EV_DEVICE int warp() { return threadIdx.x / kWarp; }
EV_DEVICE int64_t block() { return blockIdx.x; }
EV_DEVICE int64_t thread_in_grid() { return block() * kBlock + thread(); }

// Splits the fastest-changing coordinate off an index.
EV_DEVICE int64_t peel(int64_t& index, int64_t length) {
  const int64_t rest = index / length, coordinate = index - rest * length;
  index = rest;
  return coordinate;
}

extern __shared__ uint64_t shared_words[];

// A kernel that names a type `Shared` is called with one in the block's shared memory.
template <class Kernel>
concept UsesShared = requires { typename Kernel::Shared; };

template <class Kernel>
__global__ void __launch_bounds__(kBlock, 1) enter(const __grid_constant__ Kernel kernel) {
  if constexpr (UsesShared<Kernel>) {
    kernel(*reinterpret_cast<typename Kernel::Shared*>(shared_words));
  } else {
    kernel();
  }
}

template <class Kernel>
void launch(const Queue& queue, int64_t blocks, const Kernel& kernel) {
  if (blocks == 0) return;
  if (blocks > INT32_MAX) throw std::invalid_argument("the arrays are too large for one launch");
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(blocks));
  config.blockDim = dim3(kBlock);
  config.stream = stream_of(queue);
  if constexpr (UsesShared<Kernel>) {
    static_assert(sizeof(typename Kernel::Shared) <= 48 << 10);
    config.dynamicSmemBytes = sizeof(typename Kernel::Shared);
  }
  check(cudaLaunchKernelEx(&config, enter<Kernel>, kernel));
}

}  // namespace ev::gpu
