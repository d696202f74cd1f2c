// In either memory format a sample is a matrix with contiguous rows, so three loops serve all six
// cases: a dot product per row, a weighted sum of the rows, and an outer product.
#include "arithmetic/elementary.h"
#include "cpu/learning.h"
#include "cpu/memory.h"
#include "cpu/simd.h"
#include "cpu/tile.h"
#include "cpu/vector.h"

namespace ev::cpu {
namespace {

template <class T>
struct Matrix {
  using Real = Accumulator<T>;

  T* data;
  int64_t rows, columns, step;
  Real *per_row, *per_column;

  template <class L>
  void row_dots(Range wanted) const {
    // The last vector overlaps the one before, so its repeated lanes get no weight.
    const int64_t last = columns - L::kCount;
    auto last_weights = L::load(per_column + last);
    for (int lane = 0; lane < (L::kCount - columns % L::kCount) % L::kCount; ++lane)
      last_weights[lane] = 0;
    const auto lanes_of = [&](int64_t row) {
      const T* const from = data + row * step;
      typename L::Vector even = L::load(from + last) * last_weights, odd = {};
      int64_t i = 0;
      for (; i + L::kCount < last; i += 2 * L::kCount) {
        even += L::load(from + i) * L::load(per_column + i);
        odd += L::load(from + i + L::kCount) * L::load(per_column + i + L::kCount);
      }
      if (i < last) even += L::load(from + i) * L::load(per_column + i);
      return even + odd;
    };
    for (int64_t first = wanted.begin; first < wanted.end; first += L::kCount) {
      const int count = static_cast<int>(lesser<int64_t>(L::kCount, wanted.end - first));
      typename L::Vector lanes[L::kCount];
#pragma GCC unroll 1
      for (int i = 0; i < L::kCount; ++i)
        lanes[i] = i < count ? lanes_of(first + i) : typename L::Vector{};
      const auto sums = L::sums(lanes);
      if (count == L::kCount) {
        L::store(per_row + first, sums);
      } else {
        for (int i = 0; i < count; ++i) per_row[first + i] = sums[i];
      }
    }
  }

  template <class L>
  void weighted_rows(Range wanted) const {
    constexpr int kRows = 8;
    Real* const out = per_column + wanted.begin;
    const int64_t last = wanted.size() - L::kCount;
    for (int64_t i = 0; i < wanted.size(); ++i) out[i] = 0;
    typename L::Vector tail = {};
    const auto add = [&]<int kCount>(int64_t first, std::integral_constant<int, kCount>) {
      const T* const from = data + first * step + wanted.begin;
      Real weights[kCount];
      for (int row = 0; row < kCount; ++row) weights[row] = per_row[first + row];
      const auto sum_at = [&](int64_t i) {
        auto sum = weights[0] * L::load(from + i);
#pragma GCC unroll 8
        for (int row = 1; row < kCount; ++row) sum += weights[row] * L::load(from + row * step + i);
        return sum;
      };
      for (int64_t i = 0; i < last; i += L::kCount) L::store(out + i, L::load(out + i) + sum_at(i));
      tail += sum_at(last);
    };
    int64_t row = 0;
    for (; row + kRows <= rows; row += kRows) add(row, std::integral_constant<int, kRows>{});
    for (; row < rows; ++row) add(row, std::integral_constant<int, 1>{});
    L::store(out + last, tail);
  }

