#include "cuda/fold.cuh"

namespace ev::gpu {
namespace {

// Zero outside.
template <class T>
EV_DEVICE Accumulator<T> element(const Tensor& from, int64_t n, int64_t c, int64_t y, int64_t x) {
  return from.contains(y, x) ? widen(from.at<T>(n, c, y, x)) : 0;
}

template <class T>
EV_DEVICE Square<Accumulator<T>> square_at(const Tensor& from, int64_t n, int64_t c, int64_t y,
                                           int64_t x) {
  return {element<T>(from, n, c, y, x), element<T>(from, n, c, y, x + 1),
          element<T>(from, n, c, y + 1, x), element<T>(from, n, c, y + 1, x + 1)};
}

// A thread takes one position of one patch, in a group of channels.
template <class T>
struct Extract {
  using Real = Accumulator<T>;
  static constexpr int kChannels = 16;

  PatchJob job;

  EV_HD int64_t groups() const { return ceil_div(job.image.channels, kChannels); }
  int64_t blocks() const {
    return ceil_div(job.patches.samples * groups() * job.patches.pixels(), kBlock);
  }

  EV_DEVICE void operator()() const {
    int64_t n = thread_in_grid();
    const int j = peel(n, job.size()), i = peel(n, job.size());
    const int64_t first = peel(n, groups()) * kChannels;
    if (n >= job.patches.samples) return;
    const PatchAxis rows = job.rows(n), columns = job.columns(n);
    const int64_t y = rows.pixel(i), x = columns.pixel(j);
    const Real right = static_cast<Real>(columns.fraction), down = static_cast<Real>(rows.fraction);
    EV_UNROLL(2)
    for (int64_t c = first; c < lesser(first + kChannels, job.image.channels); ++c) {
      job.patches.at<T>(n, c, i, j) =
          narrow<T>(job.sampling == Sampling::kBilinear
                        ? square_at<T>(job.image, 0, c, y, x).value(right, down)
                        : element<T>(job.image, 0, c, y, x));
    }
  }
};

// The elements of a patch's axis that read a pixel.
EV_DEVICE Range elements_at(const PatchAxis& axis, int32_t size, int64_t pixel) {
  if (axis.sampling != Sampling::kTracker)
    return Range{0, 1}.shifted(pixel - axis.first).within({0, size});
  int32_t low = 0, high = size;
  while (low < high) {
    const int32_t middle = (low + high) / 2;
    axis.pixel(middle) < pixel ? low = middle + 1 : high = middle;
  }
  while (high < size && axis.pixel(high) == pixel) ++high;
  return {low, high};
}

// Each pixel gathers from the patches over it, so there are no atomics. A warp takes a tile of
// pixels, and its lanes test 32 patches against that tile at once.
template <class T>
struct ImageGradient {
  using Real = Accumulator<T>;
  static constexpr int kChannels = 4, kTileWidth = 8, kTileHeight = kWarp / kTileWidth;

  PatchJob job;

  EV_HD int64_t across() const { return ceil_div(job.image.width, kTileWidth); }
  EV_HD int64_t down() const { return ceil_div(job.image.height, kTileHeight); }
  int64_t blocks() const {
    return ceil_div(ceil_div(job.image.channels, kChannels) * down() * across(), kWarps);
  }

  EV_DEVICE void operator()() const {
    int64_t index = thread_in_grid() / kWarp;
    const int64_t left = peel(index, across()) * kTileWidth,
                  top = peel(index, down()) * kTileHeight;
    const int64_t first = index * kChannels, x = left + lane() % kTileWidth,
                  y = top + lane() / kTileWidth;
    if (first >= job.image.channels) return;
    Real sums[kChannels] = {};
    for (int64_t base = 0; base < job.patches.samples; base += kWarp) {
      const int64_t n = lesser<int64_t>(base + lane(), job.patches.samples - 1);
      const int64_t dy = job.rows(n).first - top, dx = job.columns(n).first - left;
      const bool overlaps =
          dy < kTileHeight && dy >= -job.size() && dx < kTileWidth && dx >= -job.size();
      for_each_lane_where(n == base + lane() && overlaps,
                          [&](int hit) { add(base + hit, first, y, x, sums); });
    }
#pragma unroll
    for (int k = 0; k < kChannels; ++k) {
      if (first + k < job.image.channels && job.image.contains(y, x))
        job.image.at<Real>(0, first + k, y, x) = sums[k];
    }
  }

  EV_DEVICE void add(int64_t n, int64_t first, int64_t y, int64_t x,
                     Real (&sums)[kChannels]) const {
    const PatchAxis rows = job.rows(n), columns = job.columns(n);
    const auto channel = [&](int k) { return lesser(first + k, job.image.channels - 1); };
    if (job.sampling == Sampling::kBilinear) {
      // The transpose of a blend is a blend with the fractions mirrored.
      const Real right = static_cast<Real>(1 - columns.fraction),
                 down = static_cast<Real>(1 - rows.fraction);
#pragma unroll
      for (int k = 0; k < kChannels; ++k) {
        sums[k] +=
            square_at<T>(job.patches, n, channel(k), y - rows.first - 1, x - columns.first - 1)
                .value(right, down);
      }
      return;
    }
    const Range is = elements_at(rows, job.size(), y), js = elements_at(columns, job.size(), x);
    for (int64_t i = is.begin; i < is.end; ++i) {
      for (int64_t j = js.begin; j < js.end; ++j) {
#pragma unroll
        for (int k = 0; k < kChannels; ++k)
          sums[k] += widen(job.patches.at<T>(n, channel(k), i, j));
      }
    }
  }
};

// A block to a patch.
template <class T>
struct CentreGradient {
  using Real = Accumulator<T>;
  using Shared = BlockFold<Real>;

  PatchCentreGradient job;

  EV_DEVICE void operator()(Shared& fold) const {
    const int64_t n = block();
    const PatchAxis rows = job.rows(n), columns = job.columns(n);
    const Real right = static_cast<Real>(columns.fraction), down = static_cast<Real>(rows.fraction);
    Real in_x = 0, in_y = 0;
    for (int position = thread(); position < job.size() * job.size(); position += kBlock) {
      const int i = position / job.size(), j = position % job.size();
      EV_UNROLL(2)
      for (int64_t c = 0; c < job.image.channels; ++c) {
        const auto square = square_at<T>(job.image, 0, c, rows.first + i, columns.first + j);
        const Real weight = widen(job.patches.at<T>(n, c, i, j));
        in_x += weight * square.slope_in_x(down);
        in_y += weight * square.slope_in_y(right);
      }
    }
    in_x = fold(in_x, Plus{});
    in_y = fold(in_y, Plus{});
    if (thread() < 2) job.out.set(0, 0, n, thread(), thread() == 0 ? in_x : in_y);
  }
};

template <template <class> class Kernel>
void launch_for_patches(const PatchJob& job, const Queue& queue) {
  visit_floating(job.patches.type, [&](auto zero) {
    const Kernel<decltype(zero)> kernel{job};
    launch(queue, kernel.blocks(), kernel);
  });
}

}  // namespace

void run(const ExtractPatches& job, const Queue& queue) { launch_for_patches<Extract>(job, queue); }

void run(const PatchImageGradient& job, const Queue& queue) {
  launch_for_patches<ImageGradient>(job, queue);
}

void run(const PatchCentreGradient& job, const Queue& queue) {
  visit_floating(job.image.type, [&](auto zero) {
    launch(queue, job.patches.samples, CentreGradient<decltype(zero)>{job});
  });
}

}  // namespace ev::gpu
