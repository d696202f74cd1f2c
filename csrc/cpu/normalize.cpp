#include "cpu/normalize.h"

#include <vector>

#include "arithmetic/moments.h"
#include "cpu/simd.h"
#include "cpu/threads.h"

namespace ev::cpu {
namespace {

// Tiles and lanes fix the order of the sums, whatever the threads and the vector width.
constexpr int64_t kTile = 8192;
constexpr int kLanes = 32;

template <class Real, class Term>
double sum_over_non_zero(const Real* cells, int64_t count, Term term) {
  double lanes[kLanes] = {};
  const auto add = [&](int lane, double cell) { lanes[lane] += cell != 0 ? term(cell) : 0; };
  int64_t begin = 0;
  for (; begin + kLanes <= count; begin += kLanes) {
#pragma GCC unroll 1
    for (int lane = 0; lane < kLanes; ++lane) add(lane, cells[begin + lane]);
  }
  for (int lane = 0; begin + lane < count; ++lane) add(lane, cells[begin + lane]);
  double sum = 0;
  for (double lane : lanes) sum += lane;
  return sum;
}

template <class Real>
Moments moments_of(const Real* cells, int64_t count) {
  return vectorised([=](auto) {
    int32_t filled = 0;
    for (int64_t i = 0; i < count; ++i) filled += cells[i] != 0;
    if (filled == 0) return Moments{};
    const double mean = sum_over_non_zero(cells, count, [](double cell) { return cell; }) / filled;
    const auto squared = [mean](double cell) { return (cell - mean) * (cell - mean); };
    return Moments{static_cast<double>(filled), mean, sum_over_non_zero(cells, count, squared)};
  });
}

template <class Real>
void normalize_as(Real* cells, int64_t count, bool of_sample, int threads) {
  threads = threads_for(count * 0.3, threads);
  std::vector<Moments> tiles(ceil_div(count, kTile));
  parallel_shares(tiles.size(), threads, [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      tiles[tile] = moments_of(cells + tile * kTile, lesser(kTile, count - tile * kTile));
    }
  });
  Moments all;
  for (const Moments& tile : tiles) all.merge(tile);
  parallel_shares(count, threads, [&](int64_t begin, int64_t end) {
    vectorised([=](auto) {
      const Standardise<Real> standardise(all, of_sample);
      for (int64_t i = begin; i < end; ++i) cells[i] = standardise(cells[i]);
    });
  });
}

}  // namespace

void normalize(Output grid, int64_t count, bool of_sample, int threads) {
  if (grid.type == DType::kDouble) {
    normalize_as(reinterpret_cast<double*>(grid.data), count, of_sample, threads);
  } else {
    normalize_as(reinterpret_cast<float*>(grid.data), count, of_sample, threads);
  }
}

}  // namespace ev::cpu
