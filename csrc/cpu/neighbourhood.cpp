// A task takes a band of rows. With the rows zero-padded to one pitch, an offset is a constant
// distance in memory, and the band is one flat run with no edge cases.
#include <vector>

#include "cpu/learning.h"
#include "cpu/memory.h"
#include "cpu/simd.h"
#include "cpu/tile.h"
#include "cpu/vector.h"

namespace ev::cpu {
namespace {

constexpr int64_t kChannelBlock = 32;
constexpr int kChannelGroup = 8;
constexpr int64_t kBandBytes = 512 << 10;

struct Offset {
  int32_t number;
  int64_t distance;  // from the first element of the padded tile
};

// What the bands of one job share.
struct Geometry {
  int64_t above, below, beside, pitch, channel_block, bands;
  std::vector<Offset> offsets;  // those that can land inside the map

  Geometry(const Tensor& b, const Neighbourhood& neighbourhood, int& threads) {
    const int64_t dilation = neighbourhood.dilation;
    const auto reach = [&](int64_t length) {
      return lesser<int64_t>(neighbourhood.radius, (length - 1) / dilation) * dilation;
    };
    below = reach(b.height);
    above = neighbourhood.half ? 0 : below;
    beside = reach(b.width);
    pitch = b.width + 2 * beside;
    for (int32_t number = 0; number < neighbourhood.count(); ++number) {
      const int64_t dy = neighbourhood.dy(number), dx = neighbourhood.dx(number);
      if (std::abs(dy) > below || std::abs(dx) > beside) continue;
      offsets.push_back({number, (dy + above) * pitch + dx + beside});
    }
    channel_block = lesser(kChannelBlock, ceil_div(b.channels, kChannelGroup) * kChannelGroup);
    threads = threads_for(b.elements() * (0.1 + 0.02 * offsets.size()), threads);
    const int64_t row_bytes = (neighbourhood.count() + 2 * channel_block) * pitch * sizeof(float);
    bands = ceil_div(b.height, greater<int64_t>(kBandBytes / row_bytes, 1));
    while (bands < b.height && (bands * b.samples) % threads && bands * b.samples < 8 * threads)
      ++bands;
  }
};

// One band's three tiles: b with its halo, a block of channels, and a plane for each offset.
template <class Real>
class Band {
 public:
  Band(const Tensor& b, const Geometry& geometry, int64_t task, int64_t planes)
      : sample(task / geometry.bands),
        rows(Range{0, b.height}.part(task % geometry.bands, geometry.bands)),
        length(rows.size() * geometry.pitch),
        halo{nullptr, geometry.pitch,
             plane_length(length + (geometry.above + geometry.below) * geometry.pitch +
                          2 * geometry.beside)},
        block{nullptr, geometry.pitch, plane_length(length)},
        per_offset(block),
        b_(b),
        geometry_(geometry),
        elements_((halo.plane + block.plane) * geometry.channel_block + per_offset.plane * planes),
        scratch_(elements_ * sizeof(Real)) {
    halo.data = scratch_.data<Real>();
    block.data = halo.data + halo.plane * geometry.channel_block;
    per_offset.data = block.data + block.plane * geometry.channel_block;
    memset(halo.data, 0, elements_ * sizeof(Real));
  }

  Box box(Range channels) const { return {sample, channels, rows, {0, b_.width}}; }

  // Calls visit(channels) with each block of b in `halo`.
  template <class Visit>
  void for_each_block(Visit visit) const {
    const Range padded_rows{rows.begin - geometry_.above, rows.end + geometry_.below};
    for (int64_t first = 0; first < b_.channels; first += geometry_.channel_block) {
      const Range channels{first, lesser(first + geometry_.channel_block, b_.channels)};
      pack(b_, {sample, channels, padded_rows, {-geometry_.beside, b_.width}}, halo);
      visit(channels);
    }
  }

  const int64_t sample;
  const Range rows;
  const int64_t length;
  Tile<Real> halo, block, per_offset;