  template <class L>
  void outer_product(Range wanted) const {
    for (int64_t row = wanted.begin; row < wanted.end; ++row) {
      const Real weight = per_row[row];
      L::cover(columns, [&](int64_t i) {
        L::store(data + row * step + i, weight * L::load(per_column + i));
      });
    }
  }
};

// Calls loop(matrix, lanes, range) over [0, length) of every sample. Where samples are few, each is
// cut into ranges whose number does not depend on the threads.
template <class Loop>
void for_each_matrix(const FeatureProduct& job, int64_t length, bool splits_columns, int threads,
                     Loop loop) {
  const Tensor& features = job.features;
  const int64_t wanted = ceil_div(features.channels * features.pixels(), 1 << 17);
  const int64_t ranges =
      features.samples >= 16 ? 1 : clamp<int64_t>(wanted, 1, greater<int64_t>(length / 128, 1));
  threads = threads_for(features.elements() * 0.06, threads);
  visit_floating(features.type, [&](auto zero) {
    using T = decltype(zero);
    using Real = Accumulator<T>;
    parallel_shares(length ? features.samples * ranges : 0, threads,
                    [&](int64_t begin, int64_t end) {
                      vectorised([&](auto registers) {
                        for (int64_t task = begin; task < end; ++task) {
                          const int64_t n = task / ranges;
                          const Range range = Range{0, length}.part(task % ranges, ranges);
                          const Matrix<T> matrix{job.matrix<T>(n),     job.rows(),
                                                 job.columns(),        job.row_step(),
                                                 job.per_row<Real>(n), job.per_column<Real>(n)};
                          with_lanes_within<Real, WidestLanes<Real, decltype(registers)>::kCount>(
                              splits_columns ? range.size() : matrix.columns,
                              [&](auto lanes) { loop(matrix, lanes, range); });
                        }
                      });
                    });
  });
}

void contract(const FeatureProduct& job, bool over_rows, int threads) {
  if (over_rows) {
    for_each_matrix(job, job.columns(), true, threads,
                    [](const auto& matrix, auto lanes, Range range) {
                      matrix.template weighted_rows<decltype(lanes)>(range);
                    });
  } else {
    for_each_matrix(job, job.rows(), false, threads,
                    [](const auto& matrix, auto lanes, Range range) {
                      matrix.template row_dots<decltype(lanes)>(range);
                    });
  }
}

// Folds with kMostLanes running values, which vectorises without reordering anything.
template <class Real, class Fold>
Real fold(const Real* values, int64_t count, Real initial, Fold with) {
  Real lanes[kMostLanes];
  for (Real& lane : lanes) lane = initial;
  int64_t i = 0;
  for (; i + kMostLanes <= count; i += kMostLanes) {
#pragma GCC unroll 1
    for (int lane = 0; lane < kMostLanes; ++lane) lanes[lane] = with(lanes[lane], values[i + lane]);
  }
  for (; i < count; ++i) initial = with(initial, values[i]);
  for (Real lane : lanes) initial = with(initial, lane);
  return initial;
}

template <class Real>
void softmax(Real* rows, int64_t count, int64_t length, int threads) {
  parallel_shares(
      count, threads_for(count * length * 0.4, threads), [=](int64_t begin, int64_t end) {
        vectorised([=](auto) {
          for (int64_t n = begin; n < end; ++n) {
            Real* const row = rows + n * length;
            const Real largest =
                fold<Real>(row, length, -INFINITY, [](Real a, Real b) { return greater(a, b); });
            for (int64_t i = 0; i < length; ++i) row[i] = exp_nonpositive(row[i] - largest);
            const Real scale = 1 / fold<Real>(row, length, 0, [](Real a, Real b) { return a + b; });
            for (int64_t i = 0; i < length; ++i) row[i] *= scale;
          }
        });
      });
}

}  // namespace

void run(const SumOverChannels& job, int threads) {
  contract(job, job.rows_are_channels(), threads);
  if (!job.softmax) return;
  visit_floating(job.features.type, [&](auto zero) {
    using Real = Accumulator<decltype(zero)>;
    softmax(reinterpret_cast<Real*>(job.per_pixel), job.features.samples, job.features.pixels(),
            threads);
  });
}

void run(const SumOverPixels& job, int threads) {
  contract(job, !job.rows_are_channels(), threads);
}

void run(const OuterProduct& job, int threads) {
  prefer_huge_pages(job.features.data, job.features.elements() * size_of(job.features.type));
  for_each_matrix(job, job.rows(), false, threads, [](const auto& matrix, auto lanes, Range range) {
    matrix.template outer_product<decltype(lanes)>(range);
  });
}

}  // namespace ev::cpu
