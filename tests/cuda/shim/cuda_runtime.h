// Stands in for CUDA's header, so that a C++ compiler builds the real kernels and launchers.
//
// It has no allocation and no device-wide wait, so code that used one would not compile.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>

#define __device__
#define __global__
#define __shared__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(threads, blocks)
#define __CUDA_ARCH_LIST__ 0

struct dim3 {
  unsigned x;
  dim3(unsigned x = 1) : x(x) {}
};

extern dim3 threadIdx, blockIdx;

enum cudaError_t { cudaSuccess, cudaErrorLaunchFailure, cudaErrorNoKernelImageForDevice };
enum cudaMemcpyKind { cudaMemcpyDeviceToHost };
using cudaStream_t = void*;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaGetLastError();
const char* cudaGetErrorString(cudaError_t status);

namespace shim {

cudaError_t run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread);

// Waits for the whole warp, and returns the word that each lane gave.
const unsigned* meet_warp(unsigned lanes, unsigned word);

}  // namespace shim

template <class Kernel>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Kernel),
                               const Kernel& arguments) {
  static_assert(sizeof(Kernel) <= 4096 && std::is_trivially_copyable_v<Kernel>);
  return shim::run_grid(*config, [&] { kernel(arguments); });
}

void __syncthreads();

inline unsigned __shfl_xor_sync(unsigned lanes, unsigned word, int distance) {
  return shim::meet_warp(lanes, word)[threadIdx.x % 32 ^ distance];
}

inline unsigned __ballot_sync(unsigned lanes, bool vote) {
  const unsigned* const votes = shim::meet_warp(lanes, vote);
  unsigned ballot = 0;
  for (int lane = 0; lane < 32; ++lane) ballot |= votes[lane] << lane;
  return ballot;
}

inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline int __ffs(unsigned word) { return __builtin_ffs(word); }

// Threads take turns only where they wait, so plain code is atomic.
template <class T>
T atomicCAS(T* cell, T expected, T value) {
  const T old = *cell;
  if (old == expected) *cell = value;
  return old;
}

template <class T>
void atomicAdd(T* cell, T value) {
  *cell += value;
}

template <class T>
T atomicMax(T* cell, T value) {
  const T old = *cell;
  if (value > old) *cell = value;
  return old;
}
