#pragma once

#include <cuda_runtime.h>

namespace shim {

// Logs a call with the current device and its stream.
cudaError_t record(const char* call, cudaStream_t stream);

cudaError_t fail(const char* message);

}  // namespace shim
