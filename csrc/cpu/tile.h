// Copying a box of a tensor to or from planes of its accumulator type.
//
// The dense kernels work on such tiles, so that each is written once for every element type and
// memory format. A tile stays in cache, so the copy costs little beside reading the tensor.
#pragma once

#include "common/range.h"
#include "common/tensor.h"

namespace ev::cpu {

template <class Real>
struct Tile {
  Real* data;
  int64_t pitch, plane;  // elements between rows, and between channels

  Tile from_plane(int64_t first) const { return {data + first * plane, pitch, plane}; }
};

// The part of one sample whose first element is a tile's first. It may reach outside the tensor.
struct Box {
  int64_t sample;
  Range channels, rows, columns;
};

// A distance between planes that leaves room for vectors to overrun, and keeps planes out of each
// other's cache sets.
constexpr int64_t plane_length(int64_t elements) { return (ceil_div(elements + 32, 16) | 1) * 16; }

// Both leave alone what lies outside the tensor.
template <class Real>
void pack(const Tensor& from, const Box& box, const Tile<Real>& to);

template <class Real>
void unpack(const Tile<Real>& from, const Box& box, const Tensor& to);

}  // namespace ev::cpu
