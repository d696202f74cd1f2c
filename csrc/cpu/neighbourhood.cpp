// Vectors run along the pixels. A task takes a band of rows as one flat run, in which an offset is
// a constant distance. What that reaches outside the map is masked.
#include <vector>

#include "cpu/learning.h"
#include "cpu/memory.h"
#include "cpu/neighbourhood_channels.h"
#include "cpu/simd.h"
#include "cpu/tile.h"
#include "cpu/vector.h"

namespace ev::cpu {
namespace {

constexpr int64_t kChannelBlock = 32;
constexpr int kChannelGroup = 8;
constexpr int64_t kBandBytes = 512 << 10;
constexpr int64_t kOverrun = 2 * kMostLanes;

// With more offsets the arithmetic outweighs a copy, whose planes suit the cache better.
constexpr int32_t kMostOffsetsInPlace = 25;

struct Offset {
  int32_t number;
  int64_t dy, dx, distance;
};

bool has_flat_planes(const Tensor& map) {
  return size_of(map.type) >= 4 && map.column_step == 1 && map.row_step == map.width &&
         map.channel_step >= map.pixels() && map.sample_step >= 0;
}

// What the bands of one job share.
struct Geometry {
  int64_t above, below, beside, channel_block, bands;
  bool in_place;
  std::vector<Offset> offsets;  // those that can land inside the map

