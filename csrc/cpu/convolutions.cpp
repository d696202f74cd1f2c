#include "cpu/convolutions.h"

#include <cmath>

#include "cpu/simd.h"
#include "cpu/threads.h"
#include "cpu/vector.h"

namespace ev::cpu {
namespace {

// Channels-last, within a border of zeros.
struct Map {
  float* data;
  int64_t side, channels, border;

  int64_t row_step() const { return (side + 2 * border) * channels; }
  int64_t elements() const { return (side + 2 * border) * row_step(); }
  float* at(int64_t y, int64_t x) const {
    return data + (y + border) * row_step() + (x + border) * channels;
  }
};

void read_patch(const Convolutions& job, int64_t n, const Map& to) {
  const Tensor from = job.patches;
  for (int64_t y = 0; y < to.side; ++y) {
    float* const row = to.at(y, 0);
    if (from.channel_step == 1 && from.column_step == to.channels) {
      memcpy(row, &from.at<float>(n, 0, y, 0), to.side * to.channels * sizeof(float));
    } else {
      for (int64_t c = 0; c < to.channels; ++c) {
        for (int64_t x = 0; x < to.side; ++x) row[x * to.channels + c] = from.at<float>(n, c, y, x);
      }
    }
  }
  if (const float softness = job.softness) {
    for (int64_t i = 0; i < to.elements(); ++i) to.data[i] /= std::abs(to.data[i]) + softness;
  }
}

// Two vectors of outputs for kPixels pixels stay in registers.
template <class L>
void convolve(const Convolution& layer, const Map& from, const Map& to) {
  using Vector = typename L::Vector;
  constexpr int kPixels = L::kCount == kMostLanes ? 10 : 5;
  const int64_t pixels = to.side * to.side, run = layer.kernel * layer.inputs;
  int64_t y = 0, x = 0;
  for (int64_t first = 0; first < pixels; first += kPixels) {
    const float* sources[kPixels];
    float* targets[kPixels];
    for (int i = 0; i < kPixels; ++i) {
      sources[i] = from.at(y * layer.stride - from.border, x * layer.stride - from.border);
      targets[i] = to.at(y, x);
      if (first + i + 1 < pixels && ++x == to.side) x = 0, ++y;  // the last pixel repeats
    }
    for (int64_t output = 0; output < layer.outputs; output += 2 * L::kCount) {
      Vector sums[2 * kPixels];
      EV_UNROLL(20)
      for (int i = 0; i < 2 * kPixels; ++i)
        sums[i] = L::load(layer.bias + output + i % 2 * L::kCount);
      const float* weights = layer.weights + output;
      for (int64_t row = 0; row < layer.kernel; ++row) {
        const int64_t begin = row * from.row_step();
        for (int64_t k = begin; k < begin + run; ++k, weights += layer.outputs) {
          const Vector low = L::load(weights), high = L::load(weights + L::kCount);
          EV_UNROLL(10)
          for (int i = 0; i < kPixels; ++i) {
            sums[2 * i] += sources[i][k] * low;
            sums[2 * i + 1] += sources[i][k] * high;
          }
        }
      }
      EV_UNROLL(20)
      for (int i = 0; i < 2 * kPixels; ++i)
        L::store(targets[i / 2] + output + i % 2 * L::kCount,
                 sums[i] > 0 ? sums[i] : sums[i] * layer.slope);
    }
  }
}

// On a cache line, so that no vector straddles two.
struct alignas(64) Line {
  float values[kMostLanes];
};

}  // namespace

void run(const Convolutions& job, int threads) {
  parallel_shares(job.patches.samples, threads, [&](int64_t begin, int64_t end) {
    std::vector<Map> maps;
    std::vector<std::vector<Line>> memory;
    int64_t side = job.patches.width;
    for (const Convolution& layer : job.layers) {
      Map& map = maps.emplace_back(Map{nullptr, side, layer.inputs, layer.padding});
      map.data = reinterpret_cast<float*>(
          memory.emplace_back(ceil_div(map.elements(), kMostLanes)).data());
      side = layer.side_after(side);
    }
    Map& result = maps.emplace_back(Map{nullptr, side, job.layers.back().outputs, 0});
    for (int64_t n = begin; n < end; ++n) {
      result.data = job.out + n * result.elements();
      vectorised([&](auto) { read_patch(job, n, maps[0]); });
      for (size_t i = 0; i < job.layers.size(); ++i) {
        vectorised([&]<class Registers>(Registers) {
          convolve<WidestLanes<float, Registers>>(job.layers[i], maps[i], maps[i + 1]);
        });
      }
    }
  });
}

}  // namespace ev::cpu
