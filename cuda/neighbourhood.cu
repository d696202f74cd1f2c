// A thread takes a stack of kRows pixels, one dilation apart. Their neighbours in a column overlap,
// so kRows + kDown - 1 loads feed kRows * kDown products; and lanes stay on adjacent memory.
#include "cuda/fold.cuh"

namespace ev::gpu {
namespace {

template <int kRows>
struct Stacks {
  int64_t samples, height, width, dilation;

  Stacks(const Tensor& map, int64_t dilation)
      : samples(map.samples), height(map.height), width(map.width), dilation(dilation) {}

  EV_HD int64_t phases() const { return lesser(dilation, height); }
  EV_HD int64_t per_column() const { return ceil_div(height, kRows * dilation) * phases(); }
  EV_HD int64_t count() const { return samples * per_column() * width; }

  // Of the top pixel, which may lie below the map.
  struct Place {
    int64_t n, y, x;
  };

  EV_DEVICE Place operator[](int64_t index) const {
    const int64_t x = peel(index, width), stack = peel(index, per_column());
    return {index, stack / phases() * kRows * dilation + stack % phases(), x};
  }
};

bool is_channels_last(const Tensor& map) { return map.channel_step == 1 && map.channels >= 8; }

// A block takes one piece of kDown x kAcross offsets, and splits the channels between its threads.
template <class T, int kRows, int kDown, int kAcross>
struct Dots {
  using Real = Accumulator<T>;
  using Shared = SliceSums<Real, kDown * kAcross>;

  NeighbourDots job;
  Stacks<kRows> stacks;
  Split split;

  explicit Dots(const NeighbourDots& job)
      : job(job),
        stacks(job.b, job.neighbourhood.dilation),
        split(Split::of(job.b.channels, 8, is_channels_last(job.b))) {}

  EV_HD int first_row() const { return job.neighbourhood.half ? job.neighbourhood.radius : 0; }
  EV_HD int64_t pieces_down() const {
    return ceil_div(job.neighbourhood.side() - first_row(), kDown);
  }
  EV_HD int64_t pieces_across() const { return ceil_div(job.neighbourhood.side(), kAcross); }
  int64_t blocks() const {
    return split.blocks_for(stacks.count()) * pieces_down() * pieces_across();
  }

  EV_DEVICE void operator()(Shared& sum_slices) const {
    const Tensor &a = job.a, &b = job.b;
    const int radius = job.neighbourhood.radius, side = job.neighbourhood.side();
    const int64_t step = stacks.dilation;
    int64_t index = block();
    const int left = peel(index, pieces_across()) * kAcross;
    const int top = first_row() + peel(index, pieces_down()) * kDown;
    const int64_t item = split.item(index);
    const auto place = stacks[lesser(item, stacks.count() - 1)];
    const auto y_of = [&](int row) { return place.y + (top - radius + row) * step; };
    const auto x_of = [&](int column) { return place.x + (left - radius + column) * step; };

    // Loads are clamped into the map, and what they spoil is dropped at the end.
    Real sums[kRows][kDown * kAcross] = {};
    EV_UNROLL(2)
    for (int64_t c = split.slice(); c < b.channels; c += split.slices) {
      Real own[kRows];
#pragma unroll
      for (int i = 0; i < kRows; ++i)
        own[i] = widen(a.at<T>(place.n, c, lesser(place.y + i * step, a.height - 1), place.x));
#pragma unroll
      for (int row = 0; row < kRows + kDown - 1; ++row) {
#pragma unroll
        for (int column = 0; column < kAcross; ++column) {
          const Real other = widen(b.at<T>(place.n, c, clamp<int64_t>(y_of(row), 0, b.height - 1),
                                           clamp<int64_t>(x_of(column), 0, b.width - 1)));
#pragma unroll
          for (int i = 0; i < kRows; ++i) {
            if (row >= i && row - i < kDown)
              sums[i][(row - i) * kAcross + column] += own[i] * other;
          }
        }
      }
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      sum_slices(split, sums[i]);
      const int64_t y = place.y + i * step;
      if (split.slice() != 0 || item >= stacks.count() || y >= b.height) continue;
#pragma unroll
      for (int k = 0; k < kDown * kAcross; ++k) {
        const int down = k / kAcross, across = k % kAcross;
        const int number = (top + down) * side + left + across - job.neighbourhood.first();
        if (top + down >= side || left + across >= side || number < 0) continue;
        job.out.set_either<T>(place.n, number, y, place.x,
                              b.contains(y_of(i + down), x_of(across)) ? sums[i][k] : 0);
      }
    }
  }
};

// A thread takes kChannels channels, so each weight that it loads is used that many times.
template <class T, int kRows, int kDown>
struct Sum {
  using Real = Accumulator<T>;
  static constexpr int kChannels = 4;

