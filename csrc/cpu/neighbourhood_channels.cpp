#include "cpu/neighbourhood_channels.h"

#include <vector>

#include "cpu/memory.h"
#include "cpu/simd.h"
#include "cpu/threads.h"
#include "cpu/tile.h"
#include "cpu/vector.h"

namespace ev::cpu {
namespace {

constexpr int64_t kAhead = 8192;  // bytes

bool suits(const Tensor& map) {
  return map.type == DType::kFloat && map.channel_step == 1 && map.channels % (2 * kMostLanes) == 0;
}

struct Neighbour {
  int32_t number;
  int64_t dy, dx, distance;
};

// One row of the maps: the offsets whose row is inside, and a plane for each offset.
struct Row {
  int64_t n, y;
  std::vector<Neighbour> neighbours;
  Tile<float> per_offset;
};

template <class Job, class Visit>
void for_each_row(const Job& job, int threads, Visit visit) {
  const Tensor& b = job.b;
  const Neighbourhood& offsets = job.neighbourhood;
  parallel_shares(b.samples * b.height, threads, [&](int64_t begin, int64_t end) {
    const int64_t plane = plane_length(b.width);
    const Scratch scratch(offsets.count() * plane * sizeof(float));
    Row row{0, 0, {}, {scratch.data<float>(), b.width, plane}};
    for (int64_t index = begin; index < end; ++index) {
      row.n = index / b.height, row.y = index % b.height;
      row.neighbours.clear();
      for (int32_t number = 0; number < offsets.count(); ++number) {
        const int64_t dy = offsets.dy(number), dx = offsets.dx(number);
        if (b.contains(row.y + dy, std::abs(dx)))
          row.neighbours.push_back({number, dy, dx, dy * b.row_step + dx * b.column_step});
      }
      visit(row);
    }
  });
}

// The dot products of L::kCount pixels in a row with one neighbour each.
template <class L>
typename L::Vector dots_of_run(const float* a, int64_t a_step, const float* b, int64_t b_step,
                               int64_t channels, Range inside) {
  typename L::Vector sums[L::kCount] = {};
  if (inside.begin <= 0 && inside.end >= L::kCount) {
    for (int64_t c = 0; c < channels; c += L::kCount) {
      const float *own = a + c, *other = b + c;
#pragma GCC unroll 16
      for (int i = 0; i < L::kCount; ++i, own += a_step, other += b_step)
        sums[i] += L::load(own) * L::load(other);
    }
  } else {
    for (int64_t c = 0; c < channels; c += L::kCount) {
#pragma GCC unroll 16
      for (int i = 0; i < L::kCount; ++i) {
        if (i >= inside.begin && i < inside.end)
          sums[i] += L::load(a + i * a_step + c) * L::load(b + i * b_step + c);
      }
    }
  }
  return L::sums(sums);
}

template <class L, int kVectors>
void sum_pixel(const Row& row, int64_t x, int64_t width, const float* b, float* out) {
  typename L::Vector sums[kVectors] = {};
  for (const Neighbour& neighbour : row.neighbours) {
    if (static_cast<uint64_t>(x + neighbour.dx) >= static_cast<uint64_t>(width)) continue;
    const float weight = row.per_offset.data[neighbour.number * row.per_offset.plane + x];
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i)
      sums[i] += weight * L::load(b + neighbour.distance + i * L::kCount);
  }
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; ++i) L::store(out + i * L::kCount, sums[i]);
}

// Takes the channels in as large groups as they fill.
template <class L, int kVectors>
void sum_channels(const Row& row, int64_t x, int64_t width, const float* b, float* out,
                  int64_t channels) {
  constexpr int64_t kStep = kVectors * L::kCount;
  for (; channels >= kStep; channels -= kStep, b += kStep, out += kStep)
    sum_pixel<L, kVectors>(row, x, width, b, out);
  if constexpr (kVectors > 2) sum_channels<L, kVectors / 2>(row, x, width, b, out, channels);
}

}  // namespace

bool run_along_channels(const NeighbourDots& job, int threads) {
  if (!suits(job.a) || !suits(job.b)) return false;
  for_each_row(job, threads, [&](const Row& row) {
    const int64_t planes = job.neighbourhood.count(), width = job.b.width;
    if (static_cast<int64_t>(row.neighbours.size()) < planes)
      memset(row.per_offset.data, 0, planes * row.per_offset.plane * sizeof(float));
    vectorised([&](auto registers) {
      using L = WidestLanes<float, decltype(registers)>;
      const Tensor a = job.a, b = job.b;
      for (int64_t x = 0; x < width; x += L::kCount) {
        // Each offset's turn fetches a share of the next run's only new row.
        const float* const newest =
            &b.at<float>(row.n, 0, row.y, x) + row.neighbours.back().distance;
        const int64_t run = L::kCount * b.column_step * sizeof(float);
        const int64_t share = ceil_div(run, row.neighbours.size());
        int64_t ahead = run;
        for (const Neighbour& neighbour : row.neighbours) {
          for (const int64_t end = ahead + share; ahead < end; ahead += 64)
            fetch_ahead(newest, ahead);
          const Range inside = Range{0, width}.shifted(-neighbour.dx).within({0, width});
          L::store(row.per_offset.from_plane(neighbour.number).data + x,
                   dots_of_run<L>(&a.at<float>(row.n, 0, row.y, x), a.column_step,
                                  &b.at<float>(row.n, 0, row.y, x) + neighbour.distance,
                                  b.column_step, b.channels, inside.shifted(-x)));
        }
      }
    });
    unpack(row.per_offset, {row.n, {0, planes}, {row.y, row.y + 1}, {0, width}}, job.out);
  });
  return true;
}

bool run_along_channels(const NeighbourSum& job, int threads) {
  if (!suits(job.b) || !suits(job.out)) return false;
  for_each_row(job, threads, [&](const Row& row) {
    const int64_t width = job.b.width;
    for (const Neighbour& neighbour : row.neighbours) {
      const auto [plane, dy, dx] = job.source_of(neighbour.number, neighbour.dy, neighbour.dx);
      pack(job.weights, {row.n, {plane, plane + 1}, {row.y + dy, row.y + dy + 1}, {dx, width + dx}},
           row.per_offset.from_plane(neighbour.number));
    }
    vectorised([&](auto registers) {
      const Tensor b = job.b, out = job.out;
      const int64_t newest = row.neighbours.back().distance, bytes = b.channels * sizeof(float);
      for (int64_t x = 0; x < width; ++x) {
        for (int64_t ahead = kAhead; ahead < kAhead + bytes; ahead += 64) {
          fetch_ahead(&b.at<float>(row.n, 0, row.y, x), newest * sizeof(float) + ahead);
          fetch_ahead(&out.at<float>(row.n, 0, row.y, x), ahead);
        }
        sum_channels<WidestLanes<float, decltype(registers)>, 8>(
            row, x, width, &b.at<float>(row.n, 0, row.y, x), &out.at<float>(row.n, 0, row.y, x),
            b.channels);
      }
    });
  });
  return true;
}

}  // namespace ev::cpu
