#include <algorithm>

#include "cpu/learning.h"
#include "cpu/memory.h"
#include "cpu/simd.h"
#include "cpu/tile.h"

namespace ev::cpu {
namespace {

constexpr int kRun = 64;
constexpr int64_t kTileElements = 4096;  // two tiles stay in the first-level cache

// Fetches the next tile's memory while this one's exponentials keep the core busy.
class Lookahead {
 public:
  Lookahead(const Tensor& tensor, const Box& box) : bytes_(size_of(tensor.type)) {
    const bool planar = tensor.column_step == 1;
    class_step_ = (planar ? tensor.channel_step : kRun) * bytes_;
    pixel_step_ = tensor.column_step * bytes_;
    start_ = tensor.data + box.columns.end * pixel_step_ +
             (box.sample * tensor.sample_step + box.rows.begin * tensor.row_step) * bytes_;
  }

  void fetch(int64_t pixel, int64_t channel) const {
    for (int line = 0; line < 4; ++line)
      fetch_ahead(start_, pixel * pixel_step_ + channel * class_step_ + line * 16 * bytes_);
  }

 private:
  int64_t bytes_, class_step_, pixel_step_;
  const char* start_;
};

// Works on kRun pixels, `at` columns into the tiles. `work` has two planes of kRun for each class.
template <class Real, DivergenceJob::Result kResult, class Fetch>
void diverge(const Tile<Real> a, const Tile<Real> b, Real* __restrict per_pixel,
             const Tile<Real> out, Real* __restrict work, int64_t at, int64_t classes, Real scale,
             Fetch fetch) {
  Real top_a[kRun], top_b[kRun], sum_a[kRun] = {}, sum_b[kRun] = {}, weighted[kRun] = {};
  const auto run_of = [at](const Tile<Real> tile, int64_t c) {
    return tile.from_plane(c).data + at;
  };
  for (int i = 0; i < kRun; ++i) top_a[i] = top_b[i] = -INFINITY;
  for (int64_t c = 0; c < classes; ++c) {
    for (int i = 0; i < kRun; ++i) {
      top_a[i] = greater(top_a[i], run_of(a, c)[i]);
      top_b[i] = greater(top_b[i], run_of(b, c)[i]);
    }
  }
  const auto sums = [&](int i) { return Divergence<Real>{sum_a[i], sum_b[i], weighted[i]}; };
  for (int64_t c = 0; c < classes; ++c) {
    fetch(c);
#pragma GCC ivdep
    for (int i = 0; i < kRun; ++i) {
      const auto terms = ClassTerms<Real>::of((run_of(a, c)[i] - top_a[i]) * scale,
                                              (run_of(b, c)[i] - top_b[i]) * scale);
      const Divergence<Real> more = sums(i).plus(terms);
      sum_a[i] = more.a, sum_b[i] = more.b, weighted[i] = more.weighted;
      if (kResult == DivergenceJob::kValue) continue;
      // Each gradient needs two of the three terms.
      work[2 * c * kRun + i] = terms.a;
      work[(2 * c + 1) * kRun + i] =
          kResult == DivergenceJob::kGradientOfA ? terms.difference : terms.b;
    }
  }
  if (kResult == DivergenceJob::kValue) {
    for (int i = 0; i < kRun; ++i) per_pixel[at + i] = sums(i).value();
    return;
  }
  Real inverse_a[kRun], inverse_b[kRun], mean_difference[kRun];
  for (int i = 0; i < kRun; ++i) {
    const auto slopes = Slopes<Real>::of(sums(i));
    inverse_a[i] = slopes.inverse_a, inverse_b[i] = slopes.inverse_b;
    mean_difference[i] = slopes.mean_difference;
  }
  for (int64_t c = 0; c < classes; ++c, work += 2 * kRun) {
#pragma GCC ivdep
    for (int i = 0; i < kRun; ++i) {
      const Slopes<Real> slopes{inverse_a[i], inverse_b[i], mean_difference[i]};
      const ClassTerms<Real> terms{work[i], work[kRun + i], work[kRun + i]};
      run_of(out, c)[i] =
          chain(per_pixel[at + i] * scale,
                kResult == DivergenceJob::kGradientOfA ? slopes.in_a(terms) : slopes.in_b(terms));
    }
  }
}

// The box where it lies in the tensor, if the loops can use it there; else `copy`.
template <class Real>
Tile<Real> tile_for(const Tensor& tensor, const Box& box, const Tile<Real>& copy) {
  if (!is_type<Real>(tensor.type) || tensor.column_step != 1 || box.columns.size() % kRun)
    return copy;
  return {&tensor.at<Real>(box.sample, 0, box.rows.begin, box.columns.begin), 0,
          tensor.channel_step};
}

template <class Real, DivergenceJob::Result kResult>
void run_as(const DivergenceJob& job, int threads) {
  constexpr bool kValue = kResult == DivergenceJob::kValue;
  const int64_t classes = job.a.channels, height = job.a.height, width = job.a.width;
  const int64_t length = ceil_div(kTileElements, classes * kRun) * kRun;
  const int64_t pieces = ceil_div(width, length), plane = plane_length(length);
  threads = threads_for(job.a.elements() * 0.5, threads);
  parallel_shares(job.a.samples * height * pieces, threads, [&](int64_t begin, int64_t end) {
    const int64_t bytes = ((2 * classes + 1) * plane + 2 * classes * kRun) * sizeof(Real);
    const Scratch scratch(bytes);
    memset(scratch.data(), 0, bytes);
    const Tile<Real> a_copy{scratch.data<Real>(), length, plane},
        b_copy = a_copy.from_plane(classes);
    const Tile<Real> per_pixel = b_copy.from_plane(classes);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t row = task / pieces, x = task % pieces * length;
      const Box logits{row / height,
                       {0, classes},
                       {row % height, row % height + 1},
                       {x, lesser(x + length, width)}};
      const Box pixels{logits.sample, {0, 1}, logits.rows, logits.columns};
      const Tile<Real> a = tile_for(job.a, logits, a_copy), b = tile_for(job.b, logits, b_copy);
      const Tile<Real> out = tile_for(job.out, logits, a_copy);
      if (a.data == a_copy.data) pack(job.a, logits, a);
      if (b.data == b_copy.data) pack(job.b, logits, b);
      if (!kValue) pack(job.per_pixel, pixels, per_pixel);
      vectorised([&](auto) {
        const Lookahead next_a(job.a, logits), next_b(job.b, logits), next_out(job.out, logits);
        for (int64_t at = 0; at < logits.columns.size(); at += kRun) {
          diverge<Real, kResult>(a, b, per_pixel.data, out, per_pixel.data + plane, at, classes,
                                 job.inverse_temperature, [&](int64_t c) {
                                   next_a.fetch(at, c);
                                   next_b.fetch(at, c);
                                   if (!kValue) next_out.fetch(at, c);
                                 });
        }
      });
      if (kValue) unpack(per_pixel, pixels, job.per_pixel);
      if (!kValue && out.data == a_copy.data) unpack(out, logits, job.out);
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
  DivergenceJob flat = job;
  const auto tensors = {&flat.a, &flat.b, &flat.per_pixel, &flat.out};
  if (std::ranges::all_of(tensors, &Tensor::has_even_pixels)) {
    for (Tensor* tensor : tensors) *tensor = tensor->as_one_row();
  }
  job.a.type == DType::kDouble ? run_as<double>(flat, threads) : run_as<float>(flat, threads);
}

}  // namespace ev::cpu
