// From a representation's cells to its output, which may be the same memory.
#pragma once

#include "arithmetic/moments.h"
#include "cuda/accumulate.cuh"

namespace ev::gpu {

constexpr int64_t kMomentParts = kBlock;  // of each row; a thread of Finish reads one

template <class Options, class Variant>
struct FindMoments {
  using Shared = BlockFold<Moments>;

  Grid<Options, Variant> grid;
  Moments* moments;

  EV_DEVICE void operator()(Shared& fold) const {
    const Row row = grid.rows[block() / kMomentParts];
    const Variant variant = grid.variant_for(row);
    const int64_t cells = grid.planes() * grid.pixels();
    const Range part = Range{0, cells}.part(block() % kMomentParts, kMomentParts);
    Moments own;
    for (int64_t i = part.begin + thread(); i < part.end; i += kBlock) {
      const double value = variant.finish(grid.cells[row.index * cells + i], 0);
      if (value != 0) own.merge({1, value, 0});
    }
    if (part.size() > 0) own = fold(own, Merged<Moments>{});
    if (thread() == 0) moments[block()] = own;
  }
};

// A block takes a piece of one plane.
template <class Options, class Variant>
struct Finish {
  using Shared = BlockFold<Moments>;
  using Result = typename Variant::Result;
  static constexpr int kPerThread = 4, kRounds = 4, kPiece = kBlock * kPerThread * kRounds;

  Grid<Options, Variant> grid;
  const Moments* moments;  // null unless normalising
  Output out;

  EV_HD int64_t pieces() const { return ceil_div(grid.pixels(), kPiece); }
  int64_t blocks() const { return grid.rows.range.size() * grid.planes() * pieces(); }

  EV_DEVICE void operator()(Shared& fold) const {
    int64_t index = block();
    const int64_t piece = peel(index, pieces()), plane = peel(index, grid.planes());
    const Variant variant = grid.variant_for(grid.rows[index]);
    const Standardise<Result> standardise(
        moments ? fold(moments[index * kMomentParts + thread()], Merged<Moments>{}) : Moments{},
        grid.options.as_dsec);
    const int64_t pixels = grid.pixels(), polarity = plane % Options::kPlanes;
    const int64_t first_plane = index * grid.planes() + plane - polarity;
    const auto* const cells = grid.cells + (first_plane + polarity) * pixels;
    const int64_t end = lesser((piece + 1) * kPiece, pixels);
    for (int64_t first = piece * kPiece + thread(); first < end; first += kBlock * kPerThread) {
      // All loads first: the output may alias the cells, which would stop them overlapping.
      typename Variant::Cell loaded[kPerThread] = {};
#pragma unroll
      for (int i = 0; i < kPerThread; ++i) {
        if (first + i * kBlock < end) loaded[i] = cells[first + i * kBlock];
      }
      for (int component = 0; component < Options::kComponents; ++component) {
        Result results[kPerThread];
#pragma unroll
        for (int i = 0; i < kPerThread; ++i) {
          results[i] = variant.finish(loaded[i], component);
          if (moments) results[i] = standardise(results[i]);
        }
        const int64_t to =
            first_plane * Options::kComponents + grid.options.output_plane(polarity, component);
        store(results, to * pixels + first, end - first);
      }
    }
  }

  EV_DEVICE void store(const Result (&results)[kPerThread], int64_t at, int64_t room) const {
    visit_dtype(out.type, [&](auto zero) {
      using T = decltype(zero);
      if constexpr (Options::kWholeNumbers || !std::is_integral_v<T>) {
#pragma unroll
        for (int i = 0; i < kPerThread; ++i) {
          if (i * kBlock < room)
            reinterpret_cast<T*>(out.data)[at + i * kBlock] = narrow<T>(results[i]);
        }
      }
    });
  }
};

template <class Options, class Variant>
void finish(const Grid<Options, Variant>& grid, Moments* moments, Output out, const Queue& queue) {
  if constexpr (!Options::kWholeNumbers && Options::kComponents == 1) {
    if (moments) {
      launch(queue, grid.rows.range.size() * kMomentParts,
             FindMoments<Options, Variant>{grid, moments});
    }
  }
  const Finish<Options, Variant> kernel{grid, moments, out};
  launch(queue, kernel.blocks(), kernel);
}

}  // namespace ev::gpu
