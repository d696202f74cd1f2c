#include "cpu/learning.h"
#include "cpu/memory.h"
#include "cpu/simd.h"
#include "cpu/tile.h"

namespace ev::cpu {
namespace {

constexpr int kRun = 64;

// Works on kRun pixels of the tiles, and leaves the result in `per_pixel` or in place of `a`.
template <class Real, DivergenceJob::Result kResult>
void diverge(Real* __restrict a, Real* __restrict b, Real* __restrict per_pixel, int64_t classes,
             int64_t plane, Real scale) {
  Real top_a[kRun], top_b[kRun], sum_a[kRun] = {}, sum_b[kRun] = {}, weighted[kRun] = {};
  for (int i = 0; i < kRun; ++i) top_a[i] = top_b[i] = -INFINITY;
  for (int64_t at = 0; at < classes * plane; at += plane) {
    for (int i = 0; i < kRun; ++i) {
      top_a[i] = greater(top_a[i], a[at + i]);
      top_b[i] = greater(top_b[i], b[at + i]);
    }
  }
  const auto sums = [&](int i) { return Divergence<Real>{sum_a[i], sum_b[i], weighted[i]}; };
  for (int64_t at = 0; at < classes * plane; at += plane) {
    for (int i = 0; i < kRun; ++i) {
      const auto terms =
          ClassTerms<Real>::of((a[at + i] - top_a[i]) * scale, (b[at + i] - top_b[i]) * scale);
      const Divergence<Real> more = sums(i).plus(terms);
      sum_a[i] = more.a, sum_b[i] = more.b, weighted[i] = more.weighted;
      if (kResult == DivergenceJob::kValue) continue;
      // Each gradient needs two of the three terms.
      a[at + i] = terms.a;
      b[at + i] = kResult == DivergenceJob::kGradientOfA ? terms.difference : terms.b;
    }
  }
  if (kResult == DivergenceJob::kValue) {
    for (int i = 0; i < kRun; ++i) per_pixel[i] = sums(i).value();
    return;
  }
  for (int64_t at = 0; at < classes * plane; at += plane) {
    for (int i = 0; i < kRun; ++i) {
      const ClassTerms<Real> terms{a[at + i], b[at + i], b[at + i]};
      const Real slope = kResult == DivergenceJob::kGradientOfA ? sums(i).slope_in_a(terms)
                                                                : sums(i).slope_in_b(terms);
      a[at + i] = chain(per_pixel[i] * scale, slope);
    }
  }
}

template <class Real, DivergenceJob::Result kResult>
void run_as(const DivergenceJob& job, int threads) {
  const int64_t classes = job.a.channels, height = job.a.height, width = job.a.width;
  const int64_t band_rows = clamp<int64_t>((32 << 10) / (classes * width), 1, height);
  const int64_t bands = ceil_div(height, band_rows), plane = plane_length(band_rows * width + kRun);
  threads = threads_for(job.a.elements() * 0.5, threads);
  parallel_shares(job.a.samples * bands, threads, [&](int64_t begin, int64_t end) {
    const int64_t bytes = (2 * classes + 1) * plane * sizeof(Real);
    const Scratch scratch(bytes);
    memset(scratch.data(), 0, bytes);
    const auto tile = [&](int64_t first) {
      return Tile<Real>{scratch.data<Real>() + first * plane, width, plane};
    };
    const Tile<Real> a = tile(0), b = tile(classes), per_pixel = tile(2 * classes);
    for (int64_t task = begin; task < end; ++task) {
      const Box logits{
          task / bands, {0, classes}, Range{0, height}.part(task % bands, bands), {0, width}};
      const Box pixels{logits.sample, {0, 1}, logits.rows, logits.columns};
      pack(job.a, logits, a);
      pack(job.b, logits, b);
      if (kResult != DivergenceJob::kValue) pack(job.per_pixel, pixels, per_pixel);
      vectorised([&](auto) {
        for (int64_t at = 0; at < logits.rows.size() * width; at += kRun) {
          diverge<Real, kResult>(a.data + at, b.data + at, per_pixel.data + at, classes, plane,
                                 job.inverse_temperature);
        }
      });
      kResult == DivergenceJob::kValue ? unpack(per_pixel, pixels, job.per_pixel)
                                       : unpack(a, logits, job.out);
    }
  });
}

template <class Real>
void run_as(const DivergenceJob& job, int threads) {
  if (job.result == DivergenceJob::kValue) return run_as<Real, DivergenceJob::kValue>(job, threads);
  prefer_huge_pages(job.out.data, job.out.elements() * size_of(job.out.type));
  if (job.result == DivergenceJob::kGradientOfA)
    return run_as<Real, DivergenceJob::kGradientOfA>(job, threads);
  run_as<Real, DivergenceJob::kGradientOfB>(job, threads);
}

}  // namespace

void run(const DivergenceJob& job, int threads) {
  if (job.a.elements() == 0) return;
  job.a.type == DType::kDouble ? run_as<double>(job, threads) : run_as<float>(job, threads);
}

}  // namespace ev::cpu
