// CUDA's runtime calls, on host memory, with a log for the tests to read.
#include "runtime.h"

#include <set>
#include <string>
#include <utility>

namespace {

constexpr int kDevices = 2;

int current_device = 0;
bool refuses_next_launch = false;
const char* last_message = "";
std::set<std::string> calls;

}  // namespace

cudaError_t shim::fail(const char* message) {
  last_message = message;
  return cudaErrorLaunchFailure;
}

cudaError_t shim::record(const char* call, cudaStream_t stream) {
  calls.insert(std::string(call) + " " + std::to_string(current_device) + " " +
               std::to_string(reinterpret_cast<uintptr_t>(stream)));
  if (strcmp(call, "launch") == 0 && std::exchange(refuses_next_launch, false))
    return fail("refused for a test");
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kDevices) return shim::fail("invalid device ordinal");
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  memset(to, value, bytes);
  return shim::record("memset", stream);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  memcpy(to, from, bytes);
  return shim::record("copy", stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return shim::record("wait", stream); }
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return last_message; }

#pragma GCC visibility push(default)
extern "C" {

// The distinct calls since it was last asked, one to a line.
const char* shim_take_calls() {
  static std::string text;
  text.clear();
  for (const std::string& call : std::exchange(calls, {})) text += call + "\n";
  return text.c_str();
}

int shim_current_device() { return current_device; }
void shim_refuse_next_launch() { refuses_next_launch = true; }
}
#pragma GCC visibility pop
