// All elements of a patch share one fraction, so interpolating is a blend of four shifted copies of
// the (size + 1)^2 pixels under it.
#include <vector>

#include "cpu/learning.h"
#include "cpu/memory.h"
#include "cpu/simd.h"
#include "cpu/tile.h"
#include "cpu/vector.h"

namespace ev::cpu {
namespace {

constexpr int64_t kMostChannels = 16;

// Two tiles of one shape, with room for a patch and a border on each side.
template <class Real>
class Workspace {
 public:
  Workspace(const PatchJob& job, int64_t channels)
      : size(job.size()),
        block_(clamp<int64_t>((1 << 16) / (size * size), 1, lesser(channels, kMostChannels))),
        first{nullptr, size + 1, plane_length((size + 3) * (size + 1))},
        second(first),
        scratch_(2 * block_ * first.plane * sizeof(Real)) {
    first.data = scratch_.data<Real>();
    second.data = first.data + block_ * first.plane;
    memset(first.data, 0, 2 * block_ * first.plane * sizeof(Real));
  }

  template <class Visit>
  void for_each_block(Range channels, Visit visit) const {
    for (int64_t c = channels.begin; c < channels.end; c += block_)
      visit(Range{c, lesser(c + block_, channels.end)});
  }

  // The pixels under a patch, into `first`.
  void read_image(const Tensor& image, Range channels, const PatchAxis& rows,
                  const PatchAxis& columns) const {
    if (!image.contains(rows.first, columns.first) ||
        !image.contains(rows.first + size, columns.first + size)) {
      memset(first.data, 0, channels.size() * first.plane * sizeof(Real));
    }
    pack(image, {0, channels, under(rows), under(columns)}, first);
  }

  Range under(const PatchAxis& axis) const { return {axis.first, axis.first + size + 1}; }
  Box patch(int64_t n, Range channels) const { return {n, channels, {0, size}, {0, size}}; }

  // Each element's place among the pixels under the patch.
  void locate(const PatchAxis& axis, std::vector<int32_t>& places) const {
    places.resize(size);
    for (int32_t i = 0; i < size; ++i) {
      places[i] = static_cast<int32_t>(clamp<int64_t>(axis.pixel(i) - axis.first, 0, size));
    }
  }

  const int64_t size;

 private:
  const int64_t block_;

 public:
  Tile<Real> first, second;

