// Three passes over a pixel's classes, of which only the first leaves the cache. Channels-last
// logits are split between lanes.
#include "cuda/fold.cuh"

namespace ev::gpu {
namespace {

// T is the type of all the logits, or void if they differ.
template <class T, class Real>
struct Diverge {
  DivergenceJob job;
  Split split;

  EV_DEVICE void operator()() const {
    const int64_t pixels = job.a.samples * job.a.pixels(), item = split.item(block());
    int64_t n = lesser(item, pixels - 1);
    const int64_t x = peel(n, job.a.width), y = peel(n, job.a.height);
    const auto logit = [&](const Tensor& logits, int64_t c) -> Real {
      if constexpr (std::is_void_v<T>) {
        return logits.get<Real>(n, c, y, x);
      } else {
        return widen(logits.at<T>(n, c, y, x));
      }
    };
    const auto for_each_class = [&](auto visit) {
      EV_UNROLL(4)
      for (int64_t c = split.slice(); c < job.a.channels; c += split.slices) visit(c);
    };

    Real top_a = -INFINITY, top_b = -INFINITY;
    for_each_class([&](int64_t c) {
      top_a = greater(top_a, logit(job.a, c));
      top_b = greater(top_b, logit(job.b, c));
    });
    top_a = fold_lanes(top_a, Larger{}, split.slices);
    top_b = fold_lanes(top_b, Larger{}, split.slices);
    const Real scale = static_cast<Real>(job.inverse_temperature);
    const auto terms_of = [&](int64_t c) {
      return ClassTerms<Real>::of((logit(job.a, c) - top_a) * scale,
                                  (logit(job.b, c) - top_b) * scale);
    };
    Divergence<Real> sums{};
    for_each_class([&](int64_t c) { sums = sums.plus(terms_of(c)); });
    sums = {fold_lanes(sums.a, Plus{}, split.slices), fold_lanes(sums.b, Plus{}, split.slices),
            fold_lanes(sums.weighted, Plus{}, split.slices)};
    if (item >= pixels) return;

    if (job.result == DivergenceJob::kValue) {
      if (split.slice() == 0) job.per_pixel.set(n, 0, y, x, sums.value());
      return;
    }
    const auto slopes = Slopes<Real>::of(sums);
    const Real gradient = job.per_pixel.get<Real>(n, 0, y, x) * scale;
    for_each_class([&](int64_t c) {
      const auto terms = terms_of(c);
      const bool of_a = job.result == DivergenceJob::kGradientOfA;
      job.out.set(n, c, y, x, chain(gradient, of_a ? slopes.in_a(terms) : slopes.in_b(terms)));
    });
  }
};

}  // namespace

void run(const DivergenceJob& job, const Queue& queue) {
  if (job.a.elements() == 0) return;
  const Split split = Split::of(job.a.channel_step == 1 ? job.a.channels : 1, 2, true);
  const int64_t blocks = split.blocks_for(job.a.samples * job.a.pixels());
  if (job.a.type != job.b.type) return launch(queue, blocks, Diverge<void, float>{job, split});
  visit_floating(job.a.type, [&](auto zero) {
    using T = decltype(zero);
    launch(queue, blocks, Diverge<T, Accumulator<T>>{job, split});
  });
}

}  // namespace ev::gpu
