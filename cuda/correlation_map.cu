// Each sample is a matrix with contiguous rows, and lanes always run along them.
#include "arithmetic/elementary.h"
#include "cuda/fold.cuh"

namespace ev::gpu {
namespace {

// An item is a column, whose rows are summed; or else a row, whose columns are.
template <class T>
struct Contract {
  using Real = Accumulator<T>;
  using Shared = SliceSums<Real, 1>;

  FeatureProduct job;
  bool over_rows;
  Split split;

  EV_HD int64_t per_sample() const { return over_rows ? job.columns() : job.rows(); }
  EV_HD int64_t items() const { return job.features.samples * per_sample(); }

  EV_DEVICE void operator()(Shared& sum_slices) const {
    const int64_t item = split.item(block());
    int64_t n = lesser(item, items() - 1);
    const int64_t own = peel(n, per_sample());
    const int64_t length = over_rows ? job.rows() : job.columns(),
                  step = over_rows ? job.row_step() : 1;
    const T* const from = job.matrix<T>(n) + own * (over_rows ? 1 : job.row_step());
    const Real* const weights = over_rows ? job.per_row<Real>(n) : job.per_column<Real>(n);
    Real sum[1] = {};
    EV_UNROLL(8)
    for (int64_t i = split.slice(); i < length; i += split.slices)
      sum[0] += widen(from[i * step]) * weights[i];
    sum_slices(split, sum);
    if (split.slice() != 0 || item >= items()) return;
    (over_rows ? job.per_column<Real>(n) : job.per_row<Real>(n))[own] = sum[0];
  }
};

template <class T>
struct Outer {
  using Real = Accumulator<T>;

  FeatureProduct job;
  Split split;
  static constexpr int64_t kPiece = 1024;  // of a row

  EV_HD int64_t pieces() const { return ceil_div(job.columns(), kPiece); }

  EV_DEVICE void operator()() const {
    int64_t n = split.item(block());
    const int64_t first = peel(n, pieces()) * kPiece, row = peel(n, job.rows());
    if (n >= job.features.samples) return;
    const Real weight = job.per_row<Real>(n)[row];
    const Real* __restrict__ const from = job.per_column<Real>(n);
    T* __restrict__ const to = job.matrix<T>(n) + row * job.row_step();
    const int64_t end = lesser(first + kPiece, job.columns());
    EV_UNROLL(4)
    for (int64_t i = first + split.slice(); i < end; i += split.slices)
      to[i] = narrow<T>(weight * from[i]);
  }
};

// A block to a sample.
template <class Real>
struct Softmax {
  using Shared = BlockFold<Real>;

  Real* scores;
  int64_t length;

  EV_DEVICE void operator()(Shared& fold) const {
    Real* const row = scores + block() * length;
    Real largest = -INFINITY, sum = 0;
    for (int64_t i = thread(); i < length; i += kBlock) largest = greater(largest, row[i]);
    largest = fold(largest, Larger{});
    for (int64_t i = thread(); i < length; i += kBlock)
      sum += row[i] = exp_nonpositive(row[i] - largest);
    const Real scale = 1 / fold(sum, Plus{});
    for (int64_t i = thread(); i < length; i += kBlock) row[i] *= scale;
  }
};

void contract(const FeatureProduct& job, bool over_rows, const Queue& queue) {
  const Split split = Split::of(over_rows ? job.rows() : job.columns(), 4, !over_rows);
  visit_floating(job.features.type, [&](auto zero) {
    const Contract<decltype(zero)> kernel{job, over_rows, split};
    launch(queue, split.blocks_for(kernel.items()), kernel);
  });
}

}  // namespace

void run(const SumOverChannels& job, const Queue& queue) {
  contract(job, job.rows_are_channels(), queue);
  if (!job.softmax) return;
  visit_floating(job.features.type, [&](auto zero) {
    using Real = Accumulator<decltype(zero)>;
    launch(queue, job.features.samples,
           Softmax<Real>{reinterpret_cast<Real*>(job.per_pixel), job.features.pixels()});
  });
}

void run(const SumOverPixels& job, const Queue& queue) {
  contract(job, !job.rows_are_channels(), queue);
}

void run(const OuterProduct& job, const Queue& queue) {
  visit_floating(job.features.type, [&](auto zero) {
    const Outer<decltype(zero)> kernel{job, Split::of(job.columns(), 4, true)};
    launch(queue, kernel.split.blocks_for(job.features.samples * job.rows() * kernel.pieces()),
           kernel);
  });
}

}  // namespace ev::gpu