 private:
  const Scratch scratch_;
};

template <class L, class Real>
Square<typename L::Vector> square_at(const Real* top_left, int64_t pitch) {
  return {L::load(top_left), L::load(top_left + 1), L::load(top_left + pitch),
          L::load(top_left + pitch + 1)};
}

// Calls write(lanes, channel, y, value) for each row of a box of the blended tile, where value(x)
// is the vector at x columns into the box.
template <class Real, class Write>
void blend(Tile<Real> from, int64_t channels, Range rows, Range columns, Real right, Real down,
           Write write) {
  vectorised([=](auto registers) {
    with_lanes_within<Real, WidestLanes<Real, decltype(registers)>::kCount>(
        columns.size(), [=](auto lanes) {
          using L = decltype(lanes);
          for (int64_t c = 0; c < channels; ++c) {
            for (int64_t y = rows.begin; y < rows.end; ++y) {
              const Real* const row = from.data + c * from.plane + y * from.pitch + columns.begin;
              write(lanes, c, y, [=](int64_t x) {
                return square_at<L>(row + x, from.pitch).value(right, down);
              });
            }
          }
        });
  });
}

template <class T>
void extract(const ExtractPatches& job, Range patches) {
  using Real = Accumulator<T>;
  const Workspace<Real> work(job, job.image.channels);
  const int64_t size = work.size;
  std::vector<int32_t> ys, xs;
  for (int64_t n = patches.begin; n < patches.end; ++n) {
    const PatchAxis rows = job.rows(n), columns = job.columns(n);
    work.for_each_block({0, job.image.channels}, [&](Range channels) {
      work.read_image(job.image, channels, rows, columns);
      T* const out = &job.patches.at<T>(n, channels.begin, 0, 0);
      if (job.sampling == Sampling::kNearest)
        return unpack(work.first, work.patch(n, channels), job.patches);
      if (job.sampling == Sampling::kBilinear) {
        return blend<Real>(work.first, channels.size(), {0, size}, {0, size}, columns.fraction,
                           rows.fraction, [=](auto lanes, int64_t c, int64_t y, auto value) {
                             T* const to = out + (c * size + y) * size;
                             lanes.cover(size, [&](int64_t x) { lanes.store(to + x, value(x)); });
                           });
      }
      work.locate(rows, ys);
      work.locate(columns, xs);
      for (int64_t row = 0; row < channels.size() * size; ++row) {
        const Real* const from =
            work.first.data + row / size * work.first.plane + ys[row % size] * work.first.pitch;
#pragma GCC unroll 4
        for (int64_t x = 0; x < size; ++x) out[row * size + x] = narrow<T>(from[xs[x]]);
      }
    });
  }
}

// Adds every patch's gradient to some rows of some channels.
template <class Real>
void image_gradient(const PatchImageGradient& job, Range owned_channels, Range owned_rows) {
  const Tensor image = job.image;
  const Workspace<Real> work(job, owned_channels.size());
  for (int64_t c = owned_channels.begin; c < owned_channels.end; ++c) {
    memset(&image.at<Real>(0, c, owned_rows.begin, 0), 0,
           owned_rows.size() * image.width * sizeof(Real));
  }
  // A border of zeros above and to the left; that to the right is the next row's.
  Tile<Real> inner = work.first;
  inner.data += inner.pitch + 1;
  std::vector<int32_t> ys, xs;
  for (int64_t n = 0; n < job.patches.samples; ++n) {
    const PatchAxis rows = job.rows(n), columns = job.columns(n);
    const Range down = work.under(rows).within(owned_rows),
                across = work.under(columns).within({0, image.width});
    if (down.size() <= 0 || across.size() <= 0) continue;
    work.for_each_block(owned_channels, [&](Range channels) {
      pack(job.patches, work.patch(n, channels), inner);
      if (job.sampling != Sampling::kTracker) {
        // The transpose of a blend is a blend with the fractions mirrored.
        Real* const out = &image.at<Real>(0, channels.begin, down.begin, across.begin);
        const Range from_rows = down.shifted(-rows.first);
        return blend<Real>(work.first, channels.size(), from_rows, across.shifted(-columns.first),
                           1 - columns.fraction, 1 - rows.fraction,
                           [=](auto lanes, int64_t c, int64_t y, auto value) {
                             Real* const to = out + c * image.channel_step +
                                              (y - from_rows.begin) * image.row_step;
                             // The last vector may overlap, so it is read before the others are
                             // written.
                             const int64_t last = across.size() - lanes.kCount;
                             const auto tail = lanes.load(to + last) + value(last);
                             for (int64_t x = 0; x < last; x += lanes.kCount) {
                               lanes.store(to + x, lanes.load(to + x) + value(x));
                             }
                             lanes.store(to + last, tail);
                           });
      }
      work.locate(rows, ys);
      work.locate(columns, xs);
      for (int64_t row = 0; row < channels.size() * work.size; ++row) {
        const int64_t c = row / work.size, y = rows.first + ys[row % work.size];
        if (y < down.begin || y >= down.end) continue;
        const Real* const from = inner.data + c * inner.plane + row % work.size * inner.pitch;
        Real* const to = &image.at<Real>(0, channels.begin + c, y, 0);
        for (int64_t i = 0; i < work.size; ++i) {
          const int64_t x = columns.first + xs[i];
          if (x >= 0 && x < image.width) to[x] += from[i];
        }
      }
    });
  }
}

template <class Real>
void centre_gradient(const PatchCentreGradient& job, Range patches) {
  const Workspace<Real> work(job, job.image.channels);
  for (int64_t n = patches.begin; n < patches.end; ++n) {
    const PatchAxis rows = job.rows(n), columns = job.columns(n);
    double in_x = 0, in_y = 0;
    work.for_each_block({0, job.image.channels}, [&](Range channels) {
      work.read_image(job.image, channels, rows, columns);
      pack(job.patches, work.patch(n, channels), work.second);
      vectorised([&](auto registers) {
        using L = WidestLanes<Real, decltype(registers)>;
        const Tile<Real> pixels = work.first, gradient = work.second;
        const Real right = columns.fraction, down = rows.fraction;
        typename L::Vector sum_x = {}, sum_y = {};
        // Both tiles have one pitch, and the gradient is zero beyond the patch.
        for (int64_t c = 0; c < channels.size(); ++c) {
          for (int64_t at = c * pixels.plane, end = at + work.size * pixels.pitch; at < end;
               at += L::kCount) {
            const auto square = square_at<L>(pixels.data + at, pixels.pitch);
            const auto weight = L::load(gradient.data + at);
            sum_x += weight * square.slope_in_x(down);
            sum_y += weight * square.slope_in_y(right);
          }
        }
        in_x += L::sum(sum_x);
        in_y += L::sum(sum_y);
      });
    });
    job.out.set(0, 0, n, 0, in_x);
    job.out.set(0, 0, n, 1, in_y);
  }
}

int threads_for_patches(const PatchJob& job, int threads) {
  return threads_for(job.patches.elements() * 0.2, threads);
}

}  // namespace

void run(const ExtractPatches& job, int threads) {
  prefer_huge_pages(job.patches.data, job.patches.elements() * size_of(job.patches.type));
  parallel_shares(job.patches.samples, threads_for_patches(job, threads),
                  [&](int64_t begin, int64_t end) {
                    visit_floating(job.image.type,
                                   [&](auto zero) { extract<decltype(zero)>(job, {begin, end}); });
                  });
}

void run(const PatchImageGradient& job, int threads) {
  const Tensor& image = job.image;
  prefer_huge_pages(image.data, image.elements() * size_of(image.type));
  threads = threads_for_patches(job, threads);
  const int64_t groups = lesser<int64_t>(threads, image.channels);
  const int64_t bands = lesser(threads / groups, image.height);
  const auto task = image.type == DType::kDouble ? image_gradient<double> : image_gradient<float>;
  parallel_for(groups * bands, threads, [&](int64_t index) {
    task(job, Range{0, image.channels}.part(index / bands, groups),
         Range{0, image.height}.part(index % bands, bands));
  });
}

void run(const PatchCentreGradient& job, int threads) {
  const auto task =
      job.image.type == DType::kDouble ? centre_gradient<double> : centre_gradient<float>;
  parallel_shares(job.patches.samples, threads_for_patches(job, threads),
                  [&](int64_t begin, int64_t end) { task(job, {begin, end}); });
}

}  // namespace ev::cpu
