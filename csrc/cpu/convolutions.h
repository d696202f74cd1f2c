// A chain of small float32 convolutions, run a patch at a time so that its maps stay in the cache.
#pragma once

#include <vector>

#include "common/tensor.h"

namespace ev::cpu {

// Square, then a leaky ReLU.
struct Convolution {
  static constexpr int kOutputsTogether = 32;  // `outputs` is a multiple of it

  const float* weights;  // (kernel, kernel, inputs, outputs)
  const float* bias;
  int64_t kernel, inputs, outputs, stride, padding;
  float slope;

  int64_t side_after(int64_t side) const { return (side + 2 * padding - kernel) / stride + 1; }
};

struct Convolutions {
  Tensor patches;  // square
  float softness;  // unless it is 0, each value v enters as v / (|v| + softness)
  std::vector<Convolution> layers;
  float* out;  // (N, side, side, outputs)
};

void run(const Convolutions& job, int threads);

}  // namespace ev::cpu
