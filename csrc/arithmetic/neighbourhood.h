// The two passes behind local correlations and affinity graphs, forward and backward.
#pragma once

#include "common/tensor.h"

namespace ev {

constexpr int32_t kMaxRadius = 127;

// A square of offsets, numbered row by row. With `half`, only the centre and those after it.
struct Neighbourhood {
  int32_t radius, dilation;
  bool half;

  EV_HD int32_t side() const { return 2 * radius + 1; }
  EV_HD int32_t first() const { return half ? side() * side() / 2 : 0; }
  EV_HD int32_t count() const { return side() * side() - first(); }
  EV_HD int64_t dy(int32_t offset) const {
    return int64_t{(first() + offset) / side() - radius} * dilation;
  }
  EV_HD int64_t dx(int32_t offset) const {
    return int64_t{(first() + offset) % side() - radius} * dilation;
  }
};

// out[o, y, x] = sum over c of a[c, y, x] * b[c, y + dy(o), x + dx(o)], with b zero outside.
struct NeighbourDots {
  Tensor a, b, out;
  Neighbourhood neighbourhood;
};

// out[c, y, x] = sum over o of weight(o, y, x) * b[c, y + dy(o), x + dx(o)], with b zero outside.
struct NeighbourSum {
  Tensor weights, b, out;
  Neighbourhood neighbourhood;
  // Whether a pixel takes the weight that its neighbour holds for it, rather than its own for the
  // neighbour. That is the gradient of NeighbourDots for its `b`.
  bool transposed;

  struct Source {
    int64_t plane, dy, dx;
  };

  // Where in `weights` weight(o, y, x) lies, relative to (y, x), for an offset of (dy, dx).
  EV_HD Source source_of(int32_t offset, int64_t dy, int64_t dx) const {
    if (!transposed) return {offset, 0, 0};
    return {neighbourhood.count() - 1 - offset, dy, dx};
  }
};

}  // namespace ev