  NeighbourSum job;
  Stacks<kRows> stacks;
  Split split;

  explicit Sum(const NeighbourSum& job)
      : job(job),
        stacks(job.b, job.neighbourhood.dilation),
        split(Split::of(job.b.channels, kChannels, is_channels_last(job.b))) {}

  EV_HD int64_t groups() const { return ceil_div(job.b.channels, kChannels * split.slices); }
  int64_t blocks() const { return split.blocks_for(stacks.count()) * groups(); }

  EV_DEVICE void operator()() const {
    const Tensor& b = job.b;
    const int radius = job.neighbourhood.radius, side = job.neighbourhood.side();
    const int64_t step = stacks.dilation;
    int64_t index = block();
    const int64_t first_channel = peel(index, groups()) * kChannels * split.slices + split.slice();
    if (split.item(index) >= stacks.count() || first_channel >= b.channels) return;
    const auto place = stacks[split.item(index)];

    Real sums[kRows][kChannels] = {};
    for (int column = 0; column < side; ++column) {
      const int64_t x = place.x + (column - radius) * step;
      if (x < 0 || x >= b.width) continue;
      for (int top = 0; top < side; top += kDown) {
#pragma unroll
        for (int row = 0; row < kRows + kDown - 1; ++row) {
          const int64_t y = place.y + (top - radius + row) * step;
          const bool inside = y >= 0 && y < b.height;
          Real others[kChannels];
#pragma unroll
          for (int k = 0; k < kChannels; ++k) {
            const int64_t c = lesser<int64_t>(first_channel + k * split.slices, b.channels - 1);
            others[k] = inside ? widen(b.at<T>(place.n, c, y, x)) : 0;
          }
#pragma unroll
          for (int i = 0; i < kRows; ++i) {
            const int down = row - i;
            if (down < 0 || down >= kDown) continue;
            const int64_t own_y = place.y + i * step;
            if (!inside || top + down >= side || own_y >= b.height) continue;
            const auto source = job.source_of((top + down) * side + column, y - own_y, x - place.x);
            const Real weight = job.weights.get_either<T>(place.n, source.plane, own_y + source.dy,
                                                          place.x + source.dx);
#pragma unroll
            for (int k = 0; k < kChannels; ++k) sums[i][k] += weight * others[k];
          }
        }
      }
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
#pragma unroll
      for (int k = 0; k < kChannels; ++k) {
        const int64_t c = first_channel + k * split.slices, y = place.y + i * step;
        if (c < b.channels && y < b.height)
          job.out.at<T>(place.n, c, y, place.x) = narrow<T>(sums[i][k]);
      }
    }
  }
};

template <class Kernel, class Job>
void launch_as(const Job& job, const Queue& queue) {
  const Kernel kernel(job);
  launch(queue, kernel.blocks(), kernel);
}

}  // namespace

void run(const NeighbourDots& job, const Queue& queue) {
  if (job.out.elements() == 0) return;
  visit_floating(job.b.type, [&](auto zero) {
    using T = decltype(zero);
    if (job.neighbourhood.radius > 2) return launch_as<Dots<T, 4, 9, 1>>(job, queue);
    job.neighbourhood.half ? launch_as<Dots<T, 2, 2, 3>>(job, queue)
                           : launch_as<Dots<T, 2, 3, 3>>(job, queue);
  });
}

void run(const NeighbourSum& job, const Queue& queue) {
  if (job.out.elements() == 0) return;
  visit_floating(job.b.type, [&](auto zero) {
    using T = decltype(zero);
    job.neighbourhood.radius > 2 ? launch_as<Sum<T, 4, 9>>(job, queue)
                                 : launch_as<Sum<T, 4, 3>>(job, queue);
  });
}

}  // namespace ev::gpu