 private:
  const Tensor& b_;
  const Geometry& geometry_;
  const int64_t elements_;
  const Scratch scratch_;
};

// Adds a block's products to two vectors of kGroup planes.
template <class L, int kGroup, class Real>
void add_dots(const Tile<Real> a, const Tile<Real> b, const Tile<Real> out, int64_t channels,
              const Offset* offsets, int64_t count, int64_t at) {
  for (; count >= kGroup; count -= kGroup, offsets += kGroup) {
    typename L::Vector sums[kGroup][2] = {};
    int64_t distances[kGroup];
    for (int o = 0; o < kGroup; ++o) distances[o] = offsets[o].distance;
    for (int64_t c = 0; c < channels; ++c) {
      const Real* const own = a.data + c * a.plane + at;
      const Real* const others = b.data + c * b.plane + at;
      const auto left = L::load(own), right = L::load(own + L::kCount);
#pragma GCC unroll 8
      for (int o = 0; o < kGroup; ++o) {
        sums[o][0] += left * L::load(others + distances[o]);
        sums[o][1] += right * L::load(others + distances[o] + L::kCount);
      }
    }
#pragma GCC unroll 8
    for (int o = 0; o < kGroup; ++o) {
      Real* const to = out.data + offsets[o].number * out.plane + at;
      L::store(to, L::load(to) + sums[o][0]);
      L::store(to + L::kCount, L::load(to + L::kCount) + sums[o][1]);
    }
  }
  if constexpr (kGroup > 1) add_dots<L, kGroup / 2>(a, b, out, channels, offsets, count, at);
}

template <class Real>
void dots_of_band(const NeighbourDots& job, const Geometry& geometry, int64_t task) {
  const Band<Real> band(job.b, geometry, task, job.neighbourhood.count());
  // Against itself, a map is its own halo's centre.
  const bool same = job.neighbourhood.half;
  Tile<Real> a = same ? band.halo : band.block;
  if (same) a.data += geometry.beside;
  band.for_each_block([&](Range channels) {
    if (!same) pack(job.a, band.box(channels), a);
    vectorised([&](auto registers) {
      using L = WidestLanes<Real, decltype(registers)>;
      for (int64_t at = 0; at < band.length; at += 2 * L::kCount) {
        add_dots<L, 5>(a, band.halo, band.per_offset, channels.size(), geometry.offsets.data(),
                       geometry.offsets.size(), at);
      }
    });
  });
  unpack(band.per_offset, band.box({0, job.neighbourhood.count()}), job.out);
}

template <class Real>
void sum_of_band(const NeighbourSum& job, const Geometry& geometry, int64_t task) {
  const Band<Real> band(job.b, geometry, task, job.neighbourhood.count());
  for (const Offset& offset : geometry.offsets) {
    const auto [plane, dy, dx] = job.source_of(offset.number);
    Tile<Real> to = band.per_offset;
    to.data += offset.number * to.plane;
    pack(job.weights,
         {band.sample, {plane, plane + 1}, band.rows.shifted(dy), {dx, job.b.width + dx}}, to);
  }
  band.for_each_block([&](Range channels) {
    vectorised([&](auto registers) {
      using L = WidestLanes<Real, decltype(registers)>;
      const Tile<Real> b = band.halo, weights = band.per_offset, out = band.block;
      for (int64_t first = 0; first < channels.size(); first += kChannelGroup) {
        for (int64_t at = 0; at < band.length; at += L::kCount) {
          typename L::Vector sums[kChannelGroup] = {};
          for (const Offset& offset : geometry.offsets) {
            const auto weight = L::load(weights.data + offset.number * weights.plane + at);
            const Real* const others = b.data + first * b.plane + at + offset.distance;
#pragma GCC unroll 8
            for (int c = 0; c < kChannelGroup; ++c)
              sums[c] += weight * L::load(others + c * b.plane);
          }
#pragma GCC unroll 8
          for (int c = 0; c < kChannelGroup; ++c)
            L::store(out.data + (first + c) * out.plane + at, sums[c]);
        }
      }
    });
    unpack(band.block, band.box(channels), job.out);
  });
}

template <class Job>
void for_each_band(const Job& job, int threads,
                   void (*band)(const Job&, const Geometry&, int64_t)) {
  if (job.out.elements() == 0) return;
  prefer_huge_pages(job.out.data, job.out.elements() * size_of(job.out.type));
  const Geometry geometry(job.b, job.neighbourhood, threads);
  parallel_for(job.b.samples * geometry.bands, threads,
               [&](int64_t task) { band(job, geometry, task); });
}

}  // namespace

void run(const NeighbourDots& job, int threads) {
  for_each_band(job, threads,
                job.b.type == DType::kDouble ? dots_of_band<double> : dots_of_band<float>);
}

void run(const NeighbourSum& job, int threads) {
  for_each_band(job, threads,
                job.b.type == DType::kDouble ? sum_of_band<double> : sum_of_band<float>);
}

}  // namespace ev::cpu