  Geometry(const Tensor& b, const Neighbourhood& neighbourhood, int threads) {
    const int64_t dilation = neighbourhood.dilation;
    const auto reach = [&](int64_t length) {
      return lesser<int64_t>(neighbourhood.radius, (length - 1) / dilation) * dilation;
    };
    below = reach(b.height);
    above = neighbourhood.half ? 0 : below;
    beside = reach(b.width);
    for (int32_t number = 0; number < neighbourhood.count(); ++number) {
      const int64_t dy = neighbourhood.dy(number), dx = neighbourhood.dx(number);
      if (std::abs(dy) > below || std::abs(dx) > beside) continue;
      offsets.push_back({number, dy, dx, dy * b.width + dx});
    }
    in_place = has_flat_planes(b) && neighbourhood.count() <= kMostOffsetsInPlace;
    const int64_t groups = in_place ? 1 : ceil_div(b.channels, kChannelGroup);
    channel_block = lesser(kChannelBlock, groups * kChannelGroup);
    const int64_t row_bytes = (neighbourhood.count() + 2 * channel_block) * b.width * sizeof(float);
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
        length(rows.size() * b.width),
        block{nullptr, b.width, plane_length(length)},
        per_offset(block),
        b_(b),
        geometry_(geometry),
        before_(geometry.above * b.width + geometry.beside),
        after_(geometry.below * b.width + geometry.beside),
        halo_{nullptr, b.width, plane_length(before_ + length + after_)},
        scratch_(((halo_.plane + block.plane) * geometry.channel_block + block.plane * planes) *
                 sizeof(Real)) {
    per_offset.data = scratch_.data<Real>();
    block.data = per_offset.data + block.plane * planes;
    halo_.data = block.data + block.plane * geometry.channel_block + before_;
    memset(per_offset.data, 0, block.plane * planes * sizeof(Real));
  }

  Box box(Range channels) const { return {sample, channels, rows, {0, b_.width}}; }

  // The band of `map` where it lies, if a whole block and all that its vectors reach are there.
  bool find_in_place(const Tensor& map, Range channels, Tile<Real>& tile) const {
    if (!geometry_.in_place || !has_flat_planes(map) || channels.size() < kChannelGroup)
      return false;
    const auto index = [&](int64_t n, int64_t c) {
      return n * map.sample_step + c * map.channel_step;
    };
    const int64_t first = index(sample, channels.begin) + rows.begin * map.width;
    const int64_t end = index(sample, channels.end - 1) + rows.end * map.width + after_ + kOverrun;
    if (first < before_ || end > index(map.samples - 1, map.channels - 1) + map.pixels())
      return false;
    tile = {reinterpret_cast<Real*>(map.data) + first, map.width, map.channel_step};
    return true;
  }

  // Calls visit(channels, tile) for each block of b.
  template <class Visit>
  void for_each_block(Visit visit) const {
    bool cleared = false;
    for (int64_t first = 0; first < b_.channels; first += geometry_.channel_block) {
      const Range channels{first, lesser(first + geometry_.channel_block, b_.channels)};
      Tile<Real> tile = halo_;
      if (!find_in_place(b_, channels, tile)) {
        // Stale bits would be masked, but may be subnormal, which is slow.
        if (!std::exchange(cleared, true))
          memset(tile.data - before_, 0, tile.plane * geometry_.channel_block * sizeof(Real));
        const Range padded{rows.begin - geometry_.above, rows.end + geometry_.below};
        pack<Real>(b_, {sample, channels, padded, {0, b_.width}},
                   {tile.data - geometry_.above * tile.pitch, tile.pitch, tile.plane});
      }
      visit(channels, tile);
    }
  }

  // Zeroes `per_offset` wherever the neighbour is outside.
  void mask() const {
    const int64_t width = b_.width;
    for (const Offset& offset : geometry_.offsets) {
      const Range outside = offset.dx < 0 ? Range{0, -offset.dx} : Range{width - offset.dx, width};
      Real* row = per_offset.data + offset.number * per_offset.plane;
      for (int64_t y = rows.begin; y < rows.end; ++y, row += width) {
        const Range zeros = b_.contains(y + offset.dy, 0) ? outside : Range{0, width};
        for (int64_t x = zeros.begin; x < zeros.end; ++x) row[x] = 0;
      }
    }
  }

  const int64_t sample;
  const Range rows;
  const int64_t length;
  Tile<Real> block, per_offset;

 private:
  const Tensor& b_;
  const Geometry& geometry_;
  const int64_t before_, after_;
  Tile<Real> halo_;
  const Scratch scratch_;
};

// The hardware cannot foresee the jump to the next block's planes.
template <int kBytes, class Real>
void fetch_next_block(const Tile<Real> tile, int64_t at) {
  for (int64_t c = kChannelGroup; c < 2 * kChannelGroup; ++c) {
    for (int line = 0; line < kBytes; line += 64)
      fetch_ahead(tile.data + at, c * tile.plane * sizeof(Real) + line);
  }
}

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
void run_band(const NeighbourDots& job, const Geometry& geometry, int64_t task) {
  const Band<Real> band(job.b, geometry, task, job.neighbourhood.count());
  band.for_each_block([&](Range channels, const Tile<Real> b) {
    // A half neighbourhood is that of a map against itself.
    Tile<Real> a = job.neighbourhood.half ? b : band.block;
    if (!job.neighbourhood.half && !band.find_in_place(job.a, channels, a))
      pack(job.a, band.box(channels), a);
    vectorised([&](auto registers) {
      using L = WidestLanes<Real, decltype(registers)>;
      for (int64_t at = 0; at < band.length; at += 2 * L::kCount) {
        if (geometry.in_place) fetch_next_block<2 * sizeof(typename L::Vector)>(b, at);
        add_dots<L, 5>(a, b, band.per_offset, channels.size(), geometry.offsets.data(),
                       geometry.offsets.size(), at);
      }
    });
  });
  band.mask();
  unpack(band.per_offset, band.box({0, job.neighbourhood.count()}), job.out);
}

// Writes one vector of kChannelGroup planes. Where the weight is 0, b may hold anything.
template <class L, class Real>
void sum_group(const Tile<Real> weights, const Tile<Real> b, const Tile<Real> out,
               const Offset* offsets, int64_t count, int64_t at) {
  typename L::Vector sums[kChannelGroup] = {};
  for (const Offset* offset = offsets; offset < offsets + count; ++offset) {
    const auto weight = L::load(weights.data + offset->number * weights.plane + at);
    const Real* const others = b.data + at + offset->distance;
#pragma GCC unroll 8
    for (int c = 0; c < kChannelGroup; ++c)
      sums[c] = weight != 0 ? weight * L::load(others + c * b.plane) + sums[c] : sums[c];
  }
#pragma GCC unroll 8
  for (int c = 0; c < kChannelGroup; ++c) L::store(out.data + c * out.plane + at, sums[c]);
}

template <class Real>
void run_band(const NeighbourSum& job, const Geometry& geometry, int64_t task) {
  const Band<Real> band(job.b, geometry, task, job.neighbourhood.count());
  for (const Offset& offset : geometry.offsets) {
    const auto [plane, dy, dx] = job.source_of(offset.number, offset.dy, offset.dx);
    pack(job.weights,
         {band.sample, {plane, plane + 1}, band.rows.shifted(dy), {dx, job.b.width + dx}},
         band.per_offset.from_plane(offset.number));
  }
  band.mask();
  band.for_each_block([&](Range channels, const Tile<Real> b) {
    Tile<Real> out = band.block;
    const bool in_place = band.length >= kMostLanes && band.find_in_place(job.out, channels, out);
    vectorised([&, out](auto registers) {
      using L = WidestLanes<Real, decltype(registers)>;
      const Tile<Real> weights = band.per_offset;
      const Offset* const offsets = geometry.offsets.data();
      const int64_t count = geometry.offsets.size();
      for (int64_t first = 0; first < channels.size(); first += kChannelGroup) {
        L::cover(greater<int64_t>(band.length, L::kCount), [&](int64_t at) {
          if (in_place) fetch_next_block<1>(b, at), fetch_next_block<1>(out, at);
          sum_group<L>(weights, b.from_plane(first), out.from_plane(first), offsets, count, at);
        });
      }
    });
    if (!in_place) unpack(out, band.box(channels), job.out);
  });
}

template <class Job>
void run_either_way(const Job& job, int threads) {
  if (job.out.elements() == 0) return;
  prefer_huge_pages(job.out.data, job.out.elements() * size_of(job.out.type));
  threads = threads_for(job.b.elements() * (0.05 + 0.02 * job.neighbourhood.count()), threads);
  if (run_along_channels(job, threads)) return;
  const Geometry geometry(job.b, job.neighbourhood, threads);
  parallel_for(job.b.samples * geometry.bands, threads, [&](int64_t task) {
    job.b.type == DType::kDouble ? run_band<double>(job, geometry, task)
                                 : run_band<float>(job, geometry, task);
  });
}

}  // namespace

void run(const NeighbourDots& job, int threads) { run_either_way(job, threads); }

void run(const NeighbourSum& job, int threads) { run_either_way(job, threads); }

}  // namespace ev::cpu
